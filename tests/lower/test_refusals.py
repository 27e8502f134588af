"""Illegal schedules. The last line of each script is the one at fault."""

import pytest
from scripted import FILENAME, Refused, load

import refhalide as hl
from refhalide.support.errors import ScheduleError

STENCIL = "f[x] = x; g[x] = f[x] + f[x + 1]\n"
STENCIL_2D = "f[x, y] = x; g[x, y] = f[x, y] + f[x + 1, y + 1]\n"
UPDATE = "g[x] = x; g[x] += 1; s = g.update()\n"
SUM = "r = hl.RDom([(0, 4)]); g[x] = 0; g[x] += r.x; s = g.update()\n"
SCAN = "r = hl.RDom([(0, 2), (0, 2)]); g[x] = 0; g[x] = g[x] * 2 + r.x + r.y; s = g.update()\n"
PAIR = "f[x, y] = x; h[x, y] = y; g[x, y] = f[x, y] + h[x, y]; f.compute_root(); h.compute_root()\n"
SHARED = "p[x] = x; f[x] = p[x]; h[x] = p[x]; g[x] = f[x] + h[x]; f.compute_root(); h.compute_root()\n"
UPDATED = (
    "f[x, y] = x; f[x, y] += 1; h[x, y] = y; h[x, y] += 2; g[x, y] = f[x, y] + h[x, y - 1]; "
    "f.compute_root(); h.compute_root()\n"
)
ARGMIN = (
    "r = hl.RDom([(0, 4)]); v = buffer([3, 1, 1, 3])[r.x]; g[x] = (9, 0); "
    "g[x] = (hl.min(g[x][0], v), hl.select(g[x][0] < v, g[x][1], r.x))\n"
)

# Each row gives the script, the Func and directive that the message must name, and a pattern for the reason.
AT_THE_CALL = [
    (UPDATE + "s.split(x, xo, xi, 2, ShiftInwards)", "g.update(0).split", "twice"),
    (SUM + "s.split(r.x, ro, ri, 3, RoundUp)", "g.update(0).split", "which points a reduction visits"),
    (SUM + "s.split(r.x, ro, ri, 3, PredicateLoads)", "g.update(0).split", "which points a reduction visits"),
    (SUM + "s.split(r.x, ro, ri, 3, RoundUpAndBlend)", "g.update(0).split", "which points a reduction visits"),
    (UPDATE + "s.split(x, xo, xi, 4).split(xi, xio, xii, 3, RoundUp)", "g.update(0).split", "inner variable"),
    (SUM + "s.split(r.x, xo, xi, 2)", "g.update(0).split", "must be an RVar"),
    (STENCIL + "g.split(x, ro, ri, 2)", "g.split", "must be a Var"),
    (STENCIL + "g.split(y, yo, yi, 2)", "g.split", "no loop over y.*: x"),
    (STENCIL_2D + "g.split(x, y, xi, 2)", "g.split", "already has a loop called y"),
    (STENCIL + "g.split(x, xi, xi, 2)", "g.split", "both called xi"),
    (SUM + "s.parallel(r.x)", "g.update(0).parallel", "race"),
    (SUM + "s.vectorize(r.x)", "g.update(0).vectorize", "race"),
    (SUM + "s.gpu_threads(r.x)", "g.update(0).gpu_threads", "race"),
    (SCAN + "s.atomic().parallel(r.x)", "g.update(0).parallel", "not associative"),
    (SCAN + "s.reorder(r.y, r.x)", "g.update(0).reorder", "order of the reduction"),
    (STENCIL_2D + "g.reorder(x, x)", "g.reorder", "twice"),
    (SCAN + "s.rfactor(r.y, u)", "g.update(0).rfactor", "associative"),
    (SUM.replace("+=", "-=") + "s.rfactor(r.x, u)", "g.update(0).rfactor", "associative"),
    (SUM + "s.rfactor(r.x, x)", "g.update(0).rfactor", r"\bx\b"),
    (SUM + "s.rfactor(ro, u)", "g.update(0).rfactor", "no loop over ro"),
    (STENCIL + "g.specialize(x > 0)", "g.specialize", "not on x"),
    (STENCIL + "g.specialize_fail('no'); g.specialize(param(True))", "g.specialize", "nothing can follow"),
    (STENCIL + "f.compute_root().bound(y, 0, 4)", "f.bound", "y is not one of its variables"),
    (STENCIL + "f.compute_root().fold_storage(y, 4)", "f.fold_storage", "y is not one of its variables"),
    (STENCIL + "f.compute_root().align_storage(y, 4)", "f.align_storage", "y is not one of its variables"),
    (STENCIL_2D + "f.compute_root().reorder_storage(x, x)", "f.reorder_storage", "twice"),
    (STENCIL + "g.set_estimates([(0, 1), (0, 1)])", "g.set_estimates", "1 dimensions, and 2"),
    (STENCIL + "g.compute_with(g, x)", "g.compute_with", "another Func"),
    (PAIR + "h.specialize(param(True)); h.compute_with(f, x)", "h.compute_with", "specializations"),
    (SHARED + "p.in_([f, h]); p.in_(f)", "p.in_", "already"),
    (STENCIL + "f.in_(f)", "f.in_", "itself"),
    (STENCIL + "g.vectorize(x, 2); hl.Stage(g).unscheduled()", "g.unscheduled", "already has a schedule"),
]

