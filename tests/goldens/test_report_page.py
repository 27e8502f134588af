"""The report, as headless Chromium shows it."""

import re

import numpy as np
import pytest

from conformance.goldens import report
from conformance.goldens.entries import Entry
from conformance.goldens.report import write_report
from conformance.goldens.store import Golden
from conformance.images.limits import Limits
from conformance.images.reading import read_image
from refhalide.gallery import COLOUR_PHOTOGRAPH

# The only way to read back what a canvas says is to listen as it is written.
RECORD_TEXT = """
const fillText = CanvasRenderingContext2D.prototype.fillText;
window.written = {};
CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
  (written[this.canvas.parentElement.dataset.pane] ??= []).push(text);
  fillText.call(this, text, ...rest);
};
"""

# Quicker than the driver's own waiting, which backs off.
SCROLL_AND_AWAIT_PAINT = """async (section) => {
  section.scrollIntoView();
  const deadline = Date.now() + 30000;
  while (!section.querySelector("[aria-busy=false]") && Date.now() < deadline) await new Promise(requestAnimationFrame);
}"""


@pytest.fixture(scope="module")
def tab(watched_tab):
    page, trouble = watched_tab(1200, 700)
    page.add_init_script(RECORD_TEXT)
    return page, trouble


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report. Any request or console error fails the test."""
    page, trouble = tab
    trouble.clear()

    def open_report(*entries):
        write_report(tmp_path / "report.html", entries)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    assert trouble == []


class Viewer:
    def __init__(self, page, number=1):
        self.page, self.section = page, page.locator(f"#golden-{number}")
        self.section.evaluate(SCROLL_AND_AWAIT_PAINT)

    def find(self, selector):
        """Once all that is due has been painted."""
        return self.section.locator(f".viewer[aria-busy=false] {selector}")

    def text(self, selector):
        return self.find(selector).text_content()

    @property
    def place(self):
        return self.text(".place")

    @property
    def zoom(self):
        return float(self.text(".zoom")[:-1])

    @property
    def readout(self):
        cells = "body => [...body.rows].map(row => [...row.cells].slice(1, 3).map(cell => cell.textContent))"
        return self.find(".readout tbody").evaluate(cells)

    @property
    def panes(self):
        names = "panes => [...panes.children].filter(pane => !pane.hidden).map(pane => pane.dataset.pane)"
        return self.find(".panes").evaluate(names)

    def press(self, *keys):
        self.find(".panes").focus()
        for key in keys:
            self.page.keyboard.press(key)

    def canvas(self, pane):
        return self.find(f"[data-pane={pane}] canvas")

    def colour(self, pane, across, down=0.5):
        read = """(canvas, [across, down]) => {
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor(across * canvas.width), -Math.floor(down * canvas.height));
            return [...copy.getImageData(0, 0, 1, 1).data];
        }"""
        return self.canvas(pane).evaluate(read, [across, down])

    def bright_spot(self, pane):
        """How many of the canvas's pixels are orange or yellow, and their centre as shares of its sides."""
        return self.canvas(pane).evaluate("""canvas => {
            const { width, height } = canvas, copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const { data } = copy.getImageData(0, 0, width, height);
            let count = 0, x = 0, y = 0;
            for (let i = 0; i < width * height; i++) {
                if (data[4 * i] > 230 && data[4 * i + 2] < 180) count++, x += i % width, y += i / width;
            }
            return [count, x / count / width, y / count / height];
        }""")

    def written(self, pane):
        return self.canvas(pane).evaluate("(_, pane) => written[pane] ?? []", pane)

    def drag(self, pane, start, end):
        box = self.canvas(pane).bounding_box()
        for across, then in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
            then()


def mismatch(expected, actual, name="golden", severity=0.5):
    return Entry(name, "mismatch", "It changed.", severity, expected, actual)


