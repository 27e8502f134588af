import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from conformance.support import progress

SCALE = """
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    gain = hl.Param(hl.Int(16), "gain")
    f[x, y] = src[x, y] * gain
"""
STENCIL = """
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    f[x, y] = src[x - 1, y] + src[x + 2, y]
"""
TAIL = """
    src, g = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Func("g")
    g[x, y] = src[x, y] + 1
    f[x, y] = g[x, y]
    g.compute_root()
    f.vectorize(x, 16)
"""
GREY = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
COLOUR = np.dstack([GREY, GREY + 1, GREY + 2])


@pytest.fixture(autouse=True)
def pictures(cli):
    Image.fromarray(GREY).save("grey.png")
    Image.fromarray(COLOUR).save("colour.png")
    Image.fromarray(GREY.astype(np.uint16)).save("deep.png")


def parsed(result, status=0):
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def fails(result, status, *phrases):
    assert result.exit_code == status, result.output
    for phrase in phrases:
        assert phrase in result.stderr


def test_run_binds_inputs_and_params(cli, spec):
    data = parsed(cli("run", spec(SCALE), "--input", "src=grey.png", "--param", "gain=-3", "-o", "o.npy", "--json"))
    assert data["outputs"] == [{"file": "o.npy", "type": "int16", "extents": [4, 3]}]
    np.testing.assert_array_equal(np.load("o.npy"), GREY.astype(np.int16) * -3, strict=True)


@pytest.mark.parametrize("layout", ["", "src.dim(0).set_stride(3).dim(2).set_stride(1)"])
def test_colour_is_x_y_c(cli, spec, layout):
    name = spec(f'src = hl.ImageParam(hl.UInt(8), 3, "src")\n{layout}\nf[x, y, c] = src[x, y, 2 - c]')
    assert cli("run", name, "--input", "src=colour.png", "-o", "o.png").exit_code == 0
    np.testing.assert_array_equal(np.asarray(Image.open("o.png")), COLOUR[..., ::-1])


def test_each_output_needs_a_file(cli, spec):
    name = spec("SIZE = [3]\nf[x] = (x, x * x)")
    fails(cli("run", name, "-o", "a.npy"), 2, "has 2")
    fails(cli("run", name, "-o", "a.npy", "-o", "./a.npy"), 2, "a different file for each")
    assert cli("run", name, "-o", "a.npy", "-o", "b.npy").exit_code == 0
    assert (np.load("a.npy").tolist(), np.load("b.npy").tolist()) == ([0, 1, 2], [0, 1, 4])


def test_jpeg_output_is_said_to_be_lossy(cli):
    assert "lossy" in cli("run", "blur:inline", "--input", "src=grey.png", "-o", "o.jpg").stdout
    assert Image.open("o.jpg").size == (4, 3)


@pytest.mark.parametrize(
    ("line", "options", "size"),
    [("", [], [4, 3]), ("SIZE = 3, 2", [], [3, 2]), ("SIZE = 3, 2", ["--size=2X1"], [2, 1])],
)
def test_size_is_the_option_then_the_file_then_the_input(cli, spec, line, options, size):
    name = spec(f"{SCALE}    {line}")
    assert parsed(cli("check", name, "--input=src=grey.png", "--param=gain=2", "--json", *options))["size"] == size


@pytest.mark.parametrize("name", ["f", "build", "both"])
@pytest.mark.parametrize("module", ["halide", "refhalide"])
def test_the_forms_of_a_spec(cli, name, module):
    folder = Path("my fïles:2")
    folder.mkdir()
    (folder / "sibling.py").write_text("ONE = 1")
    text = f"""import {module} as hl
from sibling import ONE
x, f = hl.Var(), hl.Func()
f[x] = x + ONE
both = hl.Pipeline(f)
def build():
    import {module}
    return {module}.Pipeline([f])
if __name__ == "__main__":
    raise SystemExit(9)
"""
    (folder / "p.py").write_text(text, "utf-8-sig", newline="\r\n")
    before = sys.modules.get("halide")
    assert cli("run", f"{folder}/p.py:{name}", "--size", "3", "-o", "o.npy").exit_code == 0
    assert np.load("o.npy").tolist() == [1, 2, 3]
    assert sys.modules.get("halide") is before


