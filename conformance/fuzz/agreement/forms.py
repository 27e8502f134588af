"""The oracle's two forms, held to each other at every point of the outputs, defined or not."""

import numpy as np

from conformance.fuzz.agreement.outcome import DIFFERENT, SAME, Outcome
from oracle.algorithm import last_stages
from oracle.arrays.engine import Engine
from oracle.arrays.errors import FormsDisagree
from oracle.arrays.flaws import Flaws
from oracle.arrays.outputs import output_boxes, output_tables
from oracle.arrays.regions import point_in
from oracle.arrays.spot_checks import compare, stored_at
from oracle.evaluate import worst
from oracle.stages import Interpreter
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion


def both_forms(request: Request) -> list[Outcome]:
    """The label says whether some points were undefined."""
    try:
        undefined, points = _count_undefined(request)
        if _is_refused(request) != bool(undefined):
            raise FormsDisagree(f"{undefined} points are undefined, and the verdict says otherwise")
    except FormsDisagree as error:
        return [Outcome("forms", DIFFERENT, error.message, is_failure=True)]
    share = "none" if not undefined else "all" if undefined == points else "some"
    return [Outcome("forms", f"{SAME}, and {share} of the points undefined")]


def _count_undefined(request: Request) -> tuple[int, int]:
    stages, boxes = last_stages(request.program), output_boxes(request)
    pixels = Interpreter(request, stages)
    arrays = Engine(request, stages, Flaws(), lambda share: None, prints=False)
    undefined = 0
    with deep_recursion(), np.errstate(all="ignore"):
        arrays.compute(boxes)
        for func, box in boxes.items():
            for position in range(box.size):
                point = point_in(box, position)
                values = pixels.at(stages[func], point)
                compare(stages[func], point, values, stored_at(stages[func], arrays.tables[func], point))
                undefined += bool(worst(values))
    return undefined, sum(box.size for box in boxes.values())


def _is_refused(request: Request) -> bool:
    try:
        output_tables(request)
    except FormsDisagree:
        raise
    except HalideError:
        return True
    return False
