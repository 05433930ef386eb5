"""Python objects that the C library keeps alive. `lifetime.c` has the other half."""

import ctypes
import os
from typing import Any

from . import _abi

companion = ctypes.PyDLL(os.path.join(_abi.folder, "libmat-python.so"))


def python_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the interpreter, under a prototype of our own: those of `ctypes.pythonapi` are shared."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def _start() -> None:
    names = "Py_IsInitialized PyGILState_Ensure PyGILState_Release Py_DecRef PyCapsule_IsValid PyCapsule_GetPointer"
    addresses = [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in names.split()]
    companion.mat_python_start((ctypes.c_void_p * len(addresses))(*addresses))


_start()
_increment = python_function("Py_IncRef", None, ctypes.py_object)
drop = ctypes.cast(companion.mat_python_drop, ctypes.c_void_p)


class Payload:
    """A reference to `value` that is taken as a call is made with it, and that `drop` gives back."""

    def __init__(self, value: object) -> None:
        self._value = value

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        _increment(ctypes.py_object(self._value))
        return ctypes.c_void_p(id(self._value))
