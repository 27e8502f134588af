"""Each directive beyond the basic ones: the stores and regions are real Halide's, and the values the oracle's."""

from engines import cases

PAIR = "f[x] = x; h[x] = 2 * x; g[x] = f[x] + h[x + 1]; f.compute_root(); h.compute_root(); "
PAIR_2D = "f[x, y] = x + y; h[x, y] = x - y; g[x, y] = f[x, y] + h[x + 1, y - 1]; f.compute_root(); h.compute_root(); "
FED = "p[x] = x * x; f[x] = p[x]; h[x] = p[x + 1]; g[x] = f[x] + h[x + 1]; f.compute_root(); h.compute_root(); "
UPDATED = "f[x] = x; f[x] += 1; h[x] = 2 * x; h[x] *= 3; g[x] = f[x] + h[x + 1]; f.compute_root(); h.compute_root(); "
TRIO = (
    "f[x] = x; h[x] = 2 * x; p[x] = 3 * x; g[x] = f[x] + h[x + 1] + p[x - 1]; [k.compute_root() for k in (f, h, p)]; "
)
SPLIT_BOTH = "f.split(x, xo, xi, 2, {0}); h.split(x, xo, xi, 2, {0}); "

COMPUTE_WITH = {
    "union": (PAIR + "h.compute_with(f, x)", [3]),
    "parent later by name": (PAIR + "f.compute_with(h, x)", [3]),
    "align start": (PAIR + "h.compute_with(f, x, AlignStart)", [3]),
    "align end": (PAIR.replace("f[x] +", "f[x] + f[x + 2] +") + "h.compute_with(f, x, AlignEnd)", [3]),
    "no align": (PAIR + "h.compute_with(f, x, NoAlign)", [3]),
    "rows": (PAIR_2D + "h.compute_with(f, y)", [2, 2]),
    "points": (PAIR_2D + "h.compute_with(f, x)", [2, 2]),
    "alignment by variable": (PAIR_2D + "h.compute_with(f, x, [(y, AlignStart), (x, NoAlign)])", [2, 2]),
    "outermost": (PAIR + "h.compute_with(f, hl.Var.outermost())", [2]),
    "shifted tiles": (PAIR + SPLIT_BOTH.format("ShiftInwards") + "h.compute_with(f, xo)", [5]),
    "guarded tiles": (PAIR + SPLIT_BOTH.format("GuardWithIf") + "h.compute_with(f, xi)", [5]),
    "rounded tiles": (PAIR + SPLIT_BOTH.format("RoundUp") + "h.compute_with(f, xi, AlignStart)", [5]),
    "different factors": (PAIR + "f.split(x, xo, xi, 2); h.split(x, xo, xi, 3); h.compute_with(f, xo)", [6]),
    "vectors inside": (PAIR + "f.vectorize(x, 2); h.vectorize(x, 4); h.compute_with(f, x)", [4]),
    "shared vector": (PAIR + SPLIT_BOTH.format("Auto") + "f.vectorize(xi); h.vectorize(xi).compute_with(f, xi)", [4]),
    "parallel": (PAIR_2D + "f.parallel(y); h.parallel(y).compute_with(f, y)", [2, 2]),
    "fused variable": (PAIR_2D + "f.fuse(x, y, t); h.fuse(x, y, t).compute_with(f, t)", [2, 2]),
    "inside the consumer": (PAIR_2D + "f.compute_at(g, y); h.compute_at(g, y).compute_with(f, x)", [2, 2]),
    "pure stages only": (UPDATED + "h.compute_with(f, x)", [2]),
    "both stages": (UPDATED + "h.compute_with(f, x); h.update().compute_with(f.update(), x)", [2]),
    "updates only": (UPDATED + "h.update().compute_with(f.update(), x)", [2]),
    "pure with an update": (UPDATED + "h.compute_with(f.update(), x)", [2]),
    "reductions": (
        "r = hl.RDom([(0, 3)]); f[x] = 0; f[x] += r.x; h[x] = 1; h[x] *= r.x + x; g[x] = f[x] + h[x]; "
        "f.compute_root(); h.compute_root().update().compute_with(f.update(), r.x)",
        [2],
    ),
    "producer in the shared loop": (FED + "h.compute_with(f, x); p.compute_at(f, x)", [3]),
    "producer in an aligned loop": (FED + "h.compute_with(f, x, AlignStart); p.compute_at(f, x)", [3]),
    "producer sliding": (FED + "h.compute_with(f, x); p.store_root().compute_at(f, x)", [3]),
    "producer of the child": (
        "p[x, y] = x * y; f[x, y] = x; h[x, y] = p[x, y] + p[x + 1, y]; g[x, y] = f[x, y] + h[x, y + 1]; "
        "f.compute_root(); h.compute_root().compute_with(f, y); p.compute_at(h, x)",
        [2, 2],
    ),
    "three with one parent": (TRIO + "h.compute_with(f, x); p.compute_with(f, x)", [2]),
    "three in a chain": (TRIO + "h.compute_with(f, x); p.compute_with(h, x)", [2]),
    "three aligned": (TRIO + "h.compute_with(f, x, AlignStart); p.compute_with(h, x, AlignEnd)", [2]),
    "two outputs": ("f[x] = x; g[x] = -x; g.compute_with(f, x); out = hl.Pipeline([f, g])", [3]),
    "stored further out": (
        "f[x, y] = x + y; h[x, y] = x - y; g[x, y] = f[x, y] + f[x, y + 1] + h[x, y] + h[x, y + 1]; "
        "f.store_root().compute_at(g, y); h.store_root().compute_at(g, y).compute_with(f, x)",
        [2, 3],
    ),
    "specialized parent": (PAIR + "f.specialize(param(True)); h.compute_with(f, x)", [3]),
}

