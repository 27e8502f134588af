"""Each kind of finding, and the harmless cases that resemble it.

No accepted schedule should read poison or an evicted slot, so those faults are planted in the lowered nest.
"""

import re
from dataclasses import replace

import numpy as np
import pytest
from engines import sanitized
from scripted import FILENAME, load

import oracle
from refhalide.execute import Finding, replay, run
from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.lower.lowering import lower
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import const


@pytest.fixture
def plant(monkeypatch):
    """`plant(kind, name, change)` replaces each statement of that kind and Func with what `change` makes of it."""

    def install(kind, name, change):
        def edited(statement):
            blocks = [part for part in ("body", "then", "otherwise") if hasattr(statement, part)]
            statement = replace(statement, **{part: list(map(edited, getattr(statement, part))) for part in blocks})
            if not isinstance(statement, kind):
                return statement
            owner = statement.title.partition(".")[0] if kind is st.For else statement.function.symbol.label
            return change(statement) if owner == name else statement

        def faulty(program):
            nest = lower(program)
            return replace(nest, body=list(map(edited, nest.body)))

        monkeypatch.setattr(run, "lower", faulty)

    return install


def finding(script, size):
    out, found = load(script)["out"], []
    for engine in ("step", "batch"):
        with pytest.raises(Finding) as raised:
            replay(out._request(size), sanitize=True, engine=engine)
        found.append(raised.value)
    assert str(found[0]) == str(found[1])
    assert found[0].source.file == FILENAME
    return found[0]


def check(found, kind, *parts):
    assert found.kind == kind
    assert [part for part in parts if part not in found.message] == [], found.message


def stop_early(loop):
    return replace(loop, max=alg.add(loop.max, -1))


def one_short(realize):
    ((low, high),) = realize.box
    return replace(realize, box=[(low, alg.add(high, -1))])


def six_columns(realize):
    (left, _), rows = realize.box
    return replace(realize, box=[(left, const(5)), rows])


TILES = "f[x] = x * x; g[x] = f[x] + f[x + 1]; g.split(x, xo, xi, 2); f.compute_at(g, xo)"
WINDOW = "f[x] = x * x; g[x] = f[x] + f[x + 2]; f.store_root().compute_at(g, x)"
WINDOW_OF_ROWS = "f[x, y] = x + y * y; g[x, y] = f[x, y - 1] + f[x, y + 1]; f.store_root().compute_at(g, y)"


@pytest.mark.parametrize("inner", ["", ".vectorize(x)"])
def test_a_store_outside_an_allocation(plant, inner):
    plant(st.Realize, "f", one_short)
    check(finding(TILES + inner, [4]), "out-of-bounds", "stored to f(2)", "allocation [0, 1]", "g.xo = 0", "f.x = 2")


@pytest.mark.parametrize("inner", ["", "; g.vectorize(xi)"])
def test_a_read_outside_an_allocation(plant, inner):
    plant(st.For, "g", lambda loop: replace(loop, max=const(2)) if loop.title == "g.xi" else loop)
    found = finding("f[x] = x; g[x] = f[x]; g.split(x, xo, xi, 2); f.compute_at(g, xo)" + inner, [4])
    check(found, "out-of-bounds", "g read f(2)", "allocation [0, 1]", "g.xo = 0, g.xi = 2")


@pytest.mark.parametrize("engine", ["step", "batch"])
def test_an_access_outside_is_reported_without_the_sanitizer(plant, engine):
    plant(st.Realize, "f", one_short)
    with pytest.raises(Finding, match="outside its allocation"):
        replay(load(TILES)["g"]._request([4]), engine=engine)


@pytest.mark.parametrize("inner", ["", "; g.vectorize(xi)"])
def test_poison_that_reaches_an_output(plant, inner):
    plant(st.For, "f", stop_early)
    check(finding(TILES + inner, [4]), "poison", "output g(1)", "g read f(2)", "g.xo = 0, g.xi = 1")