@pytest.mark.parametrize(
    ("body", "region"),
    [
        (STENCIL, "[-1, 9] x [0, 4]"),
        (STENCIL.replace('"src")', '"src"); src = hl.BoundaryConditions.repeat_edge(src)'), "[0, 7] x [0, 4]"),
        ('src = hl.ImageParam(hl.Float(32), 1, "src")\nf[x, y] = src[hl.u8(x * 100)]', "[0, 255]"),
        (TAIL, "[-8, 7] x [0, 4]"),
    ],
)
def test_an_unbound_input_is_seeded_and_the_report_says_so(cli, spec, body, region):
    result = cli("check", spec(body), "--size", "8x5")
    assert result.exit_code == 0, result.output
    assert "seeded random" in result.stdout
    assert f"over {region}." in result.stdout


@pytest.mark.parametrize("type_", ["Bool()", "Int(8)", "UInt(64)", "Float(16)", "BFloat(16)", "Float(64)"])
def test_seeded_inputs_vary_differ_from_each_other_and_repeat(cli, spec, type_):
    name = spec(f'a, b = (hl.ImageParam(hl.{type_}, 1, n) for n in "ab")\nf[x] = (a[x], b[x])\nSIZE = [64]')
    cli("run", name, "-o", "a.npy", "-o", "b.npy")
    cli("run", name, "-o", "again.npy", "-o", "b.npy")
    a, b, again = (np.load(f"{stem}.npy").tolist() for stem in ("a", "b", "again"))
    assert a == again != b
    assert len(set(a)) > 1


def test_json_is_alone_on_standard_output(cli, spec):
    data = parsed(cli("check", spec('print("loading")\nf[x] = hl.print(x)'), "--size", "2", "--json"))
    assert [(r["backend"], r["status"], r["mismatches"]) for r in data["results"]] == [("replay", "match", 0)]


