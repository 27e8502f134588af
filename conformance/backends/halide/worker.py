"""The process that holds real Halide: a pickled task in, a pickled reply out.

It is run as a script, and needs only `halide` and numpy. It loads Halide once and forks for each task, so a crash costs
only the child, and no task sees the memory or the name counters that another left. Only tasks that follow each other
with the same `build` share a child, and so its compiled code.
"""

import contextlib
import ctypes
import glob
import importlib.util
import itertools
import multiprocessing
import os
import pickle
import statistics
import sys
import tempfile
import time
import traceback
import types
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

Message = dict[str, Any]
# They differ, or code that runs past an input and an output together would copy one over the other.
_INPUT_PADDING, _CANARY = 0x3C, 0xA5
# Enough for any double of at least 1e-6. Halide prints smaller ones with an exponent.
_DECIMALS = 23
_FEWEST_RUNS, _MOST_RUNS, _TIMED_SECONDS = 3, 25, 0.05
# In a child that has realized a pipeline: that pipeline, for the next data.
_compiled: Message = {}


class Unavailable(Exception):
    """This machine cannot run the target."""


def _buffer(hl: Any, packed: Message, kept: list[Any], padding: int = _INPUT_PADDING) -> tuple[Any, Any]:
    """A Buffer with the given strides over memory that Halide aligned, and that memory."""
    memory = np.asarray(hl.Buffer(hl.UInt(8), [packed["span"][1]]))
    memory[...] = padding
    values = packed["values"]
    # Halide's bindings know uint64 only under this name.
    dtype = np.ulonglong if values.dtype == np.uint64 else values.dtype
    view = np.ndarray(values.shape, dtype, memory, packed["span"][0], packed["strides"])
    view[...] = values
    kept.append(view)
    buffer = hl.Buffer(view)
    buffer.set_min(list(packed["mins"]))
    buffer.set_host_dirty()
    return buffer, memory


def _record_inputs(hl: Any, declared: list[tuple[str, Any]]) -> None:
    """A file hands out only its output, so its inputs are caught as they are declared."""
    unnamed = (f"p{number}" for number in itertools.count())

    def recording(base: Any) -> type:
        def init(self: Any, *args: Any, **kwargs: Any) -> None:
            base.__init__(self, *args, **kwargs)
            names = [each for each in (*args, *kwargs.values()) if isinstance(each, str) and each]
            declared.append((names[0] if names else next(unnamed), self))

        return type(base.__name__, (base,), {"__init__": init})

    hl.ImageParam = recording(hl.ImageParam)
    hl.Param = recording(hl.Param)


def _is_image(handle: Any) -> bool:
    return hasattr(handle, "dimensions")


def _lend_operators(hl: Any) -> None:
    """Runs `refhalide.operators` on real Halide. No other part of refhalide may load, or it could answer for Halide."""
    path = Path(__file__).parents[3] / "refhalide" / "operators" / "__init__.py"
    spec = importlib.util.spec_from_file_location("refhalide.operators", path)
    assert spec and spec.loader
    hl.operators = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(hl.operators)


def _from_source(hl: Any, task: Message, declared: list[tuple[str, Any]]) -> Any:
    sys.modules["refhalide"] = hl
    sys.argv = [task["path"]]
    _lend_operators(hl)
    sys.path.insert(0, os.path.dirname(os.path.realpath(task["path"])))
    module = sys.modules["__refhalide_spec__"] = types.ModuleType("__refhalide_spec__")
    module.__file__ = task["path"]
    with open(task["path"], "rb") as file:
        exec(compile(file.read(), task["path"], "exec"), vars(module))
    found = vars(module).get(task["name"])
    if task["generator"]:
        return _generated(hl, found, task["name"], task["generator"], declared)
    return found if isinstance(found, hl.Func | hl.Pipeline) else found()  # type: ignore[misc]


def _generated(hl: Any, found: Any, name: str, settings: Message, declared: list[tuple[str, Any]]) -> Any:
    """Halide has no public way to get a Generator's pipeline. These are the hooks that its own driver calls."""
    if not (isinstance(found, type) and issubclass(found, hl.Generator)):
        known = importlib.import_module("halide._generator_helpers")._python_generators
        found = known.get(name) or next(known[each] for each in known if each.endswith(f".{name}"))
    with hl.GeneratorContext(hl.Target(settings["target"]), hl.AutoschedulerParams(settings["autoscheduler"])):
        generator = found(generator_params=settings["params"])
    pipeline = generator._build_pipeline()
    inputs = [each.name for each in generator._get_arginfos() if each.dir == hl.ArgInfoDirection.Input]
    declared[:] = [(each, getattr(generator, each)) for each in inputs]
    return pipeline


