import numpy as np
import pytest

import oracle


def _arrays(result):
    if isinstance(result, tuple):
        return tuple(map(np.array, result))
    return None if result is None else np.array(result)


@pytest.fixture(params=["oracle", "executor"])
def realize(request):
    """`realize(f, sizes)` on each engine in turn, giving numpy arrays."""
    if request.param == "oracle":
        return lambda f, sizes=(): _arrays(oracle.realize(f, sizes))
    return lambda f, sizes=(): _arrays(f.realize(sizes))
