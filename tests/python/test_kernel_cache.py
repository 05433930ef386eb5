"""Whatever state the disk cache is in, new processes get right results."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys, libmat as mat
x = mat.asarray([[1, 2, 3, 4]], dtype="float32", device=sys.argv[1])
assert (x * x).numpy().tolist() == [[1, 4, 9, 16]]
print(x.device.stats().compiles)
"""


@pytest.fixture
def compiles(device):
    """Runs `count` processes at once on a cache folder, and gives how many kernels each compiled."""
    if device.name.partition(":")[0] not in ("cuda", "opencl"):
        pytest.skip(f"{device.name} has no kernel cache")

    def run(folder, count=1):
        command, environment = [sys.executable, "-c", PROGRAM, device.name], os.environ | {"MAT_CACHE_DIR": str(folder)}
        processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)]
        outputs = [process.communicate()[0] for process in processes]
        assert [process.returncode for process in processes] == [0] * count
        return [int(output) for output in outputs]

    return run


def test_eight_processes_fill_a_missing_folder_and_damage_is_repaired(compiles, tmp_path):
    folder = tmp_path / "not" / "there"
    assert 1 in compiles(folder, 8)
    (entry,) = folder.iterdir()
    assert compiles(folder) == [0]
    whole = entry.read_bytes()
    for damaged in (whole[:-100], whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:]):
        entry.write_bytes(damaged)
        assert compiles(folder) == [1]
    assert compiles(folder) == [0]


def test_a_folder_that_cannot_be_written(compiles):
    assert compiles("/proc/self") == [1]


def test_a_full_folder(compiles, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("this user cannot mount a small file system")
    try:
        assert compiles(tmp_path) == [1]
        assert not list(tmp_path.iterdir())
    finally:
        subprocess.run(["umount", tmp_path], check=True)
