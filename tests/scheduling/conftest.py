import pytest
from engines import Ours, Real


@pytest.fixture(scope="session")
def ours():
    return Ours()


@pytest.fixture(scope="session")
def real(halide):
    engine = Real()
    yield engine
    engine.close()


@pytest.fixture(params=["ours", "real"])
def engine(request):
    """Each implementation in turn, so that real Halide vouches for the expected values."""
    return request.getfixturevalue(request.param)