@pytest.mark.parametrize(
    "consumer",
    [
        "h[x] = f[x] * 2; h.compute_root(); g[x] = h[x]",
        "h[x] = x; g[x] = h[hl.clamp(f[x], 0, 3)]; h.compute_root()",
        "g[x] = hl.select(f[x] > 0, 1, 2)",
        "g[x] = hl.select(x > 0, f[x], 0)",
        "r = hl.RDom([(0, 3)]); g[x] = 0; g[hl.clamp(f[r.x], 0, 2)] += 1",
        "r = hl.RDom([(0, 3)]); r.where(f[r.x] < 0); g[x] = 0; g[x] += r.x",
        "g[x] = (x, f[x])",
    ],
)
def test_poison_follows_values_addresses_and_conditions(plant, consumer):
    plant(st.For, "f", stop_early)
    check(finding("f[x] = x; f.compute_root(); " + consumer, [3]), "poison", "read f(2), which nothing had written")


def test_an_output_that_is_never_written(plant):
    plant(st.For, "g", stop_early)
    check(finding("g = hl.Func('g'); g[x] = x", [3]), "poison", "g(2) was never written")


def test_reading_undef_is_poison():
    script = "f[x] = hl.undef(hl.Int(32)); f[0] = 1; g[x] = f[x]; f.compute_root()"
    check(finding(script, [2]), "poison", "output g(1)", "g read f(1)", "g.x = 1")


def test_a_fold_that_is_too_small(plant):
    plant(st.Realize, "f", lambda realize: replace(realize, folds={0: const(2)}, extents=(const(2),)))
    check(finding(WINDOW, [4]), "fold", "output g(0)", "g read f(0)", "g.x = 0")


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ((st.Realize, "f", lambda realize: replace(realize, folds={1: const(2)})), "fold"),
        ((st.Realize, "f", six_columns), "out-of-bounds"),
        ((st.For, "g", lambda loop: replace(loop, min=const(0)) if loop.title == "g.y" else loop), "poison"),
    ],
)
def test_a_fault_in_a_window_of_rows(plant, fault, kind):
    plant(*fault)
    check(finding(WINDOW_OF_ROWS, [9, 7]), kind)


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (TILES, (st.For, "f", stop_early)),
        (WINDOW, (st.Realize, "f", lambda realize: replace(realize, folds={0: const(2)}, extents=(const(2),)))),
    ],
)
def test_without_the_sanitizer_a_faulty_nest_gives_wrong_values(plant, script, fault):
    plant(*fault)
    g = load(script)["g"]
    assert not np.array_equal(g.realize([4]), oracle.realize(g, [4]))


COLLIDING = """
    inp = buffer([0, 1, 2, 1]); r = hl.RDom([(0, 4)]); g[x] = 0; g[hl.clamp(inp[r.x], 0, 2)] {} 1 + r.x
    s = g.update().allow_race_conditions()"""


@pytest.mark.parametrize("operator", ["=", "+="])
@pytest.mark.parametrize(
    ("directive", "kind"),
    [
        (".parallel(r.x)", "parallel"),
        (".vectorize(r.x)", "vectorized"),
        (".gpu_blocks(r.x)", "gpu_block"),
        (".split(r.x, ro, ri, 4).gpu_blocks(ro).gpu_threads(ri)", "gpu_thread"),
    ],
)
def test_two_iterations_that_store_to_one_site_race(operator, directive, kind):
    found = finding(COLLIDING.format(operator) + directive, [3])
    check(found, "race", "g.update(0)", "g(1)", f"iteration 1 of the {kind} loop")
    assert re.search(r"at g\.\S+ = .*3\.$", found.message)


@pytest.mark.parametrize("neighbour", [-1, 1])
@pytest.mark.parametrize("directive", ["parallel", "vectorize"])
def test_a_race_is_found_whichever_of_the_read_and_the_store_ran_first(directive, neighbour):
    script = f"r = hl.RDom([(1, 2)]); g[x] = x; g[r.x] = g[r.x + {neighbour}] * 2"
    check(finding(f"{script}; g.update().allow_race_conditions().{directive}(r.x)", [4]), "race", "g.update(0)")