def changed(array, *indices):
    result = array.copy()
    for index in indices:
        result[index] ^= 1
    return result


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def test_failures_come_worst_first_and_matches_are_only_named(show):
    image = noise(4, 4)
    page = show(
        mismatch(image, changed(image, (0, 0)), "slight", 0.01),
        Entry("fine", "match", "", 0, image, image),
        Entry("crashed", "fault", "Segmentation fault", 1),
        Entry("no tool", "unavailable", "Install it.", 0),
        Entry("near", "match", "A tolerance is in force.", 0),
        mismatch(image, ~image, "gross", 0.9),
    )
    order = ["crashed", "gross", "slight", "no tool"]
    assert page.locator(".failure h2 .name").all_text_contents() == order
    assert page.locator("nav .name").all_text_contents() == order
    assert page.title() == page.text_content("h1") == "4 of 6 goldens do not match"
    assert page.text_content("#golden-1 .message") == "Segmentation fault"
    assert page.locator("#matches .name").all_text_contents() == ["fine", "near"]
    assert page.text_content("#matches .message") == "A tolerance is in force."
    assert page.locator(".viewer").count() == 2


def test_markup_and_slashes_stay_text(show):
    names = [
        "</script><script>alert(1)</script>",
        "<img src=x.png onerror=alert(1)>",
        "../a/b\\c[&amp;\"']",
        "<!-- {x}",
    ]
    image = noise(2, 2)
    page = show(
        *(Entry(name, name, name, 1, image, ~image) for name in names),
        *(Entry(name, "match", name) for name in names),
        Entry("a\0b\u202ec\udc80é", "fault", ""),
    )
    for selector in (".failure .name", ".failure .status", ".failure .message", "nav .name", "#matches .name"):
        assert page.locator(selector).all_text_contents()[:4] == names
    assert page.text_content("#golden-5 .name") == r"a\x00b\u202ec\udc80é"
    assert page.locator("img").count() == 0
    assert Viewer(page).place == "x=0, y=0 (1 of 4)"


def test_one_bit_of_a_16_bit_colour_pixel_is_shown(show):
    expected = read_image(COLOUR_PHOTOGRAPH).astype(np.uint16) * 257
    expected[:, 70, 190] = 51234, 40000, 65535
    page = show(mismatch(expected, changed(expected, (1, 70, 190))))
    viewer = Viewer(page)
    assert viewer.place == "x=190, y=70 (1 of 1)"
    assert viewer.readout == [["51234", "51234"], ["40000", "40001"], ["65535", "65535"]]
    listed = page.locator(".listing td").all_text_contents()
    assert listed == ["x=190, y=70", "51234, 40000, 65535", "51234, 40001, 65535"]
    assert {"40000", "40001"} & set(viewer.written("expected")) == {"40000"}
    assert {"40000", "40001"} & set(viewer.written("actual")) == {"40001"}
    assert set(viewer.written("difference")) == {"=", "+1"}
    assert viewer.bright_spot("difference")[1:] == pytest.approx([0.5, 0.5], abs=0.02)


def test_one_pixel_of_a_large_image_is_marked_when_zoomed_out(show):
    expected = np.zeros((2000, 2000), np.uint8)
    viewer = Viewer(show(mismatch(expected, changed(expected, (1001, 1503)))))
    viewer.press("f")
    assert viewer.zoom < 0.2
    count, across, down = viewer.bright_spot("difference")
    assert count > 40
    assert (across, down) == pytest.approx((0.75, 0.5), abs=0.02)
    assert viewer.bright_spot("overview")[0] > 40


def test_scattered_pixels_too_many_to_circle_are_all_drawn(show):
    expected = np.zeros((2000, 2000), np.uint8)
    viewer = Viewer(show(mismatch(expected, changed(expected, np.s_[7::200, 7::200]))))
    assert viewer.zoom < 0.2
    assert viewer.bright_spot("difference")[0] == 100


EXTREMES = {
    "bool": ([0, 1], [1, 1]),
    "int8": ([-128, 127], [127, -128]),
    "uint32": ([2**32 - 1, 0], [2**32 - 2, 0]),
    "int32": ([-(2**31), 2**24], [2**31 - 1, 2**24 + 1]),
    "int64": ([-(2**63), 2**53], [2**63 - 1, 2**53 + 1]),
    "uint64": ([2**64 - 1], [2**64 - 2]),
    ">u2": ([258], [259]),
    "float16": ([1, 65504], [1.001, np.inf]),
    "float32": ([0.0, np.nan, 0.1, 1e-45, np.inf], [-0.0, np.nan, 0.10000001, np.nan, -np.inf]),
    "float64": ([0.1, -1.7e308, 5e-324], [np.nextafter(0.1, 1), 1.7e308, 0]),
}


