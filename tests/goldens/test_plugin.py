"""The pytest plugin, in a project of its own."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.goldens.fixture import GoldenFixture, stem_for
from conformance.goldens.store import Golden

PROJECT = """
import os
import numpy as np
import pytest

def test_colour(golden):
    image = np.full((3, 6, 8), 300, np.uint16)
    image[1, 4, 5] ^= int(os.environ.get("FLIP", 0))
    golden.check(image)

@pytest.mark.parametrize("name", ["a", "A", "../../<b>x</b>"])
def test_named(golden, name):
    golden.check(np.float32([len(name), name == "A"]))
    golden.check(np.uint8([[1]]), name)

def test_skipped(golden):
    if "SKIP" in os.environ:
        pytest.skip()
    golden.check(np.int8(3))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "test_it.py").write_text(PROJECT)

    def pytest_with(*arguments, **environment):
        own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
        words = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
        return subprocess.run(words, cwd=tmp_path, env=own | environment, capture_output=True, text=True).stdout

    return pytest_with


def test_a_report_outside_the_project_cannot_move_the_goldens(run, tmp_path, tmp_path_factory):
    report = tmp_path_factory.mktemp("elsewhere") / "report.html"
    assert "5 passed" in run("--golden-update", "--golden-report", report)
    assert run("--golden-update", "--golden-report", report) == ""
    assert not (tmp_path.parent / "golden_images").exists()
    assert "5 passed" in run(f"--golden-report={report}")


def test_a_project_from_its_first_run_to_a_caught_change(run, tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.suffix in (".png", ".npy")}

    first = run()
    assert ("5 failed" in first, "To make it, run pytest test_it.py::test_colour" in first, files()) == (True, True, {})
    assert "5 passed" in run("--golden-update", "-n", "2")
    made = files()
    assert len({path.name.lower() for path in made}) == 8
    assert {path.parent for path in made} == {tmp_path / "golden_images/test_it"}

    (tmp_path / "golden_images/test_it/test_gone.png").touch()
    flipped = run("-n", "2", "--golden-report=out/report.html", FLIP="1", SKIP="1")
    assert "1 failed, 3 passed" in flipped
    assert "(x=5, y=4, c=1): expected 300, got 301" in flipped
    assert "expected 300, got 301" in (tmp_path / "out/report.html").read_text()
    assert [Path(line).name for line in flipped.splitlines() if line.startswith("unused: ")] == ["test_gone.png"]

    narrowed = run("--golden-update", "-k", "colour or named", FLIP="1")
    assert ("4 passed" in narrowed, "unused" in narrowed) == (True, False)
    assert [path.name for path, time in made.items() if files()[path] != time] == ["test_colour.png"]


def test_the_plugin_loads_nothing_heavy():
    code = "import sys, refhalide_entry.plugin; print({'numpy', 'refhalide', 'PIL', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


RANDOM = np.random.default_rng(0)
SHAPES = [(), (5,), (5, 6), (1, 5, 6), (2, 5, 6), (3, 5, 6), (5, 6, 3), (3, 3, 3), (5, 6, 7), (2, 2, 2, 2)]


@pytest.mark.parametrize("dtype", ["?", "u1", ">u2", "i2", "u8", "f2", "f8"])
def test_any_array_is_stored_exactly_and_told_from_every_other_shape(tmp_path, dtype):
    def check(array, updates=False):
        (golden := GoldenFixture(tmp_path, "test_x.py::test_y", updates)).check(array)
        return golden._unreported()

    for shape in SHAPES:
        array = RANDOM.integers(0, 2 if dtype == "?" else 60000, shape).astype(dtype)
        assert check(array, updates=True) == check(array) == ""
        [_] = (stored := Golden(tmp_path, "test_x/test_y")).files()
        np.testing.assert_array_equal(stored.read(), array.astype(array.dtype.newbyteorder("=")), strict=True)
        for other in [array[None], *([np.moveaxis(array, -1, 0)] if array.ndim == 3 else [])]:
            assert re.search(r"shape changed|differ", check(other))


def test_mistakes_fail_the_test_and_write_nothing(tmp_path):
    golden = GoldenFixture(tmp_path, "test_x.py::test_y", updates=True)
    for value, limits, said in [
        ((1, 2), {}, "Tuple"),
        ("text", {}, "<U4"),
        ([], {}, "nothing"),
        (1, {"tol": 1}, "tol"),
    ]:
        with pytest.raises(pytest.fail.Exception, match=said):
            golden.check(value, **limits)
    assert not list(tmp_path.iterdir())
    golden.check(1, "same")
    with pytest.raises(pytest.fail.Exception, match="already checked"):
        golden.check(2, "same")
    (tmp_path / "version.txt").write_text("version 2\n")
    with pytest.raises(pytest.fail.Exception, match="Upgrade"):
        golden.check(1)


