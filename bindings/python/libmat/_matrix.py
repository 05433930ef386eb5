"""The Matrix class, and the short paths for operations on one or two matrices."""

from __future__ import annotations

from ctypes import byref, c_bool, c_double, c_int64, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

from . import _call, _convert, _index, _numpy, _reduce
from ._abi import lib, unchecked
from ._dtypes import BOOL, F16, F64, I64, U64, code_of, dtype_of
from ._errors import DTypeError, ShapeError, UnsupportedError, check, failure
from ._lazy import is_array, is_number, np

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from numpy.typing import DTypeLike, NDArray

    from ._device import Device
    from ._typing import Binary, DeviceLike, KeywordUnary, Operand, Shape, Unary

    Method = Callable[["Matrix", Operand], "Matrix"]

_ITEMS: dict[int, tuple[int, Any]] = {BOOL: (BOOL, c_bool), U64: (U64, c_uint64)}
_new = object.__new__
_rows, _cols, _dtype_of = map(unchecked, ("rows", "cols", "dtype_of"))


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "libmat", doc
    return function


# A small operation costs less in C than one more Python call would, so the next two spell out the common case.
def unary(name: str, doc: str) -> Unary:
    """The function for `mat_name(&out, x)`."""
    function = unchecked(name)

    def operation(x: Any, /, out: Matrix | None = None) -> Matrix:
        if out is not None or x.__class__ is not Matrix or x._device._recording is not None:
            return _call.apply(name, out, x)
        handle = c_void_p()
        if status := function(byref(handle), x._handle):
            raise failure(status)
        out = _new(Matrix)
        out._handle = handle
        out._device = x._device
        return out

    return _named(operation, name, doc)  # type: ignore[no-any-return]


def binary(name: str, doc: str = "", otherwise: Callable[..., Matrix] | None = None) -> Binary:
    """The function for `mat_name(&out, x, y)`. `otherwise(name, out, x, y)` takes all but the common cases."""
    function = unchecked(name)

    def operation(x: Any, y: Any, /, out: Matrix | None = None) -> Matrix:
        if x.__class__ is Matrix and (device := x._device)._recording is None:
            if y.__class__ is Matrix and y._device is device:
                second = y._handle
            elif y.__class__ is float or y.__class__ is int:
                second = _call.scalar(y, (x,))
            else:
                return (otherwise or _call.apply)(name, out, x, y)
            if out is None:
                handle = c_void_p()
                if status := function(byref(handle), x._handle, second):
                    raise failure(status)
                out = _new(Matrix)
                out._handle = handle
                out._device = device
                return out
            if out.__class__ is Matrix and out._device is device:
                if status := function(byref(out._handle), x._handle, second):
                    raise failure(status)
                return out
        return (otherwise or _call.apply)(name, out, x, y)

    return _named(operation, name, doc)  # type: ignore[no-any-return]


def keyword_unary(name: str, doc: str) -> KeywordUnary:
    """As `unary`, but `out` is only a keyword: NumPy or SciPy gives the second place to something else."""
    operation: Any = unary(name, doc)
    # The same body under the signature (x, /, *, out=None), since a wrapper would cost one more call.
    operation.__code__ = operation.__code__.replace(co_argcount=1, co_kwonlyargcount=1)
    operation.__defaults__, operation.__kwdefaults__ = None, {"out": None}
    return operation  # type: ignore[no-any-return]


def apply_shaped(name: str, out: Matrix | None, x: Any, y: Any) -> Matrix:
    """`_call.apply`, where a 1-D input on the right of a product is one column."""
    return _call.apply(name, out, x, _convert.as_column(y) if name == "matmul" else y)


def _is_operand(value: object) -> bool:
    return isinstance(value, (Matrix, list, tuple, range)) or is_number(value) or is_array(value)


def _apply_operator(name: str, out: Matrix | None, x: Any, y: Any) -> Any:
    return apply_shaped(name, out, x, y) if _is_operand(x) and _is_operand(y) else NotImplemented


def _operator(name: str) -> Callable[[Matrix, Any], Matrix]:
    return binary(name, f"`mat.{name}`", _apply_operator)


def _operators(name: str) -> tuple[Method, Method, Method]:
    """An operator, reflected and in place. A traced value is never changed: the name is bound to a new one."""
    forward = binary(name, f"`mat.{name}`", _apply_operator)
    return (
        forward,
        lambda x, y: _apply_operator(name, None, y, x),
        lambda x, y: forward(x, y, x if x.__class__ is Matrix else None),
    )


def _prefix(name: str) -> Callable[[Matrix], Matrix]:
    return unary(name, f"`mat.{name}`")


_view_transpose = _prefix("view_transpose")


