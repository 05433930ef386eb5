"""What only a new process can show: its start, and a function's first call."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

FIRST_CALL = """
import sys, time, libmat as mat
x = mat.ones((64, 64), dtype="float32", device=sys.argv[1])
mat.fuse(lambda v: v - 1)(x).numpy()
function = mat.fuse(lambda v, w: mat.tanh(v * w + 2) * 3)
start = time.perf_counter()
function(x, x).numpy()
print(1e3 * (time.perf_counter() - start))
"""


def process_milliseconds(*command: str) -> float:
    """From starting the command to its first line, as the median of five runs after one more."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            if not process.stdout.readline():
                raise RuntimeError(f"{command} gave no result")
            times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def python_milliseconds(code: str) -> float:
    return process_milliseconds(sys.executable, "-u", "-c", code)


def first_call_milliseconds(device: str) -> list[float]:
    """With an empty kernel cache, and then with what that run left there."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MAT_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        command = [sys.executable, "-c", FIRST_CALL, device]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
