"""`refhalide golden`, and the project's own goldens."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from conformance.goldens.folder import Folder
from conformance.goldens.manifest import read_manifest
from conformance.images.reading import read_image
from refhalide import gallery

OURS = Path(__file__).parents[2] / "golden_images"
BODY = 'src, k = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "k")\nf[x, y] = src[x, y] + k'
MANIFEST = 'version = 1\n[golden.shift]\nspec = "../p.py:f"\ninputs = { src = "test/new.npy" }\nparams = { k = 3 }\n'


@pytest.fixture
def golden(cli, spec):
    spec(BODY)
    Path("golden_images/test").mkdir(parents=True)
    np.save("golden_images/test/new.npy", np.arange(12, dtype=np.uint8).reshape(3, 4))
    Path("golden_images/manifest.toml").write_text(MANIFEST)

    def run(*arguments, status=0):
        done = cli("golden", *arguments, "--json")
        assert done.exit_code == status, done.output
        return [(each["status"], each["message"]) for each in json.loads(done.stdout).get("results", [])]

    return run


@pytest.mark.parametrize("backend", ["replay", "halide"])
def test_the_gallery_matches_its_goldens(cli, request, backend):
    if backend == "halide":
        request.getfixturevalue("halide")
    done = cli("golden", "check", OURS, "--backend", backend, "--json")
    assert done.exit_code == 0, done.output
    assert {each["name"] for each in json.loads(done.stdout)["results"]} == set(gallery.SCHEDULES)
    assert sum(path.stat().st_size for path in OURS.rglob("*")) < 3_000_000


def test_a_golden_is_missing_then_made_then_left_alone(golden):
    [(status, message)] = golden("check", status=1)
    assert (status, "run refhalide golden update" in message) == ("missing", True)
    assert golden("update") == [("written", "")]
    assert read_image(Path("golden_images/shift.png")).tolist() == (np.arange(12).reshape(3, 4) + 3).tolist()
    before = {path: path.stat().st_mtime_ns for path in Path("golden_images").iterdir()}
    assert (golden("update"), golden("check")[0][0]) == ([("unchanged", "")], "match")
    assert before == {path: path.stat().st_mtime_ns for path in Path("golden_images").iterdir()}


def test_a_failure_says_what_changed(golden, spec):
    golden("update")
    spec(BODY.replace("f[x, y] = src[x, y]", "f[y, c] = src[y, c]") + "\nf.vectorize(y, 2)")
    Path("port.py").write_text("def off(src): return src + 4")
    assert "Only the schedule or backend changed" in golden("check", "--backend=python:port.py:off", status=1)[0][1]
    spec(BODY + " * 2")
    assert "the algorithm changed" in golden("check", status=1)[0][1]
    spec(BODY)
    Path("golden_images/manifest.toml").write_text(MANIFEST.replace("k = 3", "k = 4"))
    assert "inputs, Params or size changed" in golden("check", status=1)[0][1]
    Path("golden_images/fingerprints.json").write_text("<<<<<<< HEAD")
    assert "not known" in golden("check", status=1)[0][1]
    Path("golden_images/manifest.toml").write_text(MANIFEST.replace("k = 3", "k = 4") + "limits = { atol = 1 }")
    assert "Limits in force: atol 1" in golden("check")[0][1]


def test_a_golden_comes_from_the_oracle_and_not_from_the_schedule(golden, spec):
    spec(BODY + "\nf.bound(x, 0, 1)")
    assert golden("update") == [("written", "")]
    assert golden("check", status=2)[0][0] == "refused"


def test_a_lost_output_is_a_change(golden, spec):
    spec(BODY + ", hl.f32(x)")
    golden("update")
    assert [status for status, _ in golden("check")] == ["match", "match"]
    spec(BODY)
    assert "fewer outputs" in golden("check", status=1)[0][1]
    golden("update")
    assert [status for status, _ in golden("check")] == ["match"]


@pytest.mark.parametrize(
    ("encoding", "paths"),
    [("utf-8-sig", r'"test\new.npy"'), ("utf-16", r'"test\\new.npy"'), ("utf-8", r"'.\test\new.npy'")],
)
def test_a_manifest_saved_on_windows_loads(golden, encoding, paths):
    text = MANIFEST.replace('"test/new.npy"', paths).replace("../p.py", r"..\p.py").replace("\n", "\r\n")
    Path("golden_images/manifest.toml").write_bytes(text.encode(encoding))
    assert golden("update") == [("written", "")]


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (MANIFEST.replace("version = 1", "version = 2"), 3, "version 2"),
        (MANIFEST.replace("version = 1", ""), 2, "must hold its version"),
        ("version = 1", 2, "one or more goldens"),
        (MANIFEST + "limit = 3", 2, "[golden.shift]: There is no key limit"),
        (MANIFEST + "size = [0]", 2, "positive"),
        (MANIFEST + "size = '4x3'", 2, "size must be a list"),
        (MANIFEST + "limits = { rtol = 1 }", 2, "no limit called rtol"),
        (MANIFEST + "oops", 2, "not valid TOML"),
        pytest.param("a = " + "[" * 5000, 2, "not valid TOML", id="deep"),
        pytest.param("#" * (2 << 20), 2, "larger than the limit", id="large"),
    ],
)
def test_a_bad_manifest(golden, cli, text, status, said):
    Path("golden_images/manifest.toml").write_text(text)
    done = cli("golden", "check")
    assert (done.exit_code, said in done.stderr, "manifest.toml" in done.stderr) == (status, True, True), done.stderr


def test_a_name_stays_text_and_inside_the_folder(golden, tmp_path):
    name = "../<script>&"
    Path("golden_images/manifest.toml").write_text(MANIFEST.replace("shift", f'"{name}"'))
    golden("check", "--report=out/r.html", "--junit=out/j.xml", status=1)
    [case] = ElementTree.parse("out/j.xml").iter("testcase")
    assert (case.get("name"), case[0].tag) == (name, "failure")
    assert name not in Path("out/r.html").read_text()
    golden("update")
    assert [path.parent.name for path in tmp_path.rglob("*.png")] == ["golden_images"]


KILLED = """
import os, sys
from conformance.cli.commands import main
left = int(sys.argv[1])
def hook(event, args):
    global left
    if event in ("os.rename", "os.remove") and "golden_images" in str(args[0]) and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(hook)
