import zlib

import numpy as np
import pytest

pytest.register_assert_rewrite("numerics.agreement")


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so that each test repeats whichever others run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def quiet_references():
    """The references overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def device(device):
    """The suite's device, which must do all the work itself."""
    fallbacks = device.stats().host_fallbacks
    yield device
    device.synchronize()
    assert device.stats().host_fallbacks == fallbacks
