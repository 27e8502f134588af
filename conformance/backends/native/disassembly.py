"""Reading machine code: how much of it is for the vector unit, and what stands where it crashed."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conformance.backends.native.objects import Code, Entry
from conformance.backends.native.processors import HEXAGON, Processor
from conformance.support.processes import run_with_timeout, tail
from refhalide.support.errors import UnsupportedError

_LINE = re.compile(r"^(?:([0-9a-f]+) <(.+)>:|\s*([0-9a-f]+):\s+(.*))$", re.MULTILINE)
# What a compiler emits to stop the program, and what is no instruction at all.
_TRAP = re.compile(r"(?:ud[12]\w?|udf|brk|unimp|trap|<unknown>)(?:\s|$)")
_MNEMONICS_LISTED = 12
_NEIGHBOURS = 3
_SECONDS = 120


class Instruction(NamedTuple):
    function: str
    start_of_function: int
    address: int
    text: str

    @property
    def is_trap(self) -> bool:
        """Whether no processor would run it."""
        return bool(_TRAP.match(self.text))


def disassembly(path: Path, code: Code) -> str:
    """`path` is the code itself, or a program that holds it."""
    processor = code.processor
    flags = [*processor.decoding]
    if processor is HEXAGON:
        flags = [f"--mcpu=hexagon{code.version}", f"--mattr=+hvx{code.version},+hvx-length128b"]
    words = [*processor.toolchain.disassembler.command(), "-d", "--no-show-raw-insn", *flags, str(path.absolute())]
    done = run_with_timeout(words, _SECONDS, keep_all=True)
    if done.returncode:
        raise UnsupportedError(f"The code could not be disassembled.{tail(done.stderr)}")
    return done.stdout


def _instructions(assembly: str) -> Iterator[Instruction]:
    function, start = "", 0
    for found in _LINE.finditer(assembly):
        if not found[2]:
            yield Instruction(function, start, int(found[3], 16), " ".join(found[4].split()))
        elif not found[2].startswith((".L", "$")):
            function, start = found[2], int(found[1], 16)


def vector_instructions(assembly: str, processor: Processor, entry: Entry | None = None) -> Counter[str]:
    """By mnemonic. With an `entry`, only in that pipeline and in the closures of its parallel loops."""
    counts = Counter[str]()
    is_vector = re.compile(processor.vector).search
    is_counted = re.compile(_functions_of(entry) if entry else "").match
    for instruction in _instructions(assembly):
        if is_counted(instruction.function):
            # A line of Hexagon code may hold two instructions.
            parts = re.sub(r"<[^<>]+>| [#/@]+ .*", "", instruction.text).split(";")
            counts.update(_mnemonic(part, processor) for part in parts if is_vector(part))
    return counts


def _functions_of(entry: Entry) -> str:
    """Halide names a closure after its pipeline, with underscores for what a C name cannot hold."""
    parts = entry.name.split("::")
    mangled = "_ZN?" + "".join(f"{len(part)}{re.escape(part)}" for part in parts)
    closure = re.sub(r"\W", "___", entry.name, flags=re.ASCII)
    return rf"{re.escape(entry.name)}$|{mangled}|{closure}_(?:par_for|fork|for|acquire)"


def _mnemonic(text: str, processor: Processor) -> str:
    if processor is not HEXAGON:
        return text.split()[0]
    names = [name for name in re.findall(r"([a-z]\w*)(?:\.\w+)?\(", text) if name != "if"]
    return names[0] if names else "vassign"


def summary(counts: Counter[str], processor: Processor) -> str:
    unit = "HVX" if processor is HEXAGON else "vector"
    if not counts:
        return f"Warning: the code has no {unit} instructions. It came out scalar, so this says nothing of vector code."
    commonest = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    shown = commonest if processor is HEXAGON else commonest[:_MNEMONICS_LISTED]
    listed = ", ".join(f"{name} {count:,}" for name, count in shown)
    rest = ", ..." if len(shown) < len(commonest) else "."
    return f"The code has {counts.total():,} {unit} instructions: {listed}{rest}"


def around(assembly: str, symbol: str, distance: int) -> tuple[Instruction | None, list[str]]:
    """The instruction at that distance from a function's start, and lines that show it among its neighbours."""
    listed = list(_instructions(assembly))
    start = next((each.start_of_function for each in listed if each.function == symbol), None)
    place = next((at for at, each in enumerate(listed) if start is not None and each.address == start + distance), None)
    if place is None:
        return None, []
    found = listed[place]
    lines = [f"The instruction (>) is {found.address - found.start_of_function} bytes into {found.function}:"]
    for each in listed[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1]:
        lines.append(f"  {'>' if each is found else ' '} {each.address:x}: {each.text}")
    return found, lines
