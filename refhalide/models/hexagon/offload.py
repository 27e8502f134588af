"""Remote calls, and the copies that the dirty flags cause."""

import math
from collections import Counter
from dataclasses import dataclass, field

from refhalide.ir.expr import FuncSymbol
from refhalide.lower.graph import Target
from refhalide.models.addresses import point_bytes
from refhalide.models.hexagon.walk import Allocation, Call, Scope, in_order, work_in
from refhalide.models.hexagon.work import Work
from refhalide.models.iterations import Run
from refhalide.support.errors import HalideError


def mode_of(target: str) -> str:
    words = target.split("-")
    if words[0] == "hexagon":
        return "device standalone" if "qurt" in words else "simulator standalone"
    if "hvx" not in words and "hvx_128" not in words:
        raise HalideError(
            f"The target {target} has no DSP. Give one such as arm-64-android-hvx or hexagon-32-qurt-hvx, or none."
        )
    return "device offload" if words[0] == "arm" else "simulator offload"


@dataclass
class Offload:
    """`copied` has the bytes for each buffer, by whether they go to the DSP. `before` has those that each event waits
    for. The last of them, under None, is what the caller takes home."""

    calls: Counter[FuncSymbol] = field(default_factory=Counter)
    sides: dict[FuncSymbol, set[bool]] = field(default_factory=dict)
    copied: Counter[tuple[Target, bool]] = field(default_factory=Counter)
    before: Counter[Call | Work | None] = field(default_factory=Counter)

    def total(self, to_dsp: bool) -> int:
        return sum(size for (_, way), size in self.copied.items() if way == to_dsp)


def offload_of(run: Run, walk: Scope) -> Offload:
    found = Offload()
    program = run.request.program
    for event in in_order(walk):
        if isinstance(event, Call):
            found.calls[event.func] += 1
        elif isinstance(event, Work):
            found.sides.setdefault(event.func, set()).add(event.on_dsp)
    # An embedded Buffer is compiled into the DSP's own code.
    inputs = [image for image in program.images if image.role == "input"]
    arrays = {each: array for each, array in run.arrays().items() if each in inputs or each in run.outputs}
    sizes = {each: math.prod(array.data.shape) * point_bytes(program, each) for each, array in arrays.items()}
    if not isinstance(walk, Call):
        flags = _Flags(found, sizes, dict.fromkeys(inputs, False))
        flags.follow(walk)
        for func in run.outputs:
            flags.use(func, None, on_dsp=False, writes=False)
    return found


class _Flags:
    """`sizes` has the buffers that the host allocated. `dirty` says on which side one was last written, if that
    has not been copied since."""

    def __init__(self, found: Offload, sizes: dict[Target, int], dirty: dict[Target, bool]) -> None:
        self._found, self._sizes, self._dirty = found, sizes, dirty

    def follow(self, event: Scope | Work) -> None:
        if isinstance(event, Call | Work):
            for work in work_in(event):
                for target, traffic in work.traffic.items():
                    self.use(target, event, on_dsp=isinstance(event, Call), writes=traffic.written is not None)
            return
        if isinstance(event, Allocation):
            self._sizes[event.function.symbol] = event.bytes
        for each in event.body:
            self.follow(each)
        if isinstance(event, Allocation):
            del self._sizes[event.function.symbol]
            self._dirty.pop(event.function.symbol, None)

    def use(self, target: Target, event: Call | Work | None, *, on_dsp: bool, writes: bool) -> None:
        if target not in self._sizes:
            return
        if self._dirty.get(target, on_dsp) != on_dsp:
            self._found.copied[target, on_dsp] += self._sizes[target]
            self._found.before[event] += self._sizes[target]
            del self._dirty[target]
        if writes:
            self._dirty[target] = on_dsp
