"""Dense matrix computing on CPU, CUDA and OpenCL, with NumPy's names: `import libmat as mat`."""

import os

from . import _abi, blas, random
from ._convert import array, asarray, native_pointer, wrap
from ._create import (
    arange,
    diagflat,
    diagonal,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    one_hot,
    ones,
    ones_like,
    pinned,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._device import Backend, Device, Stats, arena, backend_load, backends, device, devices
from ._dlpack import from_dlpack
from ._dtypes import promote_types
from ._elementwise import (
    abs,
    add,
    arccos,
    arcsin,
    arctan,
    arctan2,
    astype,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    ceil,
    clip,
    cos,
    cosh,
    divide,
    equal,
    erf,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    invert,
    isfinite,
    isinf,
    isnan,
    left_shift,
    less,
    less_equal,
    log,
    log1p,
    log2,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    power,
    remainder,
    right_shift,
    round,
    rsqrt,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    where,
)
from ._errors import (
    ArgumentError,
    BackendError,
    CallbackError,
    DeviceError,
    DTypeError,
    Error,
    ExchangeError,
    FileError,
    FormatError,
    OutOfMemoryError,
    OutOfRangeError,
    ParseError,
    ScalarOverflowError,
    ShapeError,
    StateError,
    TraceError,
    UnsupportedError,
)
from ._file import load, save
from ._function import Function, fn
from ._graph import Graph, GraphInfo
from ._host import block, native, on_host, on_stream
from ._map import Fused, col, col_op, each_op, fuse, map, row, row_op, scalar_apply, size
from ._matrix import Matrix
from ._move import (
    assign,
    concatenate,
    convolve2d,
    copy,
    correlate2d,
    flip,
    pad,
    put,
    reshape,
    scatter_add,
    take,
    to,
    transfer,
    transpose,
    view_broadcast,
    view_diagonal,
    view_reshape,
    view_slice,
    view_step,
    view_transpose,
)
from ._nn import (
    add_row,
    binary_cross_entropy_logits,
    binary_cross_entropy_logits_grad,
    cross_entropy,
    cross_entropy_grad,
    cross_entropy_logits,
    cross_entropy_logits_grad,
    gelu,
    gelu_grad,
    gelu_tanh,
    gelu_tanh_grad,
    layer_norm,
    layer_norm_grad,
    linear,
    log_softmax,
    log_softmax_grad,
    matmul,
    mean_squared_error,
    mean_squared_error_grad,
    relu,
    relu_grad,
    sigmoid,
    sigmoid_grad,
    softmax,
    softmax_grad,
    tanh_grad,
)
from ._reduce import all, allclose, any, argmax, argmin, cumsum, logsumexp, max, mean, min, norm, prod, std, sum, var

# fmt: off
__all__ = [
    "ArgumentError", "Backend", "BackendError", "CallbackError", "DTypeError", "Device", "DeviceError", "Error",
    "ExchangeError", "FileError", "FormatError", "Function", "Fused", "Graph", "GraphInfo", "Matrix",
    "OutOfMemoryError", "OutOfRangeError", "ParseError", "ScalarOverflowError", "ShapeError", "StateError", "Stats",
    "TraceError", "UnsupportedError", "abi_version", "abs", "add", "add_row", "all", "allclose", "any", "arange",
    "arccos", "arcsin", "arctan", "arctan2", "arena", "argmax", "argmin", "array", "asarray", "assign", "astype",
    "backend_load", "backends", "binary_cross_entropy_logits", "binary_cross_entropy_logits_grad", "bitwise_and",
    "bitwise_or", "bitwise_xor", "blas", "block", "ceil", "clip", "col", "col_op", "concatenate", "convolve2d", "copy",
    "correlate2d", "cos", "cosh", "cross_entropy", "cross_entropy_grad", "cross_entropy_logits",
    "cross_entropy_logits_grad", "cumsum", "device", "devices", "diagflat", "diagonal", "divide", "each_op", "empty",
    "empty_like", "equal", "erf", "exp", "expm1", "eye", "flip", "floor", "floor_divide", "fn", "from_dlpack", "full",
    "full_like", "fuse", "gelu", "gelu_grad", "gelu_tanh", "gelu_tanh_grad", "get_include", "greater", "greater_equal",
    "invert", "isfinite", "isinf", "isnan", "layer_norm", "layer_norm_grad", "left_shift", "less", "less_equal",
    "linear", "linspace", "load", "log", "log1p", "log2", "log_softmax", "log_softmax_grad", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logsumexp", "map", "matmul", "max", "maximum", "mean",
    "mean_squared_error", "mean_squared_error_grad", "min", "minimum", "multiply", "native", "native_pointer",
    "negative", "norm", "not_equal", "on_host", "on_stream", "one_hot", "ones", "ones_like", "pad", "pinned", "power",
    "prod", "promote_types", "put", "random", "relu", "relu_grad", "remainder", "reshape", "right_shift", "round",
    "row", "row_op", "rsqrt", "save", "scalar_apply", "scatter_add", "sigmoid", "sigmoid_grad", "sign", "sin", "sinh",
    "size", "softmax", "softmax_grad", "sqrt", "square", "std", "subtract", "sum", "take", "tan", "tanh", "tanh_grad",
    "to", "transfer", "transpose", "tril", "triu", "var", "view_broadcast", "view_diagonal", "view_reshape",
    "view_slice", "view_step", "view_transpose", "where", "wrap", "zeros", "zeros_like",
]
# fmt: on

__version__: str = _abi.lib.version().decode()


def abi_version() -> tuple[int, int]:
    """The major and minor version of the loaded library's ABI."""
    return divmod(int(_abi.lib.abi_version()), 1 << 16)


def get_include() -> str:
    """The folder of the C headers that the wheel carries."""
    return os.path.join(os.path.dirname(__file__), "include")


# A pickle names a class or function by its module, and the private modules must stay free to change.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
