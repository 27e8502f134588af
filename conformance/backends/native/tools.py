"""Finding the compiler, the linker, the disassembler and the simulator."""

from conformance.support.tools import Tool

INSTALL = "On Debian or Ubuntu, run `make hvx-tools`, or install qemu-user, clang-19, lld-19 and llvm-19."
# The release that is tested comes first. Debian and Ubuntu put the release after the name.
_SUFFIXES = ("-19", *(f"-{release}" for release in range(30, 19, -1)), "", "-18", "-17", "-16", "-15")


def _released(name: str) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in _SUFFIXES)


COMPILER = Tool("C compiler for Hexagon", "REFHALIDE_HVX_CC", _released("clang"), INSTALL)
LINKER = Tool("linker for Hexagon", "REFHALIDE_HVX_LD", _released("ld.lld"), INSTALL)
DISASSEMBLER = Tool("disassembler for Hexagon", "REFHALIDE_HVX_OBJDUMP", _released("llvm-objdump"), INSTALL)
SIMULATOR = Tool("Hexagon simulator", "REFHALIDE_HVX_SIMULATOR", ("qemu-hexagon", "qemu-hexagon-static"), INSTALL)