def test_every_type_is_read_out_exactly(show):
    pairs = [[np.array(side, dtype).reshape(-1, 1, 1) for side in sides] for dtype, sides in EXTREMES.items()]
    page = show(*(mismatch(*pair) for pair in pairs))
    for number, (expected, actual) in enumerate(pairs, 1):
        viewer = Viewer(page, number)
        parse = float if expected.dtype.kind == "f" else int
        shown = np.array([list(map(parse, row)) for row in viewer.readout], expected.dtype)
        assert shown.T.tobytes() == expected.tobytes() + actual.tobytes(), expected.dtype
    assert Viewer(page, 9).find("tr.differs td:first-child").all_text_contents() == ["c0", "c2", "c3", "c4"]


def test_every_rank_leads_to_its_difference(show):
    cases = [
        ((), (), "the value"),
        ((70_000,), (69_999,), "x=69999"),
        ((2, 5, 6), (1, 4, 5), "x=5, y=4"),
        ((5, 5, 6), (4, 2, 3), "x=3, y=2"),
        ((40, 5, 6), (39, 2, 3), "x=3, y=2"),
        ((5, 3, 4, 6), (4, 2, 1, 5), "x=5, y=1, dim3=4"),
        ((2, 3, 1, 4, 6), (1, 2, 0, 3, 0), "x=0, y=3, dim3=2, dim4=1"),
    ]
    images = [noise(*shape) for shape, _, _ in cases]
    page = show(*(mismatch(image, changed(image, case[1])) for image, case in zip(images, cases, strict=True)))
    for number, (image, (_, index, place)) in enumerate(zip(images, cases, strict=True), 1):
        viewer = Viewer(page, number)
        assert viewer.place == f"{place} (1 of 1)"
        assert [str(image[index]), str(image[index] ^ 1)] in viewer.readout
        assert viewer.section.locator(".listing button").text_content() == place
        assert any(text.endswith(str(image[index] ^ 1)) for text in viewer.written("actual"))


def test_arrays_that_are_absent_or_unlike(show):
    grey, colour = np.full((4, 6), 7, np.uint8), np.full((3, 8, 5), 0.5, np.float32)
    page = show(mismatch(None, grey), mismatch(grey, None), mismatch(grey, colour), mismatch(grey[:0], grey * 1j))
    new, lost, unlike = (Viewer(page, number) for number in (1, 2, 3))
    assert (new.panes, new.readout) == (["actual"], [["none", "7"]])
    assert (lost.panes, lost.readout) == (["expected"], [["7", "none"]])
    assert (unlike.panes, unlike.readout) == (["expected", "actual"], [["7", "0.5"], *[["none", "0.5"]] * 2])
    assert "Expected: 6x4 uint8. Actual: 5x8x3 float32. They differ" in page.text_content("#golden-3")
    assert page.text_content("#golden-4").count("cannot be drawn") == 2


def test_swipe_by_mouse_and_keyboard(show):
    red, blue = [255, 0, 0, 255], [0, 0, 255, 255]
    expected, actual = (np.tile(np.uint8(colour[:3])[:, None, None], (100, 400)) for colour in (red, blue))
    viewer = Viewer(show(mismatch(expected, actual)))

    def colours():
        return [viewer.colour("swipe", across) for across in (0.1, 0.4, 0.6, 0.9)]

    viewer.find("[data-action=swipe]").click()
    assert viewer.panes == ["swipe"]
    assert colours() == [red, red, blue, blue]
    viewer.drag("swipe", 0.5, 0.75)
    assert colours() == [red, red, red, blue]
    viewer.press(*"[" * 9)
    assert colours() == [red, blue, blue, blue]
    viewer.press("s")
    assert viewer.panes == ["expected", "actual", "difference"]


