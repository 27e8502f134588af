"""The algorithm under the plainest schedule, which shares no split, tail, window or fold with the user's."""

from dataclasses import replace

from refhalide.execute import query_bounds
from refhalide.execute.buffers import covers
from refhalide.ir.program import Function, Request
from refhalide.ir.schedule import Banking, FuncSchedule, Level, StorageDim
from refhalide.schedule.directives import plain_schedule
from refhalide.support.errors import HalideError


def plain_request(request: Request, keep_inlining: bool = False) -> Request:
    """Every Func at root with plain loops, filling the same outputs.

    With `keep_inlining`, what the user left inline stays so: a Func read at an unbounded index cannot be at root.
    """
    program = request.program
    plain = replace(
        program,
        functions={symbol: _plain(function, keep_inlining) for symbol, function in program.functions.items()},
        images={
            symbol: replace(image, wrappers=(), traced=False, banking=Banking())
            for symbol, image in program.images.items()
        },
        directives=(),
    )
    return replace(request, program=plain)


def algorithm_fits_inputs(request: Request) -> bool:
    """True if bounds inference shows that only the schedule can have read outside an input."""
    for keep_inlining in (False, True):
        try:
            read = query_bounds(plain_request(request, keep_inlining))
        except HalideError:
            continue
        if all(covers(array, read[image]) for image, array in request.inputs.items()):
            return True
    return False


def _plain(function: Function, keep_inlining: bool) -> Function:
    schedule = FuncSchedule(
        stages=tuple(plain_schedule(function.symbol, definition) for definition in function.definitions),
        storage=tuple(map(StorageDim, function.args)),
        compute=Level("inline" if keep_inlining and function.schedule.compute.kind == "inline" else "root"),
    )
    return replace(function, schedule=schedule)