@pytest.mark.parametrize(("backend", "status"), [("replay", 0), ("command:no-such-program", 3)])
def test_the_exit_status_survives_a_closed_pipe(spec, backend, status):
    read_end, write_end = os.pipe()
    os.close(read_end)
    words = [sys.executable, "-m", "conformance", "check", spec("f[x] = x"), "--size=4", f"--backend={backend}"]
    with open(write_end, "wb") as closed:
        done = subprocess.run(words, stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(
    ("backends", "statuses", "status"),
    [
        (["replay", "command:no-such-program"], ["match", "unavailable"], 3),
        (["command:no-such-program"], ["unavailable"], 3),
        (["command:no-such-program", "python:port.py:zeros", "replay"], ["unavailable", "mismatch", "match"], 1),
        (["nonsense"], ["refused"], 2),
    ],
)
def test_the_gravest_result_sets_the_exit_status(cli, spec, backends, statuses, status):
    Path("port.py").write_text("import numpy as np\ndef zeros(size): return np.zeros(size, np.int32)")
    options = [f"--backend={backend}" for backend in backends]
    data = parsed(cli("check", spec("f[x] = x"), "--size", "4", "--json", *options), status)
    assert [result["status"] for result in data["results"]] == statuses


def test_a_finding_exits_with_1(cli, spec):
    name = spec("r = hl.RDom([(0, 4)])\nf[x] = 0\nf[0] += r.x\nf.update().allow_race_conditions().parallel(r.x)")
    assert parsed(cli("check", name, "--size", "1", "--json"), 1)["results"][0]["status"] == "fault"


def test_an_undefined_program_exits_with_2(cli, spec):
    data = parsed(cli("check", spec("f[x] = x * 2**30"), "--size", "4", "--json"), 2)
    assert (data["error"]["kind"], data["results"][0]["status"]) == ("undefined", "refused")


@pytest.mark.parametrize(
    ("body", "options", "phrases"),
    [
        (STENCIL, "--input src=grey.png", ["src(-1, 0)", "[0, 3] x [0, 2]", "repeat_edge", "select", "p.py:5"]),
        (STENCIL, "--input src=deep.png", ["is uint8", "deep.png holds uint16"]),
        (STENCIL, "--input src=colour.png", ["2 dimensions", "4x3x3", "grey image"]),
        (STENCIL, "--input src=absent.png", ["Cannot read absent.png"]),
        (STENCIL, "--input source=grey.png", ["no input called source", "It has src"]),
        (STENCIL, "--input grey.png", ["NAME=FILE"]),
        (STENCIL, "--input src=grey.png --input src=deep.png", ["twice"]),
        (STENCIL, "--size 4", ["2 dimensions", "--size WxH"]),
        (STENCIL, "--size 0x4", ["positive"]),
        (STENCIL, "--size 99999x99999", ["limit"]),
        (SCALE, "--size 2x2", ["--param gain=VALUE", "p.py:5"]),
        (SCALE, "--size 2x2 --param gain=1.5", ["whole number"]),
        (SCALE, "--size 2x2 --param gain=40000", ["-32768 to 32767"]),
        (SCALE, "--size 2x2 --param gian=1", ["no Param called gian", "It has gain"]),
        ("f[x] = x\nSIZE = '4'", "", ["SIZE in p.py"]),
        ("f[x] = (", "", ["not valid Python", "p.py:4"]),
        ("f[x] = z", "", ["NameError", "p.py:4"]),
        ("f[x] = hl.u8(x) + 256", "", ["256", "p.py:4"]),
        ("import sys\nsys.exit(0)", "", ["exits while"]),
        ("f = 3", "", ["a Func, a Pipeline or a Generator"]),
        ("def f(size): pass", "", ["needs arguments"]),
        ("g = f\ndel f", "", ["nothing called f", "It has g."]),
        ("", "", ["no definition"]),
    ],
)
def test_a_mistake_gets_a_short_message(cli, spec, body, options, phrases):
    result = cli("check", spec(body), *options.split())
    fails(result, 2, *phrases)
    assert len(result.stderr.splitlines()) <= 4


@pytest.mark.parametrize(
    ("name", "status", "phrase"),
    [
        ("blurr", 2, "blur, brighten"),
        ("blur:fast", 2, "tiled, inline"),
        ("absent.py:f", 2, "Cannot read absent.py"),
        ("p.py", 2, "p.py:NAME"),
        ("saved.hlpipe", 2, "Cannot read saved.hlpipe"),
    ],
)
def test_a_spec_that_names_no_pipeline(cli, spec, name, status, phrase):
    spec("f[x] = x")
    fails(cli("explain", name), status, phrase)


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("from halide import propagate_adjoints\npropagate_adjoints(f)", "propagate_adjoints"),
        ('f[x] = x\nf.compile_to_c("f.c", [])', "compile_to_c"),
    ],
)
def test_what_is_unsupported_exits_with_3(cli, spec, body, phrase):
    fails(cli("check", spec(body)), 3, phrase)


BLUR = """
    src = hl.ImageParam(hl.Float(32), 2, "src")
    g, xi, yi = hl.Func("g"), hl.Var("xi"), hl.Var("yi")
    g[x, y] = src[x - 1, y] + src[x, y] + src[x + 1, y]
    f[x, y] = g[x, y - 1] + g[x, y] + g[x, y + 1]
    SIZE = [16, 8]
"""


