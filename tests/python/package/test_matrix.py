"""Conversions, operators and indexing, against NumPy. The numerics suite checks the operations themselves."""

import array
import copy
import operator

import libmat as mat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

A = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=6)


def same(x, expected):
    assert isinstance(x, mat.Matrix)
    assert_array_equal(x.numpy(), expected, strict=True)


@given(data=st.data(), dtype=st.sampled_from(TYPES), order=st.sampled_from("<>"), shape=SHAPES)
def test_any_array_comes_back(device, data, dtype, order, shape):
    source = data.draw(arrays.arrays(order + dtype, shape))[data.draw(st.slices(shape[0])), ::-1]
    source = source.T if data.draw(st.booleans()) else source
    x = mat.asarray(source, device=device)
    assert (x.shape, x.dtype, x.device) == (source.shape, np.dtype(dtype), device)
    assert x.numpy().tobytes() == source.astype(dtype).tobytes()


@pytest.mark.parametrize(
    "source",
    [[1, 2], [[1.5], [2]], (True, False), 3, 2.5, np.int8(3), range(3), [], array.array("h", [1, 2])],
    ids=repr,
)
def test_other_inputs_get_numpys_types_and_two_dimensions(source):
    same(mat.asarray(source), np.atleast_2d(source))


def test_asarray_shares_what_it_can():
    source = A.copy()
    for view in (source, source.T, source[::-1, ::2], source[1]):
        assert np.shares_memory(np.asarray(mat.asarray(view, copy=False)), source)
    for copied in (mat.asarray(source, copy=True), mat.array(source), mat.asarray(source, "f8")):
        assert not np.shares_memory(np.asarray(copied), source)
    assert not np.shares_memory(mat.asarray(source).numpy(), source)
    buffer = bytearray(2)
    mat.asarray(buffer)[0, 1] = 7
    assert buffer == b"\0\7"


def test_asarray_copies_what_it_must():
    field = np.array([(1, 2.5), (3, 4.5)], [("a", "u1"), ("b", "f4")])["b"]
    for source in (field, A.astype(">f4")):
        same(mat.asarray(source), np.atleast_2d(source).astype("f4"))
        with pytest.raises(ValueError, match="copy=False"):
            mat.asarray(source, copy=False)


@pytest.mark.parametrize("dtype", [object, np.longdouble])
def test_a_given_type_admits_what_only_numpy_holds(dtype):
    same(mat.asarray(A.astype(dtype), "f4"), A)


def test_read_only_memory_stays_so():
    for source in (b"abc", np.broadcast_to(A[0], (3, 4))):
        x = mat.asarray(source)
        assert not x.writable and not np.asarray(x).flags.writeable
        with pytest.raises(ValueError, match="read-only"):
            x += 1


def test_bfloat16():
    x = mat.asarray([1.5, 3.140625], "bfloat16")
    assert x.tolist() == [[1.5, 3.140625]] and x[0, 1].item() == 3.140625 and "bfloat16" in repr(x)
    assert (x + mat.ones(1, "float16")).dtype == np.float32
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    same(x * bfloat16(2), np.array([[3, 6.28125]], bfloat16))
    assert np.asarray(mat.asarray(A.astype(bfloat16).T)).tolist() == A.T.tolist()


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
    ],
)
def test_operators(name):
    function, a, b = getattr(operator, name), A.astype("i4") % 5 + 1, np.array([[1, 2, 3, 2]], "i4")
    x, y = mat.array(a), mat.array(b)
    for ours, theirs in ((y, b), (b, b), (b.tolist(), b.tolist()), (2, 2), (np.int64(3), np.int64(3))):
        same(function(x, ours), function(a, theirs))
        same(function(ours, x), function(theirs, a))
    if (in_place := getattr(operator, f"i{name.rstrip('_')}", None)) and name != "truediv":
        assert in_place(x, y) is x
        same(x, function(a, b))


