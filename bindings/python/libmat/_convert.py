"""Matrices from the host's data, and arrays from matrices."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any

from . import _call, _device, _matrix
from ._abi import lib
from ._dtypes import BF16, code_of, dtype_of
from ._errors import ArgumentError, DTypeError, Error, ScalarOverflowError, ShapeError, check, integer
from ._lazy import is_array, is_number, np
from ._lifetime import Payload, drop

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from ._matrix import Matrix
    from ._typing import DeviceLike, Operand

READ_ONLY = 1


def shape_of(shape: Any) -> tuple[int, int]:
    """Rows and columns for a NumPy shape, where one number is a row."""
    sides = [integer(side, "shape") for side in (shape if isinstance(shape, (tuple, list)) else (shape,))]
    if len(sides) > 2:
        raise ShapeError(f"the shape {tuple(sides)} has {len(sides)} dimensions, but a matrix has at most 2")
    rows, cols = [1, 1, *sides][-2:]
    return rows, cols


def host_array(data: Any, dtype: Any = None) -> NDArray[Any]:
    """`np.asarray`, with our errors."""
    if "numpy.ma" in sys.modules and isinstance(data, np.ma.MaskedArray):
        raise DTypeError("a matrix has no mask; pass the array's filled() values")
    if data is None:
        raise DTypeError("expected a matrix, an array or numbers, but got None")
    try:
        return np.asarray(memoryview(data) if isinstance(data, bytes) else data, dtype)
    except Error:
        raise
    except OverflowError as cause:
        raise ScalarOverflowError(str(cause)) from None
    except TypeError as cause:
        raise DTypeError(str(cause)) from None
    except ValueError as cause:
        raise ArgumentError(str(cause)) from None


def as_column(value: Any) -> Any:
    """An operand for a place where a 1-D input means one column."""
    if isinstance(value, _matrix.Matrix) or is_number(value) or getattr(value, "ndim", 1) != 1:
        return value
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return asarray(value).T
    array = host_array(value)
    return array[:, None] if array.ndim == 1 else array


def _must_copy(copy: bool | None, reason: str) -> None:
    if copy is False:
        raise ArgumentError(f"asarray: copy=False, but {reason}")


def _from_matrix(x: Matrix, code: int | None, home: _device.Device, copy: bool | None) -> Matrix:
    result = x
    if home is not x._device:
        _must_copy(copy, f"the matrix is on {x._device} and not on this {home}")
        result = _call.operate("to", None, x, home)
    if code and code != x._code:
        _must_copy(copy, "the type changes")
        result = _call.operate("astype", None, result, code)
    return x.copy() if copy and result is x else result


def _from_array(array: NDArray[Any], home: _device.Device, copy: bool | None) -> Matrix:
    code = code_of(array.dtype)
    rows, cols = shape_of(array.shape)
    size = array.itemsize
    strides = [0, 0, *array.strides][-2:]
    shareable = array.dtype.isnative and not (array.ctypes.data % size or strides[0] % size or strides[1] % size)
    if shareable and home.name == "cpu" and not copy:
        layout = (rows, cols, strides[0] // size if rows > 1 else cols, strides[1] // size if cols > 1 else 1)
        flags = 0 if array.flags.writeable else READ_ONLY
        return _call.operate("wrap", None, home, code, *layout, array.ctypes.data, 0, flags, drop, Payload(array))
    _must_copy(copy, f"{home} cannot use the array where it is")
    dense = np.require(array, dtype_of(code), ["C", "A"])
    return _call.operate("from_host", None, home, code, rows, cols, dense.ctypes.data)


def asarray(
    data: Operand, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Matrix:
    """`data` as a matrix, sharing its memory where that is possible. One dimension becomes one row.

    `data` is a matrix, an array of any library that speaks DLPack, a buffer, a number or nested lists. It stays on
    its device unless one is given. `copy=True` always copies, and `copy=False` raises rather than copy.
    """
    code = None if dtype is None else code_of(dtype)
    if hasattr(data, "__dlpack__") and not isinstance(data, _matrix.Matrix) and not is_array(data):
        from ._dlpack import receive

        return receive(data, dtype, device, copy)
    if isinstance(data, _matrix.Matrix):
        return _from_matrix(data, code, data._device if device is None else _device.device(device), copy)
    home = _device.device(device)
    if isinstance(data, (list, tuple)) or is_number(data):
        _must_copy(copy, f"a {type(data).__name__} has no memory to share")
        array = host_array(data, None if code in (None, BF16) else dtype_of(code or 0))
        copy = True
    else:
        array = host_array(data)
        if code and array.dtype.char in "Og":  # Objects and long doubles, which only NumPy can convert.
            _must_copy(copy, "the type changes")
            array = host_array(array, np.float64 if code == BF16 else dtype_of(code))
    if code is None or code == code_of(array.dtype):
        return _from_array(array, home, copy)
    _must_copy(copy, "the type changes")
    # A recording would defer the cast, but a constructor's values are there at once.
    converted = _call.operate("astype", None, _from_array(array, _device.private_cpu(), None), code)
    return _from_array(shared_array(converted), home, True)


def array(data: Operand, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Matrix:
    """As `asarray`, but always a copy."""
    return asarray(data, dtype, device=device, copy=True)


def wrap(
    memory: int,
    /,
    shape: int | tuple[int, ...],
    dtype: DTypeLike,
    *,
    device: DeviceLike = None,
    strides: tuple[int, int] | None = None,
    offset: int = 0,
    writable: bool = True,
    owner: object = None,
) -> Matrix:
    """A matrix over memory that the caller vouches for: a host address, a CUDA pointer or a cl_mem.

    `strides` count elements and `offset` bytes. `owner` is kept alive for as long as the memory is in use.
    """
    rows, cols = shape_of(shape)
    layout = (rows, cols, *((cols, 1) if strides is None else strides))
    place = (integer(memory, "wrap"), offset, 0 if writable else READ_ONLY)
    return _call.operate("wrap", None, _device.device(device), code_of(dtype), *layout, *place, drop, Payload(owner))


def to_host(x: Matrix) -> NDArray[Any]:
    """Waits for the matrix and copies it to a new NumPy array. `np.asarray` shares a CPU matrix's memory instead."""
    x._device._entered()
    result = np.empty(x.shape, x.dtype)
    check(lib.to_host(result.ctypes.data, result.nbytes, x._handle))
    return result


def native_pointer(x: Matrix, /) -> tuple[int, int]:
    """The place of element (0, 0), without waiting: a pointer and 0, or a cl_mem and an offset in bytes."""
    memory, offset = ctypes.c_void_p(), ctypes.c_int64()
    x._device._entered()
    check(lib.native_pointer(ctypes.byref(memory), ctypes.byref(offset), x._handle))
    return memory.value or 0, offset.value


class _Lender:
    """The base of an array over a matrix's memory."""

    def __init__(self, x: Matrix, size: int) -> None:
        self._held = x
        self.__array_interface__ = {
            "version": 3,
            "shape": x.shape,
            "typestr": np.dtype(f"u{size}").str,
            "strides": tuple(stride * size for stride in x.strides),
            "data": (native_pointer(x)[0], not x.writable),
        }


def shared_array(x: Matrix) -> NDArray[Any]:
    """An array over the memory of a matrix that is on the host, without waiting."""
    dtype = x.dtype
    return np.asarray(_Lender(x, dtype.itemsize)).view(dtype) if x.size else np.empty(x.shape, dtype)
