"""Mapping functions over matrices: `fuse`, `map` and its short forms."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from ._call import Call, operate, tracer_among
from ._convert import as_column, asarray
from ._errors import DTypeError, ShapeError
from ._function import Function, fn
from ._lazy import is_number
from ._matrix import Matrix
from ._reduce import AXIS_ALL, axis_code
from ._trace import kind_of, trace

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._function import Outputs
    from ._typing import Axis, Operand

    Mappable = Function | str | Callable[..., Any]


def _is_fixed(value: object) -> bool:
    return value is None or isinstance(value, str)


class Fused:
    """A Python function that runs as one program. See `fuse`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise DTypeError(f"fuse takes a function, not {type(function).__name__}; mat.fn takes text")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._traces: dict[tuple[Any, ...], Function] = {}
        self._untyped: Function | None = None  # A trace of positional operands that suits any types.

    def __call__(self, *arguments: Any, out: Outputs = None, **keywords: Any) -> Any:
        """Gives what the function returns: a matrix, or a tuple of them."""
        if not keywords:
            # The same key as below if all are matrices and numbers, and otherwise one that is never stored.
            known = self._traces.get(tuple([x._code if x.__class__ is Matrix else x.__class__ for x in arguments]))
            if known is not None:
                return known(*arguments, out=out)
        values = (*arguments, *keywords.values())
        if out is None and tracer_among(values) is not None:
            return self._function(*arguments, **keywords)
        key = (*keywords, *[(value,) if _is_fixed(value) else kind_of(value) for value in values])
        operands = [value for value in values if not _is_fixed(value)]
        traced = self._traces.get(key)
        if traced is None:
            traced = self._traces[key] = self._trace(values, list(keywords), operands)
        return traced(*operands, out=out)

    def _trace(self, values: tuple[Any, ...], names: list[str], operands: list[Any]) -> Function:
        def call(*tracers: Matrix) -> Any:
            remaining = iter(tracers)
            given = [value if _is_fixed(value) else next(remaining) for value in values]
            split = len(given) - len(names)
            return self._function(*given[:split], **dict(zip(names, given[split:], strict=True)))

        traced, untyped = trace(call, [kind_of(operand) for operand in operands])
        if untyped and self._untyped is None and not names and len(operands) == len(values):
            self._untyped = traced
        return traced

    def __repr__(self) -> str:
        return f"<libmat.Fused {getattr(self, '__qualname__', self._function)}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        from . import _pickle

        return _pickle.reduce_fused(self)


def fuse(function: Callable[..., Any], /) -> Fused:
    """Makes a function of element-wise operations and reductions run as one program, on any device.

    It is traced once for each set of argument types, which fixes what it captures. Numbers among the arguments are
    passed at each launch, so changing them compiles nothing.
    """
    return Fused(function)


def _prepared(function: Mappable, operands: tuple[Any, ...]) -> Function | Fused:
    if isinstance(function, (Function, Fused)):
        return function
    if isinstance(function, str):
        return fn(function)
    if not callable(function):
        raise DTypeError(f"expected a function or an expression, but got {type(function).__name__}")
    return trace(function, [kind_of(operand) for operand in operands])[0]


def map(function: Mappable, /, *operands: Operand, out: Outputs = None) -> Any:
    """Applies `function` to operands that broadcast. A plain Python function is traced anew at each call."""
    return _prepared(function, operands)(*operands, out=out)


def each_op(x: Operand, function: Mappable, /, *, out: Matrix | None = None) -> Matrix:
    """`function(x)`."""
    return _short_form("each_op", out, function, x)


def scalar_apply(x: Operand, scalar: Operand, function: Mappable, /, *, out: Matrix | None = None) -> Matrix:
    """`function(x, scalar)`, for a number or a 1 x 1 matrix."""
    return _short_form("scalar_apply", out, function, x, scalar)


def row_op(x: Operand, row: Operand, function: Mappable, /, *, out: Matrix | None = None) -> Matrix:
    """`function(x, row)`, for a 1 x cols row."""
    return _short_form("row_op", out, function, x, row)


def col_op(x: Operand, col: Operand, function: Mappable, /, *, out: Matrix | None = None) -> Matrix:
    """`function(x, col)`, for a rows x 1 column or a 1-D input."""
    return _short_form("col_op", out, function, x, as_column(col))


def _shape(x: Any) -> tuple[int, int]:
    return (1, 1) if is_number(x) else asarray(x).shape


def _short_form(name: str, out: Matrix | None, function: Mappable, *operands: Any) -> Matrix:
    prepared = _prepared(function, operands)
    if isinstance(prepared, Function) and not prepared._captures:
        Call(name, operands).keep(prepared._source)
        return operate(name, out, *operands, prepared._code)
    # The C forms have no room for captured matrices.
    rows, cols = _shape(operands[0])
    wanted = (rows if name == "col_op" else 1, cols if name == "row_op" else 1)
    if len(operands) == 2 and (given := _shape(operands[1])) != wanted:
        raise ShapeError(
            "{}: the second operand is {}x{}, but x is {}x{} and needs {}x{}".format(name, *given, rows, cols, *wanted)
        )
    result = prepared(*operands, out=(out,))
    return result[0] if isinstance(result, tuple) else result  # type: ignore[no-any-return]


def _position(name: str, x: Any) -> Matrix:
    result = x._emit(name, None, (x,)) if tracer_among((x,)) is not None else fn(f"x -> {name}(x)")(x)
    return result  # type: ignore[no-any-return]


def row(x: Operand, /) -> Matrix:
    """The row index of each element, as in an expression."""
    return _position("row", x)


def col(x: Operand, /) -> Matrix:
    """The column index of each element, as in an expression."""
    return _position("col", x)


def size(x: Any, /, axis: Axis = None) -> Any:
    """The number of elements along `axis`: an int, or in a traced function a value that each launch supplies."""
    code = axis_code(axis)
    if tracer_among((x,)) is not None:
        return x._emit("size", None, (x,), [f"axis={None if code == AXIS_ALL else code}"])
    rows, cols = _shape(x)
    return rows * cols if code == AXIS_ALL else (rows, cols)[code]
