"""DMA: a Func that it copies must be a plain copy, and lie inside its source."""

from collections.abc import Sequence

from refhalide.lower import statements as st
from refhalide.lower.allocation import accesses_of
from refhalide.lower.bounds import is_within
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stages
from refhalide.support.errors import ScheduleError
from refhalide.symbolic.terms import TRUE


def check_transfers(body: st.Block, stages: Stages) -> st.Block:
    """The check of the inputs sees to one whose source is an input."""
    if not any(stages.functions[func].schedule.is_transfer for func in stages.realized):
        return body
    checks: dict[st.Statement, list[st.Check]] = {}
    # A Func is produced before it is read, so its latest production is the one that a reader sees.
    latest: dict[Target, st.Produce] = {}
    for each in st.within(body):
        if isinstance(each, st.Produce):
            latest[each.function.symbol] = each
            if each.function.schedule.is_transfer:
                source = _source(each, stages)
                checks[each] = _inside_source(each, latest[source], stages) if source in latest else []

    def rule(statement: st.Statement) -> st.Block | None:
        if not checks.get(statement):
            return None
        return [st.inside(statement, lambda block: _after(checks[statement], st.rewritten(block, rule)))]

    return st.rewritten(body, rule)


def _after(checks: Sequence[st.Check], body: st.Block) -> st.Block:
    """A production that is skipped is not checked."""
    if len(body) == 1 and isinstance(body[0], st.If) and body[0].purpose is st.Purpose.OTHER:
        return st.when(body[0].condition, [*checks, *body[0].then])
    return [*checks, *body]


def _source(production: st.Produce, stages: Stages) -> Target:
    func = production.function.symbol
    for stage in stages.of[func]:
        value = stage.values[0]
        if stage.index or len(stage.values) > 1 or value.op != "load" or value.args != tuple(stage.site):
            raise ScheduleError(
                f"{func.label}.hexagon_user_dma is refused: "
                "it must be a plain copy, as in f[x, y] = g[x, y], of an input or a stored Func.",
                stage.definition.source,
            )
    source: Target = value.data[0]
    return source


def _inside_source(copy: st.Produce, source: st.Produce, stages: Stages) -> list[st.Check]:
    func, name = copy.function.symbol, source.function.symbol.label
    checks = []
    for read, held in zip(accesses_of(copy.body, stages).of(source.function.symbol) or [], source.window, strict=False):
        text = "it copies [", read[0], ", ", read[1], f"] of {name}, which holds only [", held[0], ", ", held[1], "]."
        checks.append(
            st.check(is_within(read, held), func.source, f"{func.label}.hexagon_user_dma is refused: ", *text)
        )
    return [each for each in checks if each.condition is not TRUE]
