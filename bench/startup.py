"""What only a new process can show: its start, and a function's first call."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time

import libmat

FIRST_CALL = """
import sys, time, libmat as mat
x = mat.ones((64, 64), dtype="float32", device=sys.argv[1])
mat.fuse(lambda v: v - 1)(x).numpy()
function = mat.fuse(lambda v, w: mat.tanh(v * w + 2) * 3)
start = time.perf_counter()
function(x, x).numpy()
print(1e3 * (time.perf_counter() - start))
"""


def to_first_line(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        if not process.stdout.readline():
            raise RuntimeError(f"{command} gave no result")
        return 1e3 * (time.perf_counter() - start)


def process_milliseconds(*commands: list[str]) -> list[float]:
    """From starting each command to its first line: the median of eleven rounds in which all have a turn, after one."""
    rounds = [[to_first_line(command) for command in commands] for _ in range(12)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def python_milliseconds(*programs: str) -> list[float]:
    # An installed package has its bytecode, as the peers do, even where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(os.path.dirname(libmat.__file__), quiet=1)
    return process_milliseconds(*([sys.executable, "-u", "-c", program] for program in programs))


def first_call_milliseconds(device: str) -> list[float]:
    """With an empty kernel cache, and then with what that run left there."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MAT_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        command = [sys.executable, "-c", FIRST_CALL, device]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
