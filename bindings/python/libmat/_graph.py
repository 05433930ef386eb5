"""Recording work, and replaying it."""

from __future__ import annotations

from _thread import allocate_lock, get_ident
from ctypes import byref, c_char_p, c_void_p
from typing import TYPE_CHECKING, Any

from ._abi import lib, unchecked
from ._device import Device, read_counters
from ._errors import DTypeError, StateError, check, failure
from ._matrix import Matrix
from ._record import Record

if TYPE_CHECKING:
    from collections.abc import Iterable

_launch = unchecked("graph_launch")
_beginning = allocate_lock()


class GraphInfo(Record):
    """A graph as it was recorded, and as it is launched. The bytes are those of temporaries."""

    recorded_nodes: int = 0
    recorded_launches: int = 0
    recorded_bytes: int = 0
    nodes: int = 0
    launches: int = 0
    bytes: int = 0


class Graph:
    """Work that `Device.record` noted: fused, with planned memory, and ready to launch any number of times."""

    outputs: Iterable[Matrix] | None
    """If it is not None when the block ends, the only results of the block that stay usable."""

    def __init__(self, device: Device, outputs: Iterable[Matrix] | None = None) -> None:
        self._handle = c_void_p()
        self._thread = 0
        self._held: list[object] = []
        self._device, self.outputs = device, outputs

    def __del__(self, release: Any = lib.graph_release) -> None:
        release(self._handle)
        self._handle.value = None

    @property
    def device(self) -> Device:
        """Where the work is recorded and launched."""
        return self._device

    def __enter__(self) -> Graph:
        if self._thread:
            raise StateError("a graph is recorded once; call device.record() for another")
        with _beginning:
            check(lib.graph_begin(self._device._entered()))
            self._thread = get_ident()
            self._device._recording = self
        return self

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        try:
            if kind is None:
                self._end()
        finally:
            with _beginning:
                if not self._handle:
                    lib.graph_abandon(self._device._handle)
                self._device._recording = None

    def _end(self) -> None:
        if self.outputs is None:
            check(lib.graph_end(byref(self._handle), self._device._handle))
            return
        kept = self.outputs = [self.outputs] if isinstance(self.outputs, Matrix) else list(self.outputs)
        if not all(isinstance(x, Matrix) for x in kept):
            raise DTypeError("a graph's outputs must be matrices")
        handles = (c_void_p * len(kept))(*(x._handle for x in kept))
        check(lib.graph_end_outputs(byref(self._handle), self._device._handle, handles, len(kept)))

    def _finished(self) -> c_void_p:
        if not self._handle:
            raise StateError("the graph's recording has not ended, or has failed")
        return self._handle

    def launch(self) -> None:
        """Queues the work on its device. It allocates and compiles nothing."""
        if status := _launch(self._finished()):
            raise failure(status)

    def info(self) -> GraphInfo:
        """Nodes, launches and bytes, before and after optimising."""
        return read_counters(GraphInfo, lib.graph_get_info, self._finished())

    def dot(self) -> str:
        """The optimised graph in Graphviz's DOT language."""
        text = c_char_p()
        check(lib.graph_dot(byref(text), self._finished()))
        return (text.value or b"").decode()

    def __reduce__(self) -> tuple[Any, ...]:
        raise DTypeError("a graph belongs to its device's memory, and cannot be pickled or copied")