SUM = "r = hl.RDom([(0, 5)]); g[x] = 7; g[x] += r.x * r.x + x; s = g.update(); "
SUM_2D = "r = hl.RDom([(1, 3), (0, 2)]); g[x] = 7; g[x] += r.x + 10 * r.y + x; s = g.update(); "
DATA = "inp = buffer([3, 1, 2, 1, 0, 3]); r = hl.RDom([(0, 6)]); "
HALVES = "; k = g.update().split(r.x, ro, ri, 4).rfactor(ro, u); k.compute_root()"

RFACTOR = {
    "inner": (SUM + "k = s.split(r.x, ro, ri, 2).rfactor(ri, u); k.compute_root()", [1]),
    "outer": (SUM + "k = s.split(r.x, ro, ri, 2).rfactor(ro, u); k.compute_root().update().parallel(u)", [2]),
    "unscheduled": (SUM + "k = s.split(r.x, ro, ri, 2).rfactor(ri, u)", [1]),
    "vectorized": (SUM + "k = s.split(r.x, ro, ri, 2).rfactor(ri, u); k.compute_at(g, x).update().vectorize(u)", [2]),
    "whole": (SUM + "k = s.rfactor(r.x, u); k.compute_root()", [1]),
    "none kept": (SUM + "k = s.rfactor([]); k.compute_root()", [2]),
    "two splits": (SUM + "k = s.split(r.x, ro, ri, 4).split(ri, rio, rii, 3).rfactor(rio, u); k.compute_root()", [1]),
    "twice": (
        SUM_2D + "k = s.rfactor(r.y, u); m = k.update().split(r.x, ro, ri, 2).rfactor(ro, v); "
        "k.compute_root(); m.compute_root()",
        [1],
    ),
    "rows": (SUM_2D + "k = s.rfactor(r.y, u); k.compute_root()", [2]),
    "columns": (SUM_2D + "k = s.rfactor(r.x, u); k.compute_root()", [2]),
    "both": (SUM_2D + "k = s.rfactor([(r.y, v), (r.x, u)]); k.compute_root()", [1]),
    "fused": (SUM_2D + "k = s.fuse(r.x, r.y, rt).split(rt, ro, ri, 4).rfactor(ro, u); k.compute_root()", [1]),
    "renamed": (SUM_2D + "k = s.rename(r.y, rt).rfactor(rt, u); k.compute_root()", [1]),
    "reordered": (SUM_2D + "k = s.reorder(x, r.y, r.x).rfactor(r.y, u); k.compute_root()", [2]),
    "merge scheduled": (SUM_2D + "k = s.rfactor(r.y, u); s.reorder(x, r.y); k.compute_at(g, r.y)", [2]),
    "param factor": (SUM + "k = s.split(r.x, ro, ri, param(2)).rfactor(ro, u); k.compute_root()", [1]),
    "where": (
        "r = hl.RDom([(0, 3), (0, 3)]); r.where(r.x <= r.y); g[x] = 0; g[x] += r.x + 5 * r.y; "
        "k = g.update().rfactor(r.y, u); k.compute_root()",
        [1],
    ),
    "where on data": (DATA + "r.where(inp[r.x] > 1); g[x] = 0; g[x] += inp[r.x]" + HALVES, [1]),
    "histogram": (DATA + "g[x] = 0; g[hl.clamp(inp[r.x], 0, 3)] += 1" + HALVES, [4]),
    "product": (DATA + "g[x] = 2; g[x] *= inp[r.x] + 1" + HALVES, [1]),
    "maximum": (DATA + "g[x] = x; g[x] = hl.max(g[x], -inp[r.x])" + HALVES, [1]),
    "u8 minimum": (DATA + "g[x] = hl.u8(9); g[x] = hl.min(hl.u8(inp[r.x] + 1), g[x])" + HALVES, [1]),
    "any": (DATA + "g[x] = hl.cast(hl.Bool(), 0); g[x] = g[x] | (inp[r.x] == x)" + HALVES, [5]),
    "saturating": (DATA + "g[x] = hl.u8(0); g[x] = hl.saturating_add(g[x], hl.u8(inp[r.x] * 40))" + HALVES, [1]),
    "no dimensions": (DATA + "g[()] = 0; g[()] += inp[r.x]" + HALVES, []),
    "tuple": (DATA + "g[x] = (0, 9); g[x] = (g[x][0] + inp[r.x], hl.min(g[x][1], inp[r.x]))" + HALVES, [1]),
    "argmin": (
        DATA
        + "g[x] = (9, 0); g[x] = (hl.min(g[x][0], inp[r.x]), hl.select(g[x][0] < inp[r.x], g[x][1], r.x))"
        + HALVES,
        [1],
    ),
    "complex product": (
        DATA
        + "g[x] = (1, 0); a, b = g[x][0], g[x][1]; g[x] = (a * inp[r.x] - b * r.x, a * r.x + b * inp[r.x])"
        + HALVES,
        [1],
    ),
    "second update": (DATA + "g[x] = 1; g[x] *= 3; g[x] += inp[r.x]; k = g.update(1).rfactor(r.x, u)", [1]),
    "specialized": (SUM + "k = s.specialize(param(True)).rfactor(r.x, u); k.compute_root()", [1]),
    "not specialized": (SUM + "k = s.specialize(param(False)).rfactor(r.x, u); k.compute_root()", [1]),
    "with a producer": (
        "r = hl.RDom([(0, 5)]); f[x] = x * x; g[x] = 0; g[x] += f[r.x + x]; "
        "k = g.update().split(r.x, ro, ri, 2).rfactor(ro, u); k.compute_root(); f.compute_at(k, u)",
        [1],
    ),
}

