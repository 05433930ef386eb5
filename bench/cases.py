"""The work that is timed, written once for every library."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True)
class Operation:
    """`body(xp, out, *operands)` in NumPy's words; its last step writes to `out` unless that is None."""

    name: str
    operands: str  # A letter each: a matrix, a row or a column.
    body: Callable[..., Array]
    fused: bool = False  # A user's function, and not one call.


def softmax(xp: Any, out: Array, x: Array) -> Array:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return xp.divide(e, xp.sum(e, axis=1, keepdims=True), out=out)


def layer_norm(xp: Any, out: Array, x: Array) -> Array:
    d = x - xp.mean(x, axis=1, keepdims=True)
    return xp.divide(d, xp.sqrt(xp.mean(d * d, axis=1, keepdims=True) + 1e-5), out=out)


def bias_gelu(xp: Any, out: Array, x: Array, r: Array) -> Array:
    v = x + r
    return xp.multiply(0.5 * v, 1 + xp.tanh(0.7978845608028654 * (v + 0.044715 * v * v * v)), out=out)


def squared_distance(xp: Any, out: Array, x: Array, y: Array) -> Array:
    d = x - y
    return xp.sum(d * d, axis=(0, 1), keepdims=True, out=out)


OPERATIONS = {
    operation.name: operation
    for operation in [
        Operation("copy", "m", lambda xp, out, x: xp.copy(x, out=out)),
        Operation("add", "mm", lambda xp, out, x, y: xp.add(x, y, out=out)),
        Operation("add_row", "mr", lambda xp, out, x, r: xp.add(x, r, out=out)),
        Operation("mul_col", "mc", lambda xp, out, x, c: xp.multiply(x, c, out=out)),
        Operation("exp", "m", lambda xp, out, x: xp.exp(x, out=out)),
        Operation("transpose", "m", lambda xp, out, x: xp.copy(x.T, out=out)),
        Operation("x+y.T", "mm", lambda xp, out, x, y: xp.add(x, y.T, out=out)),
        Operation("sum", "m", lambda xp, out, x: xp.sum(x, axis=(0, 1), keepdims=True, out=out)),
        Operation("sum axis0", "m", lambda xp, out, x: xp.sum(x, axis=0, keepdims=True, out=out)),
        Operation("sum axis1", "m", lambda xp, out, x: xp.sum(x, axis=1, keepdims=True, out=out)),
        Operation("argmax axis1", "m", lambda xp, out, x: xp.argmax(x, axis=1, keepdims=True, out=out)),
        Operation("softmax", "m", softmax, fused=True),
        Operation("layernorm", "m", layer_norm, fused=True),
        Operation("bias+gelu", "mr", bias_gelu, fused=True),
        Operation("sum((x-y)^2)", "mm", squared_distance, fused=True),
        Operation("matmul", "mm", lambda xp, out, x, y: xp.matmul(x, y, out=out)),
    ]
}


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    cols: int
    dtype: str = "float32"

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        sizes = {"m": (self.rows, self.cols), "r": (1, self.cols), "c": (self.rows, 1)}
        return [sizes[letter] for letter in self.operation.operands]

    def __str__(self) -> str:
        return f"{self.name} {self.rows}x{self.cols}" + ("" if self.dtype == "float32" else f" {self.dtype}")


def large(side: int) -> list[Case]:
    """The 19 cases: 14 on a square, and 5 on as many elements in ten columns."""
    narrow = ["add_row", "transpose", "sum axis0", "sum axis1", "softmax"]
    square = [Case(name, side, side) for name in OPERATIONS if name not in ("copy", "matmul")]
    return square + [Case(name, side * side // 10, 10) for name in narrow]


def awkward_shapes(dtype: str, size: int = 256 << 20) -> list[tuple[int, int]]:
    """A square, odd sides, and 3 or 100 columns or rows, each of about `size` bytes."""
    count = size // np.dtype(dtype).itemsize
    side = round(count**0.5 / 64) * 64
    return [
        (side, side),
        (side - 1, side + 1),
        *((count // n, n) for n in (3, 100)),
        *((n, count // n) for n in (3, 100)),
    ]
