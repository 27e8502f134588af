"""The CPU model's counts, worked out by hand."""

import numpy as np
import pytest

import conformance
import refhalide as hl

x, y = hl.vars("x y")


def blur(width=2048):
    src = hl.ImageParam(hl.Float(32), 2, "src")
    src.set(hl.Buffer(np.zeros((width + 2, width + 2), np.float32)))
    across, down = hl.Func("across"), hl.Func("down")
    across[x, y] = src[x, y] + src[x + 1, y] + src[x + 2, y]
    down[x, y] = across[x, y] + across[x, y + 1] + across[x, y + 2]
    return across, down


def modelled(f, sizes, model="cpu"):
    found = conformance.explain(f, sizes, model).as_data()["model"]
    return found, {each["name"]: each for each in found["stages"]}


def test_inlined_work_is_counted():
    found, stages = modelled(blur()[1], [2048, 2048])
    # Two additions in each of three sums across, and two down.
    assert (stages["down"]["operations"], found["inlined"]) == (8 * 2048**2, {"across": 3 * 2048**2})
    assert (stages["down"]["lanes_in_use"], stages["down"]["stride_bytes"]) == (1 / 8, {"src": 4, "down": 4})


def test_tiles_tasks_and_allocations():
    across, down = blur(256)
    xo, yo, xi, yi = hl.vars("xo yo xi yi")
    down.tile(x, y, xo, yo, xi, yi, 256, 32).parallel(yo).vectorize(xi, 4)
    across.compute_at(down, xo)
    _, stages = modelled(down, [256, 256])
    assert [stages["across"][key] for key in ("points", "allocations")] == [8 * 256 * 34, 8]
    assert [stages["down"][key] for key in ("points", "tasks", "lanes_in_use")] == [256 * 256, 8, 1 / 2]


def test_a_window_that_slides_is_estimated_from_a_sample():
    across, down = blur()
    across.store_root().compute_at(down, y)
    assert modelled(down, [2048, 2048])[1]["across"]["points"] == pytest.approx(2048 * 2050, rel=0.01)


def test_a_table_lookup_in_vectors_is_a_gather():
    table, pixels = hl.Buffer(np.arange(256, dtype=np.int32)), hl.Buffer(np.zeros(64, np.uint8))
    out = hl.Func("out")
    out[x] = table[hl.i32(pixels[x])]
    assert modelled(out.vectorize(x, 8), [64])[1]["out"]["gathers"] == 8


def test_the_order_that_real_halide_has_for_four_schedules():
    def estimate(schedule):
        across, down = blur()
        schedule(across.compute_root())
        schedule(down)
        return modelled(down, [2048, 2048])[0]["estimated_ms"]

    fast = estimate(lambda f: f.vectorize(x, 8).parallel(y))
    assert fast < estimate(lambda f: f.vectorize(x, 8)) < estimate(lambda f: f) < estimate(lambda f: f.reorder(y, x))


def test_the_figures_are_data(tmp_path):
    (tmp_path / "slow.toml").write_text('version = 1\nmodel = "cpu"\ngigahertz = 1.5\n')
    slow, usual = (modelled(blur(64)[1], [64, 64], each)[0] for each in (str(tmp_path / "slow.toml"), "cpu"))
    assert slow["estimated_ms"] == pytest.approx(2 * usual["estimated_ms"])


@pytest.mark.parametrize("sizes", [[], [1]])
def test_a_pipeline_with_next_to_nothing_in_it(sizes):
    out = hl.Func("out")
    out[[x][: len(sizes)]] = 7
    assert modelled(out, sizes)[0]["advice"] == []
