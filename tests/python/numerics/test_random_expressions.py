"""Seeded random expressions against NumPy: broadcasting, reductions along mixed axes, several results, in place.

Only operations that are exact on small whole numbers take part, so results must be equal whatever the order of a
sum or the use of FMA, and a tie has one right answer.
"""

import libmat as mat
import numpy as np
import pytest

from .agreement import assert_equal
from .operands import (
    BOOL,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U32,
    Placed,
    random_layout,
    small_integers,
    some,
)

TYPES = [F32, F32, F32, F64, F16, I32, I64, I8, I16, U8, U32, BOOL]
ELEMENTWISE = [
    "{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} + {1}", "{0} + 2", "3 * {0}", "{0} - 1.0", "-{0}", "abs({0})",
    "sign({0})", "square({0})", "{0} // 2", "{0} % 3", "maximum({0}, {1})", "minimum({0}, 1)", "{0} < {1}",
    "{0} == {1}", "{0} >= 1", "{0} & {1}", "{0} ^ {1}", "~{0}", "where({0}, {1}, {2})", "where({0} > {1}, {2}, 0)",
    "logical_or({0}, {1})", "float32({0})", "float64({0})", "int32({0})", "row({0})", "col({0})",
    "{0} + size({1}, axis=1) % 5",
]  # fmt: skip
REDUCTIONS = ["sum", "sum", "max", "min", "argmax", "argmin", "any", "all"]
SMALL_SHAPES = [(5, 7), (37, 53), (1, 9), (9, 1), (1, 1), (130, 3), (3, 130), (0, 4), (4, 0), (16, 64), (70, 1100)]
LARGE_SHAPES = [(600, 700), (40_001, 5), (5, 40_001), (2, 140_000), (1, 300_000), (300_000, 1), (128, 2048)]


def summed(x, axis):
    if x.dtype.kind == "f" and np.abs(x).sum(axis, F64).max(initial=0) >= 2**24:
        raise ValueError("the sum would be rounded")
    return (x.astype(F64).sum(axis, keepdims=True).astype(F16)) if x.dtype == F16 else x.sum(axis, keepdims=True)


NAMES = (
    vars(np)
    | {name: lambda x, axis, name=name: getattr(np, name)(x, axis, keepdims=True) for name in REDUCTIONS}
    | {"sum": summed, "row": lambda x: np.indices(x.shape)[0], "col": lambda x: np.indices(x.shape)[1]}
)


def is_exact(value):
    most = 2**11 if value.dtype == F16 else 2**24
    return value.dtype.kind != "f" or np.abs(value).max(initial=0) < most


def random_statement(rng, values):
    """An expression in the values so far, which leans towards the latest, and its value."""
    names = list(values)
    while True:
        arguments = [names[-min(rng.geometric(0.3), len(names))] if i else names[-1] for i in rng.permutation(4)]
        if rng.random() < 0.3:
            text = f"{rng.choice(REDUCTIONS)}({arguments[0]}, axis={[0, 1, 1, None][rng.integers(4)]})"
        else:
            text = rng.choice(ELEMENTWISE).format(*arguments)
        try:
            value = eval(text, NAMES, values)
        except (TypeError, ValueError):
            continue
        if is_exact(value):
            return text, value


def check_random_expression(device, seed, shapes):
    rng = np.random.default_rng(seed)
    rows, cols = shapes[rng.integers(len(shapes))]
    operand_shapes = [(rows, cols), (rows, cols), (1, cols), (rows, 1), (1, 1)]
    values = {
        f"x{i}": small_integers(rng, operand_shapes[rng.integers(5 if i else 1)], TYPES[rng.integers(len(TYPES))])
        for i in reversed(range(rng.integers(1, 5)))
    }
    inputs = {
        name: Placed(x, device, random_layout(rng) if rng.random() < 0.5 else "dense") for name, x in values.items()
    }
    text = ", ".join(inputs) + " -> "
    for i in range(rng.integers(2, 14)):
        statement, values[f"v{i}"] = random_statement(rng, values)
        text += f"v{i} = {statement}; "
    results = [list(values)[-1], *rng.choice(list(values), rng.integers(4))]
    text += ", ".join(results)

    untouched, outputs = dict(inputs), []
    for want in map(values.get, results):
        alike = [name for name in untouched if (values[name].shape, values[name].dtype) == (want.shape, want.dtype)]
        if alike and rng.random() < 0.7:
            outputs.append(untouched.pop(alike[0]))
        else:
            outputs.append(Placed(np.ones_like(want), device, random_layout(rng)) if rng.random() < 0.3 else None)
    got = mat.fn(text)(*(x.matrix for x in inputs.values()), out=tuple(out and out.matrix for out in outputs))

    context = f"seed {seed}, {rows}x{cols}, {text}"
    for name, matrix, out in zip(results, got if len(results) > 1 else [got], outputs, strict=True):
        assert_equal(out.read() if out else matrix, values[name], f"{name} of {context}")
    for name, x in untouched.items():
        assert_equal(x.read(), values[name], f"{name} of {context}")


@pytest.mark.parametrize("part", range(4))
def test_small_operands(device, part):
    for seed in some(device, range(1000 * part, 1000 * part + 400), 1, 20):
        check_random_expression(device, seed, SMALL_SHAPES)


@pytest.mark.parametrize("part", range(4, 7))
def test_large_operands(device, part):
    for seed in some(device, range(1000 * part, 1000 * part + 30), 1, 8):
        check_random_expression(device, seed, LARGE_SHAPES)
