"""One definition of a Func, as the file has it and as the front end is given it."""

import re
from dataclasses import dataclass

from refhalide.interop.hlpipe.expressions import Scope, Translator
from refhalide.interop.hlpipe.tables import Damaged, Table
from refhalide.interop.hlpipe.terms import Term, Terms
from refhalide.lang.expressions.coercion import as_node
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.variables import RDom, RVar, Var
from refhalide.lang.functions.func import Func


@dataclass(frozen=True)
class Written:
    """Equal for definitions that are written alike. `ranges` has each reduction variable's name, min and extent."""

    args: tuple[Term, ...]
    values: tuple[Term, ...]
    predicate: Term | None
    ranges: tuple[tuple[str, Term, Term], ...]

    @property
    def roots(self) -> list[Term]:
        ends = [end for _, low, extent in self.ranges for end in (low, extent)]
        return [*self.args, *self.values, *filter(None, [self.predicate]), *ends]


def written_in(table: Table, terms: Terms) -> Written:
    predicate = terms.optional(table, "predicate")
    return Written(
        terms.each(table, "args"),
        terms.each(table, "values"),
        None if predicate and predicate.kind == "number" and predicate.detail else predicate,
        tuple(
            (each.text("name"), terms.one(each, "min"), terms.one(each, "extent"))
            for each in table.table("schedule", "StageSchedule").tables("ranges", "Range")
        ),
    )


def define(func: Func, args: list[str], written: Written, scope: Scope) -> None:
    domain, variables = domain_of(args, written, scope)
    if domain and not func.defined():
        raise Damaged(f"the first definition of {func.name()} is a reduction")
    inside = Translator(scope, variables)
    point, values = ([as_node(inside(each)) for each in terms] for terms in (written.args, written.values))
    func._record.define(point, values, domain._domain if domain else None)


def domain_of(
    args: list[str], written: Written, scope: Scope, steps: int = 0
) -> tuple[RDom | None, dict[str, Var | RVar]]:
    """Its RDom, and its variables by their names in the file. With `steps`, the RDom has that many more, innermost."""
    outside = Translator(scope)
    variables: dict[str, Var | RVar] = {name: Var(name) for name in args}
    names = [name for name, _, _ in written.ranges]
    region = [(outside(low), outside(extent)) for _, low, extent in written.ranges]
    if steps or (written.predicate and not region):
        # rfactor can leave a predicate with no reduction variable, and only an RDom can carry one.
        region.insert(0, (Expr(0), Expr(max(1, steps))))
    if not region:
        return None, variables
    domain = RDom(region, _stem(names) if names else "once")
    variables |= {name: domain[position] for position, name in enumerate(names, len(region) - len(names))}
    if written.predicate:
        domain.where(Translator(scope, variables, Translator(scope, variables))(written.predicate))
    return domain, variables


def _stem(names: list[str]) -> str:
    """The RDom's own name. After rfactor its variables are split ones, with nothing in common."""
    stem = names[0].removesuffix("$x")
    is_whole = names[:4] == [f"{stem}${axis}" for axis in "xyzw"[: len(names)]]
    return re.sub(r"\W", "_", stem if is_whole else "_".join(name.rpartition(".")[2] for name in names))