def _pipeline(hl: Any, task: Message, kept: list[Any]) -> Any:
    """Leaves the inputs in `task["declared"]`."""
    declared: list[tuple[str, Any]] = task.setdefault("declared", [])
    _record_inputs(hl, declared)
    if "script" in task:
        kept.append(namespace := dict[str, Any]())
        exec(compile(task["script"], "<script>", "exec"), namespace)
        built = namespace["build"]()
    else:
        built = _from_source(hl, task, declared)
    _bind(hl, task, declared, kept)
    return hl.Pipeline(built) if isinstance(built, hl.Func) else built


def _bind(hl: Any, task: Message, declared: list[tuple[str, Any]], kept: list[Any]) -> None:
    for name, handle in declared:
        if not _is_image(handle) and name in task.get("params", ()):
            handle.set(task["params"][name])
        elif _is_image(handle) and name in task.get("inputs", ()):
            buffer, _ = _buffer(hl, task["inputs"][name], kept)
            if (buffer.type(), buffer.dimensions()) == (handle.type(), handle.dimensions()):
                handle.set(buffer)


def describe(hl: Any, task: Message) -> Message:
    """The full name of a target. Unless it is `only_lowered`, the JIT must be able to run it here."""
    if not hl.Target.validate_target_string(task["target"]):
        raise ValueError(f"{task['target']!r} is not a Halide target. Try host, or host-opencl.")
    target = hl.Target(task["target"])
    described = {"target": str(target), "has_gpu": target.has_gpu_feature()}
    if task.get("only_lowered"):
        return described
    host = hl.get_host_target()
    is_interpreted = target.arch == hl.TargetArch.WebAssembly and target.os == hl.TargetOS.wasmrt
    if (target.arch, target.bits, target.os) != (host.arch, host.bits, host.os) and not is_interpreted:
        raise Unavailable(f"The JIT cannot run {target} on this machine, which is {host}. Use native:{target}.")
    if target.has_feature(hl.TargetFeature.HVX):
        raise Unavailable("Offload to HVX needs Qualcomm's SDK. Use --backend hvx.")
    if target.has_gpu_feature():
        x = hl.Var("x")
        probe = hl.Func("probe")
        probe[x] = x
        try:
            probe.gpu_blocks(x).realize([1], target).copy_to_host()
        except hl.HalideError as error:
            raise Unavailable(f"No device runs {task['target']} here: {str(error).strip()}") from None
    return described


def realize(hl: Any, task: Message) -> Message:
    """Runs the pipeline on the JIT, and says whether it wrote to the padding of a supplied output."""
    target = hl.Target(task["target"])
    kept: list[Any] = []
    if _compiled:
        _bind(hl, task, _compiled["declared"], kept)
    else:
        pipeline = _pipeline(hl, task, kept)
        pipeline.compile_jit(target)
        _compiled.update(pipeline=pipeline, declared=task["declared"], kept=kept)
    pipeline = _compiled["pipeline"]
    laid_out = task.get("laid_out")
    packed_outputs = task["outputs"] or _laid_out(hl, pipeline, target, task["size"], laid_out or [])
    supplied = [_buffer(hl, packed, kept, _CANARY) for packed in packed_outputs]
    if supplied:
        buffers = [buffer for buffer, _ in supplied]
        pipeline.realize(buffers, target)
    else:
        made = pipeline.realize(list(task["size"]), target)
        buffers = [made] if isinstance(made, hl.Buffer) else list(made)
    for buffer in buffers:
        buffer.copy_to_host()
    outputs = [_from_zero(buffer, task["size"]) if laid_out else np.array(buffer) for buffer in buffers]
    for buffer, _ in supplied:
        np.asarray(buffer)[..., None].view(np.uint8)[...] = _CANARY
    return {"outputs": outputs, "overran": any((memory != _CANARY).any() for _, memory in supplied)}


def _laid_out(hl: Any, pipeline: Any, target: Any, size: list[int], outputs: list[Message]) -> list[Message]:
    """Buffers as large as the pipeline asks, with the strides that it fixes, and the other dimensions outside those."""
    if not outputs:
        return []
    types = [type_ for func in pipeline.outputs() for type_ in func.types()]
    queries = [hl.Buffer.make_bounds_query(type_, list(size)) for type_ in types]
    pipeline.realize(queries, target)
    made = []
    for query, output in zip(queries, outputs, strict=True):
        dims = [query.dim(d) for d in range(query.dimensions())]
        strides = {d: dims[d].stride() for d in output["fixed"]}
        reach = max([1, *(stride * dims[d].extent() for d, stride in strides.items())])
        for d in [d for d in range(len(dims)) if d not in strides]:
            strides[d] = reach
            reach *= dims[d].extent()
        values = np.empty([dim.extent() for dim in reversed(dims)], output["dtype"])
        values[..., None].view(np.uint8)[...] = _CANARY
        in_bytes = [strides[d] * values.itemsize for d in reversed(range(len(dims)))]
        mins = [dim.min() for dim in dims]
        made.append({"values": values, "strides": in_bytes, "span": (0, reach * values.itemsize), "mins": mins})
    return made


