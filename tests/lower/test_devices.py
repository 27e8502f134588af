"""GPU and Hexagon loops. They are replayed on the host, so Halide is asked only to lower them."""

import pytest
from scripted import Refused, loop_nest, lowered

STENCIL = "f[x, y] = x * x + y; g[x, y] = f[x, y] + f[x + 1, y + 1]; "
TILED = "g.gpu_tile(x, y, xo, yo, xi, yi, 2, 2); "
HOST_TILED = "g.tile(x, y, xo, yo, xi, yi, 2, 2); "


@pytest.mark.parametrize(
    ("schedule", "on_the_host"),
    [
        (TILED, HOST_TILED),
        ("g.gpu_tile(x, y, xi, yi, 2, 2)", HOST_TILED),
        ("g.gpu_tile(x, xo, xi, 2, GuardWithIf)", "g.split(x, xo, xi, 2, GuardWithIf)"),
        ("g.gpu_tile(x, xi, 2, Auto, hl.DeviceAPI.OpenCL)", "g.split(x, xo, xi, 2)"),
        ("g.gpu_blocks(y).gpu_threads(x)", ""),
        ("g.gpu_blocks(x, y)", ""),
        ("g.gpu(y, x)", ""),
        ("g.gpu_single_thread()", ""),
        ("g.split(x, xo, xi, 2).gpu_blocks(y).gpu_lanes(xi)", "g.split(x, xo, xi, 2)"),
        ("g.split(x, xo, xi, 2).gpu_blocks(y).gpu_threads(xo).vectorize(xi)", "g.vectorize(x, 2)"),
        (TILED + "f.compute_at(g, xo).gpu_threads(x, y)", HOST_TILED + "f.compute_at(g, xo)"),
        (TILED + "f.compute_at(g, xi).unroll(x)", HOST_TILED + "f.compute_at(g, xi)"),
        (TILED + "f.compute_at(g, xo).store_in(hl.MemoryType.GPUShared)", HOST_TILED + "f.compute_at(g, xo)"),
        ("g.hexagon()", ""),
        ("g.hexagon(y); f.compute_at(g, y).store_in(hl.MemoryType.VTCM)", "f.compute_at(g, y)"),
    ],
)
def test_device_loops_are_replayed_like_host_loops(ours, real, schedule, on_the_host):
    assert ours.run(STENCIL + schedule, [3, 3]) == real.run(STENCIL + on_the_host, [3, 3])
    assert ours.call(loop_nest, STENCIL + schedule) == real.call(loop_nest, STENCIL + schedule)


@pytest.mark.parametrize(
    "schedule",
    [
        "g.gpu_threads(x)",
        "g.gpu_blocks(x).gpu_threads(y)",
        "g.split(x, xo, xi, 2).gpu_blocks(xi, y)",
        TILED + "f.compute_at(g, yo)",
        TILED + "f.compute_at(g, xo).gpu_blocks(x)",
        TILED + "f.compute_at(g, xi).store_at(g, xo)",
        HOST_TILED + "g.gpu_blocks(xi, yi, xo).gpu_blocks(yo)",
        "g.split(x, xo, xi, 2).gpu_blocks(y).parallel(xo)",
        "f.compute_root().store_in(hl.MemoryType.Register)",
    ],
)
def test_what_a_gpu_cannot_run_is_refused(engine, schedule):
    with pytest.raises(Refused, match=r"(?i)gpu|parallel|constant|compile time"):
        engine.call(lowered, STENCIL + schedule)
