"""Tracing: running a Python function on stand-ins that write down what is done to them, as an expression."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING, Any, NoReturn

from ._call import operate
from ._convert import host_array
from ._device import private_cpu
from ._dtypes import BF16, code_of, short_name
from ._errors import ParseError, ScalarOverflowError, TraceError
from ._function import Function, parse
from ._lazy import is_array, is_number, is_typed, np
from ._matrix import Matrix

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    Kind = int | type | None
    """What an operand is: a matrix's type code, the class of a number, or None if that is not known."""

# The short forms keep long chains within the limit on an expression's length.
_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}


def _float_literal(value: float) -> str:
    if not math.isnan(value):
        return repr(value)
    (bits,) = struct.unpack("Q", struct.pack("d", value))
    return f"{'-' if bits >> 63 else ''}nan({bits & (1 << 52) - 1:#x})"


def literal(value: Any) -> str:
    """Text that reads back as exactly `value`, weak or typed as it is."""
    if is_typed(value):
        code = code_of(value.dtype)
        return f"{short_name(code)}({literal(float(value) if code == BF16 else value.item())})"
    if isinstance(value, float):
        return _float_literal(float(value))
    if not -(1 << 63) <= value < 1 << 64:
        raise ScalarOverflowError(f"an integer of {value.bit_length()} bits does not fit any type; write a float")
    return str(value if isinstance(value, bool) else int(value))


def kind_of(value: Any) -> Kind:
    """What a trace may depend on of an operand."""
    if isinstance(value, Matrix):
        return value._code
    if is_number(value):
        return type(value)
    return code_of((value if isinstance(value, np.ndarray) else host_array(value)).dtype)


class Trace:
    """The values of one function so far. Each has a name, so the expression never nests."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.kinds = list(kinds)
        self.captures: list[Any] = []
        self.asked_types = False
        self.open = True
        self._captured: dict[int, tuple[str, object]] = {}
        self._values: dict[str, Tracer] = {}
        self._uses: dict[str, list[str]] = {}

    def name(self, value: Any) -> str:
        """The text for an operand. A matrix or array from outside becomes one more input."""
        if isinstance(value, Tracer):
            if value._trace is not self or not self.open:
                raise TraceError("a traced value was used outside the function that it belongs to")
            return value._name
        if is_number(value):
            return literal(value)
        if id(value) not in self._captured:
            self._captured[id(value)] = f"x{len(self.kinds)}", value
            self.kinds.append(kind_of(value))
            self.captures.append(value if isinstance(value, Matrix) else host_array(value).copy())
        return self._captured[id(value)][0]

    def emit(self, function: str, operands: Sequence[Any], options: Sequence[str]) -> Tracer:
        """The value of `function` of `operands`."""
        names = [self.name(operand) for operand in operands]
        text = _INFIX[function].join(names) if function in _INFIX else f"{function}({', '.join([*names, *options])})"
        if text not in self._values:
            self._values[text] = value = Tracer(self, f"v{len(self._values)}")
            self._uses[value._name] = names
        return self._values[text]

    def expression(self, results: Sequence[Any]) -> str:
        """The function that gives `results`, without the values that they do not need."""
        names = [self.name(result) for result in results]
        needed, statements = set(names), []
        for text, value in reversed(self._values.items()):
            if value._name in needed:
                needed.update(self._uses[value._name])
                statements.append(f"{value._name}={text}; ")
        parameters = ", ".join(f"x{index}" for index in range(len(self.kinds)))
        return f"{parameters} -> {''.join(reversed(statements))}{', '.join(names)}"

    def type_of(self, value: Tracer) -> int:
        """Asks the library, which alone has the rules, by running the function so far on one element."""
        self.asked_types = True
        if None in self.kinds:
            raise TraceError("the function depends on types that are not known before it is called")
        kinds: list[Any] = self.kinds
        samples = [operate("ones", None, private_cpu(), k, 1, 1) if isinstance(k, int) else k(1) for k in kinds]
        return int(Function(parse(self.expression([value])))(*samples)._code)

    def close(self) -> None:
        """Ends the trace, and with it the cycle through its values that would delay freeing the captures."""
        self.open = False
        self._values.clear()


class Tracer(Matrix):
    """Stands for a matrix or a number while a function is traced."""

    __slots__ = ("_name", "_trace")

    def __init__(self, trace: Trace, name: str) -> None:
        self._trace, self._name = trace, name

    def __del__(self, release: Any = None) -> None:
        """There is no handle to release."""

    def _emit(self, name: str, out: Matrix | None, operands: Sequence[Any], options: Sequence[str] = ()) -> Matrix:
        if out is not None:
            raise TraceError(f"{name}: a traced function cannot write to out; return the value instead")
        if name == "clip":
            x, low, high = operands
            x = x if low is None else self._trace.emit("maximum", (x, low), ())
            return x if high is None else self._trace.emit("minimum", (x, high), ())
        if name == "copy":
            return self
        if name in _UNTRACEABLE or name.endswith("_grad") or "entropy" in name:
            raise TraceError(f"{name} cannot be traced; call it outside the function, or record a graph")
        return self._trace.emit("add" if name == "add_row" else name, operands, options)

    def _refuse(self) -> NoReturn:
        raise TraceError(
            "a traced value has no elements, shape or device: only element-wise operations and reductions can be "
            "traced. Use mat.exp and its like in place of math's, and mat.size, mat.row and mat.col for positions"
        )

    _handle = _device = property(_refuse)

    @property
    def _code(self) -> int:
        return self._trace.type_of(self)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Matrix:
        return self._trace.emit(short_name(code_of(dtype)), (self,), ())

    def copy(self) -> Matrix:
        return self

    def __bool__(self) -> bool:
        raise TraceError(
            "cannot branch on a traced value, which stands for every element at once; use mat.where(condition, a, b), "
            "& and | for 'and' and 'or', and mat.maximum and mat.minimum for max and min"
        )

    def __repr__(self) -> str:
        return f"<traced value {self._name}>"

    __str__ = __repr__


_UNTRACEABLE = {"matmul", "transpose", "view_transpose", "mean_squared_error"}


def trace(function: Callable[..., Any], kinds: Sequence[Kind]) -> tuple[Function, bool]:
    """`function` for operands of those kinds, and whether it would be the same for any others."""
    current = Trace(kinds)
    try:
        returned = function(*(Tracer(current, f"x{index}") for index in range(len(kinds))))
        several = isinstance(returned, (tuple, list))
        results = list(returned) if several else [returned]
        if not results or not all(
            isinstance(result, Matrix) or is_number(result) or is_array(result) for result in results
        ):
            raise TraceError(f"a traced function must return one value or a tuple of them, not {returned!r}")
        text = current.expression(results)
    finally:
        current.close()
    try:
        code = parse(text)
    except ParseError as cause:
        raise ParseError(f"the traced function cannot be fused: {cause}") from None
    return Function(code, current.captures, as_tuple=several), not current.asked_types