STENCIL = "f[x] = x * x; g[x] = f[x] + f[x + 1]; "
STENCIL_2D = "f[x, y] = x * x + y; g[x, y] = f[x, y] + f[x + 1, y + 1]; "
TILES = STENCIL + "g.split(x, xo, xi, 2); "

SPECIALIZE = {
    "taken": (STENCIL + "g.specialize(param(True)).vectorize(x, 2)", [4]),
    "not taken": (STENCIL + "g.specialize(param(False)).vectorize(x, 2)", [4]),
    "later split": (STENCIL + "g.specialize(param(True)); g.split(x, xo, xi, 4)", [6]),
    "earlier split": (STENCIL + "g.split(x, xo, xi, 4); g.specialize(param(True)).vectorize(xi)", [6]),
    "unused tail": (STENCIL + "f.compute_root().specialize(param(False)).split(x, xo, xi, 4, RoundUp)", [4]),
    "used tail": (STENCIL + "f.compute_root().specialize(param(True)).split(x, xo, xi, 4, RoundUp)", [4]),
    "first wins": (
        STENCIL + "q = param(5); g.specialize(q > 1).vectorize(x, 2); g.specialize(q > 2).unroll(x, 3)",
        [4],
    ),
    "same condition": (STENCIL + "q = param(5); g.specialize(q > 1); g.specialize(q > 1).vectorize(x, 2)", [4]),
    "nested": (STENCIL + "q = param(5); g.specialize(q > 1).vectorize(x, 2).specialize(q > 2).unroll(x, 2)", [6]),
    "on a narrow output": (STENCIL + "g.specialize(g.output_buffer().width() >= 4).vectorize(x, 4)", [3]),
    "on a wide output": (STENCIL + "g.specialize(g.output_buffer().width() >= 4).vectorize(x, 4)", [5]),
    "update": (SUM + "s.specialize(param(True)).reorder(x, r.x)", [2]),
    "producer inside": (TILES + "g.specialize(param(True)).vectorize(xi); f.compute_at(g, xo)", [4]),
    "producer sliding": (STENCIL + "g.specialize(param(True)); f.store_root().compute_at(g, x)", [3]),
    "select resolved": (
        "q = param(True); f[x] = x; h[x] = -x; g[x] = hl.select(q, f[x], h[x + 5]); "
        "f.compute_root(); h.compute_root(); g.specialize(q)",
        [2],
    ),
    "region resolved": (
        "q = param(1); f[x] = x; g[x] = hl.select(q == 1, f[x], f[x + 5]); f.compute_at(g, x); g.specialize(q == 1)",
        [2],
    ),
    "factor resolved": (STENCIL + "q = param(2); g.split(x, xo, xi, q).specialize(q == 2).vectorize(xi)", [4]),
    "fail not reached": (STENCIL + "g.specialize(param(True)).vectorize(x, 2); g.specialize_fail('no')", [4]),
    "loop only in the branch": (
        STENCIL + "g.specialize(param(True)).split(x, xo, xi, 2); g.specialize_fail('no'); f.compute_at(g, xo)",
        [4],
    ),
}

