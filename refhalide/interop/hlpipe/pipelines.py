"""From a whole file to a Pipeline."""

import os
from collections.abc import Mapping
from typing import Any

from refhalide.interop.hlpipe import layout
from refhalide.interop.hlpipe.expressions import Translator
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


def deserialize_pipeline(source: bytes | str | os.PathLike[str], user_params: Mapping[str, Any] = {}) -> Pipeline:
    """`source` is a path, or the bytes themselves. `user_params` has ImageParams and Params to use, by name.

    The file holds neither an input's constraints nor a Param's value and range.
    """
    name = "The serialised pipeline" if isinstance(source, bytes) else os.fspath(source)
    data = source if isinstance(source, bytes) else _contents(name)
    if len(data) > MOST_BYTES:
        raise HalideError(f"{name} is larger than the limit of {MOST_BYTES >> 20} MiB.")
    try:
        with deep_recursion(), context.written_at(None if isinstance(source, bytes) else SourceLine(name, 0)):
            given = {name: each._handle if isinstance(each, Parameter) else each for name, each in user_params.items()}
            return _pipeline(File(data), given)
    except Damaged as error:
        raise HalideError(f"{name} is damaged, or is not an .hlpipe file: {error.message}.") from None
    except HalideError as error:
        raise type(error)(f"{name} cannot be loaded. {error.message}") from None


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise HalideError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def _pipeline(file: File, given: Mapping[str, Any]) -> Pipeline:
    root = file.root("Pipeline")
    terms = Terms(file)
    _check_version(root)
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
    Scheduler(funcs.entries, funcs.targets(), terms, translate).apply()
    return pipeline


def _check_version(root: Table) -> None:
    version = root.text("version")
    if version == layout.VERSION:
        return
    if not version.replace(".", "").isdecimal() or len(version) > 20:
        raise Damaged(f"it does not name serialisation version {layout.VERSION}, which Halide 19 to 21 write")
    raise UnsupportedError(
        f"It has serialisation version {version}. Only {layout.VERSION}, of Halide 19 to 21, is read."
    )
