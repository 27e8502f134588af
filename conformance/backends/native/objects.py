"""What is in a Hexagon object: its architecture, its pipeline, and its vector instructions."""

import re
from collections import Counter
from pathlib import Path

from conformance.backends.native.tools import DISASSEMBLER
from conformance.support.processes import run_with_timeout, tail
from refhalide.support.errors import UnsupportedError, UsageError

_VECTOR_REGISTER = re.compile(r"\b(?:v\d+|q[0-3])\b")
_SECONDS = 120


def read_object(path: Path, source: Path) -> tuple[str, str | None]:
    """Its version, such as v66, and the name of its Halide pipeline, or None for a kernel. Errors name `source`."""
    # Imported here, since it is slow to load and most commands read no object.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    refusal = f"{source} is not a Hexagon object. Compile for a target such as hexagon-32-noos-hvx, with -e object."
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            tables = [section for section in elf.iter_sections() if isinstance(section, SymbolTableSection)]
            symbols = [symbol for table in tables for symbol in table.iter_symbols()]
    except ELFError as error:
        raise UsageError(refusal) from error
    if elf["e_type"] != "ET_REL" or elf["e_machine"] != "EM_QDSP6":
        raise UsageError(refusal)
    defined = {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
    return f"v{elf['e_flags'] & 0x3FF:x}", _pipeline_among(defined, source)


def _pipeline_among(symbols: set[str], source: Path) -> str | None:
    if "refhalide_kernel" in symbols:
        return None
    entries = [symbol.removesuffix("_argv") for symbol in symbols if symbol.endswith("_argv")]
    names = sorted(name for name in entries if f"{name}_metadata" in symbols)
    if len(names) != 1:
        raise UsageError(
            f"{source} must hold one Halide pipeline, with its _argv and _metadata functions, "
            f"or define refhalide_kernel. Its pipelines: {', '.join(names) or 'none'}."
        )
    return names[0]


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
