"""Statements written by hand, in the form that Halide prints. The right values are worked out in numpy."""

import random
import textwrap

import numpy as np
import pytest

from refhalide import HalideError, UnsupportedError
from refhalide.execute import Finding
from refhalide.interop.stmt.parsing import parse
from refhalide.interop.stmt.running import Arguments, Interpreter
from refhalide.ir.program import Array
from refhalide.ir.types import I32

SRC = (np.arange(64, dtype=np.int32) * 37) % 101


def run(text, size=8, dtype=np.int32, out=None, batches=None, seconds=20):
    output = np.zeros(size, dtype) if out is None else out
    outputs = {"out": Array(output, (0,) * output.ndim)}
    arguments = Arguments({"k": (3, I32)}, {"src": Array(SRC, (0,))}, outputs, supplied=out is not None)
    listener = None if batches is None else lambda stored: batches.append(stored.addresses.size)
    return Interpreter(parse(textwrap.dedent(text).strip()), seconds).run(arguments, listener)[0].tolist()


def finding(text, **options):
    with pytest.raises(Finding) as raised:
        run(text, **options)
    return raised.value.kind, raised.value.message


A, B = "src[ramp(0, 1, 8)]", "src[ramp(8, 1, 8)]"
a, b = SRC[:8], SRC[8:16]
VECTORS = {
    f"({A} - x8(50))/x8(-7)": -((a - 50) // 7),
    f"({A} - x8(50)) % x8(-7)": (a - 50) % 7,
    f"{A}/x8(k - 3)": a * 0,
    "ramp(ramp(0, 1, 2), x2(10), 4)": [0, 1, 10, 11, 20, 21, 30, 31],
    "x4(ramp(5, k, 2))": [5, 8] * 4,
    f"slice_vectors({A}, {B}, 1, 2, 8)": SRC[1:16:2],
    "interleave_vectors(src[ramp(0, 1, 4)], x4(k))": np.stack([a[:4], [3] * 4], 1).ravel(),
    "concat_vectors(k, src[ramp(0, 1, 6)], 7)": [3, *a[:6], 7],
    f"shuffle({A}, {B}, 15, 0, 0, 3, 9, 1, 2, 8)": SRC[[15, 0, 0, 3, 9, 1, 2, 8]],
    f"x8(extract_element({A}, 5))": [a[5]] * 8,
    "(int32x8)vector_reduce_add(src[ramp(0, 1, 24)])": SRC[:24].reshape(8, 3).sum(1),
    "(int32x8)vector_reduce_max(src[ramp(0, 1, 16)])": SRC[:16].reshape(8, 2).max(1),
    "reinterpret<int32x8>(uint8x32(src[ramp(0, 1, 32)]))": SRC[:32].astype("u1").view("i4"),
    f"(int32x8)widening_mul(int16x8({A}), x8((int16)-400))": a * -400,
    f"int32x8((uint8x8)saturating_cast({A}*x8(4)))": np.minimum(a * 4, 255),
    f"(int32x8)mux(ramp(0, 1, 8) % x8(3), {A}, {B}, x8(1))": np.choose(np.arange(8) % 3, [a, b, 1]),
    f"let t = {A} in (let t = (t + t) in select(t < x8(90), t, {B}))": np.where(2 * a < 90, 2 * a, b),
    f"int32x8((float32x8)sqrt_f32(float32x8({A}))*x8(1.000000e+03f))": np.sqrt(a.astype("f4")) * np.float32(1000) // 1,
    "(int32x8)if_then_else(ramp(0, 1, 8) < x8(2), src[ramp(62, 1, 8)], x8(0))": [*SRC[62:], *[0] * 6],
}


@pytest.mark.parametrize("value", VECTORS)
def test_a_vector(value):
    assert run(f"out[ramp(0, 1, 8) aligned(8, 0)] = {value}") == list(VECTORS[value])


def test_independent_loops_run_as_one_batch():
    batches = []
    text = """
    for (y, 0, 300) {
     allocate row[int32 * (y + 1)]
     for (x, 0, y + 1) {
      row[x] = x*y
     }
     out[y] = row[y] + row[y/2]
     free row
    }
    """
    assert run(text, 300, batches=batches) == [y * y + y // 2 * y for y in range(300)]
    assert batches == [300 * 301 // 2, 300]


def test_a_scan_is_found_out_and_run_in_order():
    text = "out[0] = 1\nfor (x, 1, 7) {\n out[x] = out[x - 1]*src[x] % 1000\n}"
    assert run(text) == [int(np.prod(SRC[1 : x + 1].astype(object))) % 1000 for x in range(8)]


def test_the_last_of_several_stores_wins():
    text = "for (x, 0, 8) {\n out[x] = 1\n out[7 - x] = 2\n}"
    assert run(text) == [2] * 4 + [1] * 4


def test_an_index_that_an_earlier_iteration_mends_is_no_finding():
    text = """
    allocate at[int32 * 9]
    for (x, 0, 9) {
     at[x] = select(x == 0, 0, 1000)
    }
    for (x, 0, 8) {
     out[x] = src[at[x]]
     at[x + 1] = x + 1
    }
    """
    assert run(text) == a.tolist()


ZEROED = "for (x, 0, 8) {\n out[x] = 0\n}\n"
COUNT = "out[src[r] % 8] = out[src[r] % 8] + 1"


def test_an_atomic_update_is_no_race():
    counts = np.bincount(SRC % 8).tolist()
    assert run(f"{ZEROED}parallel (r, 0, 64) {{\n atomic (out) {{\n  {COUNT}\n }}\n}}") == counts
    assert (
        run(f"{ZEROED}atomic (out) {{\n {COUNT.replace('[r] % 8', '[ramp(0, 1, 64)] % x64(8)')[:-1]}x64(1)\n}}")
        == counts
    )
    kind, message = finding(f"{ZEROED}parallel (r, 0, 64) {{\n {COUNT}\n}}")
    assert (kind, "another iteration of the parallel loop r" in message) == ("race", True)


@pytest.mark.parametrize("value", ["slice_vectors({}, {}, 2, 4)", "let t = {} in slice_vectors(t, {}, 2, 4)"])
def test_a_race_on_a_lane_that_is_dropped_is_harmless(value):
    text = "for (x, 0, 9) {{\n out[x] = x\n}}\nparallel (y, 0, 2) {{\n out[ramp(y, 2, 4)] = x4(10) + ({})\n}}"
    dense = "out[ramp(y, 1, 8)]"
    assert run(text.format(value.format(dense, 0)), 9) == [*range(10, 18), 8]
    assert finding(text.format(value.format(dense, 1)), size=9)[0] == "race"


def test_iterations_may_store_one_value_twice_and_no_other():
    text = "parallel (t, 0, 3) {{\n for (i, 0, 3) {{\n  out[min(t*3, 5) + i] = {}\n }}\n}}"
    assert run(text.format("min(t*3, 5) + i")) == list(range(8))
    kind, message = finding(text.format("t"))
    assert (kind, "out(5)" in message) == ("race", True)


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        (
            "allocate f[int32 * 4]\nfor (x, 0, 5) {\n f[x] = 1\n}",
            "out-of-bounds",
            "f[4], outside its 4 elements, at x = 4",
        ),
        (
            "for (x, 0, 8) {\n out[x] = src[x*10]\n}",
            "out-of-bounds",
            "loaded src[70], outside its 64 elements, at x = 7",
        ),
        ("allocate f[int32 * 8]\nout[0] = f[10]", "out-of-bounds", "loaded f[10]"),
        ("allocate f[int32 * 8] if (uint1)0\nout[0] = f[0]", "out-of-bounds", "outside its 0 elements"),
        ("src[0] = 1", "out-of-bounds", "which is an input"),
        ("allocate f[int32 * 1]\nf[0] = 1\nfree f\nout[0] = f[0]", "use after free", "loaded f[0], after it was freed"),
        ("for (x, 0, 2) {\n out[ramp(x*3, 1, 4) aligned(4, 0)] = x4(1)\n}", "alignment", "0 modulo 4, at x = 1"),
        (
            "allocate f[int32 * 8]\nf[0] = 1\nfor (x, 0, 8) {\n out[x] = f[x]\n}",
            "poison",
            "out(1), which is stored at x = 1",
        ),
        ("out[ramp(0, 1, 8)] = src[ramp(0, 1, 8)] if (ramp(0, 1, 8) < x8(7))", "poison", "masked load of src"),
        ("out[ramp(0, 1, 8)] = int32x8(uint8x8(float32x8(ramp(250, 1, 8))))", "poison", "out(6)"),
        ("allocate f[int32 * 1]\n" + ZEROED + "if (0 < f[0]) {\n out[2] = 1\n}", "poison", "out(2)"),
        ("out[ramp(0, 1, 7)] = x7(1)", "poison", "out(7)"),
        ("if (k == 3) {\n unreachable()\n}", "unreachable", "marked unreachable"),
    ],
)
def test_a_finding(text, kind, said):
    found, message = finding(text)
    assert (found, said in message) == (kind, True), message


@pytest.mark.parametrize(
    "value",
    [
        "slice_vectors(f[ramp(-2, 1, 12)], 2, 1, 8)",
        "select(ramp(0, 1, 8) < x8(9), f[ramp(0, 1, 8)], g[ramp(0, 1, 8)])",
        "select((x8(k) < x8(0)) && (g[ramp(0, 1, 8)] < x8(0)), x8(0), f[ramp(0, 1, 8)])",
    ],
)
def test_a_harmless_read(value):
    text = f"allocate f[int32 * 8]\nallocate g[int32 * 8]\nf[ramp(0, 1, 8)] = {A}\nout[ramp(0, 1, 8)] = {value}"
    assert run(text) == a.tolist()


def test_a_store_between_the_rows_of_an_output():
    kind, message = finding("for (x, 0, 4) {\n out[x] = 1\n}", out=np.zeros((2, 3), np.int32)[:, :2].T)
    assert (kind, "out[2], which lies between its rows" in message) == ("out-of-bounds", True)


KERNEL = """
gpu_block<CUDA> (b, 0, 2) {
 allocate allocgroup__f__g[int32 * 6] in GPUShared
 gpu_thread<CUDA> (t, 0, 4) {
  allocgroup__f__g[t] = src[(b*4) + t]
  allocgroup__f__g[t + 8] = int16(t)
  gpu_thread_barrier(2)
  out[(b*4) + t] = allocgroup__f__g[3 - t] + int32(allocgroup__f__g[11 - t])
 }
}
"""


def test_threads_share_memory_of_two_types_across_a_barrier():
    assert run(KERNEL) == (a.reshape(2, 4)[:, ::-1] + [3, 2, 1, 0]).ravel().tolist()
    kind, message = finding(KERNEL.replace("gpu_thread_barrier(2)", ""))
    assert (kind, "with no barrier between, at b = 0, t = 0" in message) == ("missing barrier", True)


def test_a_warp_shuffle():
    text = "gpu_lane<CUDA> (t, 0, 8) {\n out[t] = llvm.nvvm.shfl.sync.down.i32(-1, src[t], 2, 6175)\n}"
    assert run(text) == [*a[2:], *a[6:]]


COPIES = """
let device = (struct halide_device_interface_t const *)halide_cuda_device_interface()
halide_copy_to_device(src.buffer, device)
halide_device_malloc(out.buffer, device)
gpu_block<CUDA> (x, 0, 8) {
 out[x] = src[x]
}
_halide_buffer_set_device_dirty(out.buffer, (uint1)1)
"""


def test_a_kernel_sees_only_what_is_copied():
    assert run(COPIES) == a.tolist()
    assert finding(COPIES.replace("halide_copy_to_device", "halide_device_malloc"))[0] == "poison"
    assert finding(COPIES.replace("(uint1)1", "(uint1)0"))[0] == "poison"


QUEUE = """
let room = (struct halide_semaphore_t *)alloca(16)
halide_semaphore_init(room, {room})
let ready = (struct halide_semaphore_t *)alloca(16)
halide_semaphore_init(ready, 0)
allocate ring[int32 * 2]
fork {{
 for (x, 0, 8) {{
  acquire (room, 1) {{
   ring[x % 2] = src[x]
   halide_semaphore_release(ready, 1)
  }}
 }}
}} {{
 for (x, 0, 8) {{
  acquire (ready, 1) {{
   out[x] = ring[x % 2]
   halide_semaphore_release(room, 1)
  }}
 }}
}}
"""


def test_the_tasks_of_a_fork():
    assert run(QUEUE.format(room=2)) == a.tolist()
    assert finding(QUEUE.format(room=3))[0] == "race"
    assert finding(QUEUE.format(room=0))[0] == "deadlock"


BEFORE_FLATTENING = """
realize f([{bounds}]) {{
  produce f {{
   for (x, -1, 9) {{
    f(x) = src(x + 1)
   }}
  }}
  for (x, out.min.0, out.extent.0) {{
   out(x) = f(x - 1) + f(x)
  }}
}}
"""


def test_storage_has_no_bounds_until_they_are_inferred():
    for bounds in ("f.x.min_realized, f.x.extent_realized", "-1, 9"):
        assert run(BEFORE_FLATTENING.format(bounds=bounds)) == (a + SRC[1:9]).tolist()
    assert "stored to f(7), outside its bounds, at x = 7" in finding(BEFORE_FLATTENING.format(bounds="-1, 8"))[1]


def test_a_failed_assertion_is_a_refusal():
    with pytest.raises(HalideError, match="its check param_too_small_i64 fails, with k, 3, 5") as raised:
        run('assert(5 <= k, halide_error_param_too_small_i64("k", int64(k), (int64)5))')
    assert type(raised.value) is HalideError


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("out[0] = my_extern(1)", "it calls my_extern"),
        ("out[0] = 1 +", "a name was expected"),
        ("out[0] = (int7)1", "a type that refhalide has"),
        ("out[ramp(0, 1, 999999999)] = 0", "the limit is"),
        ("out[0] = " + "(" * 30000, "nested over"),
        ("produce f {\n" * 600, "nested over"),
        ("allocate f[int32 * 2000000000 * 2000000000]", "the limit is"),
        ("for (x, 0, 2000000000) {\n out[0] = out[0] + 1\n}", "did not finish in time"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_run_is_named(text, said):
    with pytest.raises(UnsupportedError, match=said):
        run(text, seconds=0.2)


def test_damaged_statements_give_only_our_errors():
    chance = random.Random(0)
    texts = [KERNEL, COPIES, QUEUE.format(room=2), BEFORE_FLATTENING.format(bounds="-1, 9")]
    texts += [f"out[ramp(0, 1, 8)] = {value}" for value in VECTORS]
    pieces = [*" ".join(texts).split(), *'(){}[],\n"-!\0\N{SUPERSCRIPT TWO}', "99999999999", "2147483647"]
    outcomes = set()
    for _ in range(3000):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 2)):
            start = chance.randrange(len(text))
            text = text[:start] + chance.choice(["", chance.choice(pieces)]) + text[start + chance.randint(0, 6) :]
        try:
            outcomes.add(type(run(text, seconds=0.2)).__name__)
        except HalideError as error:
            outcomes.add(type(error).__name__)
    assert {"list", "StatementFinding", "UnsupportedError"} <= outcomes
