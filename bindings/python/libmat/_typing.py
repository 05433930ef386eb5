"""Names for annotations. Only type checkers import this."""

from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike

from ._device import Device
from ._matrix import Matrix

Operand: TypeAlias = Matrix | ArrayLike
DeviceLike: TypeAlias = Device | str | None
Shape: TypeAlias = int | tuple[int, ...]
Axis: TypeAlias = int | tuple[int, ...] | None


class Unary(Protocol):
    def __call__(self, x: Operand, /, out: Matrix | None = None) -> Matrix: ...


class KeywordUnary(Protocol):
    def __call__(self, x: Operand, /, *, out: Matrix | None = None) -> Matrix: ...


class Binary(Protocol):
    def __call__(self, x: Operand, y: Operand, /, out: Matrix | None = None) -> Matrix: ...
