"""NumPy, imported at its first use: that takes far longer than all the rest of a start, a GPU's included."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

__all__ = ["is_array", "is_integer", "is_number", "is_typed", "np"]


class _Module:
    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module("numpy"), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import numpy as np
else:
    np = _Module()


def _is_numpys(value: object, kind: str) -> bool:
    return "numpy" in sys.modules and isinstance(value, getattr(np, kind))


def is_array(value: object) -> bool:
    """Whether `value` is an array of NumPy's."""
    return _is_numpys(value, "ndarray")


def is_typed(value: object) -> bool:
    """Whether `value` is a scalar of NumPy's."""
    return _is_numpys(value, "generic")


def is_number(value: object) -> bool:
    """Whether `value` is a scalar of Python's or of NumPy's."""
    return isinstance(value, (int, float)) or is_typed(value)


def is_integer(value: object) -> bool:
    """Whether `value` is an integer of Python's or of NumPy's."""
    return isinstance(value, int) or _is_numpys(value, "integer")
