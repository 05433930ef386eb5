"""Pickles. Each is a call of `restore` with a version, a kind and plain values.

Stored pickles name that function and this module, so neither may move, and a layout once written stays readable.
"""

from __future__ import annotations

import inspect
import pickle
import sys
from typing import TYPE_CHECKING, Any

from ._convert import asarray
from ._device import Device, device
from ._dtypes import code_named, dtype_of, short_name
from ._errors import BackendError, DeviceError, DTypeError, FileError, FormatError, TraceError
from ._file import file_error
from ._function import Function, parse
from ._host import Spans, block
from ._lazy import np
from ._map import Fused
from ._trace import trace
from .random import Generator

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._matrix import Matrix

VERSION = 1


def _reduced(kind: str, *fields: Any) -> tuple[Any, ...]:
    return restore, (VERSION, kind, *fields)


def _portable_name(home: Device) -> str:
    return "cpu" if home.name == "arena" else home.name


def reduce_device(home: Device) -> tuple[Any, ...]:
    """A device is its name."""
    return _reduced("device", _portable_name(home))


def reduce_matrix(x: Matrix, protocol: int) -> tuple[Any, ...]:
    """A matrix is its row-major, little-endian elements, which protocol 5 can send out of band without a copy."""
    size = x.itemsize
    elements = np.ascontiguousarray(np.asarray(x).view(f"u{size}"), f"<u{size}").reshape(-1).view(np.uint8)
    data = pickle.PickleBuffer(elements.data) if protocol >= 5 else elements.tobytes()
    return _reduced("matrix", short_name(x._code), *x.shape, _portable_name(x._device), data)


def _matrix(type_name: str, rows: int, cols: int, device_name: str, data: Any) -> Matrix:
    dtype = dtype_of(code_named(type_name))
    if min(rows, cols) < 0 or memoryview(data).nbytes != rows * cols * dtype.itemsize:
        raise FormatError(f"the pickle of a {rows}x{cols} {type_name} matrix holds {memoryview(data).nbytes} bytes")
    words = np.frombuffer(data, f"<u{dtype.itemsize}").astype(f"u{dtype.itemsize}", copy=False)
    try:
        home = device(device_name)
    except (DeviceError, BackendError):
        home = device()
    return asarray(words.view(dtype).reshape(rows, cols), device=home, copy=None if words.flags.writeable else True)


def reduce_generator(generator: Generator) -> tuple[Any, ...]:
    """A generator is its state."""
    return _reduced("generator", generator.state)


def _generator(state: Matrix) -> Generator:
    generator = Generator.__new__(Generator)
    generator.state = state.copy()
    return generator


def reduce_file_error(error: FileError) -> tuple[Any, ...]:
    """A file error of a built-in kind is its errno and its message, since its class has no name to import."""
    return _reduced("file error", *error.args)


def reduce_function(function: Function) -> tuple[Any, ...]:
    """An expression is its text, and a block its Python function."""
    source = function._source
    if source is None:
        return _reduced("expression", function.text, function._captures, function._as_tuple)
    if isinstance(source, Spans):
        return _reduced("block", source.function, function.text, source.threads)
    raise DTypeError("a native function is an address in this process and cannot be pickled; make it where it runs")


def _as_expression(fused: Fused) -> tuple[Function, list[str]] | None:
    """The one trace that stands for all calls, with its parameters' names, if there is such a trace."""
    try:
        parameters = inspect.signature(fused._function).parameters.values()
    except ValueError:
        return None
    if any(p.default is not p.empty or p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters):
        return None
    try:
        return fused._untyped or trace(fused._function, [None] * len(parameters))[0], [p.name for p in parameters]
    except TraceError:
        return None


def reduce_fused(fused: Fused) -> str | tuple[Any, ...]:
    """A fused function is its expression where that is possible, which spares the reader the Python code."""
    if found := _as_expression(fused):
        return _reduced("traced", *found)
    name = getattr(fused, "__qualname__", "")
    if getattr(sys.modules.get(fused.__module__), name, None) is fused:
        return name
    return _reduced("fused", fused._function)


class _Traced(Fused):
    """A fused function of which only the expression is left."""

    def __init__(self, function: Function, names: list[str]) -> None:
        super().__init__(function)
        self._names = names

    def __call__(self, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        rest = self._names[len(arguments) :]
        if keywords.keys() != set(rest):
            raise DTypeError(f"the function takes the arguments {', '.join(self._names)}")
        return self._function(*arguments, *(keywords[name] for name in rest), out=out)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reduced("traced", self._function, self._names)


_READERS: dict[tuple[int, str], Callable[..., Any]] = {
    (1, "device"): device,
    (1, "matrix"): _matrix,
    (1, "generator"): _generator,
    (1, "expression"): lambda text, captures, as_tuple: Function(parse(text), captures, as_tuple=as_tuple),
    (1, "block"): lambda function, signature, threads: block(function, signature, threads=threads),
    (1, "traced"): _Traced,
    (1, "fused"): Fused,
    (1, "file error"): file_error,
}


def restore(version: int, kind: str, *fields: Any) -> Any:
    """Rebuilds what was pickled."""
    if (version, kind) not in _READERS:
        raise FormatError(f"this libmat cannot read a pickled {kind} of version {version}; upgrade it")
    return _READERS[version, kind](*fields)
