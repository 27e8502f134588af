"""What a Func must be for DMA to copy it."""

from refhalide.ir.expr import FuncSymbol
from refhalide.lower import statements as st
from refhalide.lower.accesses import Accesses
from refhalide.lower.placement import Placement
from refhalide.lower.plan import Production
from refhalide.lower.regions import Regions
from refhalide.lower.stages import Stages
from refhalide.support.errors import ScheduleError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE


def transfer_checks(
    production: Production, accesses: Accesses, stages: Stages, placement: Placement, regions: Regions
) -> list[st.Statement]:
    """It must be a plain copy, and lie inside its source. The check of the inputs sees to that for an input."""
    func = production.func
    refusal, line = f"{func.label}.hexagon_user_dma is refused: ", stages.functions[func].symbol.source
    for stage in stages.of[func]:
        value = stage.values[0]
        if stage.index or len(stage.values) > 1 or value.op != "load" or value.args != tuple(stage.site):
            raise ScheduleError(
                f"{refusal}it must be a plain copy, as in f[x, y] = g[x, y], of an input or a stored Func.",
                stage.definition.source,
            )
    source = value.data[0]
    made = placement.productions[source] if isinstance(source, FuncSymbol) else []
    checks: list[st.Statement] = []
    for site in [each.site for each in made if each.site in production.site.outwards()]:
        for (low, high), (first, last) in zip(accesses.of(source) or [], regions.window(site, source), strict=False):
            fits = alg.either(alg.both(alg.le(first, low), alg.le(high, last)), alg.le(alg.add(high, 1), low))
            text = "it copies [", low, ", ", high, f"] of {source.label}, which holds only [", first, ", ", last, "]."
            checks += [st.check(fits, line, refusal, *text)] * (fits is not TRUE)
    return checks
