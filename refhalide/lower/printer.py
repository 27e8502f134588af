"""A loop nest as text: as Halide's `print_loop_nest` gives it, or with the bounds of one run."""

import re
from collections.abc import Callable, Iterator

from refhalide.ir.operators import INFIX
from refhalide.ir.printing import shortened
from refhalide.ir.schedule import OUTERMOST, LoopKind
from refhalide.lower import statements as st
from refhalide.support.limits import deep_recursion
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE, ZERO, Term, make

Bind = Callable[[Term], Term]
# A statement, how deep it is, and its text.
Line = tuple[st.Statement, int, str]
# A statement's headings, each with the statements under it. An empty heading is not shown.
Parts = Iterator[tuple[str, st.Block]]


def outline(nest: st.LoopNest, bind: Bind | None = None) -> str:
    """With `bind`, which fills in sizes and Params, every range and guard is shown. Without, only constant ranges."""
    return "".join(f"{'  ' * depth}{heading}\n" for _, depth, heading in outline_lines(nest, bind))


def listing(body: st.Block, bind: Bind) -> str:
    """Statements at any point between the passes, with all that a pass may change: names, points and masks."""
    return "".join(f"{'  ' * depth}{text}\n" for _, depth, text in _lines(body, lambda each: _details(each, bind)))


def outline_lines(nest: st.LoopNest, bind: Bind | None) -> list[Line]:
    return _lines(nest.body, lambda statement: _parts(statement, bind))


def _lines(body: st.Block, parts_of: Callable[[st.Statement], Parts]) -> list[Line]:
    lines: list[Line] = []

    def add(block: st.Block, depth: int) -> None:
        for statement in block:
            for heading, inner in parts_of(statement):
                if heading:
                    lines.append((statement, depth, heading))
                add(inner, depth + bool(heading))

    with deep_recursion():
        add(body, 0)
    return lines


def _details(statement: st.Statement, bind: Bind) -> Parts:
    def shown(term: Term) -> str:
        return show_term(bind(term))

    def span(ends: tuple[Term, Term]) -> str:
        return f"[{shown(ends[0])}, {shown(ends[1])}]"

    match statement:
        case st.Bounds():
            for region in [each for each in statement.regions if each.box]:
                names = [low.data.split("$")[-2] for low, _ in region.names]
                spans = ", ".join(f"{name} in {span(ends)}" for name, ends in zip(names, region.box, strict=True))
                yield f"let {region.title}: {spans}", ()
            yield "", statement.body
        case st.For() if statement.steady:
            [(heading, body)] = _parts(statement, bind)
            yield heading and f"{heading.removesuffix(':')}, steady in {span(statement.steady)}:", body
        case st.Realize(function=function) if not statement.extents:
            yield f"store {function.symbol.label}:", statement.body
        case st.Store(stage=stage):
            at_point = alg.Substitution(statement.point)
            site = ", ".join(shown(at_point(index)) for index in stage.site)
            masks = {"if": statement.live, "loading if": statement.loads, "taking effect if": statement.takes_effect}
            conditions = [f", {name} {shown(mask)}" for name, mask in masks.items() if bind(mask) is not TRUE]
            yield f"{stage.function.symbol.label}({site}) = ...{''.join(conditions)}", ()
        case st.Check() if bind(statement.condition) is not TRUE:
            yield f"assert {shown(statement.condition)}", ()
        case _:
            yield from _parts(statement, bind)


