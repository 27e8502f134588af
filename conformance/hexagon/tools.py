"""Finding the compiler, the linker, the disassembler and the simulator."""

import os
import shlex
import shutil
from dataclasses import dataclass

from refhalide.ir.errors import UnsupportedError

INSTALL = "On Debian or Ubuntu, run `make hvx-tools`, or install qemu-user, clang-19, lld-19 and llvm-19."
# The release that is tested comes first. Debian and Ubuntu put the release after the name.
_SUFFIXES = ("-19", *(f"-{release}" for release in range(30, 19, -1)), "", "-18", "-17", "-16", "-15")


@dataclass(frozen=True)
class Tool:
    """`setting` is the environment variable that overrides the search. It holds a command, which may have arguments."""

    purpose: str
    setting: str
    names: tuple[str, ...]

    def command(self) -> list[str]:
        if given := os.environ.get(self.setting):
            try:
                first, *rest = shlex.split(given)
            except ValueError:
                raise UnsupportedError(f"{self.setting} is {given!r}, which is not a command.") from None
            if not (found := shutil.which(first)):
                raise UnsupportedError(f"{self.setting} names {first}, which was not found or is not executable.")
            return [os.path.abspath(found), *rest]
        if not (found := next(filter(None, map(shutil.which, self.names)), None)):
            raise UnsupportedError(f"No {self.purpose} was found ({self.names[0]}). {INSTALL} Or set {self.setting}.")
        return [os.path.abspath(found)]


def _released(name: str) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in _SUFFIXES)


COMPILER = Tool("C compiler for Hexagon", "REFHALIDE_HVX_CC", _released("clang"))
LINKER = Tool("linker for Hexagon", "REFHALIDE_HVX_LD", _released("ld.lld"))
DISASSEMBLER = Tool("disassembler for Hexagon", "REFHALIDE_HVX_OBJDUMP", _released("llvm-objdump"))
SIMULATOR = Tool("Hexagon simulator", "REFHALIDE_HVX_SIMULATOR", ("qemu-hexagon", "qemu-hexagon-static"))
