"""The stepper as a learner meets it: every lesson at three sizes of window, and the mouse and keys together."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LESSONS = re.findall(r"^refhalide step (.*?) --html", (ROOT / "docs/tutorial/scheduling.md").read_text(), re.MULTILINE)
RACE = next(each for each in LESSONS if "racy" in each)

TROUBLE = """() => {
  const found = new Set();
  const box = (each) => each.getBoundingClientRect();
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => box(each).height);
  const look = () => {
    const parts = all("nav, #totals, #legend, .panel header, .sentence, .listing, .loops, .counts, .grids, .inspector");
    parts.forEach((a, at) => parts.slice(at + 1).forEach((b) => {
      const [p, q] = [box(a), box(b)];
      const across = Math.min(p.right, q.right) - Math.max(p.left, q.left);
      const down = Math.min(p.bottom, q.bottom) - Math.max(p.top, q.top);
      if (across > 1 && down > 1) found.add(`${a.className || a.id} covers ${b.className || b.id}`);
    }));
    for (const each of all(".sentence, .inspector, .counts, .loops, h1, #totals")) {
      if (each.scrollHeight > each.clientHeight + 1 || each.scrollWidth > each.clientWidth + 1) {
        found.add(`${each.className || each.tagName} is cut`);
      }
    }
    if (document.documentElement.scrollWidth > innerWidth) found.add("the page is too wide");
  };
  stepper.actions.nextGrid();
  for (let part = 0; part <= 12; part++) stepper.move(({ last }) => Math.round((last * part) / 12)), look();
  for (const { layout, grid } of stepper.panels.flatMap((panel) => panel.pictures)) {
    if (Math.min(layout.cellWidth, layout.cellHeight) < 8) found.add(`${grid.name} has tiny cells`);
  }
  return [...found];
}"""


@pytest.fixture
def opened(cli, watched_tab, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    tab, trouble = watched_tab(1280, 720)

    def open_page(words, at=""):
        cli("step", *words.split(), "--html", str(tmp_path / "page.html"))
        tab.goto((tmp_path / "page.html").as_uri() + at)
        tab.wait_for_function("() => window.stepper")
        return tab

    yield open_page
    tab.close()
    assert trouble == []


def position(tab):
    return tab.evaluate("stepper.panels[0].cursor.position")


@pytest.mark.parametrize("words", [*LESSONS, "equalize --size 8x6", "camera --size 8x4x3"])
def test_nothing_overlaps_is_cut_or_is_too_small(opened, words):
    tab = opened(words)
    for width, height in ((1280, 720), (1920, 1080), (420, 800)):
        tab.set_viewport_size({"width": width, "height": height})
        tab.evaluate("stepper.fit()")
        assert tab.evaluate(TROUBLE) == [], width


def test_out_stops_where_the_producers_loop_ends(opened):
    tab = opened("blur:sliding --size 8x6", "#step=68")
    tab.keyboard.press("o")
    assert position(tab) == 76


def test_the_comparison_counts_inlined_work_on_the_first_screen(opened):
    tab = opened("blur:inline blur:root")
    assert tab.locator("#comparison td:nth-child(2)").all_inner_texts() == ["240 (blur_x: 180)", "140 (blur_x: 80)"]
    assert tab.locator("#comparison").bounding_box()["y"] < 200
    tab.set_viewport_size({"width": 420, "height": 800})
    tab.evaluate("stepper.fit()")
    first, second = (each.bounding_box() for each in tab.locator(".panel").all())
    assert second["y"] >= first["y"] + first["height"]


def test_the_race_is_told_as_a_lost_update_and_its_pixel_is_read(opened):
    tab = opened(RACE, "#step=9999")
    assert re.search(r"tasks T\d and T\d both write .* one update is lost", tab.inner_text(".sentence"))
    tab.evaluate("stepper.choose(stepper.panels[0], stepper.panels[0].cursor.event.suspects[0])")
    assert "It is read at step" in tab.inner_text(".inspector")


def test_capitals_step_and_a_menu_keeps_its_arrows(opened):
    tab = opened("blur:root")
    tab.keyboard.press("Shift+S")
    tab.focus("#speed")
    tab.keyboard.press("ArrowDown")
    assert (position(tab), tab.input_value("#speed")) == (1, "15")


def test_a_double_click_runs_to_the_first_clicks_pixel_though_the_layout_moves(opened):
    tab = opened("brighten:rows --size 6x4")
    tab.evaluate("addEventListener('click', () => (document.querySelector('.grids').style.marginTop = '60px'))")
    canvas = tab.locator("canvas[aria-label='The cells of bright']").bounding_box()
    place = tab.evaluate("(({ layout, grid }) => layout.place(grid.first + 14))(stepper.panels[0].pictures.at(-1))")
    tab.mouse.dblclick(canvas["x"] + place["x"] + 4, canvas["y"] + place["y"] + 4)
    assert tab.inner_text(".sentence").startswith("bright(2, 2) is computed")


def test_run_to_it_takes_a_slow_click_during_play(opened):
    tab = opened("brighten:rows --size 16x12")
    tab.evaluate("stepper.choose(stepper.panels[0], stepper.panels[0].cursor.states.length - 2)")
    tab.keyboard.press(" ")
    tab.click(".inspector button", delay=500)
    assert tab.inner_text(".sentence").startswith("bright(14, 11) is computed")


@pytest.mark.parametrize(("schedule", "lines"), [("rows", 8), ("columns", 64)])
def test_a_cache_of_two_lines_keeps_a_row_and_not_a_column(opened, tmp_path, schedule, lines):
    (tmp_path / "toy.toml").write_text('version = 1\nmodel = "cpu"\nline_bytes = 8\nl1_bytes = 16\n')
    tab = opened(f"brighten:{schedule} --size 8x4 --model {tmp_path}/toy.toml", "#step=9999")
    assert f"The cache loaded {lines} lines." in tab.inner_text(".sentence")
    assert tab.evaluate("stepper.panels[0].cursor.cached.size") == 16
