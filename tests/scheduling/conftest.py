import importlib.util

import pytest
from engines import Ours, Real


@pytest.fixture(scope="session")
def ours():
    return Ours()


@pytest.fixture(scope="session")
def real():
    if importlib.util.find_spec("halide") is None:
        pytest.skip("the halide package is not installed")
    engine = Real()
    yield engine
    engine.close()


@pytest.fixture(params=["ours", "real"])
def engine(request):
    """Each implementation in turn, so that real Halide vouches for the expected values."""
    return request.getfixturevalue(request.param)
