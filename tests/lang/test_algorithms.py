"""A seeded sample of the random algorithms, and the generator itself."""

import pytest

from benchmarks.algorithms.compare import compare
from benchmarks.algorithms.reference import DEFAULT_CACHE
from benchmarks.algorithms.scripts import FEATURES, generate
from benchmarks.algorithms.shrink import shrink
from refhalide.execute.kernels import fixed_point
from refhalide.execute.kernels import table as kernels

# The two that are left out overflow int32.
SAMPLE = [case for case in range(32) if case not in (9, 14)]


@pytest.mark.parametrize("case", SAMPLE)
def test_oracle_executor_and_halide_agree(case, halide):
    assert compare(generate(0, case).script, DEFAULT_CACHE) == ("agree", "")


def test_the_sample_reaches_every_feature():
    assert set().union(*(generate(0, case).features for case in SAMPLE)) == set(FEATURES)


def test_a_case_does_not_depend_on_what_came_before():
    assert generate(3, 4).script == generate(3, 4).script != generate(4, 3).script


def test_a_planted_fault_in_the_executor_is_found(monkeypatch, halide):
    monkeypatch.setitem(fixed_point.BUILDERS, "saturating_add", fixed_point.BUILDERS["halving_add"])
    scripts = [script for case in SAMPLE if "saturating_add" in (script := generate(0, case).script)]
    kernels.kernel_for.cache_clear()
    try:
        assert any(compare(script, DEFAULT_CACHE).outcome == "executor differs" for script in scripts)
    finally:
        kernels.kernel_for.cache_clear()


def test_shrinking_keeps_only_what_the_failure_needs():
    script = next(script for case in SAMPLE if "hl.popcount(" in (script := generate(0, case).script))
    kept = shrink(script, lambda smaller: "hl.popcount(" in smaller).splitlines()
    assert "hl.popcount(" in kept[-2]
    assert kept[-3].startswith("        return hl.select")
