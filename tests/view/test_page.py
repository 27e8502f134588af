"""The stepper's page, as headless Chromium shows it."""

import json
import re

import numpy as np
import pytest

import refhalide as hl
from conformance.spec.binding import bind
from conformance.spec.loading import load_spec
from refhalide.view import trace
from refhalide.view.html.page import page
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, State
from refhalide.view.traces.recording import trace_request

x, y, c, yi = map(hl.Var, ["x", "y", "c", "yi"])

SNAPSHOT = """() => stepper.panels.map(({ cursor, root, pictures }) => {
  const lit = (pane) => [...root.querySelector(pane).children].flatMap((row, at) => row.matches(".current") ? at : []);
  const sorted = (cells) => [...cells].sort((a, b) => a - b);
  return {
    position: cursor.position, states: [...cursor.states], tasks: [...cursor.tasks], counts: [...cursor.counts],
    reading: sorted(cursor.reading()), writing: sorted(cursor.writing()),
    line: lit(".nest"), source: lit(".algorithm"), schedule: lit(".schedule"),
    sentence: root.querySelector(".sentence").textContent,
    totals: root.querySelector(".counts").textContent,
    loops: [...root.querySelectorAll(".nest [data-value]")].map((row) => row.dataset.value),
  };
})"""
SNAPSHOT_EACH_KEY = f"window.seen = []; addEventListener('keydown', () => seen.push(({SNAPSHOT})()[0])); null"

CENTRE = """([number, point]) => {
  const { grid, layout, canvas } = stepper.panels[0].pictures[number];
  const index = point.reduceRight((sum, at, axis) => sum * grid.extents[axis] + at - grid.mins[axis], 0);
  const { x, y } = layout.place(grid.first + index);
  return { x: x + layout.cellWidth / 2, y: y + layout.cellHeight / 2 };
}"""

# For each cell, its state and task, and the pixels that were drawn for it.
PAINTED = """() => stepper.panels[0].pictures.flatMap(({ grid, layout, canvas, cursor }) => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
  copy.drawImage(canvas, 0, 0);
  return Array.from({ length: grid.role === "input" ? 0 : grid.cells }, (_, index) => {
    const cell = grid.first + index, { x, y } = layout.place(cell);
    const { data } = copy.getImageData(x, y, layout.cellWidth, layout.cellHeight);
    return [cursor.states[cell], cursor.tasks[cell], data.reduce((hash, byte) => (hash * 31 + byte) | 0, 0)];
  });
})"""