def test_zoom_pan_and_stepping(show):
    expected = np.arange(200 * 300, dtype=np.uint16).reshape(200, 300)
    page = show(mismatch(expected, changed(expected, (3, 290), (100, 150), (190, 4))))
    viewer = Viewer(page)
    whole = viewer.zoom
    assert viewer.written("expected") == []
    viewer.press("+")
    assert viewer.zoom == pytest.approx(2 * whole, rel=0.01)
    for key, place in [("n", "x=150, y=100 (2 of 3)"), ("p", "x=290, y=3 (1 of 3)"), ("p", "x=4, y=190 (3 of 3)")]:
        viewer.press(key)
        assert viewer.place == place
    viewer.press("ArrowUp", "Shift+ArrowRight")
    assert (viewer.place, viewer.readout) == ("x=14, y=189", [["56714", "56714"]])

    page.get_by_role("button", name="x=150, y=100").click()
    assert viewer.readout == [["30150", "30151"]]
    viewer.drag("expected", 0.5, 0.25)
    assert viewer.bright_spot("difference")[1:] == pytest.approx([0.25, 0.5], abs=0.02)
    close = viewer.zoom
    page.mouse.wheel(0, -200)
    viewer.find(f".zoom:text('{2 * close:g}')").wait_for()
    assert viewer.bright_spot("difference")[1:] == pytest.approx([0.25, 0.5], abs=0.02)
    viewer.find("[data-action=fit]").click()
    assert viewer.zoom == whole


def test_pictures_past_the_limit_are_cropped_then_left_out(show, monkeypatch, tmp_path):
    monkeypatch.setattr(report, "MAX_PICTURE_BYTES", 300_000)
    expected = noise(600, 700)
    entry = mismatch(expected, changed(expected, (400, 500), (599, 0)))
    page = show(entry, entry)
    assert (tmp_path / "report.html").stat().st_size < 350_000
    assert re.search(r"cropped or left out for 2 .* at most 0.3 MB", page.text_content("header .note"))
    assert "cropped to x=372..627, y=272..527" in page.text_content("#golden-1 .note")
    assert "left out" in page.text_content("#golden-2 .note")
    assert "x=500, y=400" in page.text_content("#golden-2 .listing")
    viewer = Viewer(page)
    viewer.press("ArrowLeft")
    page.locator(".listing button").click()
    assert viewer.place.startswith("x=500, y=400")
    assert viewer.readout == [[str(expected[400, 500]), str(expected[400, 500] ^ 1)]]


@pytest.mark.parametrize(
    ("statuses", "headline"),
    [
        ([], "No goldens were checked"),
        (["match", "match"], "All 2 goldens match"),
        (["match", "unavailable"], "1 of 2 goldens does not match"),
        (["missing"], "The one golden does not match"),
    ],
)
def test_only_a_match_counts_as_one(tmp_path, statuses, headline):
    write_report(tmp_path / "report.html", [Entry("golden", status, "") for status in statuses])
    assert f"<title>{headline}</title>" in (tmp_path / "report.html").read_text()


def judged(folder, expected, actual):
    (golden := Golden(folder, "picture")).write(expected)
    return golden.judge("picture", actual, Limits(), "refhalide golden update --only=picture")


def test_the_common_part_of_a_wider_picture_is_compared(show, tmp_path):
    expected = np.full((48, 64, 3), 80, np.uint8)
    actual = np.full((48, 66, 3), 80, np.uint8)
    actual[5, 7, 1] = actual[30, 63, 0] = 200
    viewer = Viewer(page := show(judged(tmp_path, expected, actual)))
    assert viewer.section.locator("td button").all_text_contents() == ["x=7, y=5", "x=63, y=30"]
    assert (viewer.place, viewer.readout[1]) == ("x=7, y=5 (1 of 2)", ["80", "200"])
    assert viewer.bright_spot("difference")[0] > 0
    assert ("64x48x3" in (text := page.inner_text("body")), "3x64x48" in text) == (True, False)
    assert page.inner_text(".accept code") == "refhalide golden update --only=picture"


def test_next_goes_on_from_the_chosen_difference_wherever_the_mouse_has_been(show, tmp_path):
    actual = np.zeros((48, 64), np.uint8)
    actual[[5, 20, 40], [7, 30, 60]] = 9
    viewer = Viewer(page := show(judged(tmp_path, actual * 0, actual)))
    viewer.section.locator("td button").first.click()
    box = viewer.canvas("actual").bounding_box()
    page.mouse.move(box["x"] + 60, box["y"] + 60)
    page.mouse.move(box["x"] + 20, box["y"] + 20, steps=3)
    viewer.find("[data-action=next]").click()
    assert viewer.place == "x=30, y=20 (2 of 3)"


def test_a_small_interleaved_picture_has_its_change_where_it_is(show, tmp_path):
    actual = np.zeros((4, 6, 3), np.uint8)
    actual[1, 5, 2] = 9
    assert Viewer(show(judged(tmp_path, actual * 0, actual))).place == "x=5, y=1 (1 of 1)"
