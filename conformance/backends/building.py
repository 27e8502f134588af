"""Ahead-of-time builds: having real Halide emit the files, running them, and what stands in where they cannot run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.native.compiled import NativeBackend
from conformance.backends.native.naming import HVX_VERSIONS
from conformance.backends.native.shipped import FileBackend
from conformance.backends.protocol import Job
from conformance.scripts.origin import Origin
from conformance.support.settings import Growth
from refhalide import Target
from refhalide.interop.hls.writer import kernel_of
from refhalide.ir.program import Program, Request
from refhalide.support.errors import UsageError
from refhalide.support.files import make_folder, replacing, write_text

# As Halide's generators name them.
SUFFIXES = {
    "assembly": ".s",
    "bitcode": ".bc",
    "c_header": ".h",
    "c_source": ".halide_generated.cpp",
    "conceptual_stmt": ".conceptual.stmt",
    "conceptual_stmt_html": ".conceptual.stmt.html",
    "device_code": ".device_code",
    "function_info_header": ".function_info.h",
    "llvm_assembly": ".ll",
    "object": ".o",
    "python_extension": ".py.cpp",
    "pytorch_wrapper": ".pytorch.h",
    "registration": ".registration.cpp",
    "static_library": ".a",
    "stmt": ".stmt",
    "stmt_html": ".stmt.html",
}
_ON_WINDOWS = {"object": ".obj", "static_library": ".lib"}
_RUNNABLE = ("static_library", "object")


def stand_ins(target: Target) -> list[str]:
    """The backends that could run code like this target's, nearest first."""
    words = str(target).split("-")
    if "hvx" in words or words[0] == "hexagon":
        version = max([each for each in HVX_VERSIONS if f"hvx_{each}" in words], default=HVX_VERSIONS[0])
        nearer = [f"hvx:{each}" for each in dict.fromkeys([version, min(version, "v66")])]
    elif target.has_gpu_feature():
        devices = [each for each in ("cuda", "metal", "vulkan", "d3d12compute", "webgpu") if each in words]
        nearer = [f"halide:host-{each}" for each in (*devices, "opencl")]
    elif words[0] == "wasm":
        nearer = [f"halide:{'-'.join(word for word in words if word != 'wasm_threads')}"]
    else:
        nearer = [f"native:{target}"]
    return [*nearer, "halide"]


@dataclass(frozen=True)
class Drafts:
    """The files of a build, by kind, before they have been checked. Only those `wanted` are kept.

    `names` has our name for each of Halide's arguments, where they differ.
    """

    files: Mapping[str, Path]
    wanted: Sequence[str]
    arguments: Sequence[str]
    names: Mapping[str, str]

    @property
    def runnable(self) -> list[Path]:
        """The machine code."""
        return [path for kind, path in self.files.items() if kind in _RUNNABLE]

    def keep(self, folder: Path) -> list[Path]:
        """Returns the files."""
        make_folder(folder)
        drafts = [self.files[kind] for kind in self.wanted]
        for draft in drafts:
            with replacing(folder / draft.name) as file:
                file.write(draft.read_bytes())
        return [folder / draft.name for draft in drafts]


def emit(job: Job, source: Origin | None, target: Target, function: str, stem: Path, kinds: Sequence[str]) -> Drafts:
    """An object is added if no machine code is asked for. A Generator's `source` gives the function its signature."""
    suffixes = SUFFIXES | (_ON_WINDOWS if "windows" in str(target).split("-") else {})
    made = list(kinds) if set(kinds) & set(_RUNNABLE) else [*kinds, "object"]
    files = {kind: stem.with_name(stem.name + suffixes[kind]) for kind in made}
    task = {
        "do": "compile",
        "target": str(target),
        "function": function,
        "files": {kind: str(path) for kind, path in files.items()},
        "signature": client.source_task(source) if source and source.target else None,
    }
    reply = client.ask({**task, **client.program_of(job)}, job.timeout)
    if missing := [kind for kind, path in files.items() if not path.exists()]:
        raise UsageError(f"Halide makes no {' or '.join(missing)} for {target}, so nothing was written.")
    outputs = [image.symbol.name for images in job._request.program.buffers.values() for image in images]
    return Drafts(files, kinds, [*reply["arguments"], *outputs], reply["names"])


class EmittedBackend(NativeBackend):
    """Runs an emitted file for the program that it was built from, and compiles others to find why it fails."""

    def __init__(self, target: Target, program: Program, file: FileBackend, name: str) -> None:
        super().__init__(str(target))
        self.name = name
        self._program = program
        self._file = file

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        is_emitted = job._request.program is self._program and job._settings.growth is Growth.NEVER
        return self._file.run(job) if is_emitted else super().run(job)


def emit_hls(request: Request, function: str, stem: Path) -> tuple[list[Path], list[str]]:
    if "::" in function:
        raise UsageError("A function for HLS cannot be in a namespace.")
    kernel = kernel_of(request, function)
    path = stem.with_name(f"{stem.name}.hls.cpp")
    make_folder(stem.parent)
    write_text(path, kernel.text)
    return [path], [argument.name for argument in [*kernel.inputs, *kernel.outputs]]
