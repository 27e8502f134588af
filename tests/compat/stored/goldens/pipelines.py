"""The algorithms of the manifest. Between them they have every kind of node that a fingerprint covers."""

import halide as hl
import numpy as np

x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")


def image(type_=None, name="src"):
    return hl.ImageParam(type_ or hl.UInt(8), 2, name)


def func(value):
    out = hl.Func("out")
    out[x, y] = value
    return out


def rows(values, type_):
    """A row of the output for each value."""
    return func(hl.mux(y, [hl.cast(type_, value) for value in values]))


def seeded(type_):
    return lambda: func(image(type_)[x, y])


seeded_bool = seeded(hl.Bool())
seeded_uint8, seeded_int8 = seeded(hl.UInt(8)), seeded(hl.Int(8))
seeded_uint16, seeded_int16 = seeded(hl.UInt(16)), seeded(hl.Int(16))
seeded_uint32, seeded_int32 = seeded(hl.UInt(32)), seeded(hl.Int(32))
seeded_uint64, seeded_int64 = seeded(hl.UInt(64)), seeded(hl.Int(64))
seeded_float16, seeded_bfloat16 = seeded(hl.Float(16)), seeded(hl.BFloat(16))
seeded_float32, seeded_float64 = seeded(hl.Float(32)), seeded(hl.Float(64))


def seeded_by_name():
    return func(image(name="left")[x, y] ^ image(name="right")[x, y])


def seeded_stencil():
    src = image()
    return func(src[x - 1, y - 2] ^ src[2 * x + 1, y])


def seeded_under_a_tail():
    src, inner = image(), hl.Func("inner")
    inner[x, y] = src[x, y] + 1
    inner.compute_root().vectorize(x, 4, hl.TailStrategy.RoundUp)
    return func(inner[x, y])


def seeded_under_a_wide_vector():
    return func(image()[x, y]).vectorize(x, 8)


def seeded_lookup():
    return func(hl.ImageParam(hl.Int(16), 1, "table")[hl.i32(image()[x, y])])


def seeded_third_dimension():
    edged = hl.BoundaryConditions.repeat_edge(hl.ImageParam(hl.UInt(8), 3, "src"))
    return func(edged[x, y, 0] ^ edged[x, y, 7])


def seeded_interleaved():
    src, out = hl.ImageParam(hl.UInt(8), 3, "src"), hl.Func("out")
    src.dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3)
    out[x, y, c] = src[x, y, c]
    return out


def bounded(condition, *arguments):
    def build():
        src = image()
        whole, part = condition(src, *arguments), condition(src, *arguments, [(1, 3), (0, 2)])
        return func(hl.u16(whole[3 * x - 7, 3 * y - 5]) * 256 + part[x - 1, y - 1])

    return build


repeat_edge = bounded(hl.BoundaryConditions.repeat_edge)
repeat_image = bounded(hl.BoundaryConditions.repeat_image)
mirror_image = bounded(hl.BoundaryConditions.mirror_image)
mirror_interior = bounded(hl.BoundaryConditions.mirror_interior)
constant_exterior = bounded(hl.BoundaryConditions.constant_exterior, 9)


def inline_reductions():
    r = hl.RDom([(0, 3), (0, 2)], "r")
    tap = image()[x + r.x, r.y]
    folds = [hl.sum(hl.i32(tap)), hl.product(tap | 1), hl.minimum(tap), hl.maximum(tap), hl.sum(r, hl.u16(tap))]
    return rows([*folds, *hl.argmin(tap), *hl.argmax(tap)], hl.Int(32))


def choices():
    src = image()
    a, b = src[x, 0], src[x, 1]
    real = hl.f32(a) / 256
    clamps = [hl.clamp(a, 40, 200), hl.clamp(real, 0.25, 0.5) * 256, hl.unsafe_promise_clamped(x, 0, 99)]
    blends = [hl.lerp(a, b, src[x, 2]), hl.lerp(a, b, real), hl.lerp(hl.f32(a), hl.f32(b), real)]
    tests = [a < b, a <= b, a > b, a >= b, a == b, a != b, hl.logical_not(a < b), (a < b) & (x > 1), (a < b) | (x > 1)]
    hints = [
        hl.likely(a),
        hl.likely_if_innermost(a),
        hl.strict_float(real),
        hl.memoize_tag(a, 1),
        hl.require(x < 99, a),
    ]
    others = [hl.select(a < 80, a, b < 80, b, 7), hl.min(a, b), hl.max(a, b), hl.abs(hl.i8(a)), hl.absd(a, b)]
    return rows([*clamps, *blends, *tests, *hints, *others], hl.Float(32))


