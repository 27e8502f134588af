"""One function of one file, linked with the runtime and ready to run any job."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide.jit import idle_device
from conformance.backends.native import disassembly, linking, running
from conformance.backends.native.arguments import arguments_of, check_inputs_cover, fitted, matched
from conformance.backends.native.objects import KERNEL, Code, Entry
from conformance.backends.native.processors import HEXAGON
from conformance.backends.native.transfer import (
    DESCRIBE,
    Argument,
    Declared,
    Dimension,
    Outcome,
    Reply,
    Role,
    job_bytes,
)
from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support.cleanup import temporary_folder
from conformance.support.layouts import cropped
from conformance.support.settings import TIMEOUT_SECONDS, Growth
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.support.files import make_folder, replacing, write_text

_NEWER_QEMU = "QEMU 7.2 runs v62 to v66, and 10.0 also runs v68 without its vector floats."


class Harness:
    """`entry` is None for a kernel, which has no metadata. `files` are kept with the program, in the folder `label`.

    It holds the program in memory, so that it outlasts any one check.
    """

    def __init__(self, code: Code, entry: Entry | None, label: str, files: Mapping[str, bytes]) -> None:
        self.target = ""
        self._code = code
        self._entry = entry
        self._label = re.sub(r"[^\w.-]+", "_", label)
        self._files = dict(files)
        self._declared: list[Declared] = []
        self._runner = running.runner_for(code.processor)
        with temporary_folder() as folder:
            self._lacking = linking.link(code, entry, folder / running.PROGRAM)
            self._files[running.PROGRAM] = (folder / running.PROGRAM).read_bytes()
            self._count_vectors()
            if entry:
                reply = self._completed(folder, self._reply_to(folder, DESCRIBE, TIMEOUT_SECONDS))
                self.target, self._declared = reply.message, reply.declared()
        self._runner = running.runner_for(code.processor, self.target)

    def _count_vectors(self) -> None:
        try:
            assembly = disassembly.disassembly(self._code.path, self._code)
        except UnsupportedError as error:
            self._is_scalar = False
            self._vectors = f"Warning: vector instructions were not counted. {error.message}"
            return
        self._files["code.dis"] = assembly.encode()
        counts = disassembly.vector_instructions(assembly, self._code.processor, self._entry)
        self._is_scalar = not counts
        self._vectors = disassembly.summary(counts, self._code.processor)

    def run(self, job: Job, names: Mapping[str, str], is_foreign: bool) -> list[NDArray[Any]]:
        """`names` has our name for each of the code's. Code that `is_foreign` may ask what the SPEC does not."""
        folder = job._build.once(self, lambda: self._unpacked(job._build.enter_context(temporary_folder())))
        arguments = matched(self._declared, job, names) if self._entry else arguments_of(job, has_padded_rows=True)
        try:
            arguments = self._as_asked(folder, job, arguments, is_foreign)
            reply = self._completed(folder, self._called(folder, arguments, job.timeout), job._settings.growth)
            returned = [reply.array(each) for each in arguments]
        finally:
            self._note_how(job)
            if job._settings.keep:
                self._keep(folder, job, job._settings.keep / self._label)
        outputs = [(each, array) for each, array in zip(arguments, returned, strict=True) if each.role is Role.OUTPUT]
        for (each, array), wanted in zip(outputs, job._outputs, strict=True):
            if array.region != wanted.region:
                job.note(
                    f"{each.name} was enlarged to {array.region} for its schedule, as realize does. "
                    "A caller on a device must supply that much."
                )
        return [cropped(array, wanted).T for (_, array), wanted in zip(outputs, job._outputs, strict=True)]

    def _unpacked(self, folder: Path) -> Path:
        (folder / running.PROGRAM).write_bytes(self._files[running.PROGRAM])
        (folder / running.PROGRAM).chmod(0o755)
        return folder

    def _note_how(self, job: Job) -> None:
        processor = self._code.processor
        job.note(f"It ran as {f'{processor.title} {self._code.version}'.strip()} code on {self._runner.name}.")
        job.note(self._vectors)
        if self._is_scalar and processor is HEXAGON:
            job._unreached.append(idle_device("any HVX instruction", job._request.program))

    def _as_asked(self, folder: Path, job: Job, arguments: list[Argument], is_foreign: bool) -> list[Argument]:
        growth = Growth.NEVER if job._request.supplied else job._settings.growth
        if is_foreign and growth is Growth.IF_SHIFTED:
            growth = Growth.NEVER
        if not self._entry or "no_bounds_query" in self.target or not (growth or is_foreign):
            return arguments
        is_unchecked = is_foreign and "no_asserts" in self.target
        if is_unchecked:
            # It could not tell us of an alignment that it relies on.
            arguments = [replace(each, alignment=max(each.alignment, 128)) for each in arguments]
        asked = self._bounds(folder, arguments, (Role.INPUT, Role.OUTPUT), job.timeout) if is_foreign else None
        if asked and is_unchecked:
            check_inputs_cover(arguments, asked)
        asked = asked or self._bounds(folder, arguments, (Role.OUTPUT,), job.timeout)
        if not asked:
            return arguments
        changed = fitted(arguments, asked, growth)
        for old, new in zip(arguments, changed, strict=True):
            if new.array.data.strides[:1] != old.array.data.strides[:1]:
                job.note(f"{new.name} was interleaved, as the code asks.")
        return changed

    def _bounds(
        self, folder: Path, arguments: Sequence[Argument], roles: Sequence[Role], seconds: float
    ) -> list[list[Dimension]] | None:
        """None if the query fails, as it does where a bound is read from an input. The real run then says why."""
        sent = [replace(each, asks_for_bounds=each.role in roles) for each in arguments]
        reply = self._called(folder, sent, seconds)
        return [reply.bounds(each) for each in sent] if reply.outcome is Outcome.DONE else None

    def _called(self, folder: Path, arguments: Sequence[Argument], seconds: float) -> Reply:
        """Memory starts out as tight as Halide allows, and is loosened as far as the code shows it needs."""
        pads_allocations = False
        while True:
            reply = self._reply_to(folder, job_bytes(arguments, pads_allocations), seconds)
            if reply.outcome is Outcome.NEEDS_PADDING and not pads_allocations:
                pads_allocations = True
            elif reply.outcome is Outcome.NEEDS_ALIGNMENT and any(e.alignment < int(reply.message) for e in arguments):
                arguments = [replace(each, alignment=max(each.alignment, int(reply.message))) for each in arguments]
            else:
                return reply

    def _reply_to(self, folder: Path, job: bytes, seconds: float) -> Reply:
        """A simulator may have the instruction that this machine lacks."""
        try:
            reply = self._runner.run(folder, job, seconds)
        except UnsupportedError as error:
            raise self._beyond_the_simulator(error.message) from error
        if reply.outcome is Outcome.ILLEGAL_INSTRUCTION and not self._runner.simulator:
            self._runner = running.simulator_for(self._code.processor, self.target)
            return self._reply_to(folder, job, seconds)
        return reply

    def _beyond_the_simulator(self, message: str) -> UnsupportedError:
        return UnsupportedError(f"{message}\n{_NEWER_QEMU}" if self._code.version > "v66" else message)

    def _completed(self, folder: Path, reply: Reply, growth: Growth = Growth.NEVER) -> Reply:
        """Raises what went wrong, if anything did."""
        outcome, message = reply.outcome, reply.message
        if outcome is Outcome.DONE:
            return reply
        if outcome is Outcome.UNAVAILABLE:
            raise UnsupportedError(message)
        if outcome is Outcome.LACKING_FUNCTION:
            name = self._lacking[int(message) // linking.LACKING_BYTES]
            raise UnsupportedError(f"The code calls what the harness's runtime lacks: {name}.")
        instruction, lines = self._faulting(folder, reply)
        if outcome is Outcome.ILLEGAL_INSTRUCTION:
            if instruction and instruction.is_trap:
                raise BackendFault(FailureKind.ABORT, "\n".join(["The code ran into a trap.", *lines]))
            who = (
                "Neither this machine nor the simulator has" if self._code.processor.is_host else "The simulator lacks"
            )
            raise self._beyond_the_simulator("\n".join([f"{who} an instruction that the code uses.", *lines]))
        if outcome and outcome >= Outcome.OVERRUN:
            raise BackendFault(FailureKind[outcome.name], "\n".join([message, *lines]))
        if outcome is Outcome.OUT_OF_BOUNDS and growth is not Growth.ALWAYS:
            raise BackendFault(
                FailureKind.STOPPED_OVERRUN,
                f"The code would overrun a buffer, and its own check stopped it: {message} "
                "Pad the buffer, or use another tail.",
            )
        if outcome is Outcome.NEEDS_ALIGNMENT:
            message = f"A buffer is not aligned to {message} bytes."
        if absent := re.fullmatch(r"The buffer (.+) is null\.", message):
            message = f"It wants an input {absent[1]}, and the SPEC has none."
        raise HalideError(f"The code refuses it: {message}")

    def _faulting(self, folder: Path, reply: Reply) -> tuple[disassembly.Instruction | None, list[str]]:
        if reply.distance is None:
            return None, []
        try:
            holder = self._code.path if self._code.is_shared else folder / running.PROGRAM
            assembly = disassembly.disassembly(holder, self._code)
        except UnsupportedError:
            return None, []
        return disassembly.around(assembly, self._entry.argv if self._entry else KERNEL, reply.distance)

    def _keep(self, folder: Path, job: Job, kept: Path) -> None:
        make_folder(kept)
        for name, content in {**self._files, **{path.name: path.read_bytes() for path in folder.iterdir()}}.items():
            with replacing(kept / name) as file:
                file.write(content)
        (kept / running.PROGRAM).chmod(0o755)
        line = self._runner.rerun_line(kept.absolute())
        write_text(kept / "rerun.sh", f"#!/bin/sh\n{line}\n")
        job.note(f"The files are in {kept}. To run the program again: {line}")
