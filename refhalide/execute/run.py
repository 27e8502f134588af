"""One replay from start to finish."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.evaluation import Binding
from refhalide.execute.findings import Finding
from refhalide.execute.machine import Machine
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.statistics import FuncStats, Region, Replay
from refhalide.execute.stepping import Stepper, note_allocation
from refhalide.execute.tracing import Listener, Tracer
from refhalide.ir.errors import HalideError, show_point
from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.limits import deep_recursion
from refhalide.ir.program import Array, Request
from refhalide.lower.lowering import lower
from refhalide.lower.outline import outline


def replay(
    request: Request, sanitize: bool = False, measure: bool = False, listeners: Sequence[Listener] = ()
) -> Replay:
    """Fills the request's outputs by running its schedule. With `sanitize`, the first fault is raised as a Finding."""
    program, nest, tracer = request.program, lower(request.program), Tracer(request.program)
    with deep_recursion(), np.errstate(all="ignore"):
        outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
        bind = Binding(buffers.all_buffers(request, outputs), request.params)
        machine = Machine(bind, sanitize, [*listeners, *[tracer] * tracer.is_wanted])
        machine.stats = defaultdict(FuncStats)
        if any(arrays[0].data.size for arrays in outputs.values()):
            buffers.check_buffers(nest, request, outputs, bind)
            machine.memory = {image: Memory([array.data], array.mins, None) for image, array in request.inputs.items()}
            bounds = {}
            for func, arrays in outputs.items():
                shape = arrays[0].data.shape
                machine.memory[func] = Memory(
                    [a.data for a in arrays], arrays[0].mins, CLEAN if request.supplied else UNWRITTEN
                )
                bounds[func] = list(zip(arrays[0].mins, shape, strict=True))
                note_allocation(machine.stats[func], program.functions[func], bounds[func], shape, 1)
            if tracer.is_wanted:
                required = {
                    **nest.needed,
                    **{each: box for each, box in nest.accessed.items() if each in program.images},
                }
                tracer.begin({target: buffers.region_of(box, bind) for target, box in required.items()})
            for listener, func in [
                (listener, func) for listener in machine.listeners for func in reversed(list(outputs))
            ]:
                listener.region("Begin realization", func, bounds[func])
            Stepper(machine).run(nest.body)
            for listener, func in [(listener, func) for listener in machine.listeners for func in outputs]:
                listener.region("End realization", func, bounds[func])
            if tracer.is_wanted:
                tracer.end()
            for func, arrays in request.outputs.items():
                _deliver(machine, func, arrays)
        for func, box in nest.needed.items() if measure else ():
            machine.stats[func].needed = math.prod(max(0, extent) for extent in buffers.region_of(box, bind)[1])
    return Replay(
        {program.names[func]: machine.stats[func] for func in reversed(list(nest.needed))},
        {program.names[image]: machine.stats[image].loads for image in program.images},
        {program.names[func]: said for func, said in nest.notes.items()},
        nest.caveats,
        lambda: outline(nest, bind),
    )


def _deliver(machine: Machine, func: FuncSymbol, arrays: Sequence[Array]) -> None:
    """Crops an output to the size asked for, and checks that none of that is poison."""
    memory, mins = machine.memory[func], arrays[0].mins
    sides = zip(mins, memory.mins, arrays[0].data.shape, strict=True)
    window: Any = (*[slice(low - first, low - first + extent) for low, first, extent in sides], ...)
    for array, computed, shadow in zip(arrays, memory.arrays, memory.shadows, strict=True):
        if machine.sanitize and shadow[window].any():
            offset = np.argwhere(shadow[window].T)[0][::-1]
            where, code = show_point(func.label, (offset + np.array(mins, int)).tolist()), shadow[window][tuple(offset)]
            if code == UNWRITTEN:
                raise Finding("poison", f"The output {where} was never written.", func.source)
            cause = machine.poisons[code - 1]()
            raise Finding(cause.kind, f"The output {where} is poison: {cause.message}", cause.source)
        if computed is not array.data:
            array.data[...] = computed[window]


def query_bounds(request: Request, enlarge: bool = False) -> dict[ImageSymbol, Region]:
    """What a replay would read of each image. Those that the request does not bind count as having no points.

    With `enlarge`, the outputs first grow as they would in `replay`.
    """
    nest, images = lower(request.program), request.program.images
    absent = {
        image: Array(np.zeros((0,) * image.dimensions, image.type.dtype), (0,) * image.dimensions) for image in images
    }
    known = absent | buffers.all_buffers(request, request.outputs)
    regions: dict[ImageSymbol, Region] = {}
    with deep_recursion(), np.errstate(all="ignore"):
        if enlarge:
            known |= buffers.all_buffers(request, buffers.enlarged(nest, replace(request, inputs=known)))
        # What is read may depend on the input's own shape, as under a boundary condition.
        for _ in range(_QUERY_ROUNDS):
            bind, before = Binding(known, request.params), regions
            regions = {image: buffers.region_of(nest.accessed.get(image, []), bind) for image in images}
            for image in images.keys() - request.inputs.keys():
                mins, extents = (
                    regions[image] if image in nest.accessed else (known[image].mins, known[image].data.shape)
                )
                known[image] = Array(
                    np.broadcast_to(np.zeros((), image.type.dtype), np.maximum(extents, 0).astype(int)), mins
                )
                regions[image] = buffers.constrained(nest, image, (mins, extents), Binding(known, request.params))
            if regions == before:
                return regions
    raise HalideError("The regions that the inputs must cover do not settle: each depends on its own size.")


_QUERY_ROUNDS = 16
