"""Pure and update definitions, with values worked by hand."""

import numpy as np
import pytest

import refhalide as hl

x, y = hl.vars("x y")


def table(*values, dtype="i4"):
    return hl.Buffer(np.array(values, dtype))


def test_implicit_variables_stand_for_the_remaining_dimensions(realize):
    f, g = hl.funcs("f g")
    f[x, y] = x + 10 * y
    g[x, hl._] = f[hl._, x]
    assert [arg.name() for arg in g.args()] == ["x", "_0"]
    assert realize(g, [2, 3]).tolist() == [[0, 10], [1, 11], [2, 12]]


def test_a_func_of_no_dimensions(realize):
    total, g, r = hl.Func(), hl.Func(), hl.RDom([(1, 4)])
    total[()] = hl.sum(r * r)
    g[x] = total[()] + x
    assert realize(total).shape == ()
    assert realize(total) == 30
    assert realize(g, [2]).tolist() == [30, 31]


def test_six_dimensions(realize):
    variables, f = hl.vars("a b c d e f"), hl.Func()
    f[variables] = sum(v * 2**i for i, v in enumerate(variables))
    assert realize(f, [2] * 6).ravel().tolist() == list(range(64))


@pytest.mark.parametrize(("symbol", "expected"), [("+", 4), ("-", 252), ("*", 4), ("/", 0)])
def test_an_update_of_an_undefined_func_starts_from_the_identity(symbol, expected, realize):
    f = hl.Func()
    exec(f"f[x] {symbol}= hl.u8(4)", {"f": f, "x": x, "hl": hl})
    np.testing.assert_array_equal(realize(f, [1]), np.array([expected], "u1"), strict=True)


def test_an_implied_definition_does_not_take_an_rvar_for_pure(realize):
    f, r = hl.Func(), hl.RDom([(0, 3)])
    f[r.x] += 1
    assert realize(f, [4]).tolist() == [1, 1, 1, 0]


def test_the_first_rvar_is_innermost_and_stages_run_in_turn(realize):
    g, r = hl.Func(), hl.RDom([(0, 2), (0, 2)])
    g[x] = 0
    g[x] = g[x] * 10 + r.x + 2 * r.y + 1
    g[x] = g[x] * 10 + x
    assert realize(g, [2]).tolist() == [12340, 12341]


@pytest.mark.parametrize(("ranges", "expected"), [([(0, 2), (0, 3)], 3), ([(5, 0)], 0), ([(5, -2)], 0)])
def test_every_dimension_of_a_domain_loops_and_an_empty_one_runs_nothing(ranges, expected, realize):
    g, r = hl.Func(), hl.RDom(ranges)
    g[x] = 0
    g[x] += r.x
    assert realize(g, [1]).tolist() == [expected]


def test_where_leaves_out_points(realize):
    g, r = hl.Func(), hl.RDom([(0, 10)])
    r.where(r.x * r.x < 20)
    r.where(r.x > x)
    g[x] = 0
    g[x] += r.x
    assert realize(g, [5]).tolist() == [10, 9, 7, 4, 0]


def test_histogram_scan_and_gather(realize):
    data = np.array([3, 0, 3, 1, 3, 7], "u1")
    source, (counts, below, ranks) = hl.Buffer(data), hl.funcs("counts below ranks")
    r, bins = hl.RDom(source), hl.RDom([(0, 8)])
    counts[x] = 0
    counts[source[r]] += 1
    below[x] = 0
    below[bins] = below[bins - 1] + counts[bins]
    ranks[x] = below[source[x]]
    assert realize(ranks, [6]).tolist() == np.cumsum(np.bincount(data))[data].tolist()


def test_the_last_store_of_a_scatter_wins(realize):
    g, r = hl.Func(), hl.RDom([(0, 4)])
    g[x] = -1
    g[table(2, 0, 2, 9, dtype="u1")[r]] = r
    assert realize(g, [3]).tolist() == [1, -1, 2]


def test_a_tuple_is_evaluated_before_any_of_it_is_stored(realize):
    g = hl.Func()
    g[x] = (1, 2)
    g[x] = (g[x][1], hl.i32(hl.abs(g[x][0])))
    g[x][0] += 10
    assert [array.tolist() for array in realize(g, [1])] == [[12], [1]]