def test_names_stay_inside_the_folder_and_apart():
    parameters = ["a/b", "a_b", "a\\b", "..", "A", "a", "é", "\udc80", "x" * 300, "x" * 301]
    stems = [stem_for(f"{module}::t[{each}]") for module in ("../up/test_m.py", "con.py") for each in parameters]
    assert len({stem.lower() for stem in stems}) == len(stems)
    for part in "/".join(stems).split("/"):
        assert part.isascii() and len(part) in range(1, 100) and not set(part) & set('\\:<>"|?*')
        assert part not in (".", "..", "con")
    assert stem_for("tests/test_m.py::TestK::test_f[3-0.5]") == "tests/test_m/TestK.test_f[3-0.5]"


TWO_CHECKS = """
import os
import numpy as np

def test_two(golden):
    image = np.full((4, 4), int(os.environ.get("BUMP", 0)), "uint8")
    golden.check(image, "a")
    golden.check(image, "b")
    assert "RAISE" not in os.environ
"""


def test_every_check_of_a_test_is_reported_and_one_can_be_accepted(run, tmp_path):
    (tmp_path / "test_it.py").write_text(TWO_CHECKS)
    (folder := tmp_path / "golden_images/test_it").mkdir(parents=True)
    (folder / "test_gone.png").touch()
    assert "removed: " in run("--golden-update", "--golden-prune")
    said = run("--golden-summary=summary.md", BUMP="1", RAISE="1")
    assert ("1 failed" in said, "test_two@a" in said, "test_two@b" in said) == (True, True, True)
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("### 2 of 2 goldens do not match")
    _, second = re.findall(r"To accept it: `pytest (.*)`", summary)
    assert "1 failed" in run(*shlex.split(second), BUMP="1")
    values = {path.name: Golden(folder, path.stem).read().max() for path in folder.iterdir()}
    assert values == {"test_two@a.png": 0, "test_two@b.png": 1}


def failures(folder, *arguments, updates=False, **options):
    (golden := GoldenFixture(folder, "test_x.py::test_y", updates)).check(*arguments, **options)
    return golden._unreported()


@pytest.mark.parametrize("shape", [(4, 6, 3), (48, 64, 3), (2, 6, 4)])
def test_an_interleaved_array_is_reported_by_its_pixels(tmp_path, shape):
    failures(tmp_path, image := np.zeros(shape, np.uint8), updates=True)
    image[1, 5, 2] = 9
    assert "(x=5, y=1, c=2): expected 0, got 9" in failures(tmp_path, image)
    height, width, channels = shape
    said = failures(tmp_path, np.pad(image, [(0, 0), (0, 2), (0, 0)]))
    assert f"expected {width}x{height}x{channels} of uint8, got {width + 2}x{height}x{channels}" in said
    assert "(x=5, y=1, c=2)" in said


def test_the_limit_on_pixels_counts_as_it_did_for_a_stored_golden(tmp_path):
    failures(tmp_path, image := np.zeros((4, 6, 3), np.uint8), updates=True)
    image[:, 5, 2] = 9
    assert failures(tmp_path, image, pixels=1) == ""


def test_what_is_transparent_can_be_ignored(tmp_path):
    failures(tmp_path, image := np.zeros((8, 8, 4), np.uint8), updates=True)
    image[2, 3, :3] = 255
    assert "under an alpha of 0" in failures(tmp_path, image)
    assert failures(tmp_path, image, ignore_transparent=True) == ""
    image[2, 3, 3] = 1
    assert "expected 0, got 255" in failures(tmp_path, image, ignore_transparent=True)


def tone(module, gain=64, lanes=4):
    src, x, out = module.ImageParam(module.Float(32), 1, "src"), module.Var("x"), module.Func("out")
    src.set(module.Buffer(np.linspace(0, 200, 256, dtype=np.float32)).copy())
    out[x] = module.exp(src[x] / gain) * 0.3 + 0.1
    return out.vectorize(x, lanes)


def test_a_pipeline_has_the_oracles_golden_and_says_what_changed(tmp_path):
    assert failures(tmp_path, tone(hl), [256], updates=True) == ""
    stored = Golden(tmp_path, "test_x/test_y").read()
    np.testing.assert_allclose(stored, np.exp(np.linspace(0, 200, 256) / 64) * 0.3 + 0.1, rtol=1e-6)
    assert failures(tmp_path, tone(hl, lanes=8), [256]) == ""
    assert "the algorithm changed" in failures(tmp_path, tone(hl, gain=64.064), [256])
    assert "size changed" in failures(tmp_path, (tone(hl), [200]))
    wrong = failures(tmp_path, tone(hl), sizes=[256], backend=lambda src: src, updates=True)
    assert ("Only the schedule or backend changed" in wrong, "To accept" in wrong) == (True, False)


def test_real_halides_pipeline_is_judged_for_its_build(tmp_path, halide):
    import halide as real

    assert failures(tmp_path, tone(real), [256], "tone", updates=True) == ""
    assert failures(tmp_path, tone(real, lanes=8), [256], name="tone") == ""
    assert "the algorithm changed" in failures(tmp_path, tone(real, gain=64.064), [256], "tone")
