"""Finding the compiler, the linker, the disassembler and the simulators."""

from dataclasses import dataclass

from conformance.support.tools import Tool

# The release that is tested comes first. Debian and Ubuntu put the release after the name.
_SUFFIXES = ("-19", *(f"-{release}" for release in range(30, 19, -1)), "", "-18", "-17", "-16", "-15")


def _released(name: str) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in _SUFFIXES)


@dataclass(frozen=True)
class Toolchain:
    """One LLVM serves every processor. Hexagon has settings of its own, since its maker has its own tools."""

    family: str
    purpose: str

    @property
    def compiler(self) -> Tool:
        return self._tool("C compiler", "CC", _released("clang"))

    @property
    def linker(self) -> Tool:
        return self._tool("linker", "LD", _released("ld.lld"))

    @property
    def disassembler(self) -> Tool:
        return self._tool("disassembler", "OBJDUMP", _released("llvm-objdump"))

    def simulator(self, qemu: str) -> Tool:
        return self._tool("simulator", "SIMULATOR", (qemu, f"{qemu}-static"))

    def _tool(self, kind: str, setting: str, names: tuple[str, ...]) -> Tool:
        advice = (
            f"On Debian or Ubuntu, run `make {self.family}-tools`, or install qemu-user, clang-19, lld-19 and llvm-19."
        )
        return Tool(f"{kind} for {self.purpose}", f"REFHALIDE_{self.family.upper()}_{setting}", names, advice)


HVX = Toolchain("hvx", "Hexagon")
NATIVE = Toolchain("native", "native code")
