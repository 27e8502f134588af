"""Hexagon machine code on a simulator: what real Halide generates, an object compiled elsewhere, or a C kernel."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.halide.jit import as_built, float_build, has_floats, idle_device
from conformance.backends.native import linking, objects, simulating, tools
from conformance.backends.native.transfer import Argument, Growth, Outcome, Reply, Role, job_bytes
from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support.cleanup import temporary_folder
from conformance.support.layouts import cropped
from refhalide.ir.program import Array
from refhalide.support.errors import HalideError, UnsupportedError, UsageError
from refhalide.support.files import make_folder, replacing, write_text

VERSIONS = ("v62", "v65", "v66", "v68")
_DEFAULT_VERSION = "v66"
_OBJECT = "code.o"


@dataclass(frozen=True)
class _Linked:
    """A program that is ready to run, and what each of its verdicts says of it."""

    version: str
    is_kernel: bool
    names: dict[str, str]
    notes: list[str]
    unreached: list[str]


class HvxBackend:
    """`option` is `[VERSION[-FEATURE]...][:FILE]`, or FILE alone."""

    device = "hvx"
    second_opinions = ("replay", "halide")

    def __init__(self, option: str = "") -> None:
        found = re.fullmatch(r"(?:(v\d+)((?:-\w+)*)(?::|$))?(.*)", option, re.DOTALL)
        assert found
        self._version = found[1] or _DEFAULT_VERSION
        self._features = found[2] or ""
        self._file = Path(found[3]) if found[3] else None
        if self._version not in VERSIONS or (self._file and self._file.suffix.lower() not in (".o", ".c")):
            raise UsageError(
                f"Give hvx, hvx:VERSION with one of {', '.join(VERSIONS)}, or hvx:FILE.o or hvx:FILE.c, "
                f"and not hvx:{option}."
            )
        if self._file and not self._file.is_file():
            raise UsageError(f"There is no file {self._file}.")
        for tool in (tools.SIMULATOR, tools.COMPILER, tools.LINKER):
            tool.command()
        self.compiles = not self._file
        if self.compiles:
            client.start_early()

    def target(self, fast_math: bool) -> str:
        """What Halide compiles for."""
        return as_built(f"hexagon-32-noos-hvx-hvx_{self._version}-no_runtime{self._features}", fast_math)

    def run(self, job: Job) -> list[NDArray[Any]]:
        client.refuse_bfloat(job)
        folder = job._build.once("folder", lambda: job._build.enter_context(temporary_folder()))
        try:
            return self._run_in(folder, job)
        finally:
            if job._settings.keep:
                _keep(folder, job, job._settings.keep / re.sub(r"[^\w.-]+", "_", self._label()))

    def _label(self) -> str:
        return self._file.name if self._file else self._version + self._features

    def _run_in(self, folder: Path, job: Job) -> list[NDArray[Any]]:
        linked = job._build.once("linked", lambda: self._link(folder, job))
        job._notes[:] = linked.notes
        job._unreached[:] = linked.unreached
        names = linked.names
        arguments = [replace(each, name=names.get(each.name, each.name)) for each in _arguments(job, linked.is_kernel)]
        (folder / simulating.JOB).write_bytes(job_bytes(arguments, self._growth(job)))
        reply = simulating.simulate(folder, linked.version, job.timeout)
        _raise_unless_done(reply, job)
        returned = [(each, reply.array(each)) for each in arguments]
        return [_cropped(each, array, job) for each, array in returned if each.role is Role.OUTPUT]

    def _link(self, folder: Path, job: Job) -> _Linked:
        path = folder / _OBJECT
        names = {}
        if not self._file:
            names = self._generate(folder, job)
        elif self._file.suffix.lower() == ".c":
            linking.compile_kernel(self._file, self._version, path)
        else:
            path.write_bytes(_read(self._file))
        version, entry = objects.read_object(path, self._file or path)
        linking.link(path, entry, folder / simulating.PROGRAM)
        job.note(f"It ran as Hexagon {version} code on {simulating.name()}.")
        try:
            (folder / "code.dis").write_text(assembly := objects.disassembly(path, version))
            counts = objects.vector_instructions(assembly)
            job.note(objects.summary(counts))
            if not counts:
                job._unreached.append(idle_device("any HVX instruction", job._request.program))
        except UnsupportedError as error:
            job.note(f"Warning: HVX instructions were not counted. {error.message}")
        return _Linked(version, entry is None, names, list(job._notes), list(job._unreached))

    def _generate(self, folder: Path, job: Job) -> dict[str, str]:
        """Returns Halide's name for each input and Param that it calls otherwise."""
        program = job._request.program
        target = self.target(job.fast_math)
        files = {"object": _OBJECT, **({"assembly": "code.s", "stmt": "code.stmt"} if job._settings.keep else {})}
        task = {"do": "compile", "target": target, "files": {kind: str(folder / name) for kind, name in files.items()}}
        reply = client.ask({**task, **client.program_of(job)}, job.timeout)
        job.note(f"Halide {reply['version']} built it from {client.source_of(job)}, for {target}.")
        if has_floats(program):
            job.note(float_build(is_strict=not job.fast_math))
        if any(each.name == "hexagon" for each in program.directives):
            job.note(
                "The schedule is written for offload. It was compiled standalone, so all of it ran on the DSP, "
                "and no copy or remote call was checked."
            )
        return {ours: theirs for theirs, ours in reply["names"].items()}

    def _growth(self, job: Job) -> Growth:
        """Other people's code may not answer a bounds query."""
        if self._file or job._request.supplied or "no_bounds_query" in self._features:
            return Growth.NEVER
        return Growth.ALWAYS if job._settings.pads_outputs else Growth.IF_SHIFTED


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _arguments(job: Job, is_kernel: bool) -> list[Argument]:
    request = job._request
    return [
        *(
            Argument(p.name, Role.PARAM, p.type, Array(np.array(v, p.type.dtype), ()))
            for p, v in request.params.items()
        ),
        *(Argument(each.name, Role.INPUT, each.type, array, is_kernel) for each, array in job._inputs.items()),
        *(Argument(e.name, Role.OUTPUT, e.type, e.of(request), is_kernel) for e in request.elements()),
    ]