def test_a_pure_variable_may_also_index_another_dimension(realize):
    g = hl.Func()
    g[x, y] = x + 10 * y
    g[x, x + 1] = g[x, 0]
    assert realize(g, [2, 3]).tolist() == [[0, 1], [0, 11], [20, 1]]


def test_an_unscheduled_func_with_updates_starts_afresh_for_each_consumer_point(realize):
    f, g, r = hl.Func(), hl.Func(), hl.RDom([(0, 3)])
    f[x] = x
    f[r] += f[r + 2]
    g[x] = f[x] + f[x + 2]
    assert realize(g, [2]).tolist() == [2 + 6, 4 + 3]


REDUCTIONS = {
    "hl.argmin(ties[r4])": (1, 1),
    "hl.argmax(ties[r4])": (0, 3),
    "hl.argmax(hl.u8(from5) * 0)": (0, 0),
    "hl.argmin(hl.absd(box.x, 1) + hl.absd(box.y, 2))": (1, 2, 0),
    "hl.sum(empty)": (0,),
    "hl.product(empty)": (1,),
    "hl.minimum(empty)": (2**31 - 1,),
    "hl.maximum(hl.f32(empty))": (-np.inf,),
    "hl.sum(hl.u8(from5 + 100))": (62,),
    "hl.product(from5)": (210,),
    "hl.sum(r4, 5)": (20,),
    "hl.sum(r4, hl.maximum(from5, from5 * r4))": (42,),
}


@pytest.mark.parametrize("text", REDUCTIONS)
def test_inline_reductions(text, realize):
    domains = {"r4": [(0, 4)], "from5": [(5, 3)], "empty": [(0, 0)], "box": [(0, 3), (0, 3)]}
    f = hl.Func()
    f[()] = eval(text, {"hl": hl, "ties": table(3, 1, 1, 3), **{name: hl.RDom(r) for name, r in domains.items()}})
    assert tuple(np.atleast_1d(realize(f))) == REDUCTIONS[text]


REFUSED = {
    "new[x] = 1 + new[x]": "before it has a definition",
    "new[x, x] = 1": "different Var",
    "new[x] = y": "not one of its variables",
    "new[x] = r": "cannot use r",
    "new[x] = plane[x]": "accessed with 1 indices",
    "new[x] = plane[x, hl._]": "_0, which is not one of its variables",
    "new[x] = line[hl.u32(x)]": "must fit in int32",
    "new[x] = line[hl.i64(x)]": "must fit in int32",
    "new[x] = line[x * 0.5]": "must fit in int32",
    "bytes[x] += x": "holds uint8, and this definition gives int32",
    "bytes[x] = 1": "holds uint8, and this definition gives int32",
    "reals[x] = 1": "holds float32, and this definition gives int32",
    "line[x] = line[x + 1]": "can read itself only at x",
    "line[x + 1] = 1": "must then stand alone",
    "line[y] = 1": "must then stand alone",
    "line[0] = x": "must then stand alone",
    "plane[y, x] = 1": "must then stand alone",
    "line[r] = hl.RDom([(0, 2)])": "two RDoms",
    "hl.RDom([(0, x)])": "cannot depend on x",
    "line[r] = 1; r.where(r < 1)": "too late",
    "new[x] = line[x]; line[x] += 1": "already used",
}


@pytest.mark.parametrize("statement", REFUSED)
def test_an_illegal_definition_is_refused(statement):
    new, line, plane, bytes_, reals = hl.funcs("new line plane bytes reals")
    line[x], plane[x, y], bytes_[x], reals[x] = 0, 0, hl.u8(0), 0.0
    names = {"new": new, "line": line, "plane": plane, "bytes": bytes_, "reals": reals, "r": hl.RDom([(0, 3)], "r")}
    with pytest.raises(hl.HalideError, match=REFUSED[statement]):
        exec(statement, {"hl": hl, "x": x, "y": y, **names})


def test_an_undefined_func_takes_one_operator_only():
    f = hl.Func()
    with pytest.raises(TypeError, match="one operator only"):
        f[x] = f[x] + 1 + 2