class Matrix:
    """Rows and columns of one type on one device. `mat.asarray` and the likes of `mat.zeros` make one."""

    __slots__ = ("__weakref__", "_device", "_handle")
    _device: Device
    _handle: c_void_p

    ndim = 2

    def __init__(self, *arguments: object) -> None:
        raise DTypeError("make a Matrix with mat.asarray, or with the likes of mat.zeros")

    def __del__(self, release: Any = unchecked("release")) -> None:  # noqa: B008
        try:
            handle = self._handle
        except AttributeError:
            return
        release(handle)
        handle.value = None  # Another finalizer in the same cycle can still reach this object.

    @property
    def _code(self) -> int:
        return _dtype_of(self._handle)  # type: ignore[no-any-return]

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return _rows(self._handle), _cols(self._handle)

    @property
    def strides(self) -> tuple[int, int]:
        """The steps to the next row and to the next column, in elements."""
        return lib.row_stride(self._handle), lib.col_stride(self._handle)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return dtype_of(self._code)

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return self._device

    @property
    def size(self) -> int:
        """The number of elements."""
        rows, cols = self.shape
        return rows * cols

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return int(lib.dtype_size(self._code))

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.itemsize

    @property
    def writable(self) -> bool:
        """Whether it can be an output."""
        return bool(lib.is_writable(self._handle))

    @property
    def T(self) -> Matrix:
        """A transposed view."""
        return _view_transpose(self)

    def transpose(self) -> Matrix:
        """A transposed view, as in NumPy. `mat.transpose` copies."""
        return self.T

    def reshape(self, shape: Shape, *more: int) -> Matrix:
        """The elements in row-major order under another shape: a view where strides can express it, else a copy."""
        rows, cols = _convert.shape_of((shape, *more) if more else shape)
        try:
            return _call.operate("view_reshape", None, self, rows, cols)
        except UnsupportedError:
            return _call.operate("reshape", None, self, rows, cols)

    def ravel(self) -> Matrix:
        """The elements as one row: a view where strides can express it."""
        return self.reshape(1, self.size)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Matrix:
        """The matrix in another type. Floats become integers by truncation, saturating, and NaN becomes 0."""
        return _convert.asarray(self, dtype_of(code_of(dtype)), copy=copy or None)

    def copy(self) -> Matrix:
        """A row-major copy."""
        return _call.operate("copy", None, self)

    def to(self, device: DeviceLike) -> Matrix:
        """The matrix on `device`: itself if it is there already, else a copy."""
        return _convert.asarray(self, device=device or "cpu")

    def numpy(self) -> NDArray[Any]:
        """Waits for the matrix and copies it to a new array. `np.asarray` shares a CPU matrix's memory instead."""
        return _convert.to_host(self)

    def tolist(self) -> list[list[Any]]:
        """The rows as lists of Python numbers."""
        return _numpy.readable(self).tolist()  # type: ignore[no-any-return]

    def item(self) -> Any:
        """Waits for the one element, and gives it as a Python number."""
        code = self._code
        wide, kind = (F64, c_double) if code >= F16 else _ITEMS.get(code, (I64, c_int64))
        value = kind()
        self._device._entered()
        check(lib.item(byref(value), wide, self._handle))
        return value.value

    def clip(self, min: Operand | None = None, max: Operand | None = None, out: Matrix | None = None) -> Matrix:
        """See `mat.clip`."""
        return _call.apply("clip", out, self, min, max)

    sum, prod, mean, var, std = _reduce.sum, _reduce.prod, _reduce.mean, _reduce.var, _reduce.std
    min, max, argmin, argmax = _reduce.min, _reduce.max, _reduce.argmin, _reduce.argmax
    any, all, logsumexp, norm, cumsum = _reduce.any, _reduce.all, _reduce.logsumexp, _reduce.norm, _reduce.cumsum

    __getitem__ = _index.get
    __setitem__ = _index.put

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Matrix]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ShapeError("the truth of a {}x{} matrix is ambiguous; use .any() or .all()".format(*self.shape))
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if not BOOL < self._code < F16 or self.size != 1:
            raise DTypeError("only a 1x1 matrix of integers can stand for an integer")
        return int(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    __repr__ = _numpy.represent
    __str__ = _numpy.show
    __array__ = _numpy.as_array
    __array_ufunc__ = _numpy.apply_ufunc

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        from . import _dlpack

        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        from . import _dlpack

        return _dlpack.locate(self._device)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        from . import _pickle

        return _pickle.reduce_matrix(self, protocol)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Matrix:
        return self.copy()

    def __pos__(self) -> Matrix:
        return self.copy()

    def __divmod__(self, other: Operand) -> tuple[Matrix, Matrix]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Matrix, Matrix]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    __neg__ = _prefix("negative")
    __abs__ = _prefix("abs")
    __invert__ = _prefix("invert")

    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
