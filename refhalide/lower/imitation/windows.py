"""Where Halide computes more of a sliding window than it must, and where it does not find a fold."""

from collections.abc import Sequence
from dataclasses import replace

from refhalide.lower import statements as st
from refhalide.lower.bounds import visited
from refhalide.lower.stages import Stages
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.terms import Term, walk


def with_last_update_widened(production: st.Produce, slide: st.Slide, stages: Stages) -> st.Produce:
    """Halide runs a sliding Func's last update over all that the tails of its earlier stages overwrote."""
    function = production.function
    if len(function.definitions) == 1 or len(production.group) > 1:
        return production
    *earlier, last = production.body
    low, high = production.regions[-1][slide.dimension]
    end = trailing = low if slide.upwards else high
    for statement in earlier:
        own = [
            each for each in st.within([statement]) if isinstance(each, st.Store) and each.stage.function is function
        ]
        # The general case comes after the specializations.
        first, final = visited(own[-1], own[-1].loops)[function.args[slide.dimension]]
        end = alg.minimum(end, first) if slide.upwards else alg.maximum(end, final)
    if end is trailing:
        return production
    return replace(production, body=[*earlier, *st.substituted([last], alg.Substitution({trailing: end}))])


def why_halide_does_not_fold(var: Term, d: int, span: Span, productions: Sequence[st.Produce]) -> str | None:
    """Where a fold would be sound."""
    if len(productions) > 1:
        return "it is computed in more than one place"
    [production] = productions
    has_updates = len(production.function.definitions) > 1
    for slide in [each for each in production.slides if each.var is var]:
        if slide.is_rewound and (slide.follows_consumer or has_updates):
            return (
                "Halide cannot bound a rewound window that has updates or a rewound consumer. fold_storage can insist"
            )
        leading = span[slide.upwards]
        is_clamped = any(term.op in ("min", "max") and var in term.free for term in walk([leading]))
        if slide.dimension == d and not slide.is_rewound and is_clamped:
            return "a tail or a clamp limits its window, and Halide cannot then bound it. fold_storage can insist"
    return None
