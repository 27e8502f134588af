"""What is in an object or a library: its processor, and its pipelines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.backends.native import tools
from conformance.backends.native.processors import ARM_32, HEXAGON, PROCESSORS, Processor
from conformance.support.cleanup import temporary_folder
from conformance.support.processes import run_with_timeout
from refhalide.support.errors import UnsupportedError, UsageError

KERNEL = "refhalide_kernel"
_ARCHIVE = (b"!<arch>\n", b"!<thin>\n")
# Mach-O for 64 and for 32 bits, a universal binary, a DLL, COFF for x86-64 and for AArch64, and WebAssembly.
_FOREIGN = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ", b"\x64\x86", b"\x64\xaa", b"\0asm")
_SECONDS = 120


@dataclass(frozen=True)
class Entry:
    """A pipeline, with the symbols of the two functions that Halide emits to call and describe it."""

    name: str
    argv: str
    metadata: str


@dataclass(frozen=True)
class Code:
    """`version` is Hexagon's, such as v66. `passes_floats_in_core` is Android's convention on 32-bit ARM."""

    path: Path
    processor: Processor
    is_shared: bool
    symbols: frozenset[str]
    version: str = ""
    passes_floats_in_core: bool = False

    @property
    def entries(self) -> Mapping[str, Entry]:
        """By name, with its namespaces."""
        plain = {_demangled(symbol): symbol for symbol in self.symbols if "_argv" in symbol or "_metadata" in symbol}
        names = sorted(each.removesuffix("_argv") for each in plain if each.endswith("_argv"))
        return {
            name: Entry(name, plain[f"{name}_argv"], plain[f"{name}_metadata"])
            for name in names
            if f"{name}_metadata" in plain
        }

    def variants(self, function: str, shown: Path) -> list[Entry]:
        """The pipeline of that name, or the only one. A library for several targets has one more for each of them."""
        entries = self.entries
        beginnings = "|".join(each.name for each in PROCESSORS)
        owners = {name: re.sub(rf"-(?:{beginnings}|host)\b.*", "", name) for name in entries}
        names = sorted(set(owners.values()))
        chosen = [name for name in names if function in ("", name, name.rpartition("::")[2])]
        if function in entries:
            chosen = [function]
        if not names:
            raise UsageError(f"{shown} holds no Halide pipeline with its _argv and _metadata functions.")
        if len(chosen) != 1:
            problem = f"has no one pipeline named {function}" if function else "holds several pipelines"
            raise UsageError(f"{shown} {problem}. Put one of these after it and a colon: {', '.join(names)}.")
        return [entry for name, entry in entries.items() if chosen[0] in (name, owners[name])]


def _demangled(symbol: str) -> str:
    """As far as the names that Halide mangles need it."""
    if not symbol.startswith("_Z"):
        return symbol
    parts, rest = [], symbol[2:].removeprefix("N")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(parts)


def read_code(path: Path, shown: Path) -> Code:
    """Errors name `shown`."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise UsageError(f"Cannot read {shown}: {error.strerror}.") from error
    if start.startswith(_FOREIGN):
        raise _for_another_system(shown)
    if start not in _ARCHIVE:
        return _read_elf(path, path, shown)
    with temporary_folder() as folder:
        merged = folder / "merged.o"
        flags = ["-r", "--whole-archive", "--allow-multiple-definition"]
        done = run_with_timeout([*tools.NATIVE.linker.command(), *flags, path, "-o", merged], _SECONDS)
        if done.returncode and re.search("not an ELF file|neither ET_REL nor LLVM bitcode", done.stderr):
            raise _for_another_system(shown)
        if done.returncode:
            raise UsageError(f"{shown} is a damaged library: {done.stderr.strip().splitlines()[0]}")
        return _read_elf(merged, path, shown)


def _for_another_system(shown: Path) -> UnsupportedError:
    return UnsupportedError(
        f"{shown} is not ELF code, as that for Linux and Android is, so it cannot run here. "
        "Give its target in place of the file, and the same processor and features will stand in."
    )


def _read_elf(readable: Path, path: Path, shown: Path) -> Code:
    # Imported here, since it is slow to load and most commands read no object.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    refusal = UsageError(f"{shown} is not an object, a static library or a shared library, or it is damaged.")
    try:
        with readable.open("rb") as file:
            elf = ELFFile(file)
            is_shared = elf["e_type"] == "ET_DYN"
            symbols = _defined(elf.iter_sections("SHT_DYNSYM" if is_shared else "SHT_SYMTAB"))
            uses_vfp = _passes_floats_in_vfp(elf.iter_sections("SHT_ARM_ATTRIBUTES"))
    except (ELFError, ValueError, OSError) as error:
        raise refusal from error
    if not is_shared and elf["e_type"] != "ET_REL":
        raise refusal
    for processor in PROCESSORS:
        if (processor.machine, processor.bits) == (elf["e_machine"], elf.elfclass):
            version = f"v{elf['e_flags'] & 0x3FF:x}" if processor is HEXAGON else ""
            return Code(path, processor, is_shared, symbols, version, processor is ARM_32 and not uses_vfp)
    raise UnsupportedError(f"{shown} is for a processor that the harness lacks: {elf.get_machine_arch()}.")


def _defined(tables: Iterable[Any]) -> frozenset[str]:
    symbols = (symbol for table in tables for symbol in table.iter_symbols())
    return frozenset(symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF")


def _passes_floats_in_vfp(sections: Iterable[Any]) -> bool:
    vendors = (vendor for section in sections for vendor in section.iter_subsections())
    scopes = (scope for vendor in vendors for scope in vendor.iter_subsubsections())
    return any(each.value == 1 for scope in scopes for each in scope.iter_attributes("TAG_ABI_VFP_ARGS"))
