"""How NumPy sees a matrix, and how a matrix prints."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _call, _convert, _matrix, _reduce
from ._abi import PROTOTYPES, lib
from ._dtypes import BF16
from ._errors import ArgumentError, StateError, check
from ._lazy import np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from ._matrix import Matrix

_RENAMED = {"absolute": "abs", "rint": "round"}
_REDUCING = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}


def is_on_host(x: Matrix) -> bool:
    """Whether the CPU can address the elements."""
    return x._device.name in ("cpu", "arena")


def as_array(x: Matrix, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    """Shares the memory of a CPU matrix, and copies that of any other."""
    if is_on_host(x) and not copy:
        x._device._entered()
        check(lib.device_synchronize(lib.device_of(x._handle)))
        array = _convert.shared_array(x)
    elif copy is False:
        raise ArgumentError(f"copy=False, but the matrix is on {x._device}")
    else:
        array = x.numpy()
    if copy is False and dtype is not None and array.dtype != dtype:
        raise ArgumentError("copy=False, but the type changes")
    return np.asarray(array, dtype)


def _on_host(ufunc: Any, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    def lower(value: Any) -> Any:
        return np.asarray(value) if isinstance(value, _matrix.Matrix) else value

    written = inputs[:1] if method == "at" else options.get("out", ())
    arrays = tuple(map(lower, written))
    if method == "at":
        inputs = (*arrays, *inputs[1:])
    options = {name: arrays if name == "out" else lower(value) for name, value in options.items()}
    result = getattr(ufunc, method)(*map(lower, inputs), **options)
    for given, array in zip(written, arrays, strict=True):
        if isinstance(given, _matrix.Matrix):
            if not is_on_host(given):
                given[...] = array
            result = given if result is array else result
    return result


def apply_ufunc(x: Matrix, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """A ufunc that libmat has runs on the matrix's device and gives a matrix. NumPy computes the rest."""
    name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
    out = options.get("out", (None,))[0]
    ours = (out is None or isinstance(out, _matrix.Matrix)) and all(getattr(v, "ndim", 0) <= 2 for v in inputs)
    if ours and method == "__call__" and options.keys() <= {"out"}:
        if PROTOTYPES.get(name) == ["i32", "out"] + ["matrix"] * len(inputs):
            return (_matrix.apply_shaped if len(inputs) == 2 else _call.apply)(name, out, *inputs)
    elif ours and method == "reduce" and name in _REDUCING and options.keys() <= {"out", "axis"}:
        return getattr(_reduce, _REDUCING[name])(inputs[0], options.get("axis", 0), out=out)
    return _on_host(ufunc, method, inputs, options)


def readable(x: Matrix) -> NDArray[Any]:
    """The values, with bfloat16 widened, which NumPy cannot print or list by itself."""
    array = x.numpy()
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if x._code == BF16 else array


def _excerpt(x: Matrix, edge: int) -> NDArray[Any]:
    """The corners that NumPy shows of a large array, around a row and a column for it to leave out."""
    parts = [[slice(None)] if side <= 2 * edge + 1 else [slice(edge + 1), slice(side - edge, side)] for side in x.shape]
    return np.block([[readable(x[rows, cols]) for cols in parts[1]] for rows in parts[0]])


def _text(x: Matrix, separator: str, prefix: str) -> tuple[str, bool]:
    """The elements, and whether that shows the shape."""
    options = np.get_printoptions()
    long = x.size > options["threshold"]
    try:
        values = _excerpt(x, options["edgeitems"]) if long else readable(x)
    except StateError:
        return "<no values>", False
    text = np.array2string(values, separator=separator, prefix=prefix, threshold=0 if long else sys.maxsize)
    return text, x.size > 0 and not long


def show(x: Matrix) -> str:
    """The elements, as NumPy prints them."""
    return _text(x, " ", "")[0]


def represent(x: Matrix) -> str:
    """The elements, the type and the device. Of a large matrix only the corners leave the device."""
    text, whole = _text(x, ", ", "Matrix(")
    shape = "" if whole else f", shape={x.shape}"
    return f"Matrix({text}{shape}, dtype={'bfloat16' if x._code == BF16 else x.dtype}, device='{x._device}')"
