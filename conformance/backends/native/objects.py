"""What is in a Hexagon object: its architecture, its pipeline, and its vector instructions."""

import re
import struct
from collections import Counter
from pathlib import Path

from conformance.backends.native.tools import DISASSEMBLER
from conformance.support.processes import run_with_timeout, tail
from refhalide.support.errors import UnsupportedError, UsageError

_ELF_HEADER, _HEXAGON, _RELOCATABLE = struct.Struct("<4s12xHH16xI"), 164, 1
_VECTOR_REGISTER = re.compile(r"\b(?:v\d+|q[0-3])\b")
_SECONDS = 120


def version_of(code: bytes, path: Path) -> str:
    """Such as v66."""
    magic, kind, machine, flags = _ELF_HEADER.unpack_from(code.ljust(_ELF_HEADER.size))
    if (magic, kind, machine) != (b"\x7fELF", _RELOCATABLE, _HEXAGON):
        raise UsageError(
            f"{path} is not a Hexagon object. Compile for a target such as hexagon-32-noos-hvx, with -e object."
        )
    return f"v{flags & 0x3FF:x}"


def pipeline_in(code: bytes, path: Path) -> str | None:
    """The name of the Halide pipeline, or None if the object is a kernel."""
    if b"refhalide_kernel\0" in code:
        return None
    names = {name.decode() for name in re.findall(rb"(?<=[\0.])(\w+)_argv\0", code) if name + b"_metadata\0" in code}
    if len(names) != 1:
        found = ", ".join(sorted(names)) or "none"
        raise UsageError(
            f"{path} must hold one Halide pipeline, with its _argv and _metadata functions, "
            f"or define refhalide_kernel. Its pipelines: {found}."
        )
    return str(names.pop())


def disassembly(path: Path, version: str) -> str:
    features = [f"--mcpu=hexagon{version}", f"--mattr=+hvx{version},+hvx-length128b"]
    done = run_with_timeout(
        [*DISASSEMBLER.command(), "-d", "--no-show-raw-insn", *features, path], _SECONDS, keep_all=True
    )
    if done.returncode:
        raise UnsupportedError(f"The object could not be disassembled.{tail(done.stderr)}")
    return done.stdout


def vector_instructions(assembly: str) -> Counter[str]:
    """Only an instruction that names an HVX register counts: the scalar core has mnemonics that begin with v too."""
    counts = Counter[str]()
    for line in re.findall(r"^\s*[0-9a-f]+:\s(.*)", assembly, re.MULTILINE):
        for instruction in re.sub(r"<[\w.$+]+>", "", line).split(";"):
            if _VECTOR_REGISTER.search(instruction) or "vmem" in instruction or "vgather" in instruction:
                names = [name for name in re.findall(r"([a-z]\w*)(?:\.\w+)?\(", instruction) if name != "if"]
                counts[names[0] if names else "vassign"] += 1
    return counts


def summary(counts: Counter[str]) -> str:
    if not counts:
        return "Warning: the object has no HVX instructions. It came out scalar, so this says nothing of vector code."
    listed = ", ".join(
        f"{name} {count:,}" for name, count in sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    )
    return f"The object has {counts.total():,} HVX instructions: {listed}."
