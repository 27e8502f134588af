"""What the tools must know of each processor. runtime/processor.h has what the harness's own code must know."""

import platform
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from conformance.backends.native import tools
from refhalide.support.errors import UnsupportedError


@dataclass(frozen=True)
class Processor:
    """`name` begins its Halide targets. `machine` is its name in an ELF file, and `host` matches that in `uname`.

    `flags` compile the runtime, and `sources` are the runtime's files for this processor alone. `cpu` gives QEMU's
    model for a vector length in bits. `vector` matches an instruction of the vector unit, as it is disassembled.
    """

    name: str
    title: str
    machine: str
    qemu: str
    flags: tuple[str, ...]
    vector: str
    sources: tuple[str, ...] = ()
    host: str = ""
    cpu: Callable[[int], str] = lambda bits: "max"
    decoding: tuple[str, ...] = ()
    toolchain: tools.Toolchain = tools.NATIVE

    @property
    def bits(self) -> int:
        return int(self.name.partition("-")[2])

    @property
    def is_host(self) -> bool:
        """Whether this machine runs its programs with no simulator."""
        return sys.platform == "linux" and platform.machine() == self.host


# Scalar floats use the same registers, and are moved and cleared by packed instructions.
_X86_VECTOR = r"^(?!v?(?:xorp|andn?p|orp|movap)[sd]\s+%xmm\d+, %xmm\d+(?:, %xmm\d+)?$)(?:v?p|\w+p[sd]\b|v?(?:mov|ld)dq)"
_X86_VECTOR += r".*%[xyz]mm|%[yz]mm"

X86_64 = Processor(
    "x86-64",
    "x86-64",
    "EM_X86_64",
    "qemu-x86_64",
    ("--target=x86_64-linux-gnu", "-fPIC"),
    _X86_VECTOR,
    host="x86_64",
)
X86_32 = Processor(
    "x86-32",
    "32-bit x86",
    "EM_386",
    "qemu-i386",
    # QEMU 7.2 enters a signal's handler with the stack misaligned.
    ("--target=i686-linux-gnu", "-msse2", "-mfpmath=sse", "-mstackrealign"),
    _X86_VECTOR,
    sources=("division.c",),
)
ARM_64 = Processor(
    "arm-64",
    "AArch64",
    "EM_AARCH64",
    "qemu-aarch64",
    ("--target=aarch64-linux-gnu", "-fPIC", "-mno-outline-atomics"),
    r"\b(?:v\d+\.\d*[bhsdq]|[zq]\d+)\b",
    host="aarch64",
    cpu=lambda bits: f"max,sve-default-vector-length={bits // 8}",
)
ARM_32 = Processor(
    "arm-32",
    "32-bit ARM",
    "EM_ARM",
    "qemu-arm",
    ("--target=armv7a-linux-gnueabihf", "-marm", "-mfpu=vfpv3"),
    r"\bq\d+\b|^v(?!push|pop|ldr|str|ldm|stm|mov\s|\S*\.f64)\S+\s.*\bd\d+\b",
    sources=("division.c", "arm.c"),
    decoding=("--triple=armv8a", "--mattr=+neon,+dotprod,+fullfp16"),
)
RISCV_64 = Processor(
    "riscv-64",
    "RISC-V",
    "EM_RISCV",
    "qemu-riscv64",
    ("--target=riscv64-linux-gnu", "-march=rv64gc", "-fPIC"),
    r"\bv\d+\b",
    cpu=lambda bits: f"rv64,v=true,vext_spec=v1.0,vlen={bits}",
    decoding=("--mattr=+m,+a,+f,+d,+c,+v",),
)
HEXAGON = Processor(
    "hexagon-32",
    "Hexagon",
    "EM_QDSP6",
    "qemu-hexagon",
    # Nothing sets the register that small data is reached through, hence -G0.
    ("--target=hexagon-unknown-linux-musl", "-G0", "-mv62"),
    # The scalar core has mnemonics that begin with v too.
    r"\b(?:v\d+|q[0-3])\b|vmem|vgather",
    sources=("division.c", "hexagon.c"),
    cpu=lambda bits: "",
    toolchain=tools.HVX,
)
PROCESSORS = (X86_64, X86_32, ARM_64, ARM_32, RISCV_64, HEXAGON)


def processor_of(target: str) -> Processor:
    """`target` is in full, as Halide prints it."""
    for each in PROCESSORS:
        if target.startswith(f"{each.name}-"):
            return each
    advice = " Use --backend halide:wasm-32-wasmrt-wasm_simd128." if target.startswith("wasm") else ""
    known = ", ".join(each.name for each in PROCESSORS)
    raise UnsupportedError(f"The harness cannot run code for {target}. It knows {known}.{advice}")


def vector_bits(target: str) -> int:
    """The length of the vectors that the code was compiled for."""
    if found := re.search(r"vector_bits_(\d+)", target):
        return int(found[1])
    return 512 if re.search("avx512|avx10", target) else 256 if "avx" in target else 128
