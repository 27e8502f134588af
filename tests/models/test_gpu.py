"""The GPU model."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

FUSED = Path(__file__).parents[2] / "docs/examples/fused.py"
CHAIN = """
    h[x, y] = hl.f32(hl.BoundaryConditions.repeat_edge(src)[x, y])
    g[x, y] = h[x - 1, y - 1] + h[x + 1, y + 1]
    f[x, y] = g[x - 2, y] + g[x + 2, y + 1]
    f.gpu_tile(x, y, xo, yo, xi, yi, {0}, {0})
    h.compute_at(f, xo).gpu_threads(x, y); g.compute_at(f, xo).gpu_threads(x, y)
"""


@pytest.fixture
def gpu(modelled):
    return partial(modelled, "gpu-sm90")


def findings(cli, name, size):
    model = json.loads(cli("explain", name, "--size", size, "--model", "gpu-sm90", "--json").stdout)["model"]
    return [each["message"] for each in model["findings"]]


def halos(kernel):
    return {each["name"]: (each["local"], each["cumulative"], each["memory"]) for each in kernel["stages"]}


@pytest.mark.parametrize(("name", "local"), [("build", [0, 1, 2, 0]), ("swapped", [0, 2, 1, 0])])
def test_a_fused_chain_over_a_frame(cli, name, local):
    [kernel] = json.loads(cli("explain", f"{FUSED}:{name}", "--model", "gpu-sm90", "--json").stdout)["model"]["kernels"]
    assert kernel["grid"] == [40, 23]
    assert [each["local"] for each in kernel["stages"]] == [[n, n] for n in local]
    assert [each["cumulative"] for each in kernel["stages"]] == [[n, n] for n in (3, 3, local[2], 0)]


def test_uneven_halos(gpu):
    [kernel] = gpu(CHAIN.format(16), "100x40")["kernels"]
    assert (kernel["grid"], kernel["block"], kernel["launches"]) == ([7, 3], [22, 19], 1)
    assert halos(kernel) == {
        "h": ([0, 0], [3, 2], [3, 2]),
        "g": ([1, 1], [3, 2], [2, 1]),
        "f": ([2, 1], [2, 1], [0, 0]),
    }


def test_halos_do_not_depend_on_the_images_size(gpu):
    assert halos(gpu(CHAIN.format(16), "5x5")["kernels"][0]) == halos(gpu(CHAIN.format(16), "100x40")["kernels"][0])


def test_a_halo_that_cannot_be_told_never_passes(cli, gpu):
    lines = "m = hl.BoundaryConditions.mirror_image(src); f[x, y] = m[x - 2, y] + m[x + 2, y]; f.gpu_tile(x, xo, xi, 8)"
    assert halos(gpu(lines, "32x2")["kernels"][0]) == {"f": ([None], [None], [0])}
    Path("mine.toml").write_text('version = 1\nmodel = "gpu-sm90"\n[halos]\nf = {local = 0}\n')
    assert cli("check", "p.py:f", "--size", "32x2", "--model", "mine.toml").exit_code == 3


def test_a_lookup_is_no_halo(gpu):
    lines = "g[x] = 2 * x; g.compute_root(); f[x, y] = g[src[x + 1, y]]; f.gpu_tile(x, xo, xi, 8)"
    assert halos(gpu(lines, "32x2")["kernels"][0]) == {"f": ([1], [1], [0])}


def test_shared_bytes_are_real_halides(gpu, halide):
    [kernel] = gpu(CHAIN.format(16), "100x40")["kernels"]
    script = "import p, halide as hl; p.f.compile_to_lowered_stmt('f.stmt', [p.src], target=hl.Target('host-opencl'))"
    subprocess.run([sys.executable, "-c", script], check=True)
    [launch] = re.findall(r"halide_opencl_run\(.*", Path("f.stmt").read_text("latin-1"))
    across, down, floats, size = map(int, re.search(r", (\d+), (\d+), 1, 0 \+ \((\d+)\*(\d+)\), ", launch).groups())
    assert ([across, down], floats * size) == (kernel["block"], kernel["shared_bytes"])
    assert kernel["shared_bytes"] == 4 * (22 * 19 + 20 * 17)


@pytest.mark.parametrize(("index", "tile", "cumulative"), [("2 * x", 32, 5), ("x / 2", 8, 2)])
def test_a_resize_scales_the_halo(gpu, index, tile, cumulative):
    """The last step's halo of 2 is 4 of the source's pixels when it halves, and 1 when it doubles. g adds 1."""
    lines = f"""
        h[x, y] = src[x, y]; g[x, y] = h[{index} - 1, y] + h[{index} + 1, y]; f[x, y] = g[x - 2, y] + g[x + 2, y]
        f.gpu_tile(x, y, xo, yo, xi, yi, 16, 4); h.compute_at(f, xo); g.compute_at(f, xo)
    """
    h, g, _ = gpu(lines, "64x8")["kernels"][0]["stages"]
    assert (h["tile"], g["local"], g["cumulative"]) == ([tile, 4], [1, 0], [cumulative, 0])


def test_a_model_with_nothing_to_examine_says_so(cli):
    for model in ("gpu-sm90", "hls"):
        assert "the model examined nothing" in cli("check", "blur", "--size", "8x8", "--model", model).stdout


def test_limits(gpu):
    assert gpu(CHAIN.format(16), "64x64")["kinds"] == {}
    assert "1,330 threads" in gpu(CHAIN.format(32), "64x64")["kinds"]["threads"]["message"]
    serial = CHAIN.replace(".gpu_threads(x, y)", "").replace(
        "f.gpu_tile(x, y, xo, yo, xi, yi, {0}, {0})", "f.tile(x, y, xo, yo, xi, yi, {0}, {0}).gpu_blocks(xo, yo)"
    )
    [finding] = gpu(serial.format(100), "200x200")["findings"]
    assert (finding["kind"], "a block has 49,152" in finding["message"]) == ("shared-memory", True)
    Path("mine.toml").write_text('version = 1\nmodel = "gpu-sm90"\nshared_bytes = 232448\n')
    assert set(gpu(serial.format(100), "200x200", "--model", "mine.toml")["kinds"]) == {"dynamic-shared-memory"}
    assert "h takes 167,272, g takes 164,016" in gpu(serial.format(200), "200x200")["kinds"]["shared-memory"]["message"]


@pytest.mark.parametrize(
    ("schedule", "fitting", "too_large", "message"),
    [
        ("gpu_blocks(x, y)", "2x65535x1", "2x65536x1", "f has 65,536 blocks along y, and the limit is 65,535."),
        ("gpu_blocks(x, y, z)", "1x1x65535", "1x1x65536", "f has 65,536 blocks along z, and the limit is 65,535."),
        (
            "reorder(y, x).gpu_blocks(y, x)",
            "2x70000x1",
            "70000x2x1",
            "f has 70,000 blocks along y, and the limit is 65,535.",
        ),
    ],
)
def test_the_grids_limits(cli, spec, schedule, fitting, too_large, message):
    name = spec(f'z = hl.Var("z"); f[x, y, z] = x; f.{schedule}')
    assert findings(cli, name, fitting) == []
    assert findings(cli, name, too_large) == [message]


@pytest.mark.parametrize(
    ("tile", "found"),
    [("2, 2, 64", []), ("1, 1024, 1", []), ("2, 2, 65", ["f has 65 threads along z, and the limit is 64."])],
)
def test_the_blocks_limits(cli, spec, tile, found):
    name = spec(f'xi, yi, ci = hl.vars("xi yi ci"); f[x, y, c] = x; f.gpu_tile(x, y, c, xi, yi, ci, {tile})')
    assert findings(cli, name, "2x1024x65") == found


@pytest.mark.parametrize(("last", "kind"), [("k[x, y]", "warnings"), ("k[x, y] + h[x, y]", "findings")])
def test_shared_memory_that_can_be_overlaid_is_not_accused(gpu, last, kind):
    """Each of three tiles takes 20,736 bytes. Two fit in 48 KiB."""
    lines = f"""
        k = hl.Func("k"); h[x, y] = hl.f32(src[x, y]); g[x, y] = h[x, y] * 3; k[x, y] = g[x, y] + 1; f[x, y] = {last}
        f.tile(x, y, xo, yo, xi, yi, 72, 72).gpu_blocks(xo, yo); [each.compute_at(f, xo) for each in (h, g, k)]
    """
    found = gpu(lines, "72x72")
    assert [each["kind"] for each in found[kind]] == ["shared-memory"] == list(found["kinds"])


def test_storage_inside_a_thread_is_not_shared_and_root_stages_are_kernels(gpu):
    lines = """
        h[x, y] = src[x, y]; g[x, y] = h[x, y]; f[x, y] = g[x, y] + g[x + 1, y]
        f.gpu_tile(x, y, xo, yo, xi, yi, 8, 8); g.compute_at(f, xi); h.compute_root().gpu_tile(x, xo, xi, 32)
    """
    kernels = gpu(lines, "16x8")["kernels"]
    assert [(k["name"], k["grid"], k["shared_bytes"], k["launches"]) for k in kernels] == [
        ("h", [1], 0, 8),
        ("f", [2, 1], 0, 1),
    ]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("g = {local = 1, cumulative = 3}\nf = {local = [2, 1]}", None),
        ("g = {local = 1, cumulative = 2}", "g falls short: its cumulative halo is declared as 2x2, and must be 3x2."),
    ],
)
def test_declared_halos(gpu, declared, message):
    Path("mine.toml").write_text(f'version = 1\nmodel = "gpu-sm90"\n[halos]\n{declared}\n')
    found = gpu(CHAIN.format(16), "64x64", "--model", "mine.toml")["findings"]
    assert [each["message"] for each in found] == [message] * bool(message)