BY_THE_END_OF_REALIZE = [
    (STENCIL + "g.parallel(x); f.compute_at(g, x).store_root()", "f.store_", "parallel loop g.x is between"),
    (STENCIL + "g.unroll(x, 2).split(x, xo, xi, 2).vectorize(xi); f.compute_at(g, xi).store_root()", "f.store_", "vec"),
    (STENCIL + "g.parallel(x); f.compute_at(g, x).hoist_storage_root()", "f.hoist_storage", "parallel loop"),
    (STENCIL_2D + "f.compute_at(g, y).store_at(g, x)", "f.store_at", "not at or outside g.y"),
    (STENCIL_2D + "f.compute_at(g, x).store_root().hoist_storage(g, y)", "f.hoist_storage", "not at or outside"),
    (STENCIL + "f.compute_at(g, y)", "f.compute_at", "not inside a loop g.y.*g.x, root"),
    (STENCIL + "g.split(x, xo, xi, 2); f.compute_at(g, x)", "f.compute_at", "g.xi, g.xo, root"),
    (SHARED + "p.compute_at(f, x)", "p.compute_at", "h uses it"),
    (STENCIL + "f.store_root()", "f.store_", "inlined"),
    (STENCIL + "f.hoist_storage_root()", "f.hoist_storage", "inlined"),
    (STENCIL + "f.vectorize(x, 2)", "vectorized loop in f", "inlined"),
    (STENCIL + "f.parallel(x)", "parallel loop in f", "inlined"),
    (STENCIL + "f.specialize(param(True))", "f.specialize", "inlined"),
    (STENCIL + "f.memoize()", "f.memoize", "inlined"),
    (STENCIL + "g.memoize()", "g.memoize", "output"),
    (STENCIL + "f.store_root().compute_at(g, x).memoize()", "f.memoize", "stored where it is computed"),
    (STENCIL + "f.compute_at(g, x).ring_buffer(2)", "f.ring_buffer", "hoist_storage"),
    (STENCIL + "g.vectorize(x)", "g.vectorize", "not known at compile time"),
    (STENCIL + "g.unroll(x)", "g.unroll", "not known at compile time"),
    (STENCIL + "g.vectorize(x, param(2))", "g.vectorize", "not known at compile time"),
    (STENCIL + "g.split(x, xo, xi, 0)", "g.split", "positive, and it is 0"),
    (STENCIL + "g.split(x, xo, xi, param(-2))", "g.split", "positive, and it is -2"),
    (STENCIL + "g.split(x, xo, xi, x)", "g.split", "not on x"),
    (STENCIL + "g.split(x, xo, xi, 4, PredicateStores).split(xi, xio, xii, 2)", "g.split", "cannot be split again"),
    (UPDATE + "s.split(x, xo, xi, 3, ShiftInwardsAndBlend).parallel(xo)", "g.update(0).parallel", "races"),
    (STENCIL + "f.compute_root().bound(x, 0, 3)", "f.bound", r"\[0, 2\], and \[0, 4\] is needed"),
    (STENCIL + "f.compute_root().bound_extent(x, 3)", "f.bound", r"\[0, 2\], and \[0, 4\] is needed"),
    (STENCIL + "f.compute_root().bound_storage(x, 3)", "f.bound_storage", "room for 5"),
    (STENCIL + "f.store_root().compute_at(g, x).fold_storage(x, 1)", "f.fold_storage", "uses 2 .* holds 1"),
    (STENCIL + "f.compute_root(); g.compute_with(f, x)", "g.compute_with", "needs the other"),
    (PAIR + "h.compute_at(g, y).compute_with(f, x)", "h.compute_with", "one level"),
    (PAIR + "h.reorder(y, x).compute_with(f, x)", "h.compute_with", "same loops outside"),
    (PAIR + "h.parallel(y).compute_with(f, x)", "h.compute_with", "does not match"),
    (PAIR + "h.compute_with(f, z)", "h.compute_with", "must have a loop z"),
    (PAIR + "h.compute_with(f, x); f.compute_with(h, x)", ".compute_with", "wait for each other"),
    (STENCIL + "g.specialize(param(False)); g.specialize_fail('too narrow')", "specialization of g", "too narrow"),
    (SHARED + "p.in_(g).compute_root()", "p.in_", "g does not call it directly"),
    (STENCIL_2D + "f.compute_root(); g.prefetch(f, y, x)", "g.prefetch", "at or inside"),
    (STENCIL_2D + "f.compute_at(g, x); g.prefetch(f, y, y)", "g.prefetch", "not yet allocated"),
    (STENCIL + "f.compute_root().hoist_storage_root().ring_buffer(2)", "f.ring_buffer", "hoist_storage"),
    (STENCIL + "g.specialize_fail('never')", "g.specialize_fail", "never"),
    (STENCIL + "f.in_(g).compute_root()[x] += 1", "f_in_g", "definition"),
    ("p[x] = x; f[x] = p[x]; g[x] = f[x]\np.compute_at(f, x)", "p.compute_at", "f is inlined"),
    (UPDATED + "f.compute_with(h.update(), y); h.compute_with(f, y)", ".compute_with", "each other"),
    (STENCIL + "f.compute_at(hl.LoopLevel())", "f", "LoopLevel"),
]