def test_storage_shared_by_parallel_iterations_races(plant):
    """What store_root would do around a parallel loop, if it were not refused."""
    plant(st.For, "g", lambda loop: replace(loop, loop=replace(loop.loop, kind=LoopKind.PARALLEL)))
    check(finding(WINDOW, [4]), "race", "f(", "parallel loop g.x")


@pytest.mark.parametrize("schedule", ["", "; g.vectorize(x, 2)"])
@pytest.mark.parametrize("value", ["inp[x]", "x * 3 + 1"])
def test_a_broken_promise(schedule, value):
    script = f"inp = buffer([1, 7]); f[x] = x; g[x] = f[hl.unsafe_promise_clamped({value}, 0, 3)]; f.compute_root()"
    check(finding(script + schedule, [2]), "promise", "g(1)", "promised [0, 3]", "at g.")


def test_a_broken_promise_is_found_though_the_read_is_in_bounds():
    script = "f[x] = x; g[x] = f[hl.unsafe_promise_clamped(x, 0, 1)] + f[5]; f.compute_root()"
    check(finding(script, [3]), "promise", "g(2)", "the value is 2", "g.x = 2")


POISON = "p[x] = x; p.compute_root(); f.compute_root(); "
ROUNDED = "; g[x] = f[x]; f.split(x, xo, xi, 4, RoundUp)"
HARMLESS = {
    "recomputed in parallel": "g[x] = x; g.parallel(x, 4)",
    "recomputed across lanes": "g[x] = x; g.split(x, xo, xi, 4).split(xo, xoo, xoi, 2).vectorize(xoi)",
    "recomputed on a GPU": "g[x] = x; g.gpu_tile(x, xi, 4)",
    "NaN recomputed in parallel": POISON + "f[x] = hl.sqrt(p[x] - 9); g[x] = hl.is_nan(f[x]); f.parallel(x, 4)",
    "each task has its own storage": TILES + "; g.parallel(xo)",
    "each lane has its own storage": "f[x] = x; f[x] += 1; g[x] = f[x] + f[x + 1]; g.vectorize(x, 4)",
    "poison in a tail": POISON + "f[x] = p[x]" + ROUNDED,
    "poison as a divisor": POISON + "f[x] = 100 / p[x]" + ROUNDED,
    "poison as an index": POISON + "h[x] = x; h.compute_root(); f[x] = h[hl.clamp(p[x], 0, 5)]" + ROUNDED,
    "poison as an index of known range": "p[x] = x % 3; h[x] = x; f[x] = h[p[x]]; [k.compute_root() for k in (p, h, f)]"
    + ROUNDED,
    "poison breaks a promise": POISON
    + "h[x] = x; h.compute_root(); f[x] = h[hl.unsafe_promise_clamped(p[x], 0, 5)]"
    + ROUNDED,
    "poison in an update's tail": "f[x] = x; f[x] += 1; g[x] = f[x]; f.compute_root().update().parallel(x, 4)",
    "poison in the arm not chosen": "f[x] = x; g[x] = hl.select(x < 2, f[x], 0); f.compute_root()",
    "masked loads": POISON + "f[x] = p[x]; g[x] = f[x]; f.vectorize(x, 4, PredicateLoads)",
    "atomic in parallel": COLLIDING.format("+=") + ".atomic().parallel(r.x)",
    "atomic across lanes": COLLIDING.format("+=") + ".atomic().vectorize(r.x)",
    "one value from two iterations": COLLIDING.format("=").replace("1 + r.x", "1") + ".parallel(r.x)",
    "a scan in each parallel row": "r = hl.RDom([(1, 3)]); f[x, y] = y; f[r.x, y] += f[r.x - 1, y]; g[x] = f[3, x]; "
    "f.compute_root().update().parallel(y)",
    "a promise kept": "f[x] = x; g[x] = f[hl.unsafe_promise_clamped(x, 0, 5)]; f.compute_root()",
    "a fold of the exact size": WINDOW + ".fold_storage(x, 3)",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_cases_give_no_finding(name):
    sanitized(HARMLESS[name], [6])
