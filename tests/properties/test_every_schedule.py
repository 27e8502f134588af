"""Random programs replay to the oracle's values. `refhalide fuzz` runs the same trials for longer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import conformance
from conformance import strategies
from conformance.fuzz.trials import Plan, run_trials
from conformance.support.settings import Settings

BLOCK = 25


@pytest.mark.parametrize("start", range(0, 400, BLOCK))
def test_seeded_programs(start):
    for trial in run_trials(Plan(None, ("replay",), Settings(full=True), seed=0), range(start, start + BLOCK)):
        assert trial.statuses == {"replay": "match"}, (trial.reasons, *(each.script for each in trial.failures))


@settings(max_examples=60)
@given(strategies.pipelines().flatmap(strategies.schedules), st.data())
def test_any_schedule_of_any_pipeline_at_any_size(f, data):
    size = data.draw(strategies.sizes(f))
    # `realize` has no sanitizer, and so takes other paths through both engines.
    conformance.assert_conforms(f, size, ["replay", lambda: f.realize(size)], full=True)
