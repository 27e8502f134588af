"""Whole outputs from the array form, in pieces if memory is short."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from oracle.algorithm import Stage, last_stages
from oracle.arrays.engine import Engine
from oracle.arrays.errors import FormsDisagree, OutOfMemory
from oracle.arrays.flaws import UNDEF_FLAW, Flaws
from oracle.arrays.regions import Box, point_in
from oracle.arrays.tables import Table
from oracle.stages import Interpreter
from oracle.undefined import never_stored
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion, memory_advice

Report = Callable[[float], object]
Wanted = Mapping[FuncSymbol, Box]
# More pieces than this would repeat too much of the work that they share.
_MOST_HALVINGS = 12


def output_boxes(request: Request) -> dict[FuncSymbol, Box]:
    return {func: Box(arrays[0].mins, arrays[0].data.shape) for func, arrays in request.outputs.items()}


def output_tables(
    request: Request, report: Report = lambda share: None, kind: Callable[..., Engine] = Engine
) -> dict[FuncSymbol, Table]:
    """Raises the error behind the first undefined point, if there is one, and Unfinished if it cannot finish."""
    stages = last_stages(request.program)
    boxes = output_boxes(request)
    whole = {func: Table.empty(box, stages[func].function.types) for func, box in boxes.items()}
    with deep_recursion(), np.errstate(all="ignore"):
        Interpreter(request, stages).check_requirements()
        wanted = {func: box for func, box in boxes.items() if box.size}
        for func, piece in _pieces(partial(kind, request, stages, report=report), stages, wanted, _MOST_HALVINGS):
            if piece.region == boxes[func]:
                whole[func] = piece
            else:
                whole[func].paste(piece)
    return whole


def _pieces(
    start: Callable[..., Engine], stages: Mapping[FuncSymbol, Stage], wanted: Wanted, halvings: int
) -> Iterator[tuple[FuncSymbol, Table]]:
    try:
        yield from _defined_tables(start, stages, wanted).items()
        return
    except OutOfMemory as error:
        if not halvings or sum(box.size for box in wanted.values()) == 1:
            raise OutOfMemory(f"The oracle cannot finish: {error.message}. {memory_advice()}", error.source) from None
    for half in _halves(wanted):
        yield from _pieces(start, stages, half, halvings - 1)


def _halves(wanted: Wanted) -> list[Wanted]:
    if len(wanted) > 1:
        return [{func: box} for func, box in wanted.items()]
    [(func, box)] = wanted.items()
    longest = max(reversed(range(len(box.extents))), key=box.extents.__getitem__)
    return [{func: half} for half in box.halves(longest)]


def _defined_tables(
    start: Callable[..., Engine], stages: Mapping[FuncSymbol, Stage], wanted: Wanted
) -> dict[FuncSymbol, Table]:
    engine = start(Flaws(), prints=True)
    engine.compute(wanted)
    tables = {func: engine.tables.pop(func).cropped(box) for func, box in wanted.items()}
    for func, table in tables.items():
        flaws = [planes.pop("flaw").reshape(-1) for planes in table.elements if "flaw" in planes]
        firsts = [(position, flaw[position]) for flaw in flaws if flaw[position := int(np.argmax(flaw != 0))]]
        if firsts:
            position, flaw = min(firsts, key=lambda first: first[0])
            if flaw == UNDEF_FLAW:
                raise never_stored(stages[func], point_in(table.region, position))
            raise _cause(start(Flaws(watched=int(flaw)), prints=False), wanted)
    return tables


def _cause(watching: Engine, wanted: Wanted) -> HalideError:
    try:
        watching.compute(wanted)
    except HalideError as error:
        return error.with_traceback(None)
    return FormsDisagree("an undefined value did not come again")