def _raise_unless_done(reply: Reply, job: Job) -> None:
    message = reply.message.strip()
    if reply.outcome is Outcome.UNAVAILABLE:
        raise UnsupportedError(message)
    if reply.outcome and reply.outcome >= Outcome.OVERRUN:
        raise BackendFault(FailureKind[reply.outcome.name], message)
    if reply.outcome is Outcome.OUT_OF_BOUNDS and not job._settings.pads_outputs:
        raise BackendFault(
            FailureKind.STOPPED_OVERRUN,
            f"The code would overrun a buffer, and its own check stopped it: {message} "
            "Pad the buffer, or use another tail.",
        )
    if reply.outcome is not Outcome.DONE:
        raise HalideError(f"The code refuses it: {message}")


def _cropped(sent: Argument, array: Array, job: Job) -> NDArray[Any]:
    wanted = sent.array
    if array.region != wanted.region:
        job.note(
            f"{sent.name} was enlarged to {array.region} for its schedule, as realize does. "
            "A caller on a device must supply that much."
        )
    return cropped(array, wanted).T


def _keep(folder: Path, job: Job, kept: Path) -> None:
    make_folder(kept)
    for path in [each for each in folder.iterdir() if not each.name.startswith("hvx-runtime")]:
        with replacing(kept / path.name) as file:
            file.write(path.read_bytes())
        (kept / path.name).chmod(path.stat().st_mode)
    line = simulating.rerun_line(kept.absolute())
    write_text(kept / "rerun.sh", f"#!/bin/sh\n{line}\n")
    job.note(f"The files are in {kept}. To run the program again: {line}")
