"""The first release's commands, options, exit statuses, JSON keys and environment variables."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

BOX = "programs/box.py:box --size 8x6"
HASTY = "python:programs/ports.py:hasty"
PYTHON = shlex.quote(Path(sys.executable).as_posix())
RESULT = "backend status mismatches message oracle_points plain_points unchecked_points"
HVX_TOOLS = ("halide", "qemu-hexagon|qemu-hexagon-static", "clang-19|clang", "ld.lld-19|ld.lld")


def has(data, keys):
    assert set(keys.split()) <= data.keys()
    return True


def all_have(items, keys):
    assert items
    return all(has(item, keys) for item in items)


def verdicts(printed):
    assert all_have(printed.json["results"], RESULT)
    return [result["status"] for result in printed.json["results"]]


def test_the_script_is_installed():
    script = shutil.which("refhalide", path=sysconfig.get_path("scripts")) or shutil.which("refhalide")
    assert script
    assert "blur" in subprocess.run([script, "list"], capture_output=True, text=True, check=True, timeout=600).stdout


SHARED = "--input a=b --param a=1 --size 4x4 --target host --json"
JUDGING = "--backend replay --ulp 1 --atol 1 --fast-math --timeout 9"
OPTIONS = {
    "check": f"{SHARED} {JUDGING} --autoschedule Adams2019 --model hls --full --keep d --out d",
    "fuzz": f"{SHARED} {JUDGING} --examples 1 --time 1 --seed 1 --out d --shrink 1 --jobs 1 --shard 1/2 --scheduler a",
    "conform": f"{JUDGING} --only a --known-failures f --json --junit f",
    "run": f"{SHARED} --autoschedule Adams2019 -o f",
    "explain": f"{SHARED} --autoschedule Adams2019 --model hls --timeline f",
    "step": f"{SHARED} --autoschedule Adams2019 --model hls --html f --gif f",
    "gen": f"{SHARED} {JUDGING} --autoschedule Adams2019 --full -g a -o d -e object -f a -n a",
    "exec": "",
    "compare": "--atol 1 --ulp 1 --pixels 1 --psnr 1 --diff f --json",
    "golden check": "--backend replay --only a --json --report f --junit f",
    "golden update": "--only a --json",
    "doctor": "--json",
    "list": "--json",
}


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_is_accepted(command, name):
    assert command(f"{name} {OPTIONS[name]} --help").out
    command(f"{name} --no-such-option --help", status=2)


GALLERY = {
    "blur": "tiled inline root small_tiles sliding",
    "brighten": "rows columns tiles shift guard round_up",
    "soften": "vtcm direct dma",
    "equalize": "parallel root",
    "unsharp": "strips root",
    "harris": "tiled root",
    "iir_blur": "strips root",
    "matmul": "factored root",
    "fft": "blocks root",
    "bilateral_grid": "parallel root",
    "local_laplacian": "strips root",
    "camera": "strips root",
    "conv3x3": "hvx inline",
    "dilate3x3": "hvx inline",
    "median3x3": "hvx inline",
    "gaussian5x5": "hvx_halves hvx inline rows",
    "sobel": "hvx inline",
}


def test_list(command):
    gallery = command("list --json").json["gallery"]
    for name, schedules in GALLERY.items():
        assert has(gallery[name], "summary default schedules")
        assert set(schedules.split()) <= set(gallery[name]["schedules"])
        assert gallery[name]["default"] == schedules.split()[0]


@pytest.mark.parametrize(("entry", "param"), [("unsharp", "amount=3"), ("iir_blur", "alpha=0.75")])
def test_the_gallerys_params(command, entry, param):
    command(f"run {entry}:root --input src=goldens/inputs/grey.png --size 6x4 --param {param} -o out.png")
    command(f"compare gallery/{entry}.png out.png", status=1)


def test_doctor(python):
    data = python("-m conformance doctor --json", status=None).json
    assert all_have([*data["backends"].values(), *data["tools"].values()], "works detail")
    assert data["backends"]["replay"]["works"] is True


def test_check(command):
    printed = command(f"check {BOX} --full --timeout 60 --json")
    (result,) = printed.json["results"]
    assert (verdicts(printed), printed.json["size"]) == (["match"], [8, 6])
    assert (result["backend"], result["mismatches"]) == ("replay", 0)
    assert result["oracle_points"] >= 48


def test_a_mismatch_and_a_tolerance(command):
    line = f"check programs/box.py:box --input src=images/grey.png --backend replay --backend {HASTY} --json"
    printed = command(line, status=1)
    assert (verdicts(printed), printed.json["size"]) == (["match", "mismatch"], [6, 4])
    assert (printed.json["results"][1]["backend"], printed.json["results"][1]["mismatches"]) == (HASTY, 8)
    command(f"{line} --atol 255 --ulp 1 --fast-math")


def test_a_finding_is_a_fault(command):
    assert verdicts(command("check programs/samples.py:racy --size 4 --json", status=1)) == ["fault"]


@pytest.mark.parametrize(("name", "kind"), [("overflowing", "undefined"), ("illegal", "refused")])
def test_a_bad_program(command, name, kind):
    printed = command(f"check programs/samples.py:{name} --size 4 --json", status=2)
    assert has(printed.json["error"], "message kind")
    assert printed.json["error"]["kind"] == kind
    assert "match" not in verdicts(printed)


def test_an_unsupported_feature(command):
    Path("asks.py").write_text("import halide as hl\nprint('loading')\nraise hl.UnsupportedError('No.')\n")
    printed = command("check asks.py:f --size 4 --json", status=3)
    assert printed.json["error"]["kind"] == "unavailable"
    assert "loading" in printed.err


@pytest.mark.parametrize(
    "line", ["check", "check absent.py:f", "check blur:absent", f"check {BOX} --input src=absent.png"]
)
def test_bad_usage(command, line):
    assert command(line, status=2).err


def test_a_spec_imports_its_neighbours_and_is_not_main(command):
    Path("programs/released_neighbour.py").write_text("SLOPE = 3\n")
    Path("programs/line.py").write_text(
        "import refhalide as hl\nfrom released_neighbour import SLOPE\nSIZE, MINS = [3], [-1]\n"
        "x, f = hl.Var('x'), hl.Func('f')\nf[x] = SLOPE * x\nif __name__ == '__main__':\n    raise SystemExit(9)\n"
    )
    command("run programs/line.py:f -o out.npy")
    assert np.load("out.npy").tolist() == [-3, 0, 3]


def test_params(command):
    values = "--param whole=-12 --param mask=0xff --param half=0.5 --param flag=true"
    command(f"run programs/samples.py:parameters --size 4 {values} -o out.npy")
    assert np.load("out.npy").tolist() == [-12, 255, 0.5, 1]


def test_run_writes_each_output(command):
    outputs = command("run programs/samples.py:several --size 3 -o a.npy -o b.npy -o c.npy --json").json["outputs"]
    found = [(each["file"], each["type"], each["extents"]) for each in outputs]
    assert found == [("a.npy", "uint8", [3]), ("b.npy", "float32", [3]), ("c.npy", "int16", [3])]
    assert [np.load(f"{name}.npy").tolist() for name in "abc"] == [[0, 1, 2], [0, 0.5, 1], [0, -1, -2]]


@pytest.mark.parametrize("name", ["scale", "Scale"])
def test_a_generator_and_its_estimate(command, name):
    command(f"run programs/scale.py:{name} --input src=images/grey.png --param shift=5 --target host -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.asarray(Image.open("images/grey.png"), int) * 24 >> 5)


def test_an_alias_and_an_hlpipe(command):
    command("check programs/copier.py:copy_of_shorts --size 5")
    command("check programs/edges.hlpipe --size 9x3 --param threshold=8")


def test_explain(command):
    data = command("explain blur:sliding --size 64x64 --json").json
    assert data["size"] == [64, 64]
    assert "blur_x" in str(data["loop_nest"])
    assert data["inputs"]["src"]["loads"] > 0
    assert not data["model"]
    keys = "stores loads needed stores_per_output peak_bytes allocation computed allocated folds notes"
    assert all_have(data["funcs"].values(), keys)
    first = data["funcs"]["blur_x"]
    assert [first[key] for key in ("stores", "loads", "peak_bytes", "allocation")] == [4224, 12288, 512, [64, 4]]
    assert (first["allocated"]["mins"], first["allocated"]["extents"]) == ([0, -1], [64, 66])
    assert has(first["computed"], "mins extents")


def test_the_hexagon_model(command):
    options = "--size 128x32 --model hexagon-v75 --json"
    model = command(f"explain soften:dma {options} --timeline t.svg").json["model"]
    assert has(model, "mode dispatches runs_on bytes_to_dsp bytes_to_host vtcm_peak_bytes fits dma_transfers dma_bytes")
    assert has(model, "matrix_products findings warnings")
    assert all_have(model["vtcm_layout"], "func offset bytes buffers slices")
    assert all_have(model["accesses"].values(), "bytes vector scalar gather misaligned shifted short")
    assert all_have(model["flushes"], "buffer before count")
    assert has(model["estimate"], "total_us bound overlap_saves_us")
    assert "dsp" in model["runs_on"].values()
    assert ElementTree.parse("t.svg").getroot().tag.endswith("svg")
    checked = command(f"check soften:vtcm {options}").json
    assert has(checked["model"], "findings warnings vtcm_peak_bytes")


def test_the_hexagon_models_offload_and_matrix_products(command):
    Path("product.py").write_text(
        "import halide as hl\nx, y, f, r = hl.Var('x'), hl.Var('y'), hl.Func('f'), hl.RDom([(0, 8)])\n"
        "a, b = hl.ImageParam(hl.Int(16), 2, 'a'), hl.ImageParam(hl.Int(16), 2, 'b')\n"
        "f[x, y] = hl.i16(0)\nf[x, y] += a[r.x, y] * b[x, r.x]\nf.hexagon()\nf.update().hexagon()\n"
    )
    model = command("explain product.py:f --size 8x8 --model hexagon-v75 --target arm-64-android-hvx --json").json[
        "model"
    ]
    assert all_have(model["copies"], "buffer to bytes")
    assert all_have(model["warnings"], "kind message count")
    assert all_have(model["matrix_products"], "func shape tiles hmx_pays")


@pytest.mark.parametrize(("name", "reads"), [("plain", 144), ("window", 72), ("lines", 36), ("banked", 36)])
def test_reuse_buffers(command, name, reads):
    assert command(f"explain programs/convolve.py:{name} --json").json["inputs"]["A"]["loads"] == reads


def test_the_hls_model(command):
    model = command("explain programs/convolve.py:both --model hls --json", status=1).json["model"]
    assert has(model, "findings warnings")
    assert all_have(model["loops"], "loop trip_count requested_ii ii limited_by")
    assert has(model["loops"][0]["limited_by"], "buffer bank")
    command("check programs/convolve.py:banked --model hls")
    results = command("check programs/convolve.py:both --model hls --json", status=1).json["results"]
    assert [result["backend"] for result in results] == ["replay", "model:hls"]


def test_the_gpu_model(command):
    model = command("explain programs/fused.py:build --model gpu-sm90 --json").json["model"]
    assert has(model, "findings warnings")
    (kernel,) = model["kernels"]
    assert has(kernel, "name grid block shared_bytes launches stages")
    assert (kernel["grid"], kernel["block"], kernel["launches"]) == ([4, 3], [16, 16], 1)
    assert all_have(kernel["stages"], "name tile local cumulative memory shared_bytes")


def test_step_writes_files(command):
    data = command("step blur:root blur:sliding --size 4x3 --html blur.html --json").json
    assert (data["files"], data["findings"]) == (["blur.html"], [])
    assert "<html" in Path("blur.html").read_text("utf-8")
    command("step brighten:rows --size 2x2 --gif rows.gif")
    with Image.open("rows.gif") as gif:
        assert gif.n_frames > 1
    assert command("step programs/samples.py:racy --size 4 --html race.html --json", status=1).json["findings"]


def test_step_reads_commands_from_a_pipe(python):
    moves = "step|step 3|back|over|out|go 2|break blur_x|continue|run blur_y(1, 1)|inspect blur_y(1, 1)|switch|help"
    line = "-m conformance step blur:root blur:sliding --size 4x3"
    printed = python(line, stdin="\n".join([*moves.split("|"), "play", "go end", ""]))
    assert "blur_y(1, 1)" in printed.out
    assert not printed.err


def test_compare(command):
    np.save("a.npy", np.float32([[1, 2], [3, 4]]))
    np.save("b.npy", np.float32([[1, 2], [3, 4.5]]))
    assert command("compare a.npy a.npy --json").json["status"] == "match"
    data = command("compare a.npy b.npy --diff diff.png --json", status=1).json
    assert data["status"] == "mismatch"
    assert data["message"]
    figures = {"pixels": 1, "pixels_beyond": 1, "largest": 0.5, "ulp": 2**20, "psnr": pytest.approx(12.04, abs=0.01)}
    assert {key: data["figures"][key] for key in figures} == figures
    Image.open("diff.png").close()
    for enough, short in [
        ("atol 0.5", "atol 0.4"),
        ("ulp 1048576", "ulp 9"),
        ("pixels 1", "pixels 0"),
        ("psnr 12", "psnr 13"),
    ]:
        command(f"compare a.npy b.npy --{enough}")
        command(f"compare a.npy b.npy --{short}", status=1)


def test_conform(command):
    line = "conform --only wrapping --only tails/blend* --only tuples --backend replay --timeout 60"
    data = command(f"{line} --junit out.xml --json").json
    assert data["passed"] is True
    assert all_have(data["results"], f"case feature file grade reason {RESULT}")
    assert {"integers", "tails", "tuples"} <= {result["feature"] for result in data["results"]}
    tally = data["backends"]["replay"]
    assert all_have(
        [tally["total"], tally["features"]["tails"]], "cases match illegal known now-passes failed broken unavailable"
    )
    assert "replay.tails" in {case.get("classname") for case in ElementTree.parse("out.xml").iter("testcase")}
    failed = command("conform --only no_such_case --json", status=2).json
    assert failed["passed"] is False
    assert has(failed["error"], "message kind")


def test_fuzz(python):
    line = "-m conformance fuzz blur --size 9x5 --examples 4 --seed 3 --time 600 --jobs 2 --shard 1/2 --json"
    data = python(line).json
    assert has(data, "examples directives tails")
    assert (data["seed"], data["interrupted"], data["failures"]) == (3, False, [])
    assert data["statuses"]["replay"]["match"] >= 1
    assert not Path("fuzz-failures").exists()


def test_fuzz_draws_pipelines_and_walks_every_schedule(command):
    command("fuzz --examples 5")
    command("fuzz programs/copier.py:copy_of_shorts --exhaustive")


def test_fuzz_keeps_a_failure(command):
    line = f"fuzz programs/box.py:box --size 6x4 --input src=images/grey.png --backend {HASTY}"
    failures = command(f"{line} --examples 2 --shrink 0 --out found --json", status=1).json["failures"]
    assert all_have(failures, "backend status kind examples shrunk file message")
    command(f"check {failures[0]['file']}:build")


def test_check_writes_a_reproducer(command):
    command(f"check {BOX} --backend {HASTY} --out found", status=1)
    assert command("conform found --json").json["results"]


def test_exec(python):
    Path("script.py").write_text(
        "import sys\nimport halide as hl\nimport halide.imageio as io\nimport refhalide\n"
        "assert __name__ == '__main__' and sys.argv[1:] == ['--json', '-m', 'word'] and hl.Func is refhalide.Func\n"
        "planar = io.imread('images/rgb.ppm')\nassert planar.shape == (3, 4, 6) and not io.is_interleaved(planar)\n"
        "assert io.copy_to_interleaved(planar).shape == (4, 6, 3)\n"
        "assert io.copy_to_planar(planar.reshape(6, 4, 3)).shape == (3, 6, 4)\n"
        "io.imwrite('out.png', planar)\nsys.exit(7)\n"
    )
    python("-m conformance exec script.py --json -m word", status=7)
    np.testing.assert_array_equal(Image.open("out.png"), Image.open("images/rgb.ppm"))
    Path("script.py").write_text("import halide as hl\nraise hl.UnsupportedError('No.')\n")
    python("-m conformance exec script.py", status=3)


def test_a_generators_main(python):
    Path("main.py").write_text(Path("programs/scale.py").read_text() + "hl.main()\n")
    python("-m conformance exec main.py -g scale -o . -e stmt,stmt_html target=host shift=3")
    assert "scaled" in Path("scale.stmt").read_text()
    assert Path("scale.stmt.html").exists()


def test_a_port_as_a_function_and_as_a_command(command):
    command(f"check {BOX} --backend python:programs/ports.py:careful")
    command(f"check {BOX} --backend", f"command:{PYTHON} programs/ports.py {{src}} {{output}}")


def test_a_commands_fields(command):
    Path("port.py").write_text(
        "import sys\nfrom pathlib import Path\n"
        "raw, picture, script, output, gain, *shape = sys.argv[1:]\n"
        "assert Path(picture).read_bytes()[1:4] == b'PNG' and 'def build' in Path(script).read_text()\n"
        "assert shape == '6 4 0 0 6 4 {}'.split()\n"
        "Path(output).write_bytes(bytes(value * int(gain) % 256 for value in Path(raw).read_bytes()))\n"
    )
    fields = "{src.raw} {src.png} {script} {output0.raw} {gain} {src.width} {src.height} {src.left} {src.top}"
    port = f"command:{PYTHON} port.py {fields} {{output.width}} {{output.height}} {{{{}}}}"
    command("check programs/samples.py:scaled --input src=images/grey.png --param gain=3 --backend", port)


def test_a_commands_raw_frames(command):
    Path("port.py").write_text("import shutil, sys\nassert sys.argv[3] == '3'\nshutil.copy(*sys.argv[1:3])\n")
    port = f"command:{PYTHON} port.py {{src.nv12}} {{output.nv12}} {{src.channels}}"
    command("check programs/samples.py:frame --input src=frames/nv12.raw:nv12:6x2 --backend", port)


def exiting(code):
    return ["--backend", f"command:{PYTHON} -c 'raise SystemExit({code})' {{src}} {{output}}"]


@pytest.mark.parametrize(
    ("codes", "expected", "status"),
    [
        ([0], ["fault"], 1),
        ([3], ["unavailable"], 3),
        ([3, 2], ["unavailable", "refused"], 2),
        ([3, 2, 9], ["unavailable", "refused", "fault"], 1),
    ],
)
def test_a_commands_exit_status_and_which_comes_first(command, codes, expected, status):
    backends = [word for code in codes for word in exiting(code)]
    assert verdicts(command(f"check {BOX} --json", *backends, status=status)) == expected


def test_a_timeout_is_a_fault(command):
    sleeper = f"command:{PYTHON} -c 'import time; time.sleep(30)' {{src}} {{output}}"
    assert verdicts(command(f"check {BOX} --timeout 0.2 --json --backend", sleeper, status=1)) == ["fault"]


def test_a_backend_from_an_entry_point(python, stored):
    package = stored / "programs" / "mine-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[refhalide.backends]\nmine = interpreters:named\n")
    path = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    line = "-m conformance check cases/mine/halving.py:build --backend mine:right --backend mine:wrong --json"
    assert verdicts(python(line, status=1, PYTHONPATH=path)) == ["match", "mismatch"]


def test_the_memory_limit(python):
    line = "-m conformance run programs/samples.py:several --size 1000000 -o a.npy -o b.npy -o c.npy"
    python(line, status=2, REFHALIDE_MEMORY_MB="1")
    python(line, REFHALIDE_MEMORY_MB="1024")


@pytest.mark.parametrize(
    ("variable", "backend"),
    [
        ("REFHALIDE_HALIDE_PYTHON", "halide"),
        ("REFHALIDE_CXX", "hls"),
        ("REFHALIDE_HVX_CC", "hvx"),
        ("REFHALIDE_HVX_LD", "hvx"),
        ("REFHALIDE_HVX_SIMULATOR", "hvx"),
    ],
)
def test_a_variable_chooses_the_tool(python, stored, variable, backend):
    variables = {variable: "no-such-tool", "XDG_CACHE_HOME": str(stored / "cache")}
    printed = python(f"-m conformance check {BOX} --backend {backend} --json", status=3, **variables)
    assert verdicts(printed) == ["unavailable"]


def test_real_halide(python, needs):
    needs("halide")
    backends = "--backend halide --backend halide:host --backend python:programs/compiler.py:MyCompiler"
    printed = python(f"-m conformance check {BOX} {backends} --json", REFHALIDE_HALIDE_PYTHON=sys.executable)
    assert verdicts(printed) == ["match"] * 3


def test_an_autoschedule(command, needs):
    needs("halide")
    command("check programs/box.py:box --size 64x16 --autoschedule Mullapudi2016 --param autoscheduler.parallelism=4")


def test_gen(command, needs):
    needs("halide")
    line = "gen programs/scale.py:scale -o built -e object,c_header -f scaler -n named --size 70x2 --json"
    printed = command(f"{line} target=host shift=5")
    assert set(verdicts(printed)) == {"match"}
    assert {"named.o", "named.h"} <= {Path(file).name for file in printed.json["files"]}
    assert "scaler(" in Path("built/named.h").read_text()


def test_hls(command, needs):
    needs("g++")
    printed = command("gen programs/convolve.py:banked -e hls -o built --json")
    assert "hls" in [result["backend"] for result in printed.json["results"]]
    (file,) = Path("built").glob("*.hls.cpp")
    assert "#pragma HLS" in file.read_text()


def test_hvx_code_an_object_and_a_kernel(python, needs, stored):
    needs(*HVX_TOOLS)
    line, cache = "-m conformance check programs/average.py:mean --size 130x2", str(stored / "cache")
    python(f"{line} --backend hvx:v66 --backend hvx:programs/average.c --keep kept", XDG_CACHE_HOME=cache)
    assert list(Path("kept").rglob("rerun.sh"))
    assert Path(cache, "refhalide").is_dir()
    python(
        f"{line.replace('check', 'gen')} -o built -e object -n mean target=hexagon-32-noos-hvx", XDG_CACHE_HOME=cache
    )
    python(f"{line} --backend hvx:built/mean.o", XDG_CACHE_HOME=cache, REFHALIDE_HVX_OBJDUMP="no-such-tool")
