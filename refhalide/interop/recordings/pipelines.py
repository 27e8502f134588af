"""From a recording to a pipeline of ours, with its inputs bound and constrained as they were."""

from collections.abc import Mapping
from typing import Any

from refhalide.interop.hlpipe.pipelines import Loaded, load
from refhalide.interop.recordings import constraints
from refhalide.interop.recordings.reading import Memory, Parameter, Recording
from refhalide.ir.program import Array
from refhalide.lang.expressions.types import Type
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import InputImage, OutputImageParam, Param
from refhalide.support.errors import UnsupportedError
from refhalide.support.source import SourceLine


def loaded_from(recording: Recording, source: SourceLine | None, *, with_schedule: bool = True) -> Loaded:
    """`source` is the line that messages give for all of it."""
    if recording.problem:
        raise UnsupportedError(f"The call was not recorded: {recording.problem}")
    loaded = load(recording.pipeline, "The pipeline", source, with_schedule=with_schedule)
    handles = {**loaded.inputs, **loaded.output_buffers}
    for parameter in recording.parameters:
        if parameter.name in handles:
            _declare(handles[parameter.name], parameter, handles)
            bind(handles[parameter.name], parameter.value)
    return loaded


def _declare(handle: Param | OutputImageParam, parameter: Parameter, handles: Mapping[str, Any]) -> None:
    if isinstance(handle, Param):
        low, high = parameter.limits
        handle.set_range(constraints.limit(low, handle, handles, -1), constraints.limit(high, handle, handles, 1))
        return
    handle.set_host_alignment(parameter.alignment)
    for d, texts in enumerate(parameter.constraints or ()):
        for field, text in zip(("min", "extent", "stride"), texts, strict=True):
            getattr(handle.dim(d), f"set_{field}")(constraints.expression(text, handles))


def bind(handle: Param | OutputImageParam, value: Any) -> None:
    """`value` is a recorded one, or None."""
    if isinstance(handle, Param) and value is not None:
        handle.set(value)
    elif isinstance(handle, InputImage) and isinstance(value, Memory):
        handle.set(buffer_over(value.array, handle.type()))


def buffer_over(array: Array, type_: Type) -> Buffer:
    """It shares the array's memory."""
    return Buffer(type_, [])._view(array.data, array.mins)
