"""From a job's data to the arguments that compiled code takes: in its order, and as large and laid out as it asks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from conformance.backends.native.transfer import Argument, Declared, Dimension, Role
from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support.layouts import cropped
from conformance.support.settings import Growth
from refhalide.ir.program import Array
from refhalide.ir.types import U64
from refhalide.support.errors import HalideError, UnsupportedError

_CONTEXT = "__user_context"
_POISON = 0xA5
# Rows that the code has not fixed start at multiples of this many elements, which meets any alignment that it asks.
_ROW_ELEMENTS = 128


def arguments_of(job: Job, has_padded_rows: bool = False) -> list[Argument]:
    """By our names. The outputs come last, in their order."""
    request, program = job._request, job._request.program
    outputs = [image for func in request.outputs for image in program.buffers[func]]
    return [
        *(
            Argument(param.name, Role.PARAM, param.type, Array(np.array(value, param.type.dtype), ()))
            for param, value in request.params.items()
        ),
        *(
            Argument(each.name, Role.INPUT, each.type, array, program.images[each].alignment, has_padded_rows)
            for each, array in job._inputs.items()
        ),
        *(
            Argument(each.name, Role.OUTPUT, each.type, each.of(request), image.alignment, has_padded_rows)
            for each, image in zip(request.elements(), outputs, strict=True)
        ),
    ]


def matched(declared: Sequence[Declared], job: Job, names: Mapping[str, str]) -> list[Argument]:
    """An argument for each declared one. `names` has our name for each of Halide's, where they differ.

    Inputs and Params are matched by name, or else where only one is left that fits. Outputs are matched in order.
    """
    given = arguments_of(job)
    outputs = [each for each in given if each.role is Role.OUTPUT]
    if (count := sum(each.role is Role.OUTPUT for each in declared)) != len(outputs):
        raise HalideError(f"The code has {count} outputs, and the SPEC has {len(outputs)}.")
    by_name = {each.name: each for each in given if each.role is not Role.OUTPUT}
    wanted = {names.get(each.name, each.name) for each in declared if each.role is not Role.OUTPUT}
    spare = [each for name, each in by_name.items() if name not in wanted]
    found = []
    for each in declared:
        argument = outputs.pop(0) if each.role is Role.OUTPUT else by_name.get(names.get(each.name, each.name))
        if argument and not each.fits(argument):
            raise HalideError(
                f"The code and the SPEC give {argument.name} different types or numbers of dimensions. "
                f"The code's is {each}."
            )
        found.append(argument or _stand_in(each, spare, job))
    for unused in spare:
        job.note(f"The code takes no {unused.name}.")
    return found


def _stand_in(declared: Declared, spare: list[Argument], job: Job) -> Argument:
    """For what the SPEC does not name. A Generator keeps in its signature an input that it never reads."""
    default = Array(np.frombuffer(declared.default, np.uint64).reshape(()), ())
    if declared.name == _CONTEXT:
        return Argument(declared.name, Role.PARAM, U64, default)
    fitting = [each for each in spare if declared.fits(each)]
    if len(fitting) > 1:
        raise HalideError(
            f"The code wants {declared.name}, which could be the SPEC's {' or '.join(each.name for each in fitting)}. "
            "Give them the same names."
        )
    if fitting:
        job.note(f"The code's {declared.name} was given the SPEC's {fitting[0].name}.")
        spare[:] = [each for each in spare if each is not fitting[0]]
        return fitting[0]
    if declared.role is Role.PARAM:
        job.note(f"The SPEC does not use the code's Param {declared.name}, so that has its default.")
        return Argument(declared.name, Role.PARAM, U64, default)
    return Argument(declared.name, Role.ABSENT, U64, default)


def fitted(arguments: Sequence[Argument], asked: Sequence[Sequence[Dimension]], growth: Growth) -> list[Argument]:
    """With the outputs enlarged, if `growth` allows that, and in the code's layout where that is not planar."""
    sides = [
        (dim, low, extent)
        for each, dims in zip(arguments, asked, strict=True)
        if each.role is Role.OUTPUT
        for dim, low, extent in zip(dims, each.array.mins, each.array.data.shape, strict=True)
    ]
    starts_early = any(dim.min < low for dim, low, _ in sides)
    ends_late = any(dim.min + dim.extent > low + extent for dim, low, extent in sides)
    grows = (starts_early and growth >= Growth.IF_SHIFTED) or (ends_late and growth is Growth.ALWAYS)
    found = []
    for each, dims in zip(arguments, asked, strict=True):
        is_enlarged = grows and each.role is Role.OUTPUT
        is_interleaved = bool(dims) and dims[0].stride not in (1, each.array.field("stride", 0))
        found.append(_laid_out(each, dims, is_enlarged) if is_enlarged or is_interleaved else each)
    return found


def _laid_out(argument: Argument, asked: Sequence[Dimension], is_enlarged: bool) -> Argument:
    old = argument.array
    mins, extents = list(old.mins), list(old.data.shape)
    if is_enlarged:
        ends = [max(dim.min + dim.extent, low + extent) for dim, low, extent in zip(asked, mins, extents, strict=True)]
        mins = [min(dim.min, low) for dim, low in zip(asked, mins, strict=True)]
        extents = [end - low for end, low in zip(ends, mins, strict=True)]
    strides, reach = _strides(asked, extents)
    if reach * old.data.itemsize >= 2**30:
        raise UnsupportedError(f"The harness has no room for the region that the code wants of {argument.name}.")
    memory = np.full(reach * old.data.itemsize, _POISON, np.uint8)
    in_bytes = [stride * old.data.itemsize for stride in strides]
    array = Array(np.ndarray(extents, old.data.dtype, memory, 0, in_bytes), tuple(mins))
    cropped(array, old)[...] = old.data
    return replace(argument, array=array)


def _strides(asked: Sequence[Dimension], extents: Sequence[int]) -> tuple[list[int], int]:
    """A bounds query gives planar strides for all that the code does not fix, so its rows may overlap."""
    order = list(range(len(asked)))
    innermost = next((d for d in reversed(order) if asked[d].stride == 1), 0)
    if asked and asked[0].stride != 1:
        order.insert(0, order.pop(innermost))
    strides, reach = [0] * len(asked), 1
    for d in order:
        strides[d] = asked[d].stride if asked[d].stride >= reach else -(-reach // _ROW_ELEMENTS) * _ROW_ELEMENTS
        reach = strides[d] * extents[d]
    return strides, reach


def check_inputs_cover(arguments: Sequence[Argument], asked: Sequence[Sequence[Dimension]]) -> None:
    """For code that was compiled without this check. The wording is that of the runtime's."""
    for each, dims in zip(arguments, asked, strict=True):
        for d, (dim, low, extent) in enumerate(zip(dims, each.array.mins, each.array.data.shape, strict=True)):
            if each.role is Role.INPUT and (dim.min < low or dim.min + dim.extent > low + extent):
                raise BackendFault(
                    FailureKind.STOPPED_OVERRUN,
                    f"Input buffer {each.name} is accessed over [{dim.min}, {dim.min + dim.extent - 1}] in dimension "
                    f"{d}, and covers only [{low}, {low + extent - 1}]. The code has no checks, so it was not run.",
                )
