"""From an object or a C kernel to a program. The runtime is compiled once, and kept in the user's cache."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from conformance.backends.native.tools import COMPILER, LINKER
from conformance.support.cleanup import temporary_folder
from conformance.support.processes import run_with_timeout, tail
from refhalide.support.errors import UnsupportedError, UsageError
from refhalide.support.files import make_folder, replacing

RUNTIME = Path(__file__).with_name("runtime")
_CALLERS = {"pipeline": "call_pipeline.c", "kernel": "call_kernel.c"}
# Nothing sets the register that small data is reached through, hence -G0.
_FLAGS = ("--target=hexagon-unknown-linux-musl", "-ffreestanding", "-nostdlibinc", "-G0", "-O2")
_RUNTIME_FLAGS = ("-mv62", "-fno-builtin", "-fno-strict-aliasing", "-ffp-contract=off", "-ffunction-sections")
_SECONDS = 300


def compile_kernel(source: Path, version: str, made: Path) -> None:
    flags = [*_FLAGS, f"-m{version}", "-mhvx", "-mhvx-length=128b", f"-I{RUNTIME}"]
    done = run_with_timeout([*COMPILER.command(), *flags, "-c", source.absolute(), "-o", made], _SECONDS)
    if done.returncode:
        raise UsageError(f"{source} does not compile for Hexagon {version}.{tail(done.stderr)}")


def link(code: Path, entry: str | None, program: Path) -> None:
    """`entry` is the name of a Halide pipeline, or None for a kernel."""
    runtime = _runtime("kernel" if entry is None else "pipeline", program.parent)
    aliases = [f"--defsym=pipeline_under_test_{part}={entry}_{part}" for part in ("argv", "metadata") if entry]
    flags = ["-static", "--gc-sections", "--error-limit=0", *aliases]
    done = run_with_timeout([*LINKER.command(), *flags, runtime, code, "-o", program], _SECONDS)
    missing = sorted(set(re.findall(r"undefined (?:hidden )?symbol: (\S+)", done.stderr)))
    if "refhalide_kernel" in missing:
        raise UsageError("The kernel must define `int refhalide_kernel(void)`. See refhalide_hvx.h.")
    if missing:
        raise UnsupportedError(f"The code calls what the harness's runtime lacks: {', '.join(missing[:12])}.")
    if done.returncode:
        raise UnsupportedError(f"The program could not be linked.{tail(done.stderr)}")


def _runtime(caller: str, scratch: Path) -> Path:
    sources = [
        path
        for path in sorted(RUNTIME.glob("*.c"))
        if path.name == _CALLERS[caller] or path.name not in _CALLERS.values()
    ]
    compiler = COMPILER.command()
    made_from = [compiler, os.stat(compiler[0]).st_mtime_ns, _FLAGS, _RUNTIME_FLAGS]
    made_from += [path.read_bytes() for path in [*sources, *sorted(RUNTIME.glob("*.h"))]]
    name = f"hvx-runtime-{hashlib.sha256(repr(made_from).encode()).hexdigest()[:20]}.o"
    cached = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "refhalide", name).absolute()
    if os.path.isfile(cached):
        return cached
    _build(compiler, sources, scratch / name)
    # Without a cache that can be written, each check just takes longer.
    with contextlib.suppress(UsageError):
        make_folder(cached.parent)
        with replacing(cached) as file:
            file.write((scratch / name).read_bytes())
    return scratch / name


def _build(compiler: Sequence[str], sources: Sequence[Path], made: Path) -> None:
    with temporary_folder() as folder:
        objects = [f"{source.stem}.o" for source in sources]
        steps: list[list[str | Path]] = [
            [*compiler, *_FLAGS, *_RUNTIME_FLAGS, "-c", *sources],
            [*LINKER.command(), "-r", *objects, "-o", made],
        ]
        for words in steps:
            if (done := run_with_timeout(words, _SECONDS, folder)).returncode:
                raise UnsupportedError(f"{words[0]} cannot build the harness's runtime for Hexagon.{tail(done.stderr)}")
