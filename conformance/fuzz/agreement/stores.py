"""Does the replay make the same stores as Halide, in the same order and in allocations of the same size?"""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.protocol import Job
from conformance.backends.replay import ReplayBackend
from conformance.fuzz.agreement import traces
from conformance.fuzz.agreement.allocations import DEBUG_FILTER, largest_allocations
from conformance.fuzz.agreement.outcome import Outcome, of_difference, of_result
from conformance.recipes.recording import recipe_of
from conformance.support.settings import Settings
from conformance.verdict.judging import judge
from conformance.verdict.reference import reference_for, with_own_outputs
from refhalide.execute import replay
from refhalide.ir.program import Request
from refhalide.ir.schedule import TailStrategy
from refhalide.support.errors import HalideError, UnsupportedError

STORES, STORES_FURTHER_OUT = "stores, with storage where it is computed", "stores, with storage further out"
REGIONS, ALLOCATIONS = "largest realized regions", "allocation sizes"
_MOST_STORES = 20_000
_TARGET = "host-strict_float-trace_stores-trace_realizations"
# With one thread, parallel loops run in order.
_ENVIRONMENT = {"HL_NUM_THREADS": "1", "HL_DEBUG_CODEGEN": DEBUG_FILTER}


class _TracedJit:
    """Keeps what Halide printed: the log of its passes, and then the trace."""

    printed = ""

    def run(self, job: Job) -> list[NDArray[Any]]:
        task = {"do": "realize", "target": _TARGET, "size": job.size, "keep_printed": True, **client.program_of(job)}
        task["outputs"] = [client.packed(array) for array in job._outputs if job._request.supplied]
        reply = client.ask(task, job.timeout, _ENVIRONMENT)
        self.printed = reply["printed"]
        return list(reply["outputs"])


def compare(request: Request) -> list[Outcome]:
    """Both sides' values, and if Halide ran, the rest. Where the replay fails or refuses, so does each other check."""
    if count_stores(request) > _MOST_STORES:
        return [Outcome("left out", f"more than {_MOST_STORES:,} stores")]
    reference = reference_for(request, Settings(full=True))
    jit = _TracedJit()
    theirs = judge("halide", jit, request, reference, Settings())
    ours = judge("replay", ReplayBackend(), request, reference, Settings())
    if theirs.status == "unavailable":
        raise UnsupportedError(theirs.message)
    if not jit.printed:
        return [of_result(theirs), of_result(ours)._replace(check="replay, where Halide did not run")]
    stores_check = STORES_FURTHER_OUT if _has_storage_further_out(request) else STORES
    if ours.status == "match":
        differences = _differences(request, jit.printed)
        rest = list(map(of_difference, (stores_check, REGIONS, ALLOCATIONS), differences))
    else:
        rest = [Outcome(check, "not replayed") for check in (stores_check, REGIONS, ALLOCATIONS)]
    return [of_result(theirs), of_result(ours), *rest]


def count_stores(request: Request) -> int:
    """Zero for a schedule that is refused."""
    try:
        return sum(each.stores for each in replay(with_own_outputs(request), measure=True).funcs.values())
    except HalideError:
        return 0


def _has_storage_further_out(request: Request) -> bool:
    schedules = [function.schedule for function in request.program.functions.values()]
    return any(each.store not in (None, each.compute) for each in schedules)


def _differences(request: Request, printed: str) -> tuple[str, str, str]:
    """In the stores, in the regions and in the allocations."""
    theirs = traces.parse(printed)
    ours = traces.Trace()
    funcs = replay(with_own_outputs(request), measure=True, listeners=[ours]).funcs
    our_sizes: dict[str, int] = {}
    for name, stats in funcs.items():
        if stats.allocation is not None:
            func = traces.plain_name(name)
            our_sizes[func] = max(our_sizes.get(func, 0), traces.volume(stats.allocation))
    their_sizes = {func: size for func, size in largest_allocations(printed, theirs.boxes).items() if size is not None}
    return (
        traces.first_difference(traces.unmasked(theirs, _masked(request), ours.stores), ours.stores),
        _by_func(theirs.largest_boxes(), ours.largest_boxes()),
        _by_func(their_sizes, {func: our_sizes.get(func, 0) for func in their_sizes}),
    )


def _masked(request: Request) -> set[str]:
    """The Funcs whose vector stores might carry a mask, which Halide's trace leaves out."""
    steps = recipe_of(request).steps
    if not any(step.name == "vectorize" for step in steps):
        return set()
    return {traces.plain_name(step.stage.target.name) for step in steps if TailStrategy.PredicateStores in step.args}


def _by_func(theirs: Mapping[str, object], ours: Mapping[str, object]) -> str:
    differing = [func for func in sorted({*theirs, *ours}) if theirs.get(func) != ours.get(func)]
    return "\n".join(f"{func}: {theirs.get(func)} in Halide, and {ours.get(func)} here" for func in differing)
