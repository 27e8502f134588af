"""From an object, a library or a C kernel to a program. The runtime is compiled once, and kept in the user's cache."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from conformance.backends.native.objects import KERNEL, Code, Entry
from conformance.backends.native.processors import HEXAGON, Processor
from conformance.errors import BackendFault, FailureKind
from conformance.support.caching import cached_file
from conformance.support.cleanup import temporary_folder
from conformance.support.processes import run_with_timeout, tail
from refhalide.support.errors import UnsupportedError, UsageError
from refhalide.support.files import write_text

RUNTIME = Path(__file__).with_name("runtime")
_SOURCES = ("driver.c", "halide.c", "maths.c", "memory.c", "system.c", "tasks.c", "text.c")
_FLAGS = ("-ffreestanding", "-nostdlibinc", "-O2")
_RUNTIME_FLAGS = (
    *("-fno-builtin", "-fno-strict-aliasing", "-fno-stack-protector", "-fno-math-errno", "-ffp-contract=off"),
    *("-fno-vectorize", "-fno-slp-vectorize", "-ffunction-sections"),
)
# The room that each lacking function gets in the runtime's array of them.
LACKING_BYTES = 16
_SECONDS = 300


def compile_kernel(source: Path, version: str, made: Path) -> None:
    flags = [*HEXAGON.flags, *_FLAGS, f"-m{version}", "-mhvx", "-mhvx-length=128b", f"-I{RUNTIME}"]
    compiler = HEXAGON.toolchain.compiler.command()
    done = run_with_timeout([*compiler, *flags, "-c", source.absolute(), "-o", made], _SECONDS)
    if done.returncode:
        raise UsageError(f"{source} does not compile for Hexagon {version}.{tail(done.stderr)}")


def link(code: Code, entry: Entry | None, program: Path) -> list[str]:
    """`entry` is None for a kernel. Returns what the code mentions and the runtime lacks. A call to one ends the run.

    The functions of Halide's own runtime are weak, so where the code carries them, the harness's take their place.
    """
    linker = code.processor.toolchain.linker.command()
    words: list[str | Path] = [*linker, *_loading(code), "--gc-sections", "--error-limit=0", "--no-demangle"]
    words += ["-o", program, *_runtime(code, entry, program.parent), code.path.absolute()]
    done = run_with_timeout(words, _SECONDS)
    lacking = sorted(set(re.findall(r"undefined (?:hidden )?symbol: (\S+)", done.stderr)))
    if KERNEL in lacking:
        raise UsageError(f"The kernel must define `int {KERNEL}(void)`. See refhalide_hvx.h.")
    if invented := [name for name in lacking if name.startswith("llvm.")]:
        message = f"No program can link the object: it calls {invented[0]}, which LLVM does not have."
        raise BackendFault(FailureKind.COMPILE_ERROR, message, detail="an unknown intrinsic")
    if lacking:
        script = program.with_name("lacking.ld")
        traps = [f'"{name}" = lacking_functions + {LACKING_BYTES * at};' for at, name in enumerate(lacking)]
        write_text(script, "\n".join(traps))
        done = run_with_timeout([*words, script], _SECONDS)
    if done.returncode:
        raise UnsupportedError(f"The program could not be linked.{tail(done.stderr)}")
    return lacking


def _loading(code: Code) -> list[str]:
    """A shared library is loaded by the loader that runs Python, with whatever other libraries it needs."""
    if not code.is_shared:
        return ["-static"]
    if not code.processor.is_host:
        raise UnsupportedError(
            f"A shared library for {code.processor.title} needs that system's loader. "
            "Give the static library or the object that it was made from."
        )
    from elftools.elf.elffile import ELFFile

    with open(sys.executable, "rb") as file:
        segments: list[object] = list(ELFFile(file).iter_segments("PT_INTERP"))
        loaders = [f"--dynamic-linker={each.get_interp_name()}" for each in segments]  # type: ignore[attr-defined]
    return ["-pie", "--allow-shlib-undefined", f"--rpath={code.path.absolute().parent}", *loaders]


def _runtime(code: Code, entry: Entry | None, scratch: Path) -> list[Path]:
    processor = code.processor
    flags = [*processor.flags, *_FLAGS, *_RUNTIME_FLAGS]
    if code.passes_floats_in_core:
        flags.append("-mfloat-abi=softfp")
    sources = [*_SOURCES, *processor.sources]
    if not entry:
        return [_compiled(processor, [*sources, "call_kernel.c"], flags, scratch)]
    if not re.fullmatch(r"[\w.$-]+", entry.argv + entry.metadata, re.ASCII):
        raise UnsupportedError(f"The harness cannot call a function named {entry.name!r}.")
    symbols = [f'-DARGV="{entry.argv}"', f'-DMETADATA="{entry.metadata}"']
    return [
        _compiled(processor, [*sources, "call_pipeline.c"], flags, scratch),
        _compiled(processor, ["entry.c"], [*flags, *symbols], scratch),
    ]


def _compiled(processor: Processor, names: Sequence[str], flags: Sequence[str], scratch: Path) -> Path:
    sources = [RUNTIME / name for name in names]
    compiler = processor.toolchain.compiler.command()
    made_from: list[object] = [compiler, os.stat(compiler[0]).st_mtime_ns, flags]
    made_from += [path.read_bytes() for path in [*sources, *sorted(RUNTIME.glob("*.h"))]]
    return cached_file(
        f"runtime-{processor.name}.o", made_from, partial(_build, processor, [*compiler, *flags], sources), scratch
    )


def _build(processor: Processor, compiler: Sequence[str], sources: Sequence[Path], made: Path) -> None:
    with temporary_folder() as folder:
        objects = [f"{source.stem}.o" for source in sources]
        steps: list[list[str | Path]] = [
            [*compiler, "-c", *sources],
            [*processor.toolchain.linker.command(), "-r", *objects, "-o", made],
        ]
        for words in steps:
            if (done := run_with_timeout(words, _SECONDS, folder)).returncode:
                raise UnsupportedError(
                    f"{words[0]} cannot build the harness's runtime for {processor.title}.{tail(done.stderr)}"
                )
