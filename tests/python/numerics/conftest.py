import zlib

import numpy as np
import pytest

from .operands import THOROUGH, is_cpu

pytest.register_assert_rewrite("numerics.agreement")


def pytest_configure(config):
    config.addinivalue_line("markers", "costly: on a GPU, runs only with MAT_TEST_THOROUGH=1")


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so that each test repeats whichever others run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def quiet_references():
    """The references overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(autouse=True)
def native_work(request):
    """A test's device must do all the work itself, and be left with no error to report."""
    if "device" not in request.fixturenames:
        yield
        return
    device = request.getfixturevalue("device")
    if request.node.get_closest_marker("costly") and not (THOROUGH or is_cpu(device)):
        pytest.skip("its kernels are compiled only with MAT_TEST_THOROUGH=1")
    fallbacks = device.stats().host_fallbacks
    yield
    device.synchronize()
    assert device.stats().host_fallbacks == fallbacks