def rows(table):
    return pytest.mark.parametrize(
        ("script", "subject", "reason"), table, ids=[row[0].split("\n")[-1] for row in table]
    )


def size_of(script):
    return [4, 4] if "g[x, y]" in script else [4]


def check_message(error, script, subject):
    assert subject in error.message
    assert (error.source.file, error.source.line) == (FILENAME, len(script.splitlines()))
    assert script.splitlines()[-1] in str(error)


@rows(AT_THE_CALL)
def test_refused_at_the_call(script, subject, reason):
    with pytest.raises(ScheduleError, match=reason) as refusal:
        load(script)
    check_message(refusal.value, script, subject)


@rows(BY_THE_END_OF_REALIZE)
def test_refused_by_the_end_of_realize(script, subject, reason):
    with pytest.raises(hl.HalideError) as refusal:
        load(script)["out"].realize(size_of(script))
    refusal.match(reason)
    check_message(refusal.value, script, subject)


@rows(AT_THE_CALL + BY_THE_END_OF_REALIZE)
def test_halide_refuses_it_too(real, script, subject, reason):
    with pytest.raises(Refused):
        real.run(script, size_of(script))


@rows(
    [
        (STENCIL + "f.compute_root().align_bounds(x, param(0))", "f.align_", "positive"),
        (STENCIL + "f.compute_root().align_storage(x, param(0))", "f.align_storage", "positive"),
        (STENCIL + "g.bound(x, 0, 1)", "g.bound", "is needed"),
        (
            UPDATED + "f.update().compute_with(h.update(), x, AlignStart); f.compute_with(h.update(), y, NoAlign)",
            ".compute_with",
            "stages",
        ),
        (SCAN + "s.fuse(r.y, r.x, rt)", "g.update(0).fuse", "order of the reduction"),
        (ARGMIN + "g.update().split(r.x, ro, ri, 2).rfactor(ri, u)", "g.update(0).rfactor", "not commutative"),
    ]
)
def test_a_schedule_that_would_change_the_answer_is_refused_though_halide_may_run_it(script, subject, reason):
    test_refused_by_the_end_of_realize(script, subject, reason)


@pytest.mark.parametrize(
    "script",
    [
        "r = hl.RDom([(0, 4)]); g[x] = 0; g[r.x] += 1; g.update().parallel(r.x)",
        SUM + "s.atomic().parallel(r.x)",
        "r = hl.RDom([(0, 2), (0, 3)]); g[x] = 0; g[x] += r.x + r.y; g.update().reorder(r.y, r.x)",
        STENCIL + "f.split(x, xo, xi, 2)",
        STENCIL + "f.bound(x, 0, 1)",
        UPDATE + "g.vectorize(x, 2)",
    ],
)
def test_near_misses_are_accepted(ours, real, script):
    assert ours.run(script, [4]) == real.run(script, [4])


def test_a_refused_call_leaves_the_schedule_as_it_was(capsys):
    names = load(STENCIL_2D)
    g, x, y, z, xi, yi = (names[name] for name in ("g", "x", "y", "z", "xi", "yi"))
    with pytest.raises(ScheduleError):
        g.tile(x, z, xi, yi, 2, 2)
    g.reorder(y, x).print_loop_nest()
    assert capsys.readouterr().err.split() == ["produce", "g:", "for", "x:", "for", "y:", "g(...)", "=", "..."]