def _from_zero(buffer: Any, size: list[int]) -> Any:
    """The part of an enlarged buffer that was asked for."""
    window = [slice(-buffer.dim(d).min(), extent - buffer.dim(d).min()) for d, extent in enumerate(size)]
    return np.array(np.asarray(buffer)[tuple(reversed(window))])


def compile_ahead(hl: Any, task: Message) -> Message:
    """Writes the files that the task names."""
    if not hl.Target.validate_target_string(task["target"]):
        raise ValueError(f"{task['target']!r} is not a Halide target.")
    kept: list[Any] = []
    pipeline = _pipeline(hl, task, kept)
    files = {getattr(hl.OutputFileType, kind): path for kind, path in task["files"].items()}
    arguments = pipeline.infer_arguments()
    if signature := task.get("signature"):
        # A Generator's arguments are all its inputs in their order, whether or not they are read.
        declared = list(task["declared"])
        if "script" in task:
            _from_source(hl, signature, declared)
        arguments = [hl.Argument(handle) for _, handle in declared]
    pipeline.compile_to(files, arguments, task.get("function", "pipeline"), hl.Target(task["target"]))
    # Halide numbers the inputs that have no name, and not as refhalide does.
    names = {handle.name(): name for name, handle in task["declared"]}
    return {"names": names, "arguments": [each.name for each in arguments]}


def lower(hl: Any, task: Message) -> Message:
    """Halide prints its statements as it goes. They name the arguments, and do not hold the Buffers' data."""
    kept: list[Any] = []
    pipeline = _pipeline(hl, task, kept)
    has_every_digit = _print_every_digit()
    os.write(2, f"\n{task['marker']}\n".encode())
    module = pipeline.compile_to_module(pipeline.infer_arguments(), "pipeline", hl.Target(task["target"]))
    return {
        "names": {handle.name(): name for name, handle in task["declared"]},
        "outputs": [buffer.name() for func in pipeline.outputs() for buffer in func.output_buffers()],
        "embedded": {
            each.name(): (
                np.array(each),
                np.asarray(each).strides,
                [each.dim(d).min() for d in range(each.dimensions())],
            )
            for each in module.buffers()
            if not (each.type().is_handle() or each.type() == hl.BFloat(16))
        },
        "has_every_digit": has_every_digit,
    }


def _print_every_digit() -> bool:
    """Halide prints floats with the precision of C++'s standard error stream, which is six decimals."""
    try:
        library = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return False
    stream = ctypes.addressof(ctypes.c_char.in_dll(library, "_ZSt4cerr"))
    set_precision = library["_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St13_Setprecision"]
    set_precision(ctypes.c_void_p(stream), ctypes.c_int(_DECIMALS))
    return True


def autoschedule(hl: Any, task: Message) -> Message:
    """Returns the pipeline serialised, since Halide has no other way to tell a schedule."""
    folder = os.path.dirname(hl.__file__)
    plugins = glob.glob(f"{glob.escape(folder)}/*/*autoschedule_*.*")
    known = {os.path.basename(path).partition("autoschedule_")[2].partition(".")[0].title(): path for path in plugins}
    name = task["autoscheduler"].title()
    if name not in known:
        raise ValueError(f"it has no autoscheduler {task['autoscheduler']}. It has {', '.join(sorted(known))}.")
    hl.load_plugin(known[name])
    kept: list[Any] = []
    pipeline = _pipeline(hl, task, kept)
    for func, region in zip(pipeline.outputs(), task["regions"], strict=True):
        func.set_estimates(region)
    for each, handle in task["declared"]:
        (handle.set_estimates if _is_image(handle) else handle.set_estimate)(task["estimates"][each])
    pipeline.apply_autoscheduler(hl.Target(task["target"]), hl.AutoschedulerParams(name, task["options"]))
    return {"serialised": hl.serialize_pipeline(pipeline)}


def time_runs(hl: Any, task: Message) -> Message:
    """The script names its `buffers`, and does not hold them."""
    # MALLOC_PERTURB_ fills every allocation, which would be timed too. This is mallopt(M_PERTURB, 0).
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(-6, 0)
    kept: list[Any] = []
    namespace = {"hl": hl, "np": np, **{name: _buffer(hl, each, kept)[0] for name, each in task["buffers"].items()}}
    exec(compile(task["script"], "<script>", "exec"), namespace)
    pipeline, target = namespace["build"](), hl.Target(task["target"])
    outputs = [_buffer(hl, each, kept)[0] for each in task["outputs"]]
    made = pipeline.realize(outputs or list(task["size"]), target)
    outputs = outputs or ([made] if isinstance(made, hl.Buffer) else list(made))
    times: list[float] = []
    while len(times) < _FEWEST_RUNS or (sum(times) < _TIMED_SECONDS and len(times) < _MOST_RUNS):
        start = time.perf_counter()
        pipeline.realize(outputs, target)
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times)}


