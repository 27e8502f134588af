"""The oracle's two forms agree on random programs, at undefined points too."""

import pytest

import oracle
import refhalide as hl
from conformance.fuzz.agreement.measures import Survey
from oracle.arrays import engine, planning, regions, spot_checks, updates


def labels(profile, numbers):
    outcomes = [outcome for number in numbers for outcome in Survey("forms", profile).run(number)]
    assert not [each.detail for each in outcomes if each.is_failure]
    return {each.label for each in outcomes}


def test_a_later_store_does_not_hide_a_trap():
    x, f = hl.Var("x"), hl.Func("f")
    f[x] = hl.div_round_to_zero(7, x)
    f[x] = 1
    for compute in (lambda: oracle.value_at(f, 0), lambda: oracle.realize(f, [1])):
        with pytest.raises(hl.UndefinedError):
            compute()


def test_on_programs_with_undefined_points():
    assert labels("hazards", range(120)) == {
        f"same, and {share} of the points undefined" for share in ("none", "some", "all")
    }


def test_on_programs_with_shifted_and_supplied_outputs():
    assert "same, and none of the points undefined" in labels("default", range(30))


@pytest.mark.parametrize("sparse", [False, True])
def test_when_small_programs_are_treated_as_large_ones_are(monkeypatch, sparse):
    for module, name, value in [
        (engine, "BLOCK", 5),
        (updates, "BLOCK", 12),
        (updates, "WIDE", 5),
        (updates, "_WINDOW", 40),
        (updates, "_FIRST_GUESS", 3),
        (planning, "_MOST_LANES", 10),
        (spot_checks, "_MOST_NODES", 50),
    ]:
        monkeypatch.setattr(module, name, value)
    if sparse:
        monkeypatch.setattr(regions, "_is_dense", lambda hull, need: False)
    assert len(labels("hazards", range(200 + 40 * sparse, 240 + 40 * sparse))) > 1
