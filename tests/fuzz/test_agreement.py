"""Seeded samples of each measure, and that each can tell a difference."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import refhalide as hl
from conformance.fuzz.agreement import stores, traces
from conformance.fuzz.agreement.__main__ import main
from conformance.fuzz.agreement.measures import Survey
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from refhalide.ir.expr import Op
from refhalide.kernels import fixed_point
from refhalide.kernels import table as kernels


def labels(outcomes):
    return {each.check: each.label for each in outcomes}


def is_cast(node):
    return isinstance(node, Op) and node.name == "cast" and not node.type.is_float


def casts_a_float_twice(request):
    """Halide's fault `float_through_int32`, whose reach depends on the CPU."""
    nodes = [node for definitions in request.program.algorithm.values() for each in definitions for node in each.nodes]
    inner = [node.args[0] for node in nodes if is_cast(node)]
    return any(is_cast(node) and node.args[0].type.is_float for node in inner)


@pytest.mark.parametrize("first", range(0, 90, 3))
def test_oracle_replay_and_halide_agree_on_an_algorithm(halide, first):
    survey = Survey("values", "algorithms")
    request = next(each for each in map(survey.draw, range(first, first + 100)) if not casts_a_float_twice(each))
    assert labels(survey.outcomes(request)) == {"replay": "match", "halide": "match"}


# Random programs that Halide accepts. They are stored, so that a change to the generator cannot hide a regression.
STORED = list(map(json.loads, Path(__file__).with_name("stored_schedules.jsonl").read_text().splitlines()))
OTHER_STORES = {"schedules-4", "schedules-6", "schedules-11"}


@pytest.mark.parametrize("program", STORED, ids=lambda program: program["name"])
def test_random_schedules_make_the_stores_that_halide_makes(halide, program):
    exec(program["script"].replace("import halide", "import refhalide"), built := {})
    found = labels(stores.compare(built["build"]()._request(built["SIZE"])))
    assert found["replay"] == "match"
    order = found.get(stores.STORES) or found[stores.STORES_FURTHER_OUT]
    assert order == ("different" if program["name"] in OTHER_STORES else "same")


@pytest.mark.parametrize("profile", ["loops", "schedules"])
def test_drawn_schedules_can_be_measured(halide, profile):
    outcomes = [each for number in range(5) for each in Survey("stores", profile).run(number)]
    assert {each.label for each in outcomes if each.check == "replay"} == {"match"}
    assert {each.check for each in outcomes if each.label == "same"} >= {stores.REGIONS, stores.ALLOCATIONS}


def window():
    x, f, g = hl.Var("x"), hl.Func("f"), hl.Func("g")
    f[x] = x
    g[x] = f[x] + f[x + 2]
    f.store_root().compute_at(g, x)
    return f, g


def test_a_window_has_the_same_stores_regions_and_fold(halide):
    assert labels(stores.compare(window()[1]._request([9]))) == {
        "halide": "match",
        "replay": "match",
        **dict.fromkeys([stores.STORES_FURTHER_OUT, stores.REGIONS, stores.ALLOCATIONS], "same"),
    }


def test_each_check_tells_when_halide_is_given_another_schedule(halide, monkeypatch):
    other = script_of(recipe_of(window()[1]._request([9]))).replace(".store_root()", "")
    monkeypatch.setattr(stores.client, "program_of", lambda job: {"script": other})
    found = {each.check: each.detail for each in stores.compare(window()[1]._request([9]))}
    assert found[stores.STORES_FURTHER_OUT].startswith("They part at store 4, of 36 expected and 20 made.")
    assert found[stores.REGIONS] == "f: Box(mins=(0,), extents=(3,)) in Halide, and Box(mins=(0,), extents=(11,)) here"
    assert found[stores.ALLOCATIONS] == "f: 3 in Halide, and 4 here"


@pytest.mark.parametrize(("active", "is_same"), [([0, 1], True), ([1, 3], True), ([1, 7], False), ([0, 1, 2], False)])
def test_a_masked_vector_is_matched_by_its_number_of_active_lanes(active, is_same):
    printed = traces.parse("Store f.0(<0, 1, 2, 3>) = <5, 5, 5, 5>\n" * 2)
    ours = [traces.Store("f", (lane,)) for lane in active]
    assert (traces.unmasked(printed, {"f"}, ours) == ours) == is_same
    assert len(traces.unmasked(printed, set(), ours)) == 8


@pytest.fixture
def wrong_saturating_add(monkeypatch):
    monkeypatch.setitem(fixed_point.BUILDERS, "saturating_add", fixed_point.BUILDERS["halving_add"])
    kernels.kernel_for.cache_clear()
    yield
    kernels.kernel_for.cache_clear()


def test_a_planted_fault_is_found_and_shrunk(wrong_saturating_add, cli):
    given = ["values", "--profile=algorithms", "--backend=replay"]
    counted = CliRunner().invoke(main, [*given, "--examples=30"])
    assert counted.exit_code == 1, counted.output
    number = counted.output.partition("mismatch: ")[2].split()[0]
    shown = CliRunner().invoke(main, [*given, f"--show={number}", "--shrink=replay"])
    script, _, comments = shown.output.partition("# replay: ")
    assert comments.startswith("mismatch")
    assert script.count("hl.saturating_add(") == 1
    assert len(script.splitlines()) <= 16
    Path("shrunk.py").write_text(shown.output)
    assert cli("check", "shrunk.py:build").exit_code == 1


def test_a_schedule_that_the_lowering_refuses_is_shrunk_too():
    survey = Survey("values", "loops", backends=("replay",))
    number = next(number for number in range(40) if labels(survey.run(number)) == {"replay": "refused"})
    least = survey.shrunk(number, "replay")
    assert labels(survey.outcomes(least)) == {"replay": "refused"}
    assert len(least.program.directives) < len(survey.draw(number).program.directives)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--examples=2", "--jobs=2"], 0, "2 100.0%  match: 0 1"),
        (["--shrink=replay"], 2, "needs --show"),
        (["--show=0", "--shrink=nonsense"], 2, "It has: 'replay'"),
        (["--backend=nonsense"], 2, "no backend 'nonsense'"),
    ],
)
def test_the_command(arguments, status, said):
    done = CliRunner().invoke(main, ["values", "--backend=replay", *arguments])
    assert (done.exit_code, said in done.output) == (status, True), done.output
