"""Halide's own lowered statement, run in numpy under the sanitizer."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.halide.jit import as_built, has_floats, has_gpu_loops, idle_device
from conformance.backends.protocol import Job
from conformance.support import progress
from conformance.support.layouts import span
from conformance.support.settings import TIMEOUT_SECONDS, Growth
from refhalide.interop.stmt.passes import Pass, passes_in
from refhalide.interop.stmt.running import Arguments, Interpreter
from refhalide.ir.program import Array
from refhalide.support.errors import UnsupportedError

# At level 1 Halide prints its last statement, and at level 2 the one after each pass.
_LAST_ONLY, _EVERY_PASS = ({"HL_DEBUG_CODEGEN": f"{level},Lower.cpp", "HL_COLORS": "0"} for level in (1, 2))
GUESSED = "Halide does not print the type of a load from shared memory, and refhalide had to guess one."
_ROUNDED_FLOAT = re.compile(r"\b[0-9]+\.[0-9]{6}(?:e[+-][0-9]+)?[fh]?\b")


@dataclass(frozen=True)
class Lowering:
    """`names` has our name for each of Halide's, of the inputs and the Params."""

    passes: Sequence[Pass]
    names: Mapping[str, str]
    embedded: Mapping[str, Array]
    outputs: Sequence[str]

    def arguments(self, job: Job) -> Arguments:
        """The job's data, by the names in the statements."""
        request = job._request
        params = {each.name: (value, each.type) for each, value in request.params.items()}
        inputs = {each.name: array for each, array in job._inputs.items()}
        return Arguments(
            {theirs: params[ours] for theirs, ours in self.names.items() if ours in params},
            {**self.embedded, **{theirs: inputs[ours] for theirs, ours in self.names.items() if ours in inputs}},
            dict(zip(self.outputs, job._outputs, strict=True)),
            request.supplied,
        )


def lowering_of(job: Job, target: str, every_pass: bool = False) -> Lowering:
    """Has real Halide lower the job's pipeline. It has only the last statement, unless `every_pass` is wanted."""
    # The user's file may compile pipelines of its own, which print too.
    marker = uuid.uuid4().hex
    task = {"do": "lower", "target": target, "marker": marker, "keep_printed": True, **client.program_of(job)}
    reply = client.ask(task, job.timeout, _EVERY_PASS if every_pass else _LAST_ONLY)
    passes = passes_in(reply["printed"].partition(marker)[2])
    if not passes:
        raise UnsupportedError(f"Halide {reply['version']} printed no statement that refhalide knows.")
    if not reply["has_every_digit"] and _ROUNDED_FLOAT.search(passes[-1].text):
        raise UnsupportedError("Halide prints its floats rounded, and only with libstdc++ can that be changed.")
    embedded = {name: _laid_out(*each) for name, each in reply["embedded"].items()}
    return Lowering(passes, reply["names"], embedded, reply["outputs"])


def _laid_out(values: NDArray[Any], strides: Sequence[int], mins: Sequence[int]) -> Array:
    """A statement asserts the strides of a Buffer that it embeds."""
    offset, size = span(np.lib.stride_tricks.as_strided(values, strides=strides))
    data = np.ndarray(values.shape, values.dtype, np.zeros(size, np.uint8), offset, strides)
    data[...] = values
    return Array(data.T, tuple(mins))


class LoweredBackend:
    """It needs no device, so any target will do."""

    compiles = True

    def __init__(self, target: str = "") -> None:
        self._target = target or "host"
        client.start_early(_LAST_ONLY)

    @property
    def device(self) -> str:
        """The kind of schedule that suits the target."""
        return "gpu" if _described(self._target)["has_gpu"] else "hvx" if "hexagon" in self._target else "cpu"

    def target(self, fast_math: bool) -> str:
        """The target that is lowered for."""
        return as_built(self._target, fast_math)

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        described, program = _described(self._target), job._request.program
        lowering = job._build.once("lowering", lambda: lowering_of(job, self.target(job.fast_math)))
        interpreter = job._build.once("interpreter", lambda: Interpreter(lowering.passes[-1].statement, job.timeout))
        job.note(f"Halide {described['version']} lowered it from {client.source_of(job)}, for {described['target']}.")
        job.note("Its last statement ran in numpy. Code generation was not run.")
        if has_floats(program) and job.fast_math:
            job.note("The statement has the default build's rewrites of floats. Code generation makes more.")
        if described["has_gpu"] and not has_gpu_loops(program):
            job._unreached.append(idle_device(f"any GPU code for {self._target}", program))
        with progress.waiting("statement"):
            arguments = lowering.arguments(job)
            if job._settings.growth is not Growth.NEVER:
                arguments = interpreter.with_outputs_enlarged(arguments)
            outputs = [each.T for each in interpreter.run(arguments)]
        if interpreter.has_guessed:
            job._doubt = GUESSED
        return outputs


@cache
def _described(target: str) -> client.Message:
    return client.ask({"do": "describe", "target": target, "only_lowered": True}, TIMEOUT_SECONDS, _LAST_ONLY)
