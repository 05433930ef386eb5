"""Recording from Python."""

import contextlib
import ctypes
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import libmat as mat
import numpy as np
import pytest
from numpy.testing import assert_array_equal

A = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_chain_is_one_launch_without_temporaries(device):
    x = mat.array(A, device=device)
    with device.record() as graph:
        y = x
        for _ in range(20):
            y = y + 1
        assert "no values" in repr(y)
    info = graph.info()
    assert (info.recorded_launches, info.launches, info.bytes) == (20, 1, 0)
    assert graph.dot().startswith("digraph")
    graph.launch()
    assert_array_equal(y.numpy(), A + 20)


def test_named_outputs_free_the_rest(device):
    x, kept = mat.array(A, device=device), []
    with device.record(outputs=kept) as graph:
        between = x + 1
        kept.append(between + 1)
    graph.launch()
    assert_array_equal(kept[0].numpy(), A + 2)
    with pytest.raises(mat.StateError):
        between.numpy()


def test_transfers_read_anew_but_operands_are_fixed(device):
    source, answer, offset = A.copy(), mat.pinned((2, 3), "f4", device=device), np.ones((2, 3), "f4")
    x = mat.empty((2, 3), "f4", device=device)
    with device.record() as graph:
        mat.transfer(x, source)
        mat.transfer(answer, x + offset)
    source *= 2
    offset[:] = 50
    graph.launch()
    assert_array_equal(np.asarray(answer), A * 2 + 1)


def test_an_exception_abandons_the_recording(device):
    x = mat.array(A, device=device)
    with pytest.raises(mat.StateError, match="recording"), device.record() as graph:
        x += 1
        x.numpy()
    assert_array_equal(x.numpy(), A)
    with pytest.raises(mat.StateError):
        graph.launch()
    with pytest.raises(TypeError, match="outputs"), device.record(outputs=[A]):
        x += 1
    assert_array_equal(x.numpy(), A)


def test_a_refused_second_recording_leaves_the_first():
    x = mat.array(A)
    with x.device.record() as graph:
        with pytest.raises(mat.StateError), x.device.record():
            pass
        x += 1
    graph.launch()
    assert_array_equal(x.numpy(), A + 1)


def test_another_thread_cannot_use_a_recording_device(device):
    x, double = mat.array(A, device=device), mat.fuse(lambda v: v + v)
    calls = [lambda: x + x, lambda: -x, x.sum, lambda: double(x), lambda: x.__setitem__(0, 1), x.numpy]
    calls += [lambda: mat.zeros(1, device=device), device.synchronize, device.record().__enter__]
    with ThreadPoolExecutor(1) as pool:
        with device.record() as graph:
            for call in calls:
                with pytest.raises(mat.StateError, match="another thread"):
                    pool.submit(call).result()
        assert graph.info().recorded_nodes == 0
        assert_array_equal(pool.submit(calls[0]).result().numpy(), A + A)


def test_a_graph_keeps_its_callbacks_and_passes_on_their_exceptions(device):
    x, failures = mat.array(A, device=device), []

    def increment(h):
        if failures:
            raise failures[0]
        h += 1

    prototype = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)
    with device.record() as graph:
        mat.on_host(increment, x, out=x)
        mat.each_op(x, mat.block(lambda v: v * 2, "f32(f32)"), out=x)
        mat.native(prototype(lambda v: -v))(x, out=x)
    gc.collect()
    graph.launch()
    assert_array_equal(x.numpy(), -2 * (A + 1))
    failures.append(KeyError("why"))
    with pytest.raises(KeyError) as caught:
        graph.launch()
    assert caught.value is failures[0]


def test_another_threads_write_runs_or_is_refused():
    device = mat.Device("cpu")
    counter, own = mat.zeros(1, "i8", device=device), mat.zeros(1, device=device)
    stop, done = threading.Event(), []

    def count():
        while not stop.is_set():
            with contextlib.suppress(mat.StateError):
                done.append(mat.add(counter, 1, out=counter))

    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count)
        try:
            for _ in range(500):
                with device.record() as graph:
                    own += 1
                assert graph.info().recorded_nodes == 1
        finally:
            stop.set()
        counting.result()
    assert counter.item() == len(done)


@pytest.mark.parametrize("ending", ["kept", "abandoned", "outputs"])
def test_a_trace_in_a_recording_computes_its_captures_at_once(device, ending):
    x, w = mat.array(A, device=device), mat.array(A, device=device)
    fused = mat.fuse(lambda v: v * (w + 1))
    with contextlib.suppress(KeyError), device.record(outputs=[] if ending == "outputs" else None):
        fused(x)
        if ending == "abandoned":
            raise KeyError
    w[:] = 100
    assert_array_equal(fused(x).numpy(), A * (A + 1))


def test_a_trace_whose_captures_depend_on_the_recording_is_not_kept(device):
    x, w = mat.array(A, device=device), mat.zeros(1, "f4", device=device)
    fused = mat.fuse(lambda v: v * (w + 1))
    with device.record() as graph:
        w += 1
        y = fused(x)
    assert_array_equal(fused(x).numpy(), A)
    graph.launch()
    assert_array_equal(y.numpy(), A * 2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_not_recording():
    x = mat.array(A, device=mat.Device("cpu"))
    with x.device.record() as graph:
        x += 1
        if (child := os.fork()) == 0:
            try:
                with x.device.record() as own:
                    x *= 2
                own.launch()
                os._exit(x.tolist() != (A * 2).tolist())
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    graph.launch()
    assert_array_equal(x.numpy(), A + 1)


@pytest.mark.costly_on_pocl
def test_branches_take_turns_with_large_scratch(device, rng):
    values = rng.standard_normal((8, 1 << 20), "f")
    rows = [mat.array(row, device=device) for row in values]
    with device.record() as graph:
        results = [mat.sort(row) for row in rows]
    for _ in range(3):
        graph.launch()
    assert_array_equal([result.numpy().ravel() for result in results], np.sort(values))
