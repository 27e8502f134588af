from pathlib import Path

import numpy as np
import pytest

import conformance
import oracle
import refhalide as hl
from conformance.scripts import running

CASES = {path.stem: path for path in sorted(Path(conformance.__file__).parent.glob("corpus/*/*.py"))}
ILLEGAL = "fuse_reorders_scan"


@pytest.mark.parametrize("name", [name for name in CASES if name != ILLEGAL])
def test_the_oracle_and_the_replay_give_the_expected_values(name):
    with running(CASES[name], name) as case:
        f, expected = case.build(), case.expected()
    np.testing.assert_array_equal(np.asarray(oracle.realize(f, case.SIZE)), expected)
    np.testing.assert_array_equal(np.asarray(f.realize(case.SIZE)), expected)
    conformance.assert_conforms(f, case.SIZE)


def test_a_fuse_that_reorders_a_scan_is_refused():
    with running(CASES[ILLEGAL], ILLEGAL) as case:
        with pytest.raises(hl.ScheduleError, match="fuse"):
            case.build().realize(case.SIZE)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(hl.Stage, "fuse", lambda *_: None)
            unscheduled = case.build()
    np.testing.assert_array_equal(np.asarray(oracle.realize(unscheduled, case.SIZE)), case.expected())
