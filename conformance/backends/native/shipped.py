"""`native:FILE`: code that was compiled elsewhere, as an object, a library, or a C kernel for Hexagon."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.halide.jit import float_build, has_floats
from conformance.backends.native import linking
from conformance.backends.native.compiled import require_tools
from conformance.backends.native.harness import Harness
from conformance.backends.native.objects import KERNEL, Code, Entry, read_code
from conformance.backends.native.processors import HEXAGON
from conformance.backends.protocol import Job
from conformance.support.cleanup import temporary_folder
from refhalide.support.errors import UsageError


class FileBackend:
    """`names` has our name for each of the code's arguments, where they differ. Messages call the file `shown`."""

    takes_any_shape = True

    def __init__(
        self, path: Path, function: str = "", names: Mapping[str, str] | None = None, shown: Path | None = None
    ) -> None:
        if not path.is_file():
            raise UsageError(f"There is no file {path}.")
        self._path = path
        self._function = function
        self._names = names or {}
        self._shown = shown or path

    def _read(self) -> Code:
        return read_code(self._path, self._shown)

    @cached_property
    def variants(self) -> list["_Function"]:
        """A library for several targets has one for each, after its wrapper."""
        code = self._read()
        require_tools(code.processor)
        is_kernel = code.processor is HEXAGON and KERNEL in code.symbols
        entries: list[Entry | None] = [None] if is_kernel else [*code.variants(self._function, self._shown)]
        return [_Function(code, entry, self._shown, self._names, len(entries) > 1) for entry in entries]

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        return self.variants[0].run(job)


@dataclass
class _Function:
    """One function of a file. It is linked once, whatever the number of checks."""

    code: Code
    entry: Entry | None
    shown: Path
    names: Mapping[str, str] = field(default_factory=dict)
    is_one_of_several: bool = False

    @property
    def name(self) -> str:
        return self.entry.name if self.entry else KERNEL

    @cached_property
    def _harness(self) -> Harness:
        label = f"{self.shown.name}-{self.name}" if self.is_one_of_several else self.shown.name
        files = {"code.o": self.code.path.read_bytes()} if self.code.path.suffix == ".o" else {}
        return Harness(self.code, self.entry, label, files)

    def run(self, job: Job) -> list[NDArray[Any]]:
        client.refuse_bfloat(job)
        target = self._harness.target
        if target:
            job.note(f"It is {self.name} of {self.shown}, which was compiled for {target}.")
            if "strict_float" not in target:
                job._settings = replace(job._settings, fast_math=True)
            if has_floats(job._request.program):
                job.note(float_build(is_strict="strict_float" in target))
        if "halide_do_par_for" in self.code.symbols:
            job.note("The harness's allocator and threads took the place of those in its runtime, where they could.")
        return self._harness.run(job, self.names, is_foreign=True)


class KernelBackend:
    """C for Hexagon, written with intrinsics."""

    def __init__(self, source: Path, version: str) -> None:
        self._source = source
        self._version = version

    @cached_property
    def _harness(self) -> Harness:
        with temporary_folder() as folder:
            made = folder / "code.o"
            linking.compile_kernel(self._source, self._version, made)
            return Harness(read_code(made, self._source), None, self._source.name, {made.name: made.read_bytes()})

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        client.refuse_bfloat(job)
        return self._harness.run(job, {}, is_foreign=True)