def test_other_operators():
    x = mat.array(A)
    same(-x, -A)
    same(abs(-x), A)
    same(+x, A)
    same(~(x > 3), A <= 3)
    same(divmod(x, 5)[1], A % 5)
    same(divmod(5, x)[0], 5 // A)
    same(x * np.float64(2), A * np.float64(2))
    same(x + True, A + True)
    same(x + 2**70, A + 2**70)
    same(A.T @ x, A.T @ A)
    same(x @ A[0], A @ A[:1].T)
    same(A[:, 0] @ x, A[:, :1].T @ A)
    x @= mat.eye(4, dtype="f4") * 2
    x /= 2
    same(x, A)
    assert 5 in x and 0 not in x and x != "text" and len(x) == 3
    assert [row.tolist()[0] for row in x] == A.tolist()


def test_numpy_functions_take_matrices(device):
    x = mat.array(A, device=device)
    assert np.exp(x).device is device and (A + x).device is device
    assert_allclose(np.exp(x).numpy(), np.exp(A), rtol=1e-6)
    same(np.sum(x, axis=0), A.sum(0, keepdims=True))
    same(np.add.reduce(x), A.sum(0, keepdims=True))
    assert_array_equal(np.cbrt(x), np.cbrt(A), strict=True)
    assert (np.ones((2, 3, 4)) + x).shape == (2, 3, 4)
    total = A.copy()
    total += x
    assert_array_equal(total, 2 * A, strict=True)
    assert np.hypot(x, 0 * A + 1, out=x) is x
    same(x, np.hypot(A, 1))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_reductions_as_methods_and_from_numpy(name, axis):
    x, expected = mat.array(A), getattr(A, name)(axis, keepdims=True)
    for result in (getattr(x, name)(axis, keepdims=True), getattr(mat, name)(A, axis), getattr(np, name)(x, axis)):
        assert_allclose(result.numpy(), expected, rtol=1e-6, strict=True)


def test_reduction_options():
    x = mat.asarray([[100, 100], [3, 4]], "i1")
    same(x.sum(1, dtype="i1"), np.array([[-56], [7]], "i1"))
    same(x.sum((0, 1)), np.array([[207]]))
    same(x.var(1, ddof=1), np.array([[0], [0.5]]))
    same(x.cumsum(), np.array([[100, 200, 203, 207]]))


def keys(length):
    return st.slices(length) | st.integers(-length, length - 1)


@given(rows=keys(5), cols=keys(6))
def test_slices_are_views(device, rows, cols):
    expected = np.arange(30, dtype="f4").reshape(5, 6)
    x = mat.array(expected, device=device)
    kept = tuple(key if isinstance(key, slice) else slice(key, key + 1 or None) for key in (rows, cols))
    same(x[rows, cols], expected[kept])
    x[rows, cols] = -expected[kept]
    expected[kept] *= -1
    same(x, expected)


def test_other_keys():
    x, a = mat.array(A), A.copy()
    same(x[..., 1], a[:, 1:2])
    same(x[...], a)
    same(x[[2, -3], 1:], a[[2, -3], 1:])
    same(x[:, mat.asarray([3, 0])], a[:, [3, 0]])
    same(x[x[:, 0] > 1], a[1:])
    same(x[[]], a[[]])
    same(x[x[:, 0].argmax().item()], a[2:])
    for key, value in [(np.s_[:, 1], [7, 8, 9]), ([0, 2], 0.5), (np.s_[:, [3]], [[1], [2], [3]]), (A > 10, -1), (1, 3)]:
        x[key] = a[key] = value
        same(x, a)


def test_a_bad_index_in_a_matrix_is_reported_by_the_next_read():
    taken = mat.array(A)[mat.asarray([3])]
    with pytest.raises(IndexError):
        np.asarray(taken)
    same(taken, np.zeros((1, 4), "f4"))


def test_methods():
    x = mat.array(A)
    assert (x.size, x.nbytes, x.ndim, x.T.strides) == (12, 48, 2, (1, 4))
    assert x.astype("f4", copy=False) is x and x.to("cpu") is x
    for fresh in (x.astype("f4"), x.copy(), copy.copy(x), copy.deepcopy(x), x.T.reshape(3, 4), mat.reshape(x, (3, 4))):
        fresh[...] = 0
    same(x, A)
    same(x.T.reshape(-1), A.T.reshape(1, -1))
    x.reshape((6, 2))[5] = 0
    assert x.sum().item() == 55 and f"{x.sum():.1f}" == "55.0" and int(x[0, 1]) == 2
    assert mat.asarray(2**64 - 1).item() == 2**64 - 1 and mat.asarray(True).item() is True


@pytest.mark.parametrize("shape", [(2, 3), (200, 300), (1, 5000), (5000, 7), (0, 3)])
def test_prints_as_numpy_does(shape):
    a = np.arange(np.prod(shape)).reshape(shape) / 4
    assert str(mat.array(a)) == str(a)
    text = repr(mat.array(a))
    assert text.endswith("dtype=float64, device='cpu')") and len(text) < 800
    assert (f"shape={shape}" in text) == (shape != (2, 3))


X = mat.array(A)
REFUSALS = {
    ValueError: [
        lambda: X + X.T,
        lambda: X.sum(keepdims=False),
        lambda: X.sum(axis=2),
        lambda: X.item(),
        lambda: bool(X),
        lambda: X[::0],
        lambda: X.reshape(5, 5),
        lambda: mat.asarray(np.zeros((2, 2, 2))),
        lambda: mat.asarray([[1], [2, 3]]),
        lambda: mat.zeros((-1, 2)),
        lambda: mat.zeros((2**64 + 1, 1)),
        lambda: mat.device("abacus"),
        lambda: mat.device("cpu\0"),
        lambda: mat.blas.syrk(X, uplo="L"),
        lambda: mat.fn("x -> maximun(x, 0)"),
        lambda: mat.pad(X, (1, 2, 3)),
        lambda: mat.concatenate([]),
    ],
    TypeError: [
        lambda: mat.asarray([1j]),
        lambda: mat.asarray("text"),
        lambda: mat.asarray(None),
        lambda: mat.asarray(np.ma.masked_less(A, 3)),
        lambda: mat.zeros((2.5, 1)),
        lambda: mat.zeros(2, "f32"),
        lambda: mat.add(X, X, out=A),
        lambda: mat.add(X, X, out=mat.zeros((3, 4), int)),
        lambda: mat.put([1], 0, 1),
        lambda: mat.linspace("0", 1),
        lambda: mat.Matrix(A),
        lambda: X & X,
    ],
    IndexError: [lambda: X[3], lambda: X[0, -5], lambda: X[0, 0, 0], lambda: X[1.0], lambda: X[[3]], lambda: X[None]],
    OverflowError: [lambda: mat.zeros(1, "u1") + 256, lambda: mat.zeros(1, int) + 2**64, lambda: mat.array(-1, "u1")],
    MemoryError: [lambda: mat.zeros(1 << 20, device=mat.arena(1 << 16))],
    FileNotFoundError: [lambda: mat.load("absent.npy")],
}


@pytest.mark.parametrize(("builtin", "call"), [(error, call) for error in REFUSALS for call in REFUSALS[error]])
def test_errors_are_ours_and_built_in(builtin, call):
    with pytest.raises(builtin) as caught:
        call()
    assert isinstance(caught.value, mat.Error)
    same(X, A)
