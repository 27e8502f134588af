"""Real Hexagon code on the simulator."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import conformance
import refhalide as hl
from conformance.backends.native import disassembly, running, tools
from conformance.backends.native.processors import HEXAGON

pytestmark = pytest.mark.usefixtures("native_tools")
x, y, xi = hl.vars("x y xi")
ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "docs/examples"
AVERAGE = f"{EXAMPLES / 'average.py'}:mean"
KERNEL = (EXAMPLES / "average.c").read_text()


def checked(cli, name, backend, *options):
    [result] = json.loads(cli("check", name, f"--backend={backend}", "--json", *options).stdout)["results"]
    return result["status"], result["message"]


def verdict(f, sizes, backend="hvx"):
    [result] = conformance.check(f, sizes, backend).results
    return result.status, result.message


def image(name, type_, dtype, shape):
    made = hl.ImageParam(type_, len(shape), name)
    made.set(np.random.default_rng(0).integers(0, 250, shape).astype(dtype))
    return made


def test_the_known_fault_is_found_and_blamed_on_the_target(cli):
    status, message = checked(cli, f"{ROOT / 'conformance/corpus/hvx/gaussian_rows.py'}:build", "hvx")
    assert status == "mismatch"
    for said in ("1,165 of 11,100", "only at y = 0, 1, 35 and 36", "replay: match, halide: match"):
        assert said in message


def test_every_kind_of_argument_reaches_the_code():
    src, flags = hl.ImageParam(hl.Int(16), 2, "src"), image("flags", hl.Bool(), bool, [40])
    src.set(hl.Buffer(np.arange(600, dtype=np.int16).reshape(12, 50)).cropped([(3, 40), (2, 8)]))
    table = hl.Buffer(np.array([5, 2**40, 7], np.int64))
    values = {hl.Bool(): True, hl.Int(8): -3, hl.UInt(64): 2**63 + 1, hl.Float(32): 0.5, hl.Float(64): 0.1}
    on, small, large, half, tenth = (hl.Param(type_, f"k{i}", v) for i, (type_, v) in enumerate(values.items()))
    first, second = hl.funcs("first second")
    first[x, y] = src[x, y] * small + hl.i16(src.dim(1).stride()), flags[x] ^ on, hl.u64(table[x % 3]) + large
    second[x, y] = hl.f32(x) * half, hl.f64(y) * tenth
    first.parallel(y)
    types = [*first.types(), *second.types()]
    buffers = [hl.Buffer(type_, [20, 9]).cropped([(4, 11), (3, 5)]) for type_ in types]
    conformance.assert_conforms(hl.Pipeline([first, second]), buffers, "hvx")


def test_inputs_with_no_name_are_matched_up(cli, spec):
    name = spec(
        "a, b, k = hl.ImageParam(hl.UInt(8), 1), hl.ImageParam(hl.UInt(8), 1), hl.Param(hl.UInt(8), 3)\n"
        "f[x] = a[x] - b[x] * k"
    )
    assert checked(cli, name, "hvx", "--size=9")[0] == "match"


@pytest.mark.parametrize("version", ["v62", "v65", "v66", "v68"])
def test_each_version_runs_or_says_why_not(version):
    src, f = image("src", hl.UInt(8), np.uint8, [257]), hl.Func("f")
    f[x] = hl.rounding_halving_add(src[x], src[x + 1])
    status, message = verdict(f.vectorize(x, 128).hexagon(), [256], f"hvx:{version}")
    if version == "v68" and running.runner_for(HEXAGON).name.startswith("QEMU 7"):
        assert (status, "QEMU 7.2 runs v62 to v66" in message) == ("unavailable", True)
        return
    assert status == "match"
    assert re.search(r"HVX instructions: .*vavg [1-9]", message)
    assert f"as Hexagon {version} code" in message
    assert "written for offload" in message


def test_scalar_code_is_warned_of():
    f = hl.Func("f")
    f[()] = 7
    status, message = verdict(f, [])
    assert (status, "no HVX instructions" in message) == ("match", True)


def test_only_instructions_on_vector_registers_count():
    listing = "  10:\t{ r0 = vaddh(r1,r2)\n  14:\t  if (q0) v1.b += v2.b\n  18:\t  v0.h = vadd(v1.h,v2.h) }\n"
    listing += "  1c:\t{ if (p0) vmem(r0+#0) = v1\n  20:\t  jump 0x0 <v1> }\n  24:\t{ q0 = vcmp.gt(v0.b,v1.b) }\n"
    assert disassembly.vector_instructions(listing, HEXAGON) == {"vadd": 1, "vmem": 1, "vcmp": 1, "vassign": 1}


def test_prefetch_runs():
    src, f = image("src", hl.UInt(8), np.uint8, [6, 256]), hl.Func("f")
    f[x, y] = src[x, y] + 1
    f.vectorize(x, 128).prefetch(src, y, y, 2)
    conformance.assert_conforms(f, [256, 6], "hvx")


@pytest.mark.parametrize("kind", ["vgather", "vscatter"])
def test_vtcm(kind):
    src, (table, moved, out) = image("src", hl.UInt(16), np.uint16, [2, 128]), hl.funcs("table moved out")
    if kind == "vgather":
        table[x] = hl.u16(x) * 77
        moved[x, y] = table[hl.clamp(src[x, y] * 3, 0, 1023)]
        table.compute_at(out, y).store_in(hl.MemoryType.VTCM).vectorize(x, 64)
        moved.vectorize(x, 64)
    else:
        r = hl.RDom([(0, 128)])
        moved[x, y] = hl.u16(1)
        moved[hl.clamp(hl.u16(r * 37 + 5) % 128, 0, 127), y] = src[r, y]
        moved.vectorize(x, 64).update().allow_race_conditions().vectorize(r, 64)
    out[x, y] = moved[x, y]
    moved.compute_at(out, y).store_in(hl.MemoryType.VTCM)
    status, message = verdict(out.vectorize(x, 64), [128, 2])
    assert (status, kind in message) == ("match", True), message


def awkward_floats(dtype):
    random, limits = np.random.default_rng(1), np.finfo(dtype)
    special = [0, -0.0, 1, -1, 0.5, 2.5, -1.5, 3, limits.tiny, limits.smallest_subnormal, limits.max, np.inf, -np.inf]
    any_bits = random.integers(0, 256, 900 * limits.bits // 8, np.uint8).view(dtype)
    values = np.concatenate([special, random.normal(0, 3, 900), any_bits[np.isfinite(any_bits)]]).astype(dtype)
    pairs = np.array(np.meshgrid(special, special), dtype).reshape(2, -1)
    return np.concatenate([pairs, [values, random.permutation(values)], [values, values * dtype(-0.999)]], axis=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_division_and_square_roots_are_correctly_rounded(dtype):
    data, f = hl.Buffer(awkward_floats(dtype)), hl.Func("f")
    a, b = data[x, 0], data[x, 1]
    f[x] = a + b, a - b, a * b, a / b, hl.sqrt(a), hl.floor(a), hl.ceil(a), hl.trunc(a)
    conformance.assert_conforms(f, [data.width()], "hvx:v62", full=True)


def test_integer_division():
    f, results = hl.Func("f"), []
    for dtype in (np.int32, np.uint32, np.int64, np.uint64):
        random, limits = np.random.default_rng(2), np.iinfo(dtype)
        values = random.integers(limits.min + 1, limits.max, (2, 300), dtype) >> random.integers(
            0, limits.bits, (2, 300), dtype
        )
        data = hl.Buffer(values)
        results += [data[x, 0] / data[x, 1], data[x, 0] % data[x, 1]]
    f[x] = tuple(results)
    conformance.assert_conforms(f, [300], "hvx")


@pytest.mark.parametrize("real", [hl.f32, hl.f64])
def test_the_maths_library(real):
    f, unit = hl.Func("f"), hl.Buffer(np.random.default_rng(3).uniform(-1, 1, 300))
    u, wide = real(unit[x]), real(unit[x] * unit[299 - x] * 40)
    anywhere = (hl.sin, hl.cos, hl.tan, hl.atan, hl.sinh, hl.cosh, hl.tanh, hl.asinh)
    results = [each(wide) for each in anywhere] + [hl.asin(u), hl.acos(u), hl.atanh(u), hl.acosh(hl.abs(wide) + 1)]
    # For float32, Halide writes these three out itself.
    results += [hl.exp(wide), hl.log(hl.abs(wide)), hl.pow(hl.abs(wide), u * 30)] * (real is hl.f64)
    f[x] = (*results, hl.atan2(u, wide))
    conformance.assert_conforms(f, [300], "hvx")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            "k = hl.Param(hl.Int(32), 'k', 9)\nk.set_range(0, 5)\nf[x] = x + k",
            "The Param k is 9, and must be at most 5.",
        ),
        ("f[x] = x\nf.bound(x, 0, 3)", "f is bounded to [0, 2] in x, and [0, 7] is needed."),
        ("f[x] = x\nf.specialize_fail('No: 100%s')", "No: 100%s"),
    ],
)
def test_halides_errors_come_back_with_their_text(cli, spec, body, said):
    status, message = checked(cli, spec(body), "hvx", "--size=8")
    assert (status, said in message) == ("refused", True), message


@pytest.mark.parametrize(
    ("backend", "size", "status", "said"),
    [
        ("hvx", 300, "fault", "Output buffer f is accessed over [0, 383] in dimension 0"),
        ("hvx:v66-no_asserts", 300, "fault", "wrote outside f, 1 byte past its end"),
        ("hvx", 384, "match", "HVX instructions"),
    ],
)
def test_round_up_on_an_unpadded_image_is_a_finding(cli, spec, backend, size, status, said):
    found, message = checked(
        cli, spec("f[x] = hl.u8(x)\nf.vectorize(x, 128, hl.TailStrategy.RoundUp)"), backend, f"--size={size}"
    )
    assert (found, said in message) == (status, True), message


def test_an_image_narrower_than_a_vector_is_enlarged_and_the_verdict_says_so():
    f = hl.Func("f")
    f[x] = hl.u8(x)
    status, message = verdict(f.vectorize(x, 128), [5])
    assert (status, "f was enlarged to [-123, 4]" in message) == ("match", True)


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("", "", "match", "vavg"),
        ("VubVub_rnd", "VubVub", "mismatch", "The largest difference is 1."),
        ("out.width - x >= 128", "1", "fault", "past a row of mean"),
        ("y * out.stride", "(y + 1) * out.stride", "fault", "wrote outside mean"),
        ("y < out.height", "y < out.height - 1", "mismatch", "300 of 2,400 points"),
        ("return 0;", "return ((volatile char *)b.data)[9000];", "fault", "reached outside b"),
        ("return 0;", "*(char *)a.data += 1; return 0;", "fault", "wrote to its input a"),
        ("return 0;", "((char *)a.data)[-2] = 0; return 0;", "fault", "outside a, 2 bytes before its start"),
        ("return 0;", "((char *)malloc(10))[10] = 0; return 0;", "fault", "outside a heap allocation"),
        ("return 0;", "*(char *)out.data = *(char *)malloc(1); return 0;", "mismatch", "got 165"),
        ("return 0;", "return *(volatile int *)8;", "fault", "near no buffer"),
        ("return 0;", "return 5;", "refused", "The kernel returned 5."),
        ('input("b")', 'input("c")', "refused", "wants an input c"),
        ("return 0;", "return 0", "refused", "does not compile"),
        ("int refhalide_kernel", "int other", "refused", "refhalide_kernel"),
        ("return 0;", "extern int puts(char *); return puts(0);", "unavailable", "runtime lacks: puts"),
        ("return 0;", '__asm__(".word 0x1fffffff"); return 0;', "unavailable", "instruction"),
    ],
)
def test_a_kernel_written_by_hand(cli, old, new, status, said):
    Path("my kernel.c").write_text(KERNEL.replace(old, new))
    found, message = checked(cli, AVERAGE, "hvx:my kernel.c")
    assert (found, said in message) == (status, True), message


def reading(cli, spec, memory, offset):
    """The verdict on a kernel that reads one byte of `memory`."""
    Path("reads.c").write_text(f"""
        #include "refhalide_hvx.h"
        void *halide_malloc(void *context, size_t size);
        int refhalide_kernel(void) {{
            (void)((volatile const char *){memory})[{offset}];
            memset(refhalide_output(0).data, 7, 1);
            return 0;
        }}""")
    return checked(cli, spec("f[x] = hl.u8(7)"), "hvx:reads.c", "--size=1")


@pytest.mark.parametrize(
    ("memory", "size", "readable"),
    [
        ("malloc(1)", 1, 129),
        ("malloc(128)", 128, 256),
        ("malloc(200)", 200, 328),
        ("halide_malloc(0, 1)", 1, 136),
        ("halide_malloc(0, 100)", 100, 228),
    ],
)
def test_a_read_is_a_fault_from_the_first_byte_that_halide_does_not_promise(cli, spec, memory, size, readable):
    assert reading(cli, spec, memory, readable - 1)[0] == "match"
    status, message = reading(cli, spec, memory, readable)
    assert (status, f"{readable + 1 - size} bytes past its end" in message) == ("fault", True), message


def test_a_vector_that_starts_at_the_last_byte_may_be_read(cli, spec):
    vector = "*(volatile char __attribute__((vector_size(128), aligned(1))) *)((char *)malloc(100) + 99)"
    assert reading(cli, spec, f'((void)({vector}), "")', 0)[0] == "match"


def test_an_object_compiled_elsewhere(cli):
    script = (EXAMPLES / "average.py").read_text()
    script += "target = hl.Target('hexagon-32-qurt-hvx_v65-hvx')\n"
    script += "mean.vectorize(x, 128).compile_to_object('theirs.o', [b, a], 'theirs', target)"
    subprocess.run([sys.executable, "-c", script], check=True)
    status, message = checked(cli, AVERAGE, "hvx:theirs.o")
    assert (status, "as Hexagon v65 code" in message) == ("match", True), message
    Path("other.py").write_text((EXAMPLES / "average.py").read_text().replace(" + 1)", ")"))
    assert checked(cli, "other.py:mean", "hvx:theirs.o")[0] == "mismatch"
    Path("other.py").write_text((EXAMPLES / "average.py").read_text().replace("UInt(8)", "Int(8)"))
    assert checked(cli, "other.py:mean", "hvx:theirs.o")[0] == "refused"
    Path("junk.o").write_bytes(b"\x7fELF")
    assert "not a Hexagon object" in checked(cli, AVERAGE, "hvx:junk.o")[1]


def test_kept_files_run_again(cli, spec):
    _, message = checked(cli, spec("f[x] = hl.u8(x)\nf.vectorize(x, 128)"), "hvx", "--size=128", "--keep=my files")
    kept = Path("my files/v66")
    assert {"code.o", "code.s", "program.elf", "rerun.sh"} <= {path.name for path in kept.iterdir()}
    (kept / "reply.bin").unlink()
    subprocess.run(re.search(r"again: (.*)", message)[1], shell=True, check=True)
    assert (kept / "reply.bin").read_bytes().endswith(bytes(range(128)))


@pytest.mark.parametrize("code", ["pass", "import os; os.abort()"])
def test_a_simulator_that_does_not_answer_is_unavailable(cli, monkeypatch, code):
    monkeypatch.setenv(tools.HVX.simulator(HEXAGON.qemu).setting, shlex.join([sys.executable, "-c", code, "{program}"]))
    assert checked(cli, AVERAGE, f"hvx:{EXAMPLES / 'average.c'}")[0] == "unavailable"


@pytest.mark.parametrize(
    ("entry", "size", "wanted"),
    [
        ("conv3x3", "1x1", "match"),
        ("dilate3x3", "127x5", "match"),
        ("median3x3", "129x17", "match"),
        ("sobel", "451x9", "match"),
        ("gaussian5x5", "451x37", "match"),
        ("gaussian5x5:hvx", "129x5", "mismatch"),
    ],
)
def test_the_gallery(cli, entry, size, wanted, monkeypatch):
    # Finding the first wrong stage takes many more compiles, and has tests of its own.
    monkeypatch.setattr("conformance.verdict.causes.first_wrong_stage", lambda *arguments: [])
    status, message = checked(cli, entry, "hvx", f"--size={size}")
    assert (status, "HVX instructions: " in message) == (wanted, True), message


def test_fuzzing_draws_vector_code(cli):
    found = json.loads(cli("fuzz", "--backend=hvx", "--examples=3", "--shrink=0", "--json").stdout)
    assert found["directives"]["vectorize"] == 3
    assert found["statuses"]["hvx"]["match"] >= 1


def test_doctor_runs_each_backend(cli):
    found = json.loads(cli("doctor", "--json").stdout)
    assert all(found["backends"][name]["works"] for name in ("replay", "halide", "hvx"))
    assert os.path.isfile(found["tools"]["REFHALIDE_HVX_CC"]["detail"])
