"""From the bytes of a recording to what it says."""

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from refhalide.ir.program import Array
from refhalide.support.errors import UsageError
from refhalide.support.files import check_not_newer

SUFFIX = ".hlrec"
VERSION = 1
_LONGEST_LINE = 1 << 24


@dataclass(frozen=True)
class Memory:
    """A buffer as it was at one moment. It spans `size` bytes from `address`, in the process that was recorded."""

    type: str
    array: Array
    address: int
    size: int


@dataclass(frozen=True)
class Parameter:
    """An input, a Param, or an output's buffer. Limits and constraints are as Halide prints them.

    `constraints` has a min, an extent and a stride for each dimension, and is None for a Param.
    """

    name: str
    limits: tuple[str | None, str | None]
    constraints: Sequence[Sequence[str | None]] | None
    alignment: int
    value: Any


@dataclass(frozen=True)
class Recording:
    """`problem` says why the call could not be recorded. It then has no pipeline.

    The caller gave `sizes`, or else the buffers `before`. `after` is None if the call failed with `error`, or never
    returned. `embedded` has the address and size of each Buffer that the pipeline reads directly, where that is known,
    and `pipeline_after` is there if one of those changed during the call.
    """

    place: Mapping[str, Any]
    name: str
    target: str
    problem: str
    pipeline: bytes
    parameters: Sequence[Parameter]
    has_custom_passes: bool
    sizes: Sequence[int] | None
    before: Sequence[Memory]
    after: Sequence[Memory] | None
    error: str | None
    embedded: Mapping[str, Sequence[int]]
    pipeline_after: bytes


def read_recording(source: bytes | str | os.PathLike[str]) -> Recording:
    """`source` is a path, or the bytes themselves."""
    name = "The recording" if isinstance(source, bytes) else os.fspath(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            mark = re.fullmatch(rb"refhalide recording (\d{1,9})\n", file.readline(64))
            if not mark:
                raise UsageError(f"{name} is not a recording of refhalide audit.")
            check_not_newer(name, int(mark[1]), VERSION)
            return _recording(_Section(file), _result(file))
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise UsageError(f"{name} is damaged: {error}.") from error


class _CutShort(ValueError):
    pass


class _Section:
    def __init__(self, file: BinaryIO) -> None:
        self.fields = json.loads(file.readline(_LONGEST_LINE))
        start = file.tell()
        left = file.seek(0, os.SEEK_END) - file.seek(start)
        if min(self.fields["blobs"], default=0) < 0 or sum(self.fields["blobs"]) > left:
            raise _CutShort("it is cut short")
        self._blobs = [file.read(size) for size in self.fields["blobs"]]

    def blob(self, key: str) -> bytes:
        return self._blobs[self.fields[key]] if key in self.fields else b""

    def memory(self, fields: Any) -> Memory:
        content = bytearray(self._blobs[fields["blob"]])
        # Neither has a type in numpy.
        dtype = np.dtype({"bfloat16": "u2", "handle": "u8"}.get(fields["type"], fields["type"]))
        if dtype.kind not in "biuf":
            raise ValueError(f"{dtype} is not a type of Halide's")
        mins, extents, strides = ([int(dim[field]) for dim in fields["dims"]] for field in range(3))
        in_bytes = [stride * dtype.itemsize for stride in strides]
        offset = -sum(min(0, stride * (extent - 1)) for stride, extent in zip(in_bytes, extents, strict=True))
        data = np.ndarray(extents, dtype, content, offset, in_bytes) if content else np.zeros(extents, dtype)
        if fields["type"] == "bfloat16":
            data = (data.astype(np.uint32) << 16).view(np.float32)
        return Memory(fields["type"], Array(data, tuple(mins)), int(fields["address"]), len(content))

    def parameter(self, fields: Any) -> Parameter:
        value: Any = self.memory(fields["buffer"]) if fields.get("buffer") else None
        if "bits" in fields:
            is_brain = fields["type"] == "bfloat16"
            bits = (fields["bits"] << 16 if is_brain else fields["bits"]).to_bytes(8, "little")
            value = np.frombuffer(bits, "float32" if is_brain else fields["type"])[0].item()
        limits = fields.get("min"), fields.get("max")
        return Parameter(_name(fields["name"]), limits, fields.get("constraints"), fields.get("alignment", 1), value)


def _result(file: BinaryIO) -> _Section | None:
    """None if the program ended before it had written all of it."""
    try:
        return _Section(file)
    except (_CutShort, json.JSONDecodeError):
        return None


def _recording(call: _Section, result: _Section | None) -> Recording:
    said = {**call.fields, **(result.fields if result else {})}
    after = [result.memory(each) for each in result.fields["results"]] if result and "results" in said else None
    return Recording(
        place=dict(said["place"]),
        name=_name(said["name"]),
        target=str(said["target"]),
        problem=str(said.get("problem", "")),
        pipeline=call.blob("pipeline"),
        parameters=[call.parameter(each) for each in said.get("parameters", ())],
        has_custom_passes=bool(said.get("has_custom_passes")),
        sizes=list(map(int, said["sizes"])) if "sizes" in said else None,
        before=[call.memory(each) for each in said.get("outputs", ())],
        after=after,
        error=_name(said["error"]) if "error" in said else None,
        embedded={_name(name): place for name, place in said.get("embedded", {}).items()},
        pipeline_after=result.blob("pipeline_after") if result else b"",
    )


def _name(text: str) -> str:
    """Bytes that are not UTF-8 are spelt as the reader of pipelines spells them."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