def integers():
    src = image(hl.Int(16))
    a, b, n = src[x, 0], src[x, 1], hl.u16(x % 4)
    plain = [a + b, a - b, a * b, a / (b >> 9), a % (b >> 9), -a, a << n, a >> n, a & b, a | b, a ^ b, ~a]
    names = "widening_add widening_sub widening_mul saturating_add saturating_sub halving_add halving_sub"
    pairs = [getattr(hl, name)(a, b) for name in [*names.split(), "rounding_halving_add"]]
    wide = [f(hl.i32(a), b) for f in (hl.widen_right_add, hl.widen_right_sub, hl.widen_right_mul)]
    shifts = (hl.widening_shift_left, hl.widening_shift_right, hl.rounding_shift_left, hl.rounding_shift_right)
    products = [hl.mul_shift_right(a, b, 15), hl.rounding_mul_shift_right(a, b, 15)]
    divisions = [hl.div_round_to_zero(a, hl.i16(7)), hl.mod_round_to_zero(a, hl.i16(7))]
    counts = [f(hl.u16(a)) for f in (hl.popcount, hl.count_leading_zeros, hl.count_trailing_zeros)]
    bits = [hl.extract_bits(hl.UInt(8), a, 3), hl.concat_bits([hl.u8(a), hl.u8(b)]), hl.reinterpret(hl.UInt(16), a)]
    casts = [hl.u8_sat(a), hl.i8_sat(a), hl.saturating_cast(hl.UInt(16), a)]
    values = [*plain, *pairs, *wide, *[f(a, n) for f in shifts], *products, *divisions, *counts, *bits, *casts]
    return rows(values, hl.Int(32))


def exact_floats():
    src = image(hl.Float(32))
    a, b = src[x, 0] * 16 - 8, src[x, 1] + 0.5
    unary = (hl.floor, hl.ceil, hl.trunc, hl.round, hl.fract, hl.abs, hl.is_nan, hl.is_inf, hl.is_finite, hl.i16)
    return rows([a + b, a - b, a * b, a / b, a % b, hl.sqrt(b), hl.f64(a) / 3, *[f(a) for f in unary]], hl.Float(32))


def inexact_floats():
    """In sixteenths, so that no maths library decides the result."""
    a = image(hl.Float(32))[x, 0] / 2 + 0.25
    names = "exp log erf sin cos tan asin acos atan sinh cosh tanh asinh atanh"
    fast = "fast_exp fast_log fast_sin fast_cos fast_inverse fast_inverse_sqrt"
    unary = [getattr(hl, name)(a) for name in f"{names} {fast}".split()]
    binary = [f(a, a + 1) for f in (hl.pow, hl.fast_pow, hl.atan2, hl.hypot)]
    return rows([hl.round(value * 16) for value in [*unary, *binary, hl.acosh(a + 1)]], hl.Int(16))


def random_numbers():
    return rows([hl.random_float(), hl.random_int(), hl.random_uint(), hl.random_float(7)], hl.Float(64))


def tuples():
    src, pair, r = image(), hl.Func("pair"), hl.RDom([(0, 3)], "r")
    pair[x, y] = (src[x, y], hl.f32(x) / 4)
    pair[x, y] = (pair[x, y][0] + hl.u8(r.x), pair[x, y][1] + pair[x, y][0])
    return hl.Pipeline([pair, func(hl.i16(x - y))])


def updates():
    src, counts, r = image(), hl.Func("counts"), hl.RDom([(0, 6), (0, 4)], "r")
    r.where(r.x + r.y < 7)
    r.where(src[r.x, r.y] > 20)
    counts[x] = 0
    counts[hl.i32(src[r.x, r.y] % 6)] += 1
    scan = hl.RDom([(1, 5)], "scan")
    counts[scan.x] += counts[scan.x - 1]
    counts[0] = hl.select(counts[1] > 0, 5, hl.undef(hl.Int(32)))
    return func(counts[x] * (y + 1))


def constants():
    src, table = image(), hl.Buffer(np.int16([[3, 1, 4], [1, 5, 9]])).copy()
    gain, offset = hl.Param(hl.Float(32), "gain"), hl.Param(hl.Int(32), "offset")
    flag = hl.Param(hl.Bool(), "flag")
    shape = src.width() + src.height() + src.dim(0).min()
    return func(src[x, y] * gain + table[x % 3, y % 2] + hl.select(flag, offset, 0) + shape)


def implicit():
    out = hl.Func("out")
    out[hl._] = image()[hl._] / 2
    return out


def chain():
    from refhalide.operators import ingest

    steps = ingest("nv12", (8, 4)).box_blur(3).median("plus").sharpen(0.5).gaussian(0.5).resize((4, 2))
    return steps.convert_colour("bt709", "rgb").affine(num=3, den=4, post=1).exgest("rgb24")
