"""Dropping objects in any order, on any thread or at exit neither crashes nor leaks."""

import gc
import itertools
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import libmat as mat
import numpy as np
import pytest


def test_any_order_frees_everything():
    device = mat.Device("cpu")

    def objects():
        x = mat.ones((8, 8), device=device)
        with device.record() as graph:
            x += mat.exp(x) @ x
        return [x[::2], graph, np.asarray(x), np.from_dlpack(x), x.__dlpack__()]

    for order in itertools.permutations(range(5)):
        held = objects()
        for index in order:
            assert device.stats().bytes_in_use > 0
            held[index] = None
        assert device.stats().bytes_in_use == 0


@pytest.mark.parametrize("share", [mat.asarray, mat.from_dlpack])
def test_an_array_lives_as_long_as_its_views_on_any_thread(share):
    source = np.arange(6.0)
    alive, held = weakref.ref(source), [share(source)[:, ::2].T]
    del source
    assert alive() is not None and held[0].tolist() == [[0], [2], [4]]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(held.clear).result()
    assert alive() is None


def test_payloads_are_released_after_success_and_failure():
    x, array = mat.ones(2), np.ones(2)

    def function(h):
        return h

    counts = sys.getrefcount(function), sys.getrefcount(array)
    mat.on_host(function, x)
    mat.block(function, "f64(f64)")(x)
    for refused in (
        lambda: mat.on_host(function, x, out=mat.ones(3)),
        lambda: mat.on_host(function, x, "text"),
        lambda: mat.wrap(array.ctypes.data + 1, 1, float, owner=array),
        lambda: mat.wrap(array.ctypes.data, 1, float, offset=0.5, owner=array),
    ):
        with pytest.raises(mat.Error):
            refused()
    gc.collect()
    assert (sys.getrefcount(function), sys.getrefcount(array)) == counts


def test_a_cycle_through_a_recorded_callback_is_collected():
    class Model:
        def __init__(self, x):
            with x.device.record() as self.graph:
                mat.on_host(self.step, x, out=x)
                mat.on_stream(self.step, outputs=[x])
                mat.block(self.step, "f64(f64)")(x, out=x)

        def step(self, given):
            return given

    alive = weakref.ref(Model(mat.ones(2)))
    gc.collect()
    assert alive() is None


def record_transfer(x):
    device = mat.Device("cpu")
    with device.record() as graph:
        mat.transfer(mat.empty(4, device=device), x)
    return graph


def lent_array(x):
    kept = []
    mat.on_host(lambda h: kept.append(h) or 0, x)
    return kept


@pytest.mark.parametrize(
    "derive", [lambda x: x.T, lambda x: mat.ones(4) + x * x, np.asarray, np.from_dlpack, record_transfer, lent_array]
)
def test_an_arena_outlives_whatever_lies_in_it(derive):
    memory = np.empty(1 << 16, "u1")
    alive, derived = weakref.ref(memory), derive(mat.ones(4, device=mat.arena(memory)))
    del memory
    assert alive() is not None or derived.device is mat.device()
    del derived
    assert alive() is None


def test_an_arena_holds_its_buffer_without_the_device_object():
    memory = bytearray(1 << 16)
    x = mat.ones(4, device=mat.arena(memory))
    device, array = weakref.ref(x.device), np.from_dlpack(x)
    del x
    assert device() is None and array.tolist() == [[1, 1, 1, 1]]
    with pytest.raises(BufferError):
        memory.clear()
    del array
    memory.clear()


def test_a_refused_arena_lets_go_of_its_buffer():
    memory = bytearray(8)
    with pytest.raises(MemoryError):
        mat.arena(memory)
    memory.clear()


def test_a_finalizer_that_comes_too_late_gets_an_error():
    outcomes = []

    class Cycle:
        def __del__(self):
            try:
                outcomes.append((self.x + 1).item())
            except mat.Error:
                outcomes.append("refused")

    x = mat.ones(1)
    cycle = Cycle()
    cycle.x, cycle.itself = x, cycle
    del x, cycle
    gc.collect()
    assert outcomes in ([2], ["refused"])


EXIT = """
import atexit, sys, threading, libmat as mat, numpy as np
device = mat.device(sys.argv[1])
x, shared = mat.asarray([[1.0, 2.0]], device=device), mat.asarray(np.ones(4))
chain = np.from_dlpack(mat.from_dlpack(np.asarray(shared)))
with device.record() as graph:
    mat.on_host(lambda h: h + 1, x, out=x)
graph.launch()
cycle = [graph, chain, shared.__dlpack__(), mat.ones(2, device=mat.arena(1 << 16)), mat.block(abs, "f64(f64)")]
cycle.append(cycle)
sys.left_over = cycle, np.asarray(shared), shared.__dlpack__(max_version=(1, 0))
atexit.register(lambda: print(x.tolist()))

def work():
    while True:
        mat.on_host(np.negative, mat.asarray(np.ones(4), device=own))

own = mat.Device("cpu")
threading.Thread(target=work, daemon=True).start()
mat.Device("cpu").record().__enter__()
"""


def test_exit_with_everything_alive(device):
    name = "cpu" if device.name == "arena" else device.name
    result = subprocess.run([sys.executable, "-X", "dev", "-c", EXIT, name], capture_output=True, text=True, timeout=99)
    assert (result.returncode, result.stdout, result.stderr) == (0, "[[2.0, 3.0]]\n", "")
