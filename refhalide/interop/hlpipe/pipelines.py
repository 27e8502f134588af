"""From a whole file to a Pipeline."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from refhalide.interop.hlpipe import layout
from refhalide.interop.hlpipe.expressions import Translator
from refhalide.interop.hlpipe.externs import Extern
from refhalide.interop.hlpipe.funcs import Funcs
from refhalide.interop.hlpipe.schedules import Scheduler
from refhalide.interop.hlpipe.tables import Damaged, File, Table
from refhalide.interop.hlpipe.terms import Terms
from refhalide.lang import context
from refhalide.lang.functions.pipeline import Pipeline
from refhalide.lang.inputs.parameter import Parameter
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.limits import deep_recursion
from refhalide.support.source import SourceLine

MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Loaded:
    """`inputs`, `output_buffers` and `buffers` are by their names in the file. `notes` say what was read loosely."""

    pipeline: Pipeline
    inputs: Mapping[str, Any]
    output_buffers: Mapping[str, Any]
    buffers: Mapping[str, Any]
    externs: Sequence[Extern]
    notes: Sequence[str]

    def refuse_externs(self, name: str = "The pipeline") -> None:
        """Raises UnsupportedError if it calls native code."""
        if self.externs:
            raise UnsupportedError(
                f"{name} cannot be loaded. It calls {self.externs[0]}, which needs native code. "
                "refhalide audit can be given that, or a model of it, with --extern."
            )


def deserialize_pipeline(source: bytes | str | os.PathLike[str], user_params: Mapping[str, Any] = {}) -> Pipeline:
    """`source` is a path, or the bytes themselves. `user_params` has ImageParams and Params to use, by name.

    The file holds neither an input's constraints nor a Param's value and range.
    """
    name = "The serialised pipeline" if isinstance(source, bytes) else os.fspath(source)
    given = {name: each._handle if isinstance(each, Parameter) else each for name, each in user_params.items()}
    loaded = load(source, name, None, given) if isinstance(source, bytes) else load_file(name, given)
    loaded.refuse_externs(name)
    return loaded.pipeline


def load_file(path: str, given: Mapping[str, Any] = {}) -> Loaded:
    """As `load`."""
    return load(_contents(path), path, SourceLine(path, 0), given)


def load(
    data: bytes, name: str, source: SourceLine | None, given: Mapping[str, Any] = {}, *, with_schedule: bool = True
) -> Loaded:
    """Errors call it `name`, and all that it defines is said to be written at `source`."""
    if len(data) > MOST_BYTES:
        raise HalideError(f"{name} is larger than the limit of {MOST_BYTES >> 20} MiB.")
    try:
        with deep_recursion(), context.written_at(source):
            return _loaded(File(data), given, with_schedule)
    except Damaged as error:
        raise HalideError(f"{name} is damaged, or is not an .hlpipe file: {error.message}.") from None
    except HalideError as error:
        # An AnalysisLimit words its own message.
        kind = UnsupportedError if isinstance(error, UnsupportedError) else type(error)
        raise kind(f"{name} cannot be loaded. {error.message}") from None


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise HalideError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def _loaded(file: File, given: Mapping[str, Any], with_schedule: bool) -> Loaded:
    root = file.root("Pipeline")
    terms = Terms(file)
    notes = _notes_on_version(root)
    funcs = Funcs(root, terms, given)
    pipeline = Pipeline(funcs.outputs())
    translate = Translator(funcs)
    for tag, at in root.unions("requirements"):
        if tag != layout.ASSERTION_TAG:
            raise Damaged("a requirement is not an assertion")
        table = Table(file, at, "Assert")
        message = translate.message(terms.one(table, "message"))
        pipeline.add_requirement(translate(terms.one(table, "condition")), *message)
    for table in root.tables("parameters", "Parameter"):
        if buffer := funcs.output_buffers.get(table.text("name")):
            buffer.set_host_alignment(max(table.number("alignment"), buffer.host_alignment()))
            for dimension, each in enumerate(table.tables("constraints", "Constraint")):
                for field in ("min", "extent", "stride"):
                    getattr(buffer.dim(dimension), f"set_{field}")(translate.optional(terms.optional(each, field)))
    if with_schedule:
        Scheduler(funcs.entries, funcs.targets(), terms, translate).apply()
    notes += [
        f"{entry.name} uses scatter or gather, so its own loops are run plainly, whatever its schedule."
        for entry in funcs.entries.values()
        if entry.stages and not entry.keeps_its_loops
    ]
    return Loaded(pipeline, funcs.inputs, funcs.output_buffers, funcs.buffers, funcs.externs, notes)


def _notes_on_version(root: Table) -> list[str]:
    version = root.text("version")
    if version == layout.VERSION:
        return []
    if version == layout.UNTRIED_VERSION:
        return ["It is from Halide's main branch, which is read by its schema and has not been tried."]
    if not version.replace(".", "").isdecimal() or len(version) > 20:
        raise Damaged(f"it does not name serialisation version {layout.VERSION}, which Halide 19 to 21 write")
    raise UnsupportedError(
        f"It has serialisation version {version}. Only {layout.VERSION}, of Halide 19 to 21, and "
        f"{layout.UNTRIED_VERSION} are read."
    )
