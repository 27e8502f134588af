"""A recording of `audit` as a pipeline to run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.externs import Models, lacking, no_model, supply
from refhalide import Pipeline
from refhalide.interop.recordings.pipelines import buffer_over, loaded_from
from refhalide.interop.recordings.reading import Memory, Recording, read_recording
from refhalide.support.errors import UsageError
from refhalide.support.source import SourceLine


def buffers_over(pipeline: Pipeline, memories: Sequence[Memory]) -> list[Any]:
    """One for each element of each output."""
    types = [type_ for func in pipeline.outputs() for type_ in func.types()]
    if len(types) != len(memories):
        raise UsageError(f"The pipeline has {len(types)} outputs, and it was given {len(memories)} buffers.")
    return [buffer_over(memory.array, type_) for memory, type_ in zip(memories, types, strict=True)]


def target_of(recording: Recording, pipeline: Pipeline) -> Any:
    """What `realize` was given."""
    return buffers_over(pipeline, recording.before) if recording.sizes is None else list(recording.sizes)


def spec_of(path: Path, models: Models) -> Spec:
    """Its inputs and Params are bound, and its outputs are laid out and start, as in the call."""
    recording = read_recording(path)
    loaded = loaded_from(recording, SourceLine(str(path), 0))
    pipeline = loaded.pipeline
    for output in pipeline.outputs():
        if extern := lacking(output, loaded.externs, models):
            raise no_model(extern)
    supply(pipeline, target_of(recording, pipeline), loaded.externs, models, is_scheduled=True)
    notes = [*loaded.notes, *(f"The values of {each} are those of its model, as an input." for each in loaded.externs)]
    if recording.sizes is not None:
        return Spec(pipeline, size=tuple(recording.sizes), notes=tuple(notes))
    program = pipeline._freeze()
    memories = iter(recording.before)
    choices = {}
    for func in program.outputs:
        arrays = [next(memories).array for _ in program.buffers[func]]
        strides = tuple(arrays[0].field("stride", d) for d in range(arrays[0].data.ndim))
        choices[program.names[func]] = BufferChoice(
            extents=arrays[0].data.shape,
            mins=arrays[0].mins,
            layout=strides if all(each > 0 for each in strides) else "",
            contents=tuple(each.data for each in arrays),
        )
    return Spec(pipeline, size=recording.before[0].array.data.shape, notes=tuple(notes), buffers=choices)
