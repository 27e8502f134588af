"""The recorded events, against what the schedule must do and what `explain` counts."""

import random
import subprocess
import sys

import numpy as np
import pytest

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.requests import random_request
from refhalide.execute import replay
from refhalide.execute.listeners import Listener
from refhalide.lower.statements import Store
from refhalide.view import trace
from refhalide.view.traces import limits
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, State
from refhalide.view.traces.recording import trace_request

x, y, xo, xi = hl.vars("x y xo xi")
T = hl.TailStrategy
GLYPHS = dict(zip(State, " .#R+-e", strict=True))


def rows(cursor, name):
    return ["".join(GLYPHS[each] for each in row) for row in np.atleast_2d(cursor.states[name].T)]


def at_end(recorded, before=0):
    cursor = Cursor(recorded)
    cursor.go(len(recorded.events) - 1 - before)
    return cursor


@pytest.mark.parametrize("is_vector", [False, True])
@pytest.mark.parametrize(
    ("tail", "row", "said"),
    [
        (T.ShiftInwards, "######RR##", "The last tile shifts left by 2, so x = 6 and 7 are computed again."),
        (T.RoundUp, "##########++", "the tail computes it anyway"),
        (T.GuardWithIf, "##########--", "The guard masks off"),
        (T.PredicateStores, "##########--", "is masked off"),
        # The output is first enlarged to whole tiles, which leaves the blend nothing to mask.
        (T.RoundUpAndBlend, "##########++", "the tail computes it anyway"),
        (T.ShiftInwardsAndBlend, "##########", "is masked off"),
    ],
)
def test_each_tail_looks_as_it_should(tail, row, said, is_vector):
    f = hl.Func("f")
    f[x] = x
    f.split(x, xo, xi, 4, tail)
    recorded = trace(f.vectorize(xi) if is_vector else f, [10])
    assert rows(at_end(recorded), "f") == [row]
    assert any(said in event.sentence for event in recorded)


def stencil():
    f, g = hl.funcs("f g")
    f[x, y] = x + 10 * y
    g[x, y] = f[x, y] + f[x, y + 1]
    return f, g


def test_a_fold_evicts_all_but_its_last_rows():
    f, g = stencil()
    f.store_root().compute_at(g, y)
    cursor = at_end(trace(g, [3, 4]), before=2)
    assert rows(cursor, "f") == ["eee", "eee", "eee", "###", "###"]
    assert rows(cursor, "f.memory") == ["###", "###"]
    assert set(cursor.reading()) == {("f", (2, 3)), ("f", (2, 4)), ("f.memory", (2, 1)), ("f.memory", (2, 0))}
    assert [write.values for _, write in cursor.history(Cell("f.memory", (1, 0)))] == [(1,), (21,), (41,)]


def test_a_halo_is_recomputed_and_then_freed():
    f, g = stencil()
    f.compute_at(g, y)
    recorded = trace(g, [3, 2])
    assert rows(at_end(recorded, before=2), "f") == ["   ", "RRR", "###"]
    assert rows(at_end(recorded), "f") == ["   "] * 3
    assert (recorded._totals.repeated, recorded._totals.peak_bytes) == (3, 4 * (6 + 6))


def test_a_write_has_its_value_and_what_it_read():
    f, g = stencil()
    f.compute_root()
    g.vectorize(x, 2).parallel(y)
    last = [event for event in trace(g, [2, 2]) if event.writes][-1]
    assert [(write.cell.point, write.values) for write in last.writes] == [((0, 1), (30,)), ((1, 1), (32,))]
    assert last.writes[1].reads == (("f", (1, 1)), ("f", (1, 2)))
    assert (last.task, last.loops[0]) == (1, ("g.y", "1"))


def test_an_update_is_not_repeated_work():
    f, r = hl.Func("f"), hl.RDom([(0, 3)])
    f[x] = 0
    f[x] += r
    assert rows(at_end(trace(f, [2])), "f") == ["##"]


def test_step_over_and_out_follow_the_nest():
    cursor = Cursor(trace(stencil()[1], [3, 2]))
    cursor.go(cursor.next_where(lambda event: event.kind == "loop"))
    assert cursor.trace.events[cursor.over()].loops == (("g.y", "1"),)
    cursor.go(cursor.position + 1)
    assert cursor.trace.events[cursor.over()].loops == (("g.y", "0"), ("g.x", "1"))
    assert cursor.trace.events[cursor.out()].loops == (("g.y", "1"),)


def test_a_finding_is_the_last_event():
    f, r = hl.Func("f"), hl.RDom([(0, 4)])
    f[x] = 0
    f[0] += r
    f.update().allow_race_conditions().parallel(r)
    recorded = trace(f, [1])
    assert (recorded.events[-1].kind, "racing" in recorded.events[-1].sentence) == ("finding", True)
    assert recorded.nest[recorded.events[-1].line].strip() == "f(...) = ..."
    assert recorded.events[-1].reads == [("f", (0,))]


def test_the_source_is_as_it_was_written():
    f, g = stencil()
    f.compute_root()
    recorded = trace(g, [1, 1])
    assert [each.text for each in recorded._algorithm] == ["f[x, y] = x + 10 * y", "g[x, y] = f[x, y] + f[x, y + 1]"]
    assert recorded._schedule == [("f.compute_root()", ("f",))]
    assert [event._source for event in recorded if event.writes] == [0, 0, 1]


@pytest.mark.parametrize("seed", range(24))
def test_any_schedule_is_counted_as_the_replay_counts_it(seed):
    dice = Dice(random.Random(seed).randrange)
    requests = iter(lambda: random_request(dice, profile_for()), None)
    request = next(each for each in requests if sum(f.stores for f in replay(each).funcs.values()) < 3000)
    measured = replay(request, measure=True)
    cursor = at_end(trace_request(request, ""))
    assert cursor.trace.nest == measured.outline.splitlines()
    assert cursor.event.stores == sum(each.stores for each in measured.funcs.values())
    assert cursor.event.loads == sum(each.loads for each in measured.funcs.values()) + sum(measured.inputs.values())
    last = {write.cell: write.values for event in cursor.trace for write in event.writes}
    for func, arrays in request.outputs.items():
        for offsets in np.ndindex(arrays[0].data.shape):
            point = tuple(np.add(offsets, arrays[0].mins).tolist())
            assert last[request.program.names[func], point] == tuple(each.data[offsets] for each in arrays)


def test_a_trace_past_the_limit_is_refused_with_a_size_that_fits(cli, monkeypatch):
    monkeypatch.setattr(limits, "MOST_STORES", 1000)
    for size in ("1920x1080", "30x30"):
        done = cli("step", "blur:root", "--size", size)
        assert (done.exit_code, "past the limit" in done.stderr) == (2, True)
        assert cli("step", "blur:root", "--size", done.stderr.rpartition(" ")[2].strip(".\n")).exit_code == 0


def test_a_listener_hears_each_statement_around_its_accesses():
    heard = []

    class Log(Listener):
        def enter(self, statement, scope):
            if isinstance(statement, Store):
                heard.append(f"x={scope[scope.loops[-1].var]}")

        def access(self, event, target, element, type_, point, value):
            heard.append(f"{event} {value}")

        def leave(self, statement, scope):
            if isinstance(statement, Store):
                heard.append("done")

    f = hl.Func("f")
    f[x] = 10 * x
    replay(f._request([2]), listeners=[Log()])
    assert heard == ["x=0", "Store 0", "done", "x=1", "Store 10", "done"]


def test_importing_the_viewer_needs_numpy_alone():
    code = "import sys, refhalide.view; print({'PIL', 'click', 'prompt_toolkit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
