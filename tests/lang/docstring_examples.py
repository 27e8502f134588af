"""Runs the example in a directive's docstring. Its output is `f`, and its last line gives the directive."""

import contextlib
import io
import re

import refhalide as hl
from refhalide.execute import replay


def nest_of(lines, sizes):
    """What `print_loop_nest` prints. With sizes, the nest of that run, and then the storage of `g`."""
    names = {name: hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi", "xy", "u")}
    names |= {name: hl.Func(name) for name in "fgh"}
    names |= {"hl": hl, "r": hl.RDom([(0, 8)], "r"), "p": hl.Param(hl.Bool(), "p", True)}
    exec("\n".join(lines), names)
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        names["f"].print_loop_nest()
    text = _run(names["f"], names["g"], sizes) if sizes else printed.getvalue()
    # The numbers in made-up names depend on what else the process has built.
    return re.sub(r"\bv\d+", "v", re.sub(r"\$\d+", "", text)).rstrip().splitlines()


def _run(f, g, sizes):
    request = f._request(sizes)
    done = replay(request, measure=True)
    if not g.defined():
        return done.outline
    function = request.program.functions[g._record.symbol]
    stats = done.funcs["g"]
    if stats.allocation is None:
        return done.outline
    extents = dict(zip(function.args, stats.allocation, strict=True))
    layout = [f"{dim.var}: {extents[dim.var]}" for dim in function.schedule.storage]
    text = f"{done.outline}# g holds {', '.join(layout)}, in {stats.peak_bytes} bytes\n"
    banking = function.schedule.banking
    if banking.shape:
        text += f"# shaped as {list(banking.shape)}\n"
    for banks in banking.axes:
        text += f"# axis {banks.axis} in {banks.factor} {banks.kind} banks\n"
    return text
