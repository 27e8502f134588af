"""What `refhalide explain` says, for the command and for Python."""

import math
import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.backends.replay import replay_schedule
from conformance.support import progress
from conformance.teaching.advice import advice_for
from refhalide.ir.program import Realizable, Request, request_of
from refhalide.models.choice import Model, analysed, model_named
from refhalide.models.cpu.analysis import Cpu
from refhalide.models.report import Analysis
from refhalide.support.notebooks import preformatted
from refhalide.view import explanation


@dataclass(frozen=True)
class Explanation:
    """Print it for the loop nest and its costs. Jupyter shows it by itself."""

    _text: str
    _data: dict[str, Any] = field(repr=False)
    _analysis: Analysis | None = field(repr=False)
    _caveats: tuple[str, ...] = field(repr=False)

    def as_data(self) -> dict[str, Any]:
        """As `explain --json` prints it."""
        return self._data

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return preformatted(self._text)


def explain(f: Realizable, sizes: Any = (), model: str = "") -> Explanation:
    """The loop nest, regions, work and memory of `f.realize(sizes)`. `model` is what --model takes."""
    return explained(request_of(f, sizes), model_named(model) if model else None)


def explained(request: Request, model: Model | None, target: str = "") -> Explanation:
    measured = replay_schedule(request, only_counts=True)
    points = math.prod(request.size)
    text = explanation.as_text(measured, points)
    data = {**explanation.as_data(measured, points), "size": list(request.size)}
    if model is None:
        return Explanation(text, data, None, tuple(measured.caveats))
    with progress.waiting("model"):
        analysis = analysed(model, request, target)
        advice = advice_for(request, model) if isinstance(model, Cpu) else None
    text += f"\n\n{analysis.as_text()}"
    if advice is not None:
        analysis = replace(analysis, data={**analysis.data, "advice": [each.as_data() for each in advice]})
        lines = [
            line
            for each in advice
            for line in [*textwrap.wrap(each.message, 110), *textwrap.indent(each.directive, "    ").splitlines()]
        ]
        text += "\n  ".join(["\n\nAdvice", *(lines or ["None of the changes that were tried lowers the estimate."])])
    return Explanation(text, {**data, "model": analysis.as_data()}, analysis, tuple(measured.caveats))
