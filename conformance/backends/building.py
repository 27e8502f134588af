"""Ahead-of-time builds: which backend can stand in for a target, and having real Halide emit the files."""

from collections.abc import Sequence
from pathlib import Path

from conformance.backends.halide import client
from conformance.backends.native.hvx import VERSIONS
from conformance.backends.protocol import Job
from conformance.scripts.origin import Origin
from conformance.support.cleanup import temporary_folder
from conformance.support.settings import Settings
from refhalide import Target, get_host_target
from refhalide.interop.hls.writer import kernel_of
from refhalide.ir.program import Request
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


def stand_ins(target: Target) -> list[str]:
    """The backends that could run this target's code, nearest first."""
    words, host = str(target).split("-"), str(get_host_target()).split("-")
    if "hvx" in words or words[0] == "hexagon":
        version = max([each for each in VERSIONS if f"hvx_{each}" in words], default=VERSIONS[0])
        nearer = [f"hvx:{each}" for each in dict.fromkeys([version, min(version, "v66")])]
    elif target.has_gpu_feature():
        devices = [each for each in ("cuda", "metal", "vulkan", "d3d12compute", "webgpu") if each in words]
        nearer = [f"halide:host-{each}" for each in (*devices, "opencl")]
    elif words[:3] == host[:3]:
        # Features that only this machine's processor lacks would stop the code with an illegal instruction.
        nearer = [f"halide:{'-'.join(word for word in words if word in host)}"]
    else:
        nearer = []
    return [*nearer, "halide"]


def emit(
    source: Origin | None,
    request: Request,
    origin: Origin | None,
    target: Target,
    function: str,
    stem: Path,
    kinds: Sequence[str],
    settings: Settings,
) -> tuple[list[Path], list[str]]:
    """Returns the files, and the names of the function's arguments. No file is touched until all are made.

    A Generator's `source` gives the function its signature. With an `origin`, Halide runs that file for the body too.
    """
    suffixes = SUFFIXES | (_ON_WINDOWS if "windows" in str(target).split("-") else {})
    names = {kind: stem.name + suffixes[kind] for kind in kinds}
    task = {"do": "compile", "target": str(target), "function": function}
    signature = client.source_task(source) if source and source.target else None
    with temporary_folder() as folder:
        drafts = {kind: str(folder / name) for kind, name in names.items()}
        program = client.program_of(Job(request, settings, origin))
        reply = client.ask({**task, **program, "files": drafts, "signature": signature}, settings.timeout)
        if missing := [kind for kind, draft in drafts.items() if not Path(draft).exists()]:
            raise UsageError(f"Halide makes no {' or '.join(missing)} for {target}, so nothing was written.")
        make_folder(stem.parent)
        for name in names.values():
            with replacing(stem.with_name(name)) as file:
                file.write((folder / name).read_bytes())
    outputs = [image.symbol.name for images in request.program.buffers.values() for image in images]
    return [stem.with_name(name) for name in names.values()], [*reply["arguments"], *outputs]


def emit_hls(request: Request, function: str, stem: Path) -> tuple[list[Path], list[str]]:
    if "::" in function:
        raise UsageError("A function for HLS cannot be in a namespace.")
    kernel = kernel_of(request, function)
    path = stem.with_name(f"{stem.name}.hls.cpp")
    make_folder(stem.parent)
    write_text(path, kernel.text)
    return [path], [argument.name for argument in [*kernel.inputs, *kernel.outputs]]
