"""Real Halide's JIT."""

import math
import uuid
from dataclasses import replace
from functools import cache
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support.settings import TIMEOUT_SECONDS
from refhalide.ir.program import Program
from refhalide.ir.schedule import LoopKind
from refhalide.ir.types import F32, F64
from refhalide.lang.expressions.coercion import constant
from refhalide.lower.graph import variants
from refhalide.support.errors import UnsupportedError


class JitBackend:
    """Compiles for `target`, and runs the code in the worker."""

    compiles = True

    def __init__(self, target: str = "") -> None:
        self._target = target or "host"
        # The fuzzer aims at a processor's own patterns where the backend is there to test that processor.
        self.vector_bytes = 16 if "wasm_simd128" in target else 0
        client.start_early()

    @property
    def device(self) -> str:
        """The kind of schedule that suits the target."""
        return "gpu" if _described(self._target)["has_gpu"] else "cpu"

    def target(self, fast_math: bool) -> str:
        """The target that is compiled for."""
        return as_built(self._target, fast_math)

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        described = _described(self._target)
        request = job._request
        first = job._build.once("first", lambda: _First(job, client.program_of(job)))
        task = {"do": "realize", "target": self.target(job.fast_math), "size": job.size, **first.task_for(job)}
        for param, value in request.params.items():
            is_ours = job._origin is None or param.name in task["params"]
            if is_ours and param.type is F64 and not math.isnan(value) and constant(F32, value).value != value:
                raise UnsupportedError(f"Halide's bindings would round the Param {param.name} to float32 from {value}.")
        task["outputs"] = [client.packed(array) for array in job._outputs if request.supplied]
        task["laid_out"] = [] if request.supplied else _constrained_outputs(job)
        job.note(f"Halide {described['version']} built it from {client.source_of(job)}, for {described['target']}.")
        if has_floats(request.program) and has_gpu_loops(request.program) and _ignores_strict_float(described):
            job._settings = replace(job._settings, fast_math=True)
            job.note("Halide promises StrictFloat only of code that LLVM compiles, so the kernels may round otherwise.")
        elif has_floats(request.program):
            job.note(float_build(is_strict="strict_float" in task["target"]))
        if described["has_gpu"] and not has_gpu_loops(request.program):
            job.note("The schedule has no GPU loops, so all of it ran on the CPU.")
            job._unreached.append(idle_device(f"any GPU code for {self._target}", request.program))
        reply = client.ask(task, job.timeout, build=job._build)
        if reply["overran"]:
            raise BackendFault(FailureKind.OVERRUN, "The compiled code wrote to the padding between the output's rows.")
        return list(reply["outputs"])


def _ignores_strict_float(described: client.Message) -> bool:
    return described["has_gpu"] and "cuda" not in described["target"]


class _First:
    """The first job of a check, whose compiled code the others run."""

    def __init__(self, job: Job, program: client.Message) -> None:
        self._job = job
        self._program = {"params": {}, **program, "build": uuid.uuid4().hex}
        self._replaced = set(self._program["params"])

    def task_for(self, job: Job) -> client.Message:
        if job is self._job:
            return self._program
        self._replaced |= {name for name, value in job.params.items() if repr(value) != repr(self._job.params[name])}
        params = {name: job.params[name] for name in self._replaced}
        return {**self._program, "inputs": client.packed_inputs(job), "params": params}


def _constrained_outputs(job: Job) -> list[client.Message]:
    """Empty unless one has a layout of its own, for which `realize` would make a buffer whose rows overlap."""
    images = [image for each in job._request.program.buffers.values() for image in each]
    if all(image.has_default_layout for image in images):
        return []
    return [
        {"dtype": dtype, "fixed": [each.field.dimension for each in image.constraints if each.field.field == "stride"]}
        for image, dtype in zip(images, job.dtypes, strict=True)
    ]


def as_built(target: str, fast_math: bool) -> str:
    """With StrictFloat, unless the default build is asked for."""
    return target if fast_math or "strict_float" in target else f"{target}-strict_float"


def idle_device(code: str, program: Program) -> str:
    """For the list of what never ran."""
    source = program.outputs[0].source
    return f"{code}, since nothing in {program.outputs[0].label} is scheduled for it" + (
        f", at {source}" if source else ""
    )


@cache
def _described(target: str) -> client.Message:
    try:
        return client.ask({"do": "describe", "target": target}, TIMEOUT_SECONDS)
    except BackendFault as error:
        raise UnsupportedError(f"Even a trivial pipeline fails on {target}: {error.message}") from error


def has_floats(program: Program) -> bool:
    """Whether any expression is a float."""
    definitions = [each for function in program.functions.values() for each in function.definitions]
    return any(node.type.is_float for definition in definitions for node in definition.nodes)


def float_build(is_strict: bool) -> str:
    """A note on how the build treats floats."""
    if is_strict:
        return "This is the StrictFloat build. The default build, which --fast-math checks, may round otherwise."
    return "This is the default build, which may regroup and fuse float operations, and assumes no NaN or infinity."


def has_gpu_loops(program: Program) -> bool:
    """Whether any stage is a kernel."""
    stages = [each for f in program.functions.values() for stage in f.schedule.stages for each in variants(stage)]
    return any(loop.kind is LoopKind.GPU_BLOCK for stage in stages for loop in stage.loops)
