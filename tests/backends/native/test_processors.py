"""Halide's code for each processor, on the one harness."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.native import disassembly, processors

pytestmark = pytest.mark.usefixtures("native_tools")
x, y, xi = hl.vars("x y xi")
TARGETS = [
    "x86-64-linux",
    "x86-32-linux",
    "arm-64-android",
    "arm-32-linux",
    "arm-32-android",
    "riscv-64-linux-rvv-vector_bits_128",
]
WITH_HEXAGON = [*TARGETS, "hexagon-32-noos-hvx"]


def verdict(f, sizes, target):
    [result] = conformance.check(f, sizes, f"native:{target}").results
    return result.status, result.message


def checked(cli, name, target, *options):
    [result] = json.loads(cli("check", name, f"--backend=native:{target}", "--json", *options).stdout)["results"]
    return result["status"], result["message"]


def image(dtype, shape):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(0).integers(limits.min // 2, limits.max // 2, shape, dtype)
    made = hl.ImageParam(hl.Buffer(values).type(), len(shape), f"src_{np.dtype(dtype).name}")
    made.set(values >> np.random.default_rng(1).integers(0, limits.bits, shape, dtype))
    return made


@pytest.mark.parametrize("target", TARGETS)
def test_vectors_and_what_the_code_asks_of_a_library(target):
    small, wide, unsigned = image(np.uint8, [81]), image(np.int64, [81]), image(np.uint64, [81])
    gain, (vectors, scalars) = hl.Param(hl.Float(32), "gain", 0.3), hl.funcs("vectors scalars")
    vectors[x] = hl.u8_sat(hl.u16(small[x]) * 3 + small[x + 1])
    scalars[x] = (
        *(each[x] / each[x + 1] + each[x] % each[x + 1] for each in (wide, unsigned)),
        *(real(each[x]) for each in (wide, unsigned) for real in (hl.f32, hl.f64)),
        hl.i64(hl.f64(wide[x]) * 0.7),
        hl.u64(hl.f32(unsigned[x]) * gain),
        hl.i32(small[x]) / (hl.i32(small[x + 1]) - 9),
        hl.sin(small[x] * gain) + hl.cos(small[x] * gain),
        hl.floor(hl.sqrt(hl.f64(small[x]))),
    )
    status, message = verdict(hl.Pipeline([vectors.vectorize(x, 16), scalars]), [80], target)
    assert status == "match", message
    assert re.search(r"has [1-9][\d,]* vector instructions", message)


@pytest.mark.parametrize("target", WITH_HEXAGON)
def test_asynchronous_and_memoized_producers(target):
    table, first, second, out = hl.funcs("table first second out")
    table[x] = x * x
    first[x, y] = table[x] + y
    second[x, y] = first[x, y] + first[x, y + 1]
    out[x, y] = second[x, y - 1] * 3 + second[x, y + 1]
    table.compute_root().memoize()
    for each in (first, second):
        each.store_root().compute_at(out, y).fold_storage(y, 4).async_()
    conformance.assert_conforms(out, [5, 12], f"native:{target}")


@pytest.mark.parametrize("target", TARGETS)
def test_a_crash_names_the_address_the_buffer_and_the_instruction(cli, spec, target):
    body = "f[x] = hl.u8(x)\nf.vectorize(x, 16, hl.TailStrategy.RoundUp)"
    status, message = checked(cli, spec(body), f"{target}-no_asserts", "--size=17")
    assert status == "fault"
    assert re.search(r"outside f, \d+ bytes? past its end, at address 0x[0-9a-f]+\. It has 17 bytes", message), message
    assert re.search(r"\n  > [0-9a-f]+: (mov|st|vs)", message), message


@pytest.mark.parametrize(("target", "mnemonic"), [("arm-64-linux-arm_dot_prod", "udot"), ("arm-32-linux", "vpadal")])
def test_a_feature_is_used(target, mnemonic):
    src, r, f = image(np.uint8, [64]), hl.RDom([(0, 4)]), hl.Func("f")
    f[x] = hl.u32(0)
    f[x] += hl.u32(src[4 * x + r])
    f.update().atomic().vectorize(r).vectorize(x, 4)
    status, message = verdict(f, [16], target)
    assert (status, mnemonic in message or "vpaddl" in message) == ("match", True), message


@pytest.mark.parametrize("target", ["arm-64-linux-sve2-vector_bits_256", "arm-64-linux-arm_fp16"])
def test_scalable_vectors_and_half_floats(target):
    f = hl.Func("f")
    f[x] = hl.cast(hl.Float(16), x) * 3 if "fp16" in target else x * 3
    conformance.assert_conforms(f.vectorize(x, 8), [24], f"native:{target}")


def test_another_system_is_stood_in_for_and_the_verdict_says_so():
    f = hl.Func("f")
    f[x] = x
    status, message = verdict(f, [4], "arm-64-ios")
    assert (status, "Code for ios cannot run here" in message) == ("match", True)


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ("powerpc-64-linux", 3, "cannot run code for powerpc"),
        ("wasm-32-wasmrt", 3, "halide:wasm"),
        ("host-cuda", 3, "lowered:host-cuda"),
        ("arm64", 2, "neither a file nor a Halide target"),
        ("missing.a:blur", 2, "no file missing.a"),
    ],
)
def test_what_cannot_run_says_what_can(cli, target, status, said):
    result = cli("check", "blur", f"--backend=native:{target}")
    assert (result.exit_code, said in result.output) == (status, True), result.output


def test_an_instruction_that_the_simulator_lacks_is_no_fault(monkeypatch):
    monkeypatch.setenv("REFHALIDE_NATIVE_SIMULATOR", "qemu-x86_64 -cpu core2duo")
    f = hl.Func("f")
    f[x] = x * 3
    status, message = verdict(f.vectorize(x, 8), [8], "x86-64-linux-avx2")
    assert (status, "an instruction that the code uses" in message) == ("unavailable", True), message


def test_an_aligned_input_is_given_its_alignment():
    src, f = image(np.uint8, [35]), hl.Func("f")
    src.set_host_alignment(32).dim(0).set_min(0)
    f[x] = src[x] + 1
    f.bound(x, 0, 32).vectorize(x, 16)
    conformance.assert_conforms(f, [32], "native:x86-64-linux-no_asserts")


def test_kept_files_run_again(cli, spec):
    _, message = checked(cli, spec("f[x] = hl.u8(x)"), "arm-64-android", "--size=9", "--keep=kept")
    (reply := Path("kept/arm-64-android/reply.bin")).unlink()
    subprocess.run(re.search(r"again: (.*)", message)[1], shell=True, check=True)
    assert reply.read_bytes().endswith(bytes(range(9)))


@pytest.mark.parametrize(
    ("processor", "vector", "scalar"),
    [
        (processors.X86_64, ["vpaddw %ymm0, %ymm1, %ymm2", "mulps %xmm0, %xmm1"], ["mulss %xmm0, %xmm1", "pushq %rbp"]),
        (processors.ARM_64, ["add v0.8h, v1.8h, v2.8h", "ld1b { z0.b }, p0/z, [x0]"], ["fadd s0, s1, s2"]),
        (processors.ARM_32, ["vmull.u8 q8, d16, d17", "vadd.i8 d0, d1, d2"], ["vadd.f64 d0, d1, d2", "vpush {d8}"]),
        (processors.RISCV_64, ["vadd.vv v8, v8, v9"], ["vsetivli zero, 8, e8"]),
    ],
)
def test_only_the_vector_unit_counts(processor, vector, scalar):
    listing = "".join(f"  {4 * at:x}:\t{line}\n" for at, line in enumerate([*vector, *scalar]))
    assert list(disassembly.vector_instructions(listing, processor)) == [line.split()[0] for line in vector]


def test_webassembly_runs_on_the_jit():
    src, f = image(np.uint8, [41]), hl.Func("f")
    f[x] = hl.saturating_add(src[x], src[x + 1])
    conformance.assert_conforms(f.vectorize(x, 16), [40], "halide:wasm-32-wasmrt-wasm_simd128")


def test_vulkan_runs_on_the_jit(vulkan):
    # Halide 21 cuts short a buffer that is not a multiple of the driver's 64 bytes.
    src, f = image(np.uint8, [64]), hl.Func("f")
    f[x] = hl.u16(src[x]) * 3 + src[x + 1]
    conformance.assert_conforms(f.gpu_tile(x, xi, 8), [32], "halide:host-vulkan-vk_int8-vk_int16-vk_v12")
