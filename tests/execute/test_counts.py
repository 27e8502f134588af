"""Directives that change what a replay counts, and those that change nothing."""

import numpy as np
import pytest
from engines import sanitized
from scripted import load

from refhalide.execute import replay

STENCIL = "f[x] = x * x; g[x] = f[x] + f[x + 1]; g.split(x, xo, xi, 2); f.compute_at(g, xo); "


@pytest.mark.parametrize(
    "directive",
    [
        "f.async_()",
        "f.hoist_storage_root()",
        "f.store_in(hl.MemoryType.Stack)",
        "f.set_estimate(x, 0, 100)",
        "g.always_partition_all()",
        "g.hexagon()",
    ],
)
def test_a_directive_that_leaves_the_replay_as_it_was(ours, directive):
    assert ours.run(STENCIL + directive, [5]) == ours.run(STENCIL, [5])
    assert sanitized(STENCIL + directive, [5]) == sanitized(STENCIL, [5])


def test_a_ring_buffer_multiplies_the_bytes():
    f = sanitized(STENCIL + "f.async_().hoist_storage_root().ring_buffer(3)", [6])["f"]
    assert (f.allocation, f.peak_bytes, f.stores) == ((3,), 3 * 3 * 4, 9)


def test_a_tuple_counts_one_store_and_the_bytes_of_every_element():
    f = sanitized("f[x] = (hl.u8(x), hl.f64(x)); g[x] = f[x][0] + f[x][1]; f.compute_root()", [5])["f"]
    assert (f.stores, f.loads, f.peak_bytes) == (5, 10, 45)


@pytest.mark.parametrize(("strategy", "elements"), [("GuardWithIf", 3), ("Clamp", 5), ("NonFaulting", 5)])
def test_prefetches_are_counted_by_their_strategy(strategy, elements):
    script = f"f[x] = x; g[x] = f[x]; f.compute_root(); g.prefetch(f, x, x, 2, hl.PrefetchBoundStrategy.{strategy})"
    assert sanitized(script, [5])["f"].prefetched == elements


def test_a_memoized_func_is_known_by_the_region_of_its_last_stage():
    g = load("r = hl.RDom([(0, 8)]); f[x] = 1; f[r.x] += 1; f[x] += 10; g[x] = f[x]; f.memoize()")["g"]
    assert np.asarray(g.realize([3])).tolist() == [12, 12, 12]


def test_a_memoized_func_is_computed_again_in_each_replay():
    g = load("f[x] = x; g[x, y] = f[x]; f.compute_at(g, y).memoize()")["g"]
    for _ in range(2):
        assert [stats.stores for stats in replay(g._request([2, 3])).funcs.values()] == [2, 6]


@pytest.mark.parametrize(
    ("script", "caveat"),
    [
        ("f[x] = x; g[x] = f[x]; f.split(x, xo, xi, 2)", "inlined"),
        ("f[x] = x; g[x] = f[x]; f.bound(x, 0, 2)", "inlined"),
        ("r = hl.RDom([(0, 4)]); g[x] = 0.0; g[x] += r.x; g.update().rfactor(r.x, u)", "rounding"),
        ("r = hl.RDom([(0, 4)]); g[x] = 0.0; g[x] += r.x; g.update().atomic().parallel(r.x)", "rounding"),
    ],
)
def test_caveats(script, caveat):
    assert any(caveat in said for said in replay(load(script)["g"]._request([2])).caveats)