@pytest.fixture(scope="module")
def tab(watched_tab):
    return watched_tab(1280, 720)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. Any request or console error fails the test."""
    tab, trouble = tab
    trouble.clear()

    def open_page(*traces, at="", document=None):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(document or page(traces))
        tab.goto(path.as_uri() + at)
        for frame in tab.main_frame.child_frames or [tab]:
            frame.wait_for_function("() => window.stepper !== undefined")
        return tab

    yield open_page
    assert trouble == []


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def positions(tab):
    return tab.evaluate("stepper.panels.map((panel) => panel.cursor.position)")


def click(tab, recorded, name, *point, times=1):
    number = [grid.name for grid in recorded._grids].index(name)
    tab.locator(".card canvas").nth(number).click(position=tab.evaluate(CENTRE, [number, point]), click_count=times)


def expected(cursor):
    """What SNAPSHOT should give."""
    event, recorded, firsts, total = cursor.event, cursor.trace, {}, 0
    for grid in recorded._grids:
        firsts[grid.name], total = total, total + grid.cells

    def flat(arrays):
        return np.concatenate([array.T.ravel() for array in arrays.values()]).tolist()

    def numbered(cells):
        return sorted({firsts[cell.grid] + cursor.grids[cell.grid].index(cell.point) for cell in cells})

    counts = zip((event.stores, event.loads, event.live_bytes), ("store", "load", "byte"), strict=True)
    return {
        "position": cursor.position,
        "states": flat(cursor.states),
        "tasks": flat(cursor.tasks),
        "counts": [list(cursor.counts[name]) for name in cursor.grids],
        "reading": numbered(cursor.reading()),
        "writing": numbered(cursor.writing()),
        "line": [] if event.kind in ("start", "end") else [event.line],
        "source": [] if event._source is None else [event._source],
        "schedule": [at for at, statement in enumerate(recorded._schedule) if event.func in statement.funcs],
        "sentence": event.sentence,
        "totals": f"So far: {', '.join(f'{n:,} {noun}' + 's' * (n != 1) for n, noun in counts)} live",
        "loops": [value for _, value in event.loops],
    }


def gallery(text, *size):
    return trace_request(bind(load_spec(text), {}, size)[0], text)


def stencil():
    f, g = hl.Func("f"), hl.Func("g")
    f[x, y] = x + 10 * y
    g[x, y] = f[x, y] + f[x, y + 1]
    return f, g


def folded(size=(2, 4)):
    f, g = stencil()
    f.store_root().compute_at(g, y).fold_storage(y, 2)
    return trace(g, list(size))


def tails():
    f, g = stencil()
    f.compute_root().vectorize(x, 4, hl.TailStrategy.RoundUp)
    g.vectorize(x, 4, hl.TailStrategy.GuardWithIf).split(y, y, yi, 2)
    return trace(g, [5, 3])


def tasks():
    f, g = stencil()
    g.split(y, y, yi, 2).parallel(y).vectorize(x, 2)
    f.compute_at(g, y).vectorize(x, 2)
    return trace(g, [2, 4])


@pytest.mark.parametrize("record", [folded, tails, tasks])
def test_each_key_leads_where_the_cursor_goes(show, record):
    recorded = record()
    tab, cursor, wanted = show(recorded), Cursor(recorded), []
    moves = {
        "ArrowRight": lambda: cursor.position + 1,
        "ArrowLeft": lambda: cursor.position - 1,
        "Home": lambda: 0,
        "End": lambda: len(recorded.events),
        "n": cursor.over,
        "o": cursor.out,
    }
    burst = ["ArrowLeft", *["ArrowRight"] * len(recorded.events), *["ArrowLeft"] * len(recorded.events)]
    burst += [*["ArrowRight"] * 4, "n", "n", "ArrowRight"]
    typed = ["ArrowRight", "o", "n", "End", "ArrowLeft", "Home"]
    keys = [*burst, *typed]
    for key in keys:
        cursor.go(moves[key]())
        wanted.append(expected(cursor))
    tab.evaluate(SNAPSHOT_EACH_KEY)
    # A real key costs a painted frame, so most are sent from inside the page.
    tab.evaluate("keys => keys.forEach(key => dispatchEvent(new KeyboardEvent('keydown', { key })))", burst)
    press(tab, *typed)
    for key, seen, each in zip(keys, json.loads(tab.evaluate("JSON.stringify(seen)")), wanted, strict=True):
        assert seen == each, key


def test_each_state_and_task_is_painted_in_its_own_way(show):
    states = set()
    for recorded in (folded(), tails(), tasks()):
        last_free = max(at for at, event in enumerate(recorded) if event.kind == "free")
        quiet = max(at for at, event in enumerate(recorded) if at < last_free and not event.writes)
        painted = {tuple(each) for each in show(recorded, at=f"#step={quiet}").evaluate(PAINTED)}
        # Only a cell that was computed once takes its task's colour.
        looks = {(state, task * (state == State.COMPUTED), pixels) for state, task, pixels in painted}
        assert len({each[:2] for each in looks}) == len({each[2] for each in looks}) == len(looks)
        states |= {state for state, _, _ in looks}
    assert states == set(State)


def test_stepping_back_restores_every_pixel_and_word(show):
    tab = show(folded(), at="#step=14")
    look = "[document.body.innerText, ...[...document.querySelectorAll('canvas')].map((each) => each.toDataURL())]"
    before = tab.evaluate(look), tab.evaluate(SNAPSHOT)
    press(tab, *"nnss")
    assert tab.evaluate(look) != before[0]
    press(tab, *"b" * (positions(tab)[0] - 14))
    assert (tab.evaluate(look), tab.evaluate(SNAPSHOT)) == before


def test_the_final_counts_are_those_of_explain(show, cli):
    report = json.loads(cli("explain", "blur:sliding", "--size", "10x6", "--json").stdout)
    tab = show(gallery("blur:sliding", 10, 6))
    assert tab.evaluate("[document.documentElement, document.querySelector('.grids')].map(e => e.scrollHeight)") == [
        720,
        tab.evaluate("document.querySelector('.grids').clientHeight"),
    ]
    press(tab, "End")
    src, blur_x, _, blur_y = tab.locator(".tally").all_text_contents()
    loads = report["inputs"]["src"]["loads"]
    assert src.strip() == f"{loads} loads"
    funcs = [report["funcs"][name] for name in ("blur_x", "blur_y")]
    for tally, func in zip((blur_x, blur_y), funcs, strict=True):
        assert tally.startswith(f"{func['stores']} stores, {func['loads']} loads")
    stores, loads = sum(func["stores"] for func in funcs), loads + sum(func["loads"] for func in funcs)
    assert f"{stores} stores, {loads} loads" in tab.text_content(".counts")


def test_a_pixel_tells_its_story(show):
    recorded = folded()
    tab, cursor = show(recorded), Cursor(recorded)
    [(written, _)], [(produced, _)] = cursor.history(Cell("g", (1, 2))), cursor.history(Cell("f", (1, 2)))
    click(tab, recorded, "g", 1, 2)
    assert tab.text_content(".value") == "g(1, 2): allocated. It will be 52"
    assert tab.locator(".reads a").all_text_contents() == ["f(1, 2)", "f(1, 3)"]
    press(tab, "r")
    assert (positions(tab), tab.text_content(".value")) == ([written], "g(1, 2) = 52, computed")
    assert tab.evaluate("stepper.panels[0].pictures[1].held(1)") == ["y = 2", "y = 3"]
    tab.locator(".reads a").first.click()
    tab.locator(".when a").click()
    assert (positions(tab), tab.text_content(".value")) == ([produced], "f(1, 2) = 21, computed")
    press(tab, "Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowLeft")
    assert tab.text_content(".value") == "f(0, 0): evicted. It was 0"
    press(tab, "g")
    assert tab.text_content(".value") == "f's slot (0, 0) = f(0, 2) = 20, computed"
    click(tab, recorded, "g", 1, 2, times=2)
    assert positions(tab) == [written]
    press(tab, "Escape")
    assert tab.locator(".value").count() == 0


def test_values_stay_exact(show):
    wide, real = (
        hl.Buffer(np.uint64([2**64 - 1]), name="wide"),
        hl.Buffer(np.float64([np.nan, -0.0, -np.inf]), name="real"),
    )
    f = hl.Func("f")
    f[x] = (wide[x / 4] - 2, real[x])
    recorded = trace(f, [3])
    tab = show(recorded, at="#step=99")
    for name, at, text in [
        ("wide", 0, "18446744073709551615"),
        ("real", 0, "nan"),
        ("real", 1, "-0.0"),
        ("f", 2, "(18446744073709551613, -inf), computed"),
    ]:
        click(tab, recorded, name, at)
        assert tab.text_content(".value") == f"{name}({at}) = {text}"


@pytest.mark.parametrize("size", [(), (70,), (260, 2), (500, 1), (2, 2, 2, 3), (1, 1, 500)])
def test_the_last_pixel_of_any_shape_can_be_clicked(show, size):
    f, axes = hl.Func("f"), [x, y, c, yi][: len(size)]
    f[tuple(axes)] = sum(axes, hl.i32(7))
    recorded, point = trace(f, list(size)), [extent - 1 for extent in size]
    tab = show(recorded, at=f"#step={len(recorded.events) - 2}")
    click(tab, recorded, "f", *point)
    assert tab.text_content(".value") == f"f({', '.join(map(str, point))}) = {7 + sum(point)}, computed"
    assert tab.evaluate("(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)(stepper.panels[0].root)") == 0


def test_schedules_move_together_or_singly(show):
    traces = [folded(), tails(), tasks()]
    tab, lasts = show(*traces, at="#step=3,5,7"), [len(each.events) - 1 for each in traces]
    press(tab, "s", "2", "s", "s")
    assert positions(tab) == [4, 8, 8]
    press(tab, "0")
    tab.click("[data-action=back]")
    tab.wait_for_url(re.compile("#step=3,7,7$"))
    tab.locator("input").first.fill(str(lasts[0]))
    assert positions(tab) == lasts
    tab.evaluate("location.hash = 'step=2'")
    tab.wait_for_function("() => stepper.panels.every((panel) => panel.cursor.position === 2)")
    rows = [
        [t.stores, t.repeated, t.wasted, t.loads, t.peak_bytes, t.tasks, t.lanes] for t in (e._totals for e in traces)
    ]
    assert tab.locator("#comparison td + td").all_text_contents() == [str(number) for row in rows for number in row]


def test_play_stops_at_a_finding(show):
    f, r = hl.Func("f"), hl.RDom([(0, 4)])
    f[x] = 0
    f[0] += r
    f.update().allow_race_conditions().parallel(r)
    recorded = trace(f, [1])
    tab = show(recorded)
    press(tab, ".", ".", " ")
    assert tab.text_content(".sentence.finding") == recorded.events[-1].sentence
    assert (tab.text_content("#play"), tab.input_value("#speed")) == ("Play", "50")
    cursor = Cursor(recorded)
    cursor.go(len(recorded.events))
    assert tab.evaluate(SNAPSHOT) == [expected(cursor)]


def test_markup_in_a_name_is_shown_as_text(show):
    name = "</title></script><img src=x onerror=alert(1)>&amp;\"'$title é"
    f = hl.Func(name)
    f[x] = x
    recorded = trace(f, [2])
    tab = show(recorded, recorded, at="#step=2")
    press(tab, "g")
    assert tab.title() == f"{name} | {name}"
    for selector in ("h1", ".name", ".sentence", ".nest", ".loops", ".value", "#comparison", "#moving"):
        assert name in tab.locator(selector).first.text_content()
    assert tab.locator("img").count() == 0


def test_steppers_share_a_notebook(show):
    tab = show(document="<!doctype html>" + folded()._repr_html_() + tails()._repr_html_())
    first, second = tab.main_frame.child_frames
    first.click("[data-action=step]")
    press(tab, "s", "s")
    assert (positions(first), positions(second)) == ([3], [0])


def test_three_stages_at_64_by_64_are_under_3_megabytes():
    x, y = hl.vars("x y")
    f, g, h = hl.funcs("f g h")
    src = hl.Buffer(np.random.default_rng(0).random((68, 68), np.float32))
    f[x, y] = src[x, y] + src[x + 1, y] + src[x + 2, y]
    g[x, y] = f[x, y] + f[x, y + 1] + f[x, y + 2]
    h[x, y] = g[x, y] + g[x + 1, y] + g[x, y + 1]
    f.compute_root()
    g.compute_root()
    assert len(page([trace(h, [64, 64])]).encode()) < 3_000_000


def test_a_page_needs_a_trace():
    with pytest.raises(ValueError, match="at least one"):
        page([])
