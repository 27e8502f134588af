"""What a loop nest asks of its input and output buffers, and the checks that they give it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from refhalide.execute.evaluation import Binding
from refhalide.execute.statistics import Region
from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.program import Array, Request
from refhalide.ir.schedule import Split
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.printer import show_term
from refhalide.lower.stages import Box
from refhalide.lower.statements import LoopNest
from refhalide.support.errors import HalideError, InputBoundsError, boundary_advice, show_point, show_region
from refhalide.support.limits import memory_limit, past_memory_limit
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import walk

Outputs = Mapping[FuncSymbol, tuple[Array, ...]]


def all_buffers(request: Request, outputs: Outputs) -> dict[ImageSymbol, Array]:
    """The array behind every input and output buffer."""
    buffers = dict(request.inputs)
    for func, declared in request.program.buffers.items():
        buffers |= {each.symbol: array for each, array in zip(declared, outputs[func], strict=True)}
    return buffers


def region_of(box: Box, bind: Binding) -> Region:
    """The mins and extents of a box, in this run."""
    return tuple(bind.number(low) for low, _ in box), tuple(bind.number(alg.extent(*span)) for span in box)


def covers(array: Array, region: Region) -> bool:
    """Whether the array has every point of the region."""
    mins, extents = region
    if any(extent <= 0 for extent in extents):
        return True
    sides = zip(array.mins, array.data.shape, mins, extents, strict=True)
    return all(first <= low and low + extent <= first + size for first, size, low, extent in sides)


def constrained(nest: LoopNest, image: ImageSymbol, region: Region, bind: Binding) -> Region:
    """The region with any min or extent that a constraint fixes."""
    fields = {"min": list(region[0]), "extent": list(region[1])}
    for owner, field, dimension, value, _ in nest.promises:
        if owner is image and field in fields:
            fields[field][dimension] = bind.number(value)
    return tuple(fields["min"]), tuple(fields["extent"])


def enlarged(nest: LoopNest, request: Request) -> Outputs:
    """Outputs with room for what the schedule writes beyond the size asked for. They are cropped after the run."""
    bind = Binding(all_buffers(request, request.outputs), request.params)
    outputs = dict(request.outputs)
    for func, arrays in request.outputs.items():
        mins, extents = region_of(nest.accessed[func], bind)
        if not covers(arrays[0], (mins, extents)):
            lows = np.minimum(mins, arrays[0].mins)
            shape = np.maximum(np.add(mins, extents), np.add(arrays[0].mins, arrays[0].data.shape)) - lows
            if (size := math.prod(shape.tolist()) * sum(array.data.itemsize for array in arrays)) > memory_limit():
                what = f"Enlarging {func.label} to {show_region(lows.tolist(), shape.tolist())} for its schedule"
                raise HalideError(past_memory_limit(what, size), func.source)
            outputs[func] = tuple(Array(np.zeros(shape, a.data.dtype, order="F"), tuple(lows.tolist())) for a in arrays)
    return outputs


@dataclass(frozen=True)
class Shortfall:
    """A buffer that is smaller than bounds inference asks. The `caveat` is for a run that stays inside it anyway.

    If an index `depends_on_data`, other data may not.
    """

    error: HalideError
    caveat: str
    depends_on_data: bool


def check_buffers(nest: LoopNest, request: Request, outputs: Outputs, bind: Binding) -> None:
    """Raises HalideError if a buffer breaks a constraint or is smaller than bounds inference asks."""
    check_constraints(nest, request, outputs, bind)
    if found := shortfall(nest, request, outputs, bind):
        raise found.error


def check_constraints(nest: LoopNest, request: Request, outputs: Outputs, bind: Binding) -> None:
    """Raises HalideError if a buffer breaks one."""
    buffers = all_buffers(request, outputs)
    for image, field, dimension, value, source in nest.promises:
        if field == "stride" and image.role == "output" and not request.supplied:
            continue
        actual = buffers[image].field(field, dimension)
        array = buffers[image].data
        if actual != bind.number(value) and not (field == "stride" and (array.shape[dimension] <= 1 or not array.size)):
            raise HalideError(
                f"{image.label} must have {field} {bind.number(value)} in dimension {dimension}, and has {actual}. "
                f"Copy the buffer into that layout, or change it with dim({dimension}).set_{field}().",
                source,
            )


def shortfall(nest: LoopNest, request: Request, outputs: Outputs, bind: Binding) -> Shortfall | None:
    """Of several, one that depends on data comes first."""
    found = []
    for target, box in nest.accessed.items():
        region = region_of(box, bind)
        array = request.inputs[target] if isinstance(target, ImageSymbol) else outputs[target][0]
        if covers(array, region):
            continue
        error = (
            _input_too_small(nest, target, array, region)
            if isinstance(target, ImageSymbol)
            else HalideError(
                f"The schedule of {target.label} accesses {show_region(*region)}, and its buffer covers only "
                f"{array.region}. Use a larger buffer, or the GuardWithIf tail.",
                target.source,
            )
        )
        caveat = (
            f"Bounds inference asks for {show_region(*region)} of {target.label}, which covers only {array.region}. "
            "The run stays inside it, but Halide may refuse it."
        )
        found.append(Shortfall(error, caveat, _is_indexed_by_data(nest, target, array, region)))
    return max(found, key=lambda each: each.depends_on_data, default=None)


def _is_indexed_by_data(nest: LoopNest, target: Target, array: Array, region: Region) -> bool:
    """In a dimension in which the array falls short."""
    sides = zip(array.mins, array.data.shape, *region, strict=True)
    short = [d for d, (first, size, low, extent) in enumerate(sides) if low < first or low + extent > first + size]
    for stage in {each.stage for each in st.within(nest.body) if isinstance(each, st.Store)}:
        terms = walk([*stage.site, *stage.values, stage.predicate])
        points = [term.args for term in terms if term.op == "load" and term.data[0] is target]
        points += [tuple(stage.site)] if stage.function.symbol is target else []
        if any(point[d].reads for point in points for d in short):
            return True
    return False


def _input_too_small(nest: LoopNest, image: ImageSymbol, array: Array, region: Region) -> InputBoundsError:
    corners = itertools.product(*[(low, low + extent - 1) for low, extent in zip(*region, strict=True)])
    corner = next(point for point in corners if not covers(array, (point, (1,) * len(point))))
    stage = nest.readers[image][0]
    terms = walk([*stage.site, *stage.values, stage.predicate])
    loads = [show_term(term) for term in terms if term.op == "load" and term.data[0] is image]
    accesses = ", ".join(loads[:4]) + (", ..." if len(loads) > 4 else "")
    schedules = [each for reader in nest.readers[image] for each in reader.function.schedule.stages]
    tails = ""
    if any(isinstance(step, Split) for each in schedules for step in each.rewrites):
        tails += " The tail of a split reads further than the algorithm does, unless it is GuardWithIf."
    if any(reader.function.schedule.is_transfer for reader in nest.readers[image]):
        tails += " A Func that hexagon_user_dma copies must lie wholly inside its source."
    return InputBoundsError(
        f"{stage.title} reads {accesses}, which reaches {show_point(image.label, corner)}: it needs "
        f"{show_region(*region)}, but the input covers only {array.region}. {boundary_advice(image.label)}{tails}",
        stage.definition.source,
    )