SHARED = (
    "p[x] = x * x; f[x] = p[x] + p[x + 1]; h[x] = p[x + 4]; g[x] = f[x] + h[x]; f.compute_root(); h.compute_root(); "
)
IMAGE = "i = hl.ImageParam(hl.Int(32), 1, 'i'); i.set(buffer([3, 1, 4, 1, 5, 9])); "

WRAPPERS = {
    "global": (SHARED + "w = p.in_().compute_root()", [2]),
    "one consumer": (SHARED + "p.compute_root(); w = p.in_(f).compute_at(f, x)", [2]),
    "two consumers": (SHARED + "w = p.in_([f, h]).compute_root()", [2]),
    "one each": (SHARED + "w = p.in_(f).compute_root(); k = p.in_(h).compute_at(h, x)", [2]),
    "own and global": (SHARED + "w = p.in_(f).compute_root(); k = p.in_().compute_root()", [2]),
    "asked for twice": (SHARED + "w = p.in_(f).compute_root(); p.in_(f).vectorize(x, 2)", [3]),
    "wrapped wrapper": (STENCIL + "w = f.in_(g).compute_root(); k = w.in_(g).compute_at(g, x)", [2]),
    "wrapped global wrapper": (STENCIL + "w = f.in_().compute_root(); k = w.in_().compute_at(g, x)", [2]),
    "computed in its wrapper": (STENCIL + "w = f.in_().compute_root().split(x, xo, xi, 2); f.compute_at(w, xo)", [3]),
    "of a reduction": (SUM + "h[x] = g[x]; out = h; w = g.in_().compute_root(); g.compute_at(w, x)", [2]),
    "of a tuple": ("f[x] = (x, -x); g[x] = f[x][0] * f[x + 1][1]; w = f.in_(g).compute_root()", [2]),
    "before the consumer exists": ("f[x] = x; w = f.in_(g).compute_root(); g[x] = f[x]; g[x] += f[x + 1]", [2]),
    "sliding": (STENCIL + "w = f.in_(g).store_root().compute_at(g, x)", [3]),
    "through an inlined Func": ("p[x] = x; f[x] = p[x]; g[x] = f[x]; w = p.in_(f).compute_at(g, x)", [2]),
    "of an output": ("f[x] = x; g[x] = f[x]; w = g.in_().compute_root()", [2]),
    "clone": (SHARED + "p.compute_root(); w = p.clone_in(h).compute_at(h, x)", [2]),
    "clone keeps the schedule": (SHARED + "p.compute_root().vectorize(x, 2); w = p.clone_in(h)", [2]),
    "clone for two": (SHARED + "w = p.clone_in([f, h]).compute_root()", [2]),
    "clone of updates": (
        "p[x] = x; p[x] += 1; f[x] = p[x]; g[x] = f[x] + p[x + 3]; p.compute_root(); w = p.clone_in(f).compute_root()",
        [2],
    ),
    "clone shares producers": (SHARED + "p.compute_root(); w = f.clone_in(g).compute_at(g, x)", [2]),
    "wrapper for a clone": (SHARED + "w = f.clone_in(g).compute_root(); k = p.in_(w).compute_at(w, x)", [2]),
    "image": (IMAGE + "g[x] = i[x] + i[x + 1]; w = i.in_().compute_at(g, x)", [2]),
    "image for one": (IMAGE + "f[x] = i[x]; g[x] = f[x] + i[x + 2]; w = i.in_(f).compute_root()", [2]),
    "image vectorized": (IMAGE + "g[x] = i[x]; w = i.in_(g).compute_root().vectorize(hl._0, 2)", [3]),
    "image for two": (IMAGE + "f[x] = i[x]; g[x] = f[x] + i[x + 2]; w = i.in_([f, g]).compute_root()", [2]),
}