def _parts(statement: st.Statement, bind: Bind | None) -> Parts:
    def span(low: Term, high: Term) -> str:
        return f"[{show_term(bind(low) if bind else low)}, {show_term(bind(high) if bind else high)}]"

    match statement:
        case st.For(loop=loop):
            name = statement.var.data.replace("$", ".") if bind else _loop_name(loop.name)
            shown = bind or statement.min.op == statement.max.op == "const"
            device = f"<{loop.device.name}>" if loop.device else ""
            device += f", pipelined at interval {loop.interval}" if loop.interval and bind else ""
            heading = f"{loop.kind.value} {name}{' in ' + span(statement.min, statement.max) if shown else ''}{device}:"
            is_idle = statement.min is statement.max and loop.kind is LoopKind.SERIAL and not loop.device
            yield "" if is_idle and (not bind or loop.name.startswith(OUTERMOST)) else heading, statement.body
        case st.Realize(function=function) if bind:
            folds = "".join(
                f", {function.args[d]} folded to {show_term(bind(fold))}" for d, fold in statement.folds.items()
            )
            yield (
                f"store {function.symbol.label} {' x '.join(span(*each) for each in statement.box)}{folds}:",
                statement.body,
            )
        case st.Realize(function=function):
            store, compute = function.schedule.store, function.schedule.compute
            apart = store and (store.kind, store.func, store.var) != (compute.kind, compute.func, compute.var)
            yield f"store {_plain(function.symbol.name)}:" if apart else "", statement.body
        case st.Produce() | st.Consume():
            yield f"{type(statement).__name__.lower()} {_plain(statement.function.symbol.name)}:", statement.body
        case st.If():
            condition = bind(statement.condition) if bind else statement.condition
            if bind and condition.op == "const":
                yield "", statement.then if condition.data else statement.otherwise
            else:
                yield f"if {show_term(condition)}:" if bind else "", statement.then
                yield "else:" if bind and statement.otherwise else "", statement.otherwise
        case st.Store():
            yield f"{_plain(statement.stage.function.symbol.name)}(...) = ...", ()
        case st.Prefetch() if bind:
            yield f"prefetch {statement.target.label} {' x '.join(span(*each) for each in statement.box)}", ()


def _plain(name: str) -> str:
    return re.sub(r"\$\d+", "", name)


def _loop_name(name: str) -> str:
    return ".".join(part.partition("$")[0] for part in name.split("."))


def show_term(root: Term, texts: dict[Term, str] | None = None) -> str:
    texts = {} if texts is None else texts
    if root not in texts:
        term = as_people_write(root)
        texts[root] = shortened(_show(term, [show_term(arg, texts) for arg in term.args]))
    return texts[root]


def as_people_write(term: Term) -> Term:
    """Undoes two normal forms: `b - a <= 0` for `b <= a`, and `min(a - 1, b - 1) + 1` for `min(a, b)`."""
    if term.op == "le" and term.args[1] is ZERO and not term.reads:
        atoms, offset = alg.parts(term.args[0])
        left = alg.linear({atom: factor for atom, factor in atoms.items() if factor > 0}, 0)
        left = alg.add(left, offset) if left is ZERO else left
        return make("le", term.type, (left, alg.sub(left, term.args[0])))
    if term.op == "linear" and term.data[0] == (1,) and term.args[0].op in ("min", "max"):
        return make(term.args[0].op, term.type, tuple([alg.add(arg, term.data[1]) for arg in term.args[0].args]))
    return term


def _place_in_a_sum(pair: tuple[Term, tuple[int, str]]) -> tuple[bool, int, str]:
    atom, (factor, text) = pair
    return not atom.free, -abs(factor), text


def _show(term: Term, args: list[str]) -> str:
    grouped = [
        f"({text})" if arg.op == "linear" or arg.op in INFIX else text
        for arg, text in zip(term.args, args, strict=True)
    ]
    match term.op:
        case "const":
            return str(term.data)
        case "symbol":
            return str(term.data.rpartition(".")[2].replace("$", "."))
        case "param":
            return str(term.data.name)
        case "field":
            return f"{term.data[0].label}.{term.data[1]}.{term.data[2]}"
        case "load":
            return f"{term.data[0].label}[{', '.join(args)}]"
        case "linear":
            scaled = [
                (factor, text if abs(factor) == 1 else f"{abs(factor)}*{text}")
                for factor, text in zip(term.data[0], grouped, strict=True)
            ]
            # Loop variables come first, as people write them.
            scaled = [each for _, each in sorted(zip(term.args, scaled, strict=True), key=_place_in_a_sum)]
            scaled += [(term.data[1], str(abs(term.data[1])))] if term.data[1] else []
            text = "".join(
                f" {'+' if factor > 0 else '-'} {part}" for factor, part in sorted(scaled, key=lambda s: s[0] < 0)
            )
            return text[3:] if text[1] == "+" else "-" + text[3:]
        case "le":
            return f"{args[0]} <= {args[1]}"
    return f" {INFIX[term.op]} ".join(grouped) if term.op in INFIX else f"{term.op}({', '.join(args)})"
