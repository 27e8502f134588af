"""Which stage goes wrong first. A backend shows only its outputs, so this runs it on parts of the pipeline."""

from collections.abc import Callable

import numpy as np

from conformance.recipes.building import request_of
from conformance.recipes.editing import at_root, ending_at
from conformance.recipes.recipe import Recipe
from conformance.recipes.recording import recipe_of
from refhalide.execute.buffers import all_buffers, region_of
from refhalide.execute.evaluation import Binding
from refhalide.execute.statistics import Region
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.lower.lowering import needed_of
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

MOST_RUNS = 24


class _OutOfRuns(Exception):
    pass


def first_wrong_stage(request: Request, status_of: Callable[[Request], str]) -> list[str]:
    """Sentences for the verdict on a request that a backend gets wrong. `status_of` judges it on another."""
    try:
        search = _Search(request, status_of)
        return search.sentences() if len(search.stages) > 1 else []
    except _OutOfRuns:
        return [f"The first stage to go wrong was not found in {MOST_RUNS} runs."]
    except HalideError as error:
        return [f"The first stage to go wrong was not looked for: {error.message}"]


class _Search:
    def __init__(self, request: Request, status_of: Callable[[Request], str]) -> None:
        self._status_of = status_of
        self._runs = 0
        self._recipe = recipe = recipe_of(request)
        bind = Binding(all_buffers(request, request.outputs), request.params)
        with deep_recursion(), np.errstate(all="ignore"):
            needed = {func: region_of(box, bind) for func, box in needed_of(request.program).items()}
        self._regions: dict[FuncSymbol, Region] = {func: needed[func] for func in recipe.funcs if func in needed}
        self.stages = [(func, index) for func in self._regions for index in range(len(recipe.funcs[func]))]

    def sentences(self) -> list[str]:
        untried = []
        for func, index in self.stages[:-1]:
            status = self._status(ending_at(self._recipe, func, index, self._regions[func]))
            if status == "mismatch":
                return [f"The first stage to go wrong is {_title(func, index)}: computed at root, it already differs."]
            if status != "match":
                untried.append(_title(func, index))
        but = f", but for {', '.join(untried)}, which could not be run so" if untried else ""
        lines = [f"Computed at root, each stage before {_title(*self.stages[-1])} is right{but}."]
        moved = {func: at_root(self._recipe, func) for func in self._regions if func not in self._recipe.outputs}
        cures = [f.label for f, each in moved.items() if each is not self._recipe and self._status(each) == "match"]
        if cures:
            return [
                *lines,
                f"It goes wrong where {cures[0]} is placed: with {' or '.join(cures)} at root, all is right.",
            ]
        return [*lines, f"So the first stage to go wrong is {_title(*self.stages[-1])}, or a Func inlined in it."]

    def _status(self, recipe: Recipe) -> str:
        self._runs += 1
        if self._runs > MOST_RUNS:
            raise _OutOfRuns
        try:
            return self._status_of(request_of(recipe))
        except HalideError:
            return "refused"


def _title(func: FuncSymbol, index: int) -> str:
    return func.label + (f".update({index - 1})" if index else "")