HISTOGRAM = DATA + "g[x] = 0; g[hl.clamp(inp[r.x], 0, 3)] += 1; s = g.update(); "

CONCURRENCY = {
    "atomic parallel": (HISTOGRAM + "s.atomic().parallel(r.x)", [4]),
    "atomic tasks": (HISTOGRAM + "s.atomic().parallel(r.x, 4)", [4]),
    "atomic vector": (HISTOGRAM + "s.atomic().vectorize(r.x, 2)", [4]),
    "atomic vector sum": (DATA + "g[x] = 0; g[x] += inp[r.x]; g.update().atomic().vectorize(r.x, 2)", [1]),
    "atomic with pure lanes": (SUM + "s.atomic().vectorize(x, 2)", [2]),
    "atomic tuple": (
        DATA + "g[x] = (0, 1); g[x] = (g[x][0] + r.x, g[x][1] * 2); g.update().atomic().parallel(r.x)",
        [1],
    ),
    "atomic on trust": (DATA + "g[x] = 0; g[x] = g[x] ^ inp[r.x]; g.update().atomic(True).parallel(r.x)", [1]),
    "distinct sites": (DATA + "g[x] = 0; g[r.x] += inp[r.x]; g.update().vectorize(r.x, 2)", [6]),
    "allowed race": (DATA + "g[x] = 0; g[(r.x * 5) % 6] += r.x; g.update().allow_race_conditions().parallel(r.x)", [6]),
    "ring buffer": (TILES + "f.compute_at(g, xo).hoist_storage_root().ring_buffer(2)", [6]),
}

STORAGE = {
    "memoize": (STENCIL + "f.compute_root().memoize()", [2]),
    "memoize per row": ("f[x] = x; g[x, y] = f[x] + y; f.compute_at(g, y).memoize()", [2, 3]),
    "memoize moving": (STENCIL + "f.compute_at(g, x).memoize()", [3]),
    "memoize with producer": (
        "p[x] = x; f[x] = p[x]; g[x, y] = f[x] + y; p.compute_at(g, y); f.compute_at(g, y).memoize()",
        [2, 2],
    ),
    "hoist to root": (STENCIL + "f.compute_at(g, x).hoist_storage_root()", [3]),
    "hoist to a loop": (STENCIL_2D + "f.compute_at(g, x).hoist_storage(g, y)", [2, 2]),
    "hoist a window": (STENCIL_2D + "f.compute_at(g, x).store_at(g, y).hoist_storage_root()", [2, 2]),
    "reorder storage": (STENCIL_2D + "f.compute_root().reorder_storage(y, x)", [3, 2]),
    "reorder and fold": (STENCIL_2D + "f.store_root().compute_at(g, y).reorder_storage(y, x)", [2, 3]),
    "align and fold": (STENCIL + "f.store_root().compute_at(g, x).fold_storage(x, 3).align_storage(x, 4)", [5]),
    "stack": (STENCIL + "f.compute_at(g, x).store_in(hl.MemoryType.Stack)", [2]),
    "heap": (STENCIL + "f.compute_at(g, x).store_in(hl.MemoryType.Heap)", [2]),
    "fold backwards": (
        "q = param(-1); f[x] = x; g[x] = f[x * q] + f[x * q + 1]; "
        "f.store_root().compute_at(g, x).fold_storage(x, 2, False)",
        [3],
    ),
    "bound per tile": (TILES + "f.compute_at(g, xo).bound_extent(x, 4).vectorize(x)", [4]),
    "aligned per tile": (TILES + "f.compute_at(g, xo).align_bounds(x, 2)", [5]),
    "aligned window": (STENCIL + "f.store_root().compute_at(g, x).align_bounds(x, 2)", [4]),
    "bound by a param": (STENCIL + "f.compute_root().bound(x, 0, param(5))", [2]),
    "two bounds": (STENCIL + "f.compute_root().bound_extent(x, 5).align_bounds(x, 4, 3)", [2]),
    "bounded output": (STENCIL + "g.bound(x, 0, 4).vectorize(x); f.compute_root().unroll(x)", [4]),
    "aligned output": (STENCIL + "g.align_bounds(x, 4); f.compute_root()", [3]),
}

