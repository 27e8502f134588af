"""Whether an output of a recorded call shares memory with what the pipeline reads."""

import numpy as np

from refhalide.interop.hlpipe.pipelines import Loaded, load
from refhalide.interop.recordings.reading import Memory, Recording


def shared_inputs(recording: Recording, loaded: Loaded) -> list[str]:
    """The names of the inputs and embedded Buffers that do."""
    inputs = {each.name: each.value for each in recording.parameters if isinstance(each.value, Memory)}
    found = [
        name
        for name, memory in inputs.items()
        if name in loaded.inputs and any(_overlap(memory, output) for output in recording.before)
    ]
    for name, (address, size) in recording.embedded.items():
        if any(address < each.address + each.size and each.address < address + size for each in recording.before):
            found.append(name)
    if recording.pipeline_after:
        after = load(recording.pipeline_after, "The pipeline", None, with_schedule=False).buffers
        found += [name for name, each in loaded.buffers.items() if _bytes(each) != _bytes(after.get(name, each))]
    return list(dict.fromkeys(found))


def _bytes(buffer: object) -> bytes:
    return np.asarray(buffer).tobytes()


def _overlap(a: Memory, b: Memory) -> bool:
    """The planes of an interleaved image lie within each other's spans, and share nothing."""
    start = min(a.address, b.address)
    if max(a.address, b.address) >= min(a.address + a.size, b.address + b.size):
        return False
    is_used = np.zeros(max(a.address + a.size, b.address + b.size) - start, bool)

    def bytes_of(memory: Memory) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
        data = memory.array.data
        first = -sum(min(0, stride * (extent - 1)) for stride, extent in zip(data.strides, data.shape, strict=True))
        offset = memory.address - start + first
        return np.ndarray((data.itemsize, *data.shape), bool, is_used, offset, (1, *data.strides))

    if "bfloat16" in (a.type, b.type):
        return True
    bytes_of(a)[...] = True
    return bool(bytes_of(b).any())