def test_explain_counts_the_work_of_tiles(cli, spec):
    name = spec(BLUR + "    f.tile(x, y, xi, yi, 8, 4)\n    g.compute_at(f, x)")
    data, stores = parsed(cli("explain", name, "--json")), 4 * 8 * 6
    wanted = {"stores": stores, "loads": 3 * 16 * 8, "allocation": [8, 6], "peak_bytes": 8 * 6 * 4, "needed": 16 * 10}
    assert {key: data["funcs"]["g"][key] for key in wanted} == wanted
    assert (data["inputs"], data["model"]) == ({"src": {"loads": 3 * stores}}, {})
    row = next(line for line in cli("explain", name).stdout.splitlines() if line.startswith("  g "))
    assert row.split()[-5:] == ["192", "384", "192", "1.2000", "1.5000"]


def test_explain_shows_a_fold_and_why(cli, spec):
    name = spec(BLUR + "    g.store_root().compute_at(f, y)")
    g = parsed(cli("explain", name, "--json"))["funcs"]["g"]
    assert (g["folds"], g["allocation"], g["stores"]) == ({"y": 4}, [16, 4], 16 * 10)
    text = " ".join(cli("explain", name).stdout.split())
    assert "y % 4" in text
    assert f"g: {g['notes'][0]}" in text


def test_exec_runs_a_halide_script_with_its_arguments(cli):
    Path("s.py").write_text(
        """import sys
import halide as hl
import halide.imageio
if __name__ == "__main__":
    src, f = hl.Buffer(halide.imageio.imread(sys.argv[1])), hl.Func()
    f[hl._] = 255 - src[hl._]
    halide.imageio.imwrite("o.png", f.realize([src.width(), src.height(), 3]))
    print(hl.__name__, sys.argv[2:])
    sys.exit(7)
"""
    )
    result = cli("exec", "s.py", "colour.png", "--help", "-x")
    assert (result.exit_code, result.stdout) == (7, "refhalide ['--help', '-x']\n")
    np.testing.assert_array_equal(np.asarray(Image.open("o.png")), 255 - COLOUR)


def test_exec_words_an_error(cli, spec):
    spec(STENCIL + "    f.realize([2, 2])")
    fails(cli("exec", "p.py"), 2, "src.set(")


def test_list_names_every_schedule(cli):
    assert "blur:sliding" in cli("list").stdout
    schedules = parsed(cli("list", "--json"))["gallery"]["blur"]["schedules"]
    assert list(schedules) == ["tiled", "inline", "root", "small_tiles", "sliding"]


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress.counting("oracle", 4, "points"), progress.waiting("replay"):
        pass
    shown = capsys.readouterr().err
    assert ("oracle" in shown, "replay" in shown) == (terminal, terminal)


def test_the_module_runs_without_halide():
    Path("halide.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "conformance", "check", "blur:sliding", "--size", "9x5"]
    root = str(Path(__file__).parents[2])
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": root})
    assert (result.returncode, result.stderr) == (0, "")
    assert "replay: match" in result.stdout


def test_explain_gives_stores_for_each_point_needed_and_each_point_of_the_output(cli):
    row = next(line for line in cli("explain", "blur", "--size", "256x64").stdout.splitlines() if "17,408" in line)
    assert row.split()[-2:] == [f"{68 / 66:.4f}", "1.0625"]


@pytest.mark.parametrize("command", [["run", "-o", "out.npy"], ["explain"], ["check"]])
@pytest.mark.parametrize(("width", "is_undefined"), [(10, False), (11, True)])
def test_a_tail_that_leaves_an_input_is_the_schedules_fault(cli, spec, command, width, is_undefined):
    name = spec("""
        src = hl.Buffer(hl.UInt(8), [10])
        f[x] = src[x]
        f.split(x, x, y, 4, hl.TailStrategy.RoundUp)
    """)
    result = cli(*command, name, "--size", width)
    assert result.exit_code == 2
    assert ("undefined program" in result.output) == is_undefined
    assert ("this schedule does not" in result.output) != is_undefined
