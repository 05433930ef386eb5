"""The Python protocol of DLPack: capsules and streams. The C library reads and writes the tensors."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_int32, c_void_p, py_object
from typing import TYPE_CHECKING, Any

from . import _device
from ._abi import lib
from ._call import adopt
from ._convert import asarray
from ._errors import ERR_UNSUPPORTED, DTypeError, ExchangeError, check, integer, last_message
from ._lifetime import companion, python_function
from ._matrix import Matrix
from ._numpy import is_on_host

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._typing import DeviceLike

_CPU, _CUDA = 1, 2
_BACKENDS = {_CPU: "cpu", _CUDA: "cuda", 3: "cpu", 13: "cuda"}  # The last two are pinned and managed memory.
_NO_STREAM, _DEFAULT_STREAM = -1, 1
_COPY = 1

_new_capsule = python_function("PyCapsule_New", py_object, c_void_p, c_void_p, c_void_p)
_capsule_is_valid = python_function("PyCapsule_IsValid", ctypes.c_int, py_object, c_void_p)
_capsule_pointer = python_function("PyCapsule_GetPointer", c_void_p, py_object, c_void_p)
_rename_capsule = python_function("PyCapsule_SetName", ctypes.c_int, py_object, c_void_p)


def _capsule_name(name: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(companion, f"mat_python_{name}"))


def _check(status: int) -> None:
    if status == ERR_UNSUPPORTED:
        raise ExchangeError(last_message())
    check(status)


def locate(device: _device.Device) -> tuple[int, int]:
    """DLPack's type and index of a device."""
    kind, index = c_int32(), c_int32()
    _check(lib.dlpack_device(byref(kind), byref(index), device._handle))
    return kind.value, index.value


def _hand_over(device: _device.Device, stream: int | None) -> None:
    """Puts the consumer's work behind the device's."""
    if stream == _NO_STREAM:
        return
    if locate(device)[0] != _CUDA:
        if stream is not None:
            raise ExchangeError(f"{device} has no streams, so stream must be None")
        device.synchronize()
    else:
        # DLPack's 1 and 2 are also the driver's handles for the legacy and the per-thread default stream.
        device.signal_stream(_DEFAULT_STREAM if stream is None else integer(stream, "stream") or _DEFAULT_STREAM)


def export(
    x: Matrix,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """`x.__dlpack__`."""
    if dl_device is not None and tuple(dl_device) == (_CPU, 0) and not is_on_host(x) and copy is not False:
        x, copy = x.to(_device.private_cpu()), True
        x._device.synchronize()  # The consumer has no way to wait for this copy, whatever its stream.
    elif dl_device is not None and tuple(dl_device) != locate(x._device):
        raise ExchangeError(f"the matrix is on {x._device}, from where only a copy can go, and only to the CPU")
    name = "versioned" if max_version is not None and max_version[0] >= 1 else "legacy"
    function = lib.to_dlpack if name == "versioned" else lib.to_dlpack_legacy
    tensor = c_void_p()
    x._device._entered()
    _check(function(byref(tensor), x._handle, _COPY if copy else 0))
    capsule = _new_capsule(tensor, _capsule_name(name), companion.mat_python_drop_capsule)
    _hand_over(x._device, stream)
    return capsule


def _consume(capsule: Any, device: _device.Device) -> Matrix:
    for name, function in (("versioned", lib.from_dlpack), ("legacy", lib.from_dlpack_legacy)):
        if _capsule_is_valid(capsule, _capsule_name(name)):
            handle, home = c_void_p(), device._entered()
            tensor = _capsule_pointer(capsule, _capsule_name(name))
            _rename_capsule(capsule, _capsule_name(f"used_{name}"))
            _check(function(byref(handle), home, tensor))
            return adopt(handle, device)
    raise DTypeError("from_dlpack takes an object with __dlpack__, or a DLPack capsule that has not been used")


def _copy_to_cpu(source: Any, kind: int, wanted: _device.Device | None, copy: bool | None) -> Matrix:
    """Has the producer copy memory of a kind that no backend can address."""
    refusal = f"cannot share the memory of DLPack device type {kind}"
    if wanted is None or wanted.name not in ("cpu", "arena") or copy is False:
        raise ExchangeError(f"{refusal}; ask for a copy with device='cpu'")
    try:
        capsule = source.__dlpack__(max_version=(1, 0), dl_device=(_CPU, 0), copy=True)
    except TypeError as cause:
        raise ExchangeError(f"{refusal}, and its library does not export a copy; copy the array to the CPU") from cause
    return _consume(capsule, wanted if wanted.name == "cpu" else _device.device())


def _share(source: Any, kind: int, index: int, wanted: _device.Device | None) -> Matrix:
    """A matrix over the memory of `source`: on `wanted` if the memory is there, else on the device where it is."""
    name = f"cuda:{index}" if _BACKENDS[kind] == "cuda" and index else _BACKENDS[kind]
    device = wanted if wanted is not None and wanted.name == name else _device.device(name)
    options = {} if name == "cpu" else {"stream": device.stream or _DEFAULT_STREAM}
    try:
        capsule = source.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        capsule = source.__dlpack__(**options)
    return _consume(capsule, device)


def receive(source: Any, dtype: DTypeLike | None, device: DeviceLike, copy: bool | None) -> Matrix:
    """`asarray` for another library's array, or for a capsule."""
    wanted = None if device is None else _device.device(device)
    if not hasattr(source, "__dlpack__"):
        return asarray(_consume(source, wanted or _device.device()), dtype, copy=copy)
    kind, index = map(int, source.__dlpack_device__())
    if kind in _BACKENDS:
        return asarray(_share(source, kind, index, wanted), dtype, device=wanted, copy=copy)
    copied = _copy_to_cpu(source, kind, wanted, copy)
    return asarray(copied, dtype, device=wanted, copy=None if copied.writable else copy)


def from_dlpack(source: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Matrix:
    """A matrix over the memory of another library's array, ordered behind that library's work on it.

    It is copied only if `copy` is set or `device` is elsewhere. A bare capsule is taken to be on `device`.
    """
    if isinstance(source, Matrix):
        return asarray(source[...], device=device, copy=copy)
    return receive(source, None, device, copy)