def serialise(hl: Any, task: Message) -> Message:
    """The pipeline as the bytes of an .hlpipe."""
    kept: list[Any] = []
    return {"serialised": hl.serialize_pipeline(_pipeline(hl, task, kept))}


def call(hl: Any, task: Message) -> Message:
    """Calls one function of a script. What it returns may hold only the standard library's types and numpy's."""
    namespace: dict[str, Any] = {}
    exec(compile(task["script"], "<called script>", "exec"), namespace)
    return {"returned": namespace[task["function"]](hl, *task["args"])}


_TASKS: dict[str, Callable[[Any, Message], Message]] = {
    "describe": describe,
    "realize": realize,
    "compile": compile_ahead,
    "lower": lower,
    "autoschedule": autoschedule,
    "time": time_runs,
    "serialise": serialise,
    "call": call,
}


def _attempt(hl: Any, task: Message) -> Message:
    try:
        os.chdir(task["folder"])
        return _TASKS[task["do"]](hl, task)
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == task.get("path")]
        line = (frames[-1].filename, frames[-1].lineno) if frames else None
        return {
            "error": type(error).__name__,
            "message": str(error).strip(),
            "line": line,
            "was_compiled": bool(_compiled),
        }


class _Child:
    """A fork that answers the task it was made for, and then any others of the same build."""

    def __init__(self, hl: Any, task: Message) -> None:
        self.build = task.get("build")
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        self._pipe, theirs = multiprocessing.Pipe()
        self._id = os.fork()
        if self._id == 0:
            self._pipe.close()
            self._serve(hl, task, theirs)
        theirs.close()

    def _serve(self, hl: Any, task: Message, pipe: Any) -> None:
        try:
            for descriptor in (1, 2):
                os.dup2(self._printed.fileno(), descriptor)
            limits = importlib.import_module("resource")
            limits.setrlimit(limits.RLIMIT_CORE, (0, 0))
            while True:
                reply = _attempt(hl, task)
                sys.stdout.flush()
                pipe.send(reply)
                task = pipe.recv()
        finally:
            os._exit(1)

    def send(self, task: Message) -> None:
        # If it has died, `reply` says how.
        with contextlib.suppress(OSError):
            self._pipe.send(task)

    def reply(self, keeps_printed: bool) -> Message:
        try:
            answer = dict(self._pipe.recv())
        except (EOFError, OSError):
            self._printed.seek(max(0, self._printed.seek(0, os.SEEK_END) - 4096))
            printed = self._printed.read().decode(errors="replace")
            return {"status": self.end(), "printed": printed}
        if keeps_printed:
            self._printed.seek(0)
            answer["printed"] = self._printed.read().decode(errors="replace")
        if not self.build or not answer.get("was_compiled", True):
            self.end()
        return answer

    def end(self) -> int:
        """Returns its exit status."""
        self.build = None
        self._pipe.close()
        self._printed.close()
        return os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])


def _warm_up(hl: Any) -> None:
    """Halide compiles the JIT's runtime on first use, and each child would do so again."""
    first = hl.Func("warm_up")
    first[hl.Var("w")] = 0
    first.realize([1], hl.Target("host"))


def main() -> None:
    """Answers tasks until standard input ends."""
    tasks = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    def send(message: Message) -> None:
        pickle.dump(message, replies)
        replies.flush()

    try:
        hl = importlib.import_module("halide")
    except ImportError as error:
        send({"missing": str(error)})
        return
    version = "of unknown version"
    with contextlib.suppress(metadata.PackageNotFoundError):
        version = metadata.version("halide")
    send({"version": version})
    with contextlib.suppress(EOFError, BrokenPipeError):
        is_warm = False
        child: _Child | None = None
        while True:
            task = pickle.load(tasks)
            if task["do"] in ("realize", "call", "time") and not (is_warm or task.get("cold")):
                _warm_up(hl)
                is_warm = True
            if not hasattr(os, "fork"):
                _compiled.clear()
                send(_attempt(hl, task))
                continue
            if child and child.build and child.build == task.get("build"):
                child.send(task)
            else:
                if child and child.build:
                    child.end()
                child = _Child(hl, task)
            send(child.reply(task.get("keep_printed", False)))


if __name__ == "__main__":
    main()
