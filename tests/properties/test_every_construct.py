"""Random algorithms replay to the oracle's values. They reach the boundary conditions and inline reductions often."""

import pytest

from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.support.settings import Settings
from conformance.verdict.checking import check_request

BLOCK = 50


@pytest.mark.parametrize("start", range(0, 150, BLOCK))
def test_seeded_algorithms(start):
    for number in range(start, start + BLOCK):
        report = check_request(numbered_request(PROFILES["algorithms"], 1, number), ["replay"], Settings())
        assert report, f"example {number}: {report}"
