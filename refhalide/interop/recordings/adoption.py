"""Real Halide's Funcs and Pipelines, as ours. Real Halide is used only where the caller has already imported it."""

import io
import sys
from typing import Any, NamedTuple

import numpy as np

from refhalide.interop.recordings import capture
from refhalide.interop.recordings.pipelines import bind, buffer_over, loaded_from
from refhalide.interop.recordings.reading import Recording, read_recording
from refhalide.ir.program import Array, Request, request_of
from refhalide.lang import context
from refhalide.lang.expressions import types
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.pipeline import Pipeline
from refhalide.lang.inputs.buffer import Buffer


def _is_real(value: Any, *classes: str) -> bool:
    native = sys.modules.get("halide.halide_")
    return bool(native) and isinstance(value, tuple(getattr(native, name) for name in classes))


def adopted(given: Any) -> Any:
    """A Func or a Pipeline of ours for a real one. Anything else is returned as it is."""
    if not _is_real(given, "Func", "Pipeline"):
        return given
    hl = sys.modules["halide.halide_"]
    is_func = isinstance(given, hl.Func)
    if not given.defined():
        raise context.misuse("The Func or Pipeline has no definition.")
    pipeline = hl.Pipeline(given) if is_func else given
    serialised, parameters = hl.serialize_pipeline(pipeline, get_params=True)
    recording = _recorded(serialised, pipeline.outputs(), list(parameters.values()))
    loaded = loaded_from(recording, context.user_line())
    loaded.refuse_externs()
    for name, handle in loaded.inputs.items():
        # On the handle, so that the copies which the strategies make have it too.
        handle._original = parameters[name], pipeline.outputs()
    return loaded.pipeline.outputs()[0] if is_func else loaded.pipeline


def _recorded(serialised: bytes, outputs: list[Any], parameters: list[Any]) -> Recording:
    hl = sys.modules["halide.halide_"]
    section = capture.Section(hl)
    section.fields.update(place={}, name="", target="")
    values = capture.values_of(hl, outputs, parameters)
    section.pipeline(serialised, list(map(capture.declared, parameters)), values)
    file = io.BytesIO(capture.MARK)
    file.seek(0, io.SEEK_END)
    section.write(file)
    return read_recording(file.getvalue())


@request_of.register(object)
def _request_of_either(given: Any, sizes: Any) -> Request:
    """For a Func or a Pipeline of either kind. Inputs that stand for real ones are bound as those now are."""
    ours = adopted(given)
    if not hasattr(ours, "_request"):
        kind = f"{type(given).__module__}.{type(given).__qualname__}"
        raise TypeError(f"Expected a Func or a Pipeline, of refhalide or of Halide, and got a {kind}.")
    if "halide.halide_" in sys.modules and ours is given and isinstance(ours, Func | Pipeline):
        _follow_originals(Pipeline(ours) if isinstance(ours, Func) else ours)
    targets = [_our_buffer(each) for each in sizes] if isinstance(sizes, list | tuple) else _our_buffer(sizes)
    return ours._request(targets)  # type: ignore[no-any-return]


def _follow_originals(pipeline: Pipeline) -> None:
    for handle in pipeline._inputs().values():
        if hasattr(handle, "_original"):
            parameter, outputs = handle._original
            bind(handle, _recorded(b"", outputs, [parameter]).parameters[0].value)


def _our_buffer(value: Any) -> Any:
    if not _is_real(value, "Buffer"):
        return value
    mins = tuple(value.dim(d).min() for d in range(value.dimensions()))
    return buffer_over(Array(np.asarray(value).T, mins), our_type(value.type()))


class Realized(NamedTuple):
    """What real Halide computed, with numpy's axes, and whether under StrictFloat."""

    arrays: list[Any]
    is_strict: bool


def realized(given: Any, sizes: Any) -> Realized | None:
    """None unless the Func or Pipeline is a real one. It runs here, for the target that the environment names."""
    if not _is_real(given, "Func", "Pipeline"):
        return None
    hl = sys.modules["halide.halide_"]
    target = hl.get_jit_target_from_environment()
    made = given.realize([] if sizes is None else sizes, target)
    made = sizes if made is None else made
    buffers = [made] if isinstance(made, hl.Buffer) else list(made)
    for buffer in buffers:
        buffer.copy_to_host()
    return Realized(
        [np.array(each) for each in buffers], "strict_float" in str(target) and not target.has_gpu_feature()
    )


def our_type(given: Any) -> types.Type:
    """For a Type of either kind."""
    if not _is_real(given, "Type"):
        return given  # type: ignore[no-any-return]
    kinds = {"bfloat": types.BFloat, "float": types.Float, "uint": types.UInt, "int": types.Int}
    return kinds.get(str(given).rstrip("0123456789"), types.UInt)(given.bits())


def buffer_like(type_: Any, ours: Buffer) -> Any:
    """A real Buffer over the same memory, if the Type is a real one."""
    if not _is_real(type_, "Type"):
        return ours
    view = np.asarray(ours)
    # Halide's bindings know uint64 only under this name.
    real = sys.modules["halide.halide_"].Buffer(view.view(np.ulonglong) if view.dtype == np.uint64 else view)
    real.set_min(list(ours._array().mins))
    return real
