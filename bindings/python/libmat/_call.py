"""Calling the library with Python values, converted as each prototype says."""

from __future__ import annotations

from ctypes import byref, c_void_p
from typing import TYPE_CHECKING, Any

from . import _convert, _matrix
from ._abi import PROTOTYPES, lib, unchecked
from ._device import Device, device, device_of
from ._dtypes import F16, code_of
from ._errors import RANGES, DTypeError, ScalarOverflowError, check, failure, fitted
from ._lazy import is_number, is_typed, np

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from ._matrix import Matrix


class Scalar(c_void_p):
    """The handle of a host scalar."""

    def __del__(self, release: Any = unchecked("release")) -> None:  # noqa: B008
        release(self)


def scalar(value: Any, beside: Iterable[Any] = ()) -> Scalar:
    """A host scalar: weak for a Python number, typed for NumPy's. `beside` are the other operands."""
    handle = Scalar()
    if value.__class__ is not float and (isinstance(value, bool) or is_typed(value)):
        element = np.asarray(value)
        status = lib.scalar(byref(handle), code_of(element.dtype), element.tobytes())
    elif isinstance(value, float):
        status = lib.scalar_f64(byref(handle), value)
    elif -(1 << 63) <= value < 1 << 63:
        status = lib.scalar_i64(byref(handle), value)
    elif 0 <= value < 1 << 64:
        status = lib.scalar_u64(byref(handle), value)
    elif value.bit_length() < 1024 and any(isinstance(x, _matrix.Matrix) and x._code >= F16 for x in beside):
        status = lib.scalar_f64(byref(handle), float(value))
    else:
        raise ScalarOverflowError(f"an integer of {value.bit_length()} bits does not fit any type; pass a float")
    if status:
        raise failure(status)
    return handle


def adopt(handle: c_void_p, owner: Device) -> Matrix:
    """A Matrix that takes over `handle`."""
    result = object.__new__(_matrix.Matrix)
    result._handle = handle
    result._device = owner
    return result


def home_of(values: Iterable[Any]) -> Device | None:
    """The device of the first of `values` that has one, looking into lists of matrices too."""
    for value in values:
        if isinstance(value, _matrix.Matrix):
            return value._device
        if value.__class__ is Device:
            return value
        if value.__class__ is Operands and (found := home_of(value)):
            return found
    return None


class Operands(list[Any]):
    """Several operands for one parameter, as against the rows of one operand."""


class Call:
    """The C arguments of one call, and all that they point to."""

    __slots__ = ("_anchored", "_held", "_home", "_mixed", "_name", "_values")

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        home = home_of(values)
        self._name, self._values = name, values
        self._anchored = home is not None
        self._mixed = False
        self._home = home = home or device()
        if home._recording:
            home._entered()
        self._held: list[object] = []

    def keep(self, value: object) -> None:
        """Keeps `value` for as long as a graph that records this call, which in C knows nothing of it."""
        if graph := self._home._recording:
            graph._held.append(value)

    def matrix(self, value: Any) -> c_void_p | None:
        """The handle for an operand. Lists and arrays go to the device of the others."""
        if value is None:
            return None
        if not isinstance(value, _matrix.Matrix):
            if self._anchored and is_number(value):
                self._held.append(handle := scalar(value, self._values))
                return handle
            # A recording takes a copy, so that it fixes host values on the CPU as it does elsewhere.
            value = _convert.asarray(value, device=self._home, copy=True if self._home._recording else None)
            self._held.append(value)
            self._anchored = True
        if value._device is not self._home:
            self._mixed = True
            value._device._entered()
        return value._handle  # type: ignore[no-any-return]

    def matrices(self, values: Sequence[Any]) -> Any:
        """An array of handles."""
        return (c_void_p * len(values))(*map(self.matrix, values))

    def output(self, out: Any) -> c_void_p:
        """The place for a result: empty for None."""
        if out is not None and not isinstance(out, _matrix.Matrix):
            raise DTypeError(f"{self._name}: out must be a Matrix, not {type(out).__name__}")
        return self.matrix(out) or c_void_p()

    def outputs(self, outs: Sequence[Any]) -> Any:
        """An array of such places."""
        return (c_void_p * len(outs))(*map(self.output, outs))

    def arguments(self, kinds: Iterable[str], values: Iterable[Any]) -> list[Any]:
        """`values` as parameters of those kinds."""
        converted = []
        for kind, value in zip(kinds, values, strict=True):
            if kind == "matrix":
                value = self.matrix(value)
            elif kind in RANGES:
                if value.__class__ is not int or not 0 <= value < 1 << 31:
                    value = fitted(value, kind, self._name)
            elif kind == "matrices":
                value = self.matrices(value)
            elif kind == "device":
                self._mixed |= value is not self._home
                value = value._entered()
            elif kind == "f64":
                value = real(value, self._name)
            converted.append(value)
        return converted

    def result(self, handle: c_void_p, out: Matrix | None) -> Matrix:
        """What the call left in `output(out)`."""
        if out is not None:
            return out
        return adopt(handle, device_of(handle) if self._mixed else self._home)

    def results(self, handles: Any, outs: Sequence[Matrix | None]) -> list[Matrix]:
        """What the call left in `outputs(outs)`."""
        return [self.result(c_void_p(handle), out) for handle, out in zip(handles, outs, strict=True)]


def real(value: Any, what: str) -> float:
    """`value` as a float, which a string is not."""
    if not hasattr(value, "__float__"):
        raise DTypeError(f"{what}: expected a number, but got {type(value).__name__}")
    return float(value)


def operate(name: str, out: Matrix | None, *values: Any) -> Matrix:
    """Calls `mat_name(&out, values...)` and gives its result."""
    call = Call(name, (*values, out))
    handle = call.output(out)
    status = getattr(lib, name)(byref(handle), *call.arguments(PROTOTYPES[name][2:], values))
    if status:
        raise failure(status)
    return call.result(handle, out)


def update(name: str, *values: Any) -> None:
    """Calls `mat_name(values...)`, which changes its first argument."""
    call = Call(name, values)
    check(getattr(lib, name)(*call.arguments(PROTOTYPES[name][1:], values)))


def target(x: Any, name: str) -> Matrix:
    """`x`, which is about to be changed and so must not be a converted copy."""
    if not isinstance(x, _matrix.Matrix):
        raise DTypeError(f"{name} changes a Matrix, not {type(x).__name__}")
    return x


def common_device(values: Iterable[Any]) -> Device | None:
    """The device, if `values` are matrices on one that is not recording and Python's numbers, which need no `Call`."""
    home, matrix = None, _matrix.Matrix
    for value in values:
        kind = value.__class__
        if kind is matrix and (home is None or home is value._device):
            home = value._device
        elif kind is not float and kind is not int:
            return None
    return None if home is None or home._recording else home


def tracer_among(values: Iterable[Any]) -> Any:
    """The first of `values` that is a value of a function being traced, or None."""
    for value in values:
        if value.__class__ is not _matrix.Matrix and isinstance(value, _matrix.Matrix):
            return value
    return None


def apply(name: str, out: Matrix | None, *operands: Any) -> Matrix:
    """As `operate`, for a function that expressions have too."""
    if (tracer := tracer_among(operands)) is not None:
        return tracer._emit(name, out, operands)  # type: ignore[no-any-return]
    return operate(name, out, *operands)