main(["golden", "update"])
"""


@pytest.mark.parametrize("steps", [0, 1, 2, 4])
def test_an_update_that_is_killed_leaves_every_golden_whole(golden, steps):
    two = MANIFEST + MANIFEST.replace("version = 1", "").replace("shift", "other")
    Path("golden_images/manifest.toml").write_text(two)
    golden("update")
    Path("golden_images/manifest.toml").write_text(two.replace("k = 3", "k = 9"))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", KILLED, str(steps)], env=environment).returncode == 9
    for listing in read_manifest(Path("golden_images")):
        added = read_image(Path(f"golden_images/{listing.name}.png")) - np.arange(12).reshape(3, 4)
        assert np.unique(added).tolist() in ([3], [9])
    golden("update")
    assert [status for status, _ in golden("check")] == ["match", "match"]


TONE = "f[x] = hl.exp(hl.f32(x) / %s) * 0.3 + 0.1\nf.vectorize(x, 8)\nSIZE = [256]"


@pytest.mark.parametrize("options", [["halide"], ["halide", "--fast-math"], ["native:arm-64-linux", "--fast-math"]])
def test_floats_pass_on_any_build_and_fail_once_a_constant_changes(cli, spec, native_tools, options):
    spec(TONE % 64)
    Path("manifest.toml").write_text('version = 1\n[golden.tone]\nspec = "p.py:f"\n')
    assert cli("golden", "update", ".").exit_code == 0
    right = cli("golden", "check", ".", "--backend", *options)
    assert (right.exit_code, "intervals" in right.stdout) == (0, True), right.output
    spec(TONE % 64.064)
    assert cli("golden", "check", ".", "--backend", *options).exit_code == 1
    Path("fingerprints.json").unlink()
    assert cli("golden", "check", ".", "--backend", *options).exit_code == 1


def test_one_golden_is_accepted_and_unused_ones_are_removed_on_request(cli, spec):
    spec("f[x] = x\nSIZE = [4]")
    entries = "".join(f'[golden."{name}"]\nspec = "p.py:f"\n' for name in ("a", "b `c`"))
    Path("manifest.toml").write_text(f"version = 1\n{entries}")
    assert cli("golden", "update", ".").exit_code == 0
    spec("f[x] = x + 1\nSIZE = [4]")
    found = json.loads(cli("golden", "check", ".", "--json", "--summary=s.md", "--junit=r.xml").stdout)["results"]
    assert "`` b `c` on replay ``" in Path("s.md").read_text()
    assert "skipped" not in ElementTree.parse("r.xml").getroot().attrib
    Path("gone.png").touch()
    assert cli(*shlex.split(found[1]["accept"])[1:]).exit_code == 0
    after = json.loads(cli("golden", "check", ".", "--json").stdout)["results"]
    assert ([each["status"] for each in after], Path("gone.png").exists()) == (["mismatch", "match"], True)
    assert (cli("golden", "update", ".", "--prune").exit_code, Path("gone.png").exists()) == (0, False)


def test_two_updates_at_once_keep_each_others_fingerprints(cli, spec):
    spec("f[x] = x\nSIZE = [4]")
    Path("manifest.toml").write_text('version = 1\n[golden.a]\nspec = "p.py:f"\n[golden.b]\nspec = "p.py:f"\n')
    updates = [Folder(Path(), [name]) for name in "ab"]
    for each in updates:
        each.update(each.listings[0])
    assert list(json.loads(Path("fingerprints.json").read_text())["goldens"]) == ["a", "b"]
