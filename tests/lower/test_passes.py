"""Each pass by itself: what it changes, and that it leaves the statements which it was given as they were."""

import json
import textwrap

import pytest

import refhalide as hl
from refhalide.lower import statements as st
from refhalide.lower.lowering import PASSES, stages_of
from refhalide.lower.printer import listing

WINDOW = """
g = hl.Func("g")
g[x] = x * x
f[x] = g[x - 1] + g[x + 1]
g.store_root().compute_at(f, x)
"""


@pytest.fixture
def after(cli, spec):
    def statement(body, name, size=8):
        result = cli("explain", spec(body), "--size", size, "--after", name, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["loop_nest"]

    return statement


def text(lines):
    return textwrap.dedent(lines).lstrip("\n")


def test_nesting_has_loops_over_names(after):
    assert after(WINDOW, "nesting") == text("""
        store g:
          produce f:
            for x in [f.x.min, f.x.max]:
              produce g:
                for x in [g.x.min, g.x.max]:
                  g(x) = ...
              consume g:
                f(x) = ...
    """)


def test_bounds_gives_the_names_their_meaning(after):
    lets = [line.strip() for line in after(WINDOW, "bounds").splitlines() if "let" in line]
    assert lets == [
        "let f: x in [0, 7]",
        "let g.window: x in [x - 1, x + 1]",
        "let g: x in [g.window.x.min, g.window.x.max]",
    ]


def test_sliding_rewinds_the_loop_and_shrinks_the_region(after):
    slid = after(WINDOW, "sliding")
    for line in ("for x in [-2, f.x.max]:", "let g: x in [max(-1, x + 1), g.window.x.max]", "if 0 <= x:"):
        assert line in slid


def test_simplification_leaves_no_name(after):
    assert after(WINDOW, "simplification") == text("""
        store g:
          produce f:
            for x in [-2, 7]:
              produce g:
                for x in [max(-1, x + 1), x + 1]:
                  g(x) = ...
              if 0 <= x:
                consume g:
                  f(x) = ...
    """)


def test_simplification_uses_a_specialization_and_a_loop_of_one():
    f, x, y, n = hl.Func("f"), hl.Var("x"), hl.Var("y"), hl.Param(hl.Int(32), "n", 3)
    r = hl.RDom([(0, n), (5, 1)], "r")
    f[x, y] = 0
    f[r.x, r.y] = 1
    f.update().specialize(n == 3)
    stages, body = stages_of(f._request([4, 6]).program), ()
    for name in ("nesting", "bounds", "simplification"):
        body = PASSES[name](body, stages)
    [branch] = [each for each in st.within(body) if isinstance(each, st.If)]
    assert listing(branch.then, lambda term: term).split("\n")[1:3] == ["  for r.x in [0, 2]:", "    f(r.x, 5) = ..."]
    assert "for r.x in [0, n - 1]:" in listing(branch.otherwise, lambda term: term)


def test_allocation_and_then_folding_size_the_storage(after):
    assert after(WINDOW, "allocation").startswith("store g [-1, 8]:")
    assert after(WINDOW, "folding").startswith("store g [-1, 8], x folded to 4:")


def test_skipping_guards_a_production(after):
    body = 'g = hl.Func("g")\ng[x] = x\nf[x] = hl.select(x < 3, g[x], 0)\ng.compute_at(f, x)'
    assert ["if x <= 2:" in after(body, name) for name in ("folding", "skipping")] == [False, True]


def test_partitioning_finds_the_steady_state(after):
    body = """
        src = hl.ImageParam(hl.UInt(8), 1, "src")
        edged = hl.BoundaryConditions.repeat_edge(src)
        f[x] = edged[x - 2] + edged[x + 1]
        f.split(x, x, c, 4, hl.TailStrategy.GuardWithIf)
    """
    # Tile 0 reads below 0, and tile 5 has 22 as its last point and reads 23.
    assert "for x.x in [0, 5], steady in [1, 4]:" in after(body, "partitioning", 23)


def test_no_op_elimination_leaves_out_masked_stores(after):
    body = "f[x] = x\nf.split(x, x, c, 4, hl.TailStrategy.RoundUpAndBlend)"
    assert [", if " in after(body, name, 6) for name in ("partitioning", "no-ops")] == [False, True]


def test_storage_checks_its_bound(after):
    body = 'g = hl.Func("g")\ng[x] = x\nf[x] = g[x]\ng.compute_root().bound_storage(x, 4)'
    assert ["assert" in after(body, name) for name in ("no-ops", "storage")] == [False, True]


def test_a_refusal_belongs_to_its_pass(cli, spec):
    text = spec("f[x] = x\nf.unroll(x)")
    assert [cli("explain", text, "--after", name).exit_code for name in ("storage", "constants")] == [0, 2]


@pytest.mark.parametrize("entry", ["blur", "local_laplacian", "iir_blur", "gaussian5x5"])
def test_a_pass_is_a_pure_function(entry):
    from conformance.spec.loading import load_spec

    for schedule in hl.gallery.SCHEDULES[entry]:
        stages, body = stages_of(load_spec(f"{entry}:{schedule}").pipeline._freeze()), ()
        for run in PASSES.values():
            before = listing(body, lambda term: term)
            first, again = (listing(run(body, stages), lambda term: term) for _ in range(2))
            assert (first, listing(body, lambda term: term)) == (again, before)
            body = run(body, stages)
