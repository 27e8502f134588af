"""The shapes of loop nest that a GPU can run."""

from refhalide.ir.schedule import LoopKind
from refhalide.lower.plan import Nest, Site
from refhalide.support.errors import ScheduleError

_MOST_NESTED = 3
_DIRECTIVES = {LoopKind.GPU_BLOCK: "gpu_blocks", LoopKind.GPU_THREAD: "gpu_threads", LoopKind.GPU_LANE: "gpu_lanes"}


def check_gpu_loops(nest: Nest) -> None:
    """A kernel is up to three block loops with nothing between them, and then threads."""
    for site, loop in nest.loops.items():
        if reason := _fault(site, loop.kind):
            directive = _DIRECTIVES.get(loop.kind, loop.kind.value)
            raise ScheduleError(f"{nest.stage.title}.{directive} is refused: {site} {reason}.", loop.source)


def _fault(site: Site, kind: LoopKind) -> str | None:
    if kind.is_ordered or kind is LoopKind.VECTORIZED:
        return None
    around = [each for each in site.outwards() if each is not site]
    kinds = [each.loop.kind if each.loop else None for each in around]
    if kind is LoopKind.PARALLEL:
        return "is inside a GPU block loop" if LoopKind.GPU_BLOCK in kinds else None
    if kinds.count(kind) >= _MOST_NESTED:
        return f"would be more than {_MOST_NESTED} GPU loops of its kind deep"
    if kind is not LoopKind.GPU_BLOCK:
        return None if LoopKind.GPU_BLOCK in kinds else "is not inside a GPU block loop"
    if LoopKind.GPU_BLOCK in kinds:
        outer = around[0]
        if kinds[0] is not LoopKind.GPU_BLOCK or outer.produced:
            return "has a loop or a Func between it and the GPU block loop around it"
    return None