HINTS = {
    "prefetch": (STENCIL_2D + "f.compute_root(); g.prefetch(f, y, y, 2)", [2, 2]),
    "prefetch clamped": (STENCIL + "f.compute_root(); g.prefetch(f, x, x, 2, hl.PrefetchBoundStrategy.Clamp)", [3]),
    "prefetch unguarded": (
        STENCIL + "f.compute_root(); g.prefetch(f, x, x, 2, hl.PrefetchBoundStrategy.NonFaulting)",
        [3],
    ),
    "prefetch an image": (IMAGE + "g[x] = i[x]; g.prefetch(i, x, x, 8)", [3]),
    "prefetch from outside": (STENCIL_2D + "f.compute_root(); g.prefetch(f, x, y, 1)", [2, 2]),
    "never partition": (STENCIL + "g.vectorize(x, 4, GuardWithIf).partition(x, hl.Partition.Never)", [6]),
    "always partition": (STENCIL + "g.vectorize(x, 4, GuardWithIf).always_partition([x])", [6]),
    "never partition any": (STENCIL + "g.vectorize(x, 4).never_partition_all()", [6]),
    "estimates": (STENCIL + "g.set_estimates([(0, 100)]); f.compute_root().set_estimate(x, 0, 1)", [2]),
    "loop level set later": (TILES + "at = hl.LoopLevel(); f.compute_at(at); at.set(hl.LoopLevel(g, xo))", [4]),
    "loop level root": (STENCIL + "f.compute_at(hl.LoopLevel(g, x)).store_at(hl.LoopLevel.root())", [2]),
    "loop level inlined": (STENCIL + "f.compute_root().compute_at(hl.LoopLevel.inlined())", [2]),
    "at outermost": (STENCIL + "f.compute_at(g, hl.Var.outermost())", [2]),
    "at a renamed loop": (STENCIL + "g.rename(x, t); f.compute_at(g, t)", [2]),
    "renamed tile": (TILES + "g.rename(xo, t).rename(xi, u).unroll(u); f.compute_at(g, t)", [3]),
    "param factor": (STENCIL + "g.split(x, xo, xi, param(3)); f.compute_at(g, xo)", [5]),
    "param factor sliding": (STENCIL + "g.split(x, xo, xi, param(2), RoundUp); f.store_root().compute_at(g, xo)", [4]),
    "tile by lists": (STENCIL_2D + "g.tile([x, y], [xo, yo], [xi, yi], [2, 2], GuardWithIf)", [3, 3]),
}

GROUPS = {
    "compute_with": COMPUTE_WITH,
    "rfactor": RFACTOR,
    "specialize": SPECIALIZE,
    "wrappers": WRAPPERS,
    "concurrency": CONCURRENCY,
    "storage": STORAGE,
    "hints": HINTS,
}
CASES = {f"{group}: {name}": case for group, cases in GROUPS.items() for name, case in cases.items()}


@cases(
    CASES,
    {
        "storage: two bounds": "with two bounds on one variable, Halide keeps the extent of the first",
    },
)
def test_the_replay_is_halides(ours, real, name):
    assert observed(ours.run(*CASES[name])) == observed(real.run(*CASES[name]))


def observed(outcome):
    realizations = sorted(line for line in outcome.trace.splitlines() if line.startswith("Begin realization"))
    return outcome.values, outcome.stores(), realizations
