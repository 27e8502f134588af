"""`native:TARGET`: real Halide compiles the pipeline ahead of time, and the harness runs the object."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from conformance.backends.halide import client
from conformance.backends.halide.jit import as_built, float_build, has_floats
from conformance.backends.native import running
from conformance.backends.native.harness import Harness
from conformance.backends.native.objects import read_code
from conformance.backends.native.processors import HEXAGON, Processor, processor_of, vector_bits
from conformance.backends.protocol import Job
from conformance.support.cleanup import temporary_folder
from refhalide import Target
from refhalide.support.errors import HalideError, UnsupportedError, UsageError

_ELF_SYSTEMS = ("linux", "android", "qurt", "noos")
_DEVICES = ("cuda", "opencl", "metal", "vulkan", "d3d12compute", "webgpu", "hvx")
_FUNCTION = "pipeline"


@dataclass(frozen=True)
class _Compiled:
    """`names` has our name for each of Halide's. Each verdict repeats the `notes`."""

    harness: Harness
    names: dict[str, str]
    notes: list[str]


class NativeBackend:
    """`label` names the folder that its files are kept in."""

    compiles = True
    second_opinions = ("replay", "halide")

    def __init__(self, target: str, label: str = "") -> None:
        try:
            self._asked = str(Target(target))
        except HalideError:
            raise UsageError(f"{target!r} is neither a file nor a Halide target, such as arm-64-android.") from None
        self._label = label or target
        self.processor = processor_of(self._asked)
        self.device = "hvx" if self.processor is HEXAGON else "cpu"
        self.vector_bytes = vector_bits(self._asked) // 8
        self._target = _runnable(self._asked, self.processor) if "host" not in target.split("-") else target
        if self.processor is not HEXAGON and (devices := [e for e in _DEVICES if e in self._asked.split("-")]):
            raise UnsupportedError(
                f"The harness has no device for {devices[0]}. Use lowered:{target}, or the JIT where there is one."
            )
        require_tools(self.processor)
        client.start_early()

    def target(self, fast_math: bool) -> str:
        """What Halide compiles for."""
        return as_built(self._target if "no_runtime" in self._target else f"{self._target}-no_runtime", fast_math)

    def run(self, job: Job) -> list[NDArray[Any]]:
        """As `Backend.run`."""
        compiled = job._build.once("compiled", lambda: self._compile(job))
        job._notes[:] = compiled.notes
        return compiled.harness.run(job, compiled.names, is_foreign=False)

    def _compile(self, job: Job) -> _Compiled:
        program, target = job._request.program, self.target(job.fast_math)
        names = {"object": "code.o", **({"assembly": "code.s", "stmt": "code.stmt"} if job._settings.keep else {})}
        with temporary_folder() as folder:
            files = {kind: str(folder / name) for kind, name in names.items()}
            task = {"do": "compile", "target": target, "function": _FUNCTION, "files": files}
            reply = client.ask({**task, **client.program_of(job)}, job.timeout)
            code = read_code(folder / "code.o", folder / "code.o")
            made = {name: (folder / name).read_bytes() for name in names.values()}
            harness = Harness(code, code.entries[_FUNCTION], self._label, made)
        job.note(f"Halide {reply['version']} built it from {client.source_of(job)}, for {harness.target}.")
        system = self._asked.split("-")[2]
        if system not in _ELF_SYSTEMS:
            job.note(f"Code for {system} cannot run here. The same processor and features stood in for it, on Linux.")
        if has_floats(program):
            job.note(float_build(is_strict="strict_float" in target))
        if self.processor is HEXAGON and any(each.name == "hexagon" for each in program.directives):
            job.note(
                "The schedule is written for offload. It was compiled standalone, so all of it ran on the DSP, "
                "and no copy or remote call was checked."
            )
        return _Compiled(harness, reply["names"], list(job._notes))


def _runnable(target: str, processor: Processor) -> str:
    """With Linux in place of a system whose objects are not ELF, or do not call as Linux's do."""
    system, _, features = target.removeprefix(f"{processor.name}-").partition("-")
    return "-".join(filter(None, [processor.name, system if system in _ELF_SYSTEMS else "linux", features]))


def require_tools(processor: Processor) -> None:
    """Raises UnsupportedError, which says how to get the one that is missing."""
    running.runner_for(processor)
    processor.toolchain.compiler.command()
    processor.toolchain.linker.command()
