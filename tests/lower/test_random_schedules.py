"""A seeded sample of the fidelity measure."""

import pytest

from benchmarks.fidelity.survey import survey

pytestmark = pytest.mark.usefixtures("halide")

# The cases whose stores are known to differ from Halide's.
KNOWN = {"core": [], "extended": [4, 6, 11]}


@pytest.mark.parametrize(("profile", "examples"), [("core", 40), ("extended", 20)])
def test_random_schedules(tmp_path, profile, examples):
    found = survey(examples, profile=profile, cache=tmp_path)
    assert found.score("values") == found.score("sanitizer") == (examples, examples), found.summary()
    assert sorted(found.cases("stores")) == KNOWN[profile], found.summary()
    assert found.score("stores")[0] == examples - len(KNOWN[profile])
