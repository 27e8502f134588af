"""Every operator and intrinsic, as text that both `halide` and `refhalide` can evaluate.

This file is also the script that real Halide runs, so it imports nothing of the project.
"""

import collections
import itertools
import warnings

import numpy as np

SIGNED = ["i8", "i16", "i32", "i64"]
UNSIGNED = ["u8", "u16", "u32", "u64"]
INTEGERS = SIGNED + UNSIGNED
FLOATS = ["f16", "bf16", "f32", "f64"]
TYPES = ["u1", *INTEGERS, *FLOATS]


def bits(name):
    return int(name.lstrip("iubf"))


def namespace(hl):
    kinds = {"i": hl.Int, "u": hl.UInt, "f": hl.Float, "b": hl.BFloat}
    return {**vars(hl), **{name.upper(): kinds[name[0]](bits(name)) for name in TYPES}}


def dtype(name):
    """bfloat16 values travel as float32."""
    return np.dtype({"u1": "bool", "bf16": "f4"}.get(name) or f"{name[0]}{bits(name) // 8}")


def edge_values(name):
    if name == "u1":
        return np.array([False, True])
    if name in INTEGERS:
        low, high, n = np.iinfo(dtype(name)).min, np.iinfo(dtype(name)).max, bits(name)
        # The last few are ties, or just past them, when they become float16, bfloat16 or float32.
        values = [0, 1, -1, 2, -2, 3, 7, -7, n - 1, 1 - n, 100, low, low + 1, high, high - 1, high // 2, high // 2 + 1]
        values += [259, 2049, 2**24 + 2**16 + 1, 2**60 + 2**36 + 1]
        return np.array(list(dict.fromkeys(v for v in values if low <= v <= high)), dtype(name))
    info = np.finfo(dtype(name))
    values = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, 0.1, -7.3, 127.5, 255, 256, 2049, 2.0**31, -(2.0**31)]
    values += [2.0**63, 1 + 2.0**-8, 1 + 2.0**-11 + 2.0**-40, info.max, info.min, info.tiny, info.smallest_subnormal]
    with np.errstate(over="ignore"):
        array = np.array([*values, np.inf, -np.inf, np.nan], np.float64).astype(dtype(name))
    return (array.view("u4") & 0xFFFF0000).view("f4") if name == "bf16" else array


def combinations(types, limit=1200):
    """A column for each operand: every combination of edge values, or a seeded sample of them."""
    values = [edge_values(name) for name in types]
    rows = np.array(list(itertools.product(*[range(len(column)) for column in values])))
    rows = rows if len(rows) <= limit else np.random.default_rng(0).permutation(rows)[:limit]
    rows = np.resize(rows, (max(len(rows), 16), len(types)))
    return [column[rows[:, i]] for i, column in enumerate(values)]


def build(hl, cases):
    """A Func of x with an element for each case, which is (text, operand types, operand columns).

    Also returns the type of each text, and the buffers, which Halide does not keep alive.
    """
    names, x, values, types = namespace(hl), hl.Var("x"), [], []
    size = max(len(columns[0]) for *_, columns in cases)
    # One buffer for each type, with a row for each operand, compiles much faster than a buffer for each operand.
    rows = collections.Counter(name for _, operand_types, _ in cases for name in operand_types)
    buffers = {name: hl.Buffer(names["U16" if name == "bf16" else name.upper()], [size, rows[name]]) for name in rows}
    for text, operand_types, columns in cases:
        for letter, name, column in zip("abc", operand_types, columns, strict=False):
            array = np.resize(column, size)
            rows[name] -= 1
            np.asarray(buffers[name])[rows[name]] = array.view("u4") >> 16 if name == "bf16" else array
            loaded = buffers[name][x, rows[name]]
            names[letter] = hl.reinterpret(names["BF16"], loaded) if name == "bf16" else loaded
        value = eval(text, names)
        types.append(str(value.type()))
        values.append(hl.cast(names["F32"], value) if value.type() == names["BF16"] else value)
    f = hl.Func("f")
    f[x] = tuple(values) if len(values) > 1 else values[0]
    return f, x, size, types, buffers


def compute(hl, cases, lanes=1):
    """The type and the values of each case."""
    f, x, size, types, _buffers = build(hl, cases)
    if lanes > 1:
        f.vectorize(x, lanes, hl.TailStrategy.GuardWithIf)
    result = f.realize([size])
    arrays = [np.array(each) for each in (result if len(cases) > 1 else [result])]
    return [(type_, array[: len(case[2][0])]) for type_, array, case in zip(types, arrays, cases, strict=True)]


def result_types(hl, cases):
    """For each (text, operand types), the result's type, or None where it is refused."""
    names, results = namespace(hl), []
    operands = {name: hl.Expr(hl.Param(names[name.upper()], name)) for name in TYPES}
    for text, types in cases:
        names.update(zip("abc", [operands[name] for name in types], strict=False))
        try:
            with warnings.catch_warnings(action="ignore"):
                results.append(str(eval(text, names).type()))
        except (hl.HalideError, TypeError):
            results.append(None)
    return results


def _calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


TRANSCENDENTAL = [
    *_calls("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log erf", "a"),
    *_calls("fast_sin fast_cos fast_exp fast_log fast_inverse fast_inverse_sqrt", "a"),
    *_calls("atan2 pow fast_pow", "a, b"),
]
UNARY = [
    *["-a", "~a", "a ** 3", "a ** -1", "a ** 0", "a / 3", "a % 3", "a / -3", "a % -3", "a << 2", "a >> 2", "a >> -2"],
    *_calls("abs logical_not popcount count_leading_zeros count_trailing_zeros", "a"),
    *_calls("sqrt floor ceil trunc round fract is_nan is_inf is_finite likely strict_float", "a"),
    *_calls("rounding_shift_left rounding_shift_right widening_shift_left widening_shift_right", "a, 3"),
]
CASTS = [f"{cast}({name.upper()}, a)" for cast in ("cast", "saturating_cast", "reinterpret") for name in TYPES]
SHIFTS = [
    *["a << b", "a >> b"],
    *_calls("rounding_shift_left rounding_shift_right widening_shift_left widening_shift_right", "a, b"),
]
WIDEN_RIGHT = _calls("widen_right_add widen_right_sub widen_right_mul", "a, b")
BINARY = [
    *[f"a {symbol} b" for symbol in "+ - * / // % & | ^ < <= > >= == !=".split()],  # noqa: SIM905
    *_calls("min max absd hypot div_round_to_zero mod_round_to_zero saturating_add saturating_sub", "a, b"),
    *_calls("halving_add halving_sub rounding_halving_add widening_add widening_sub widening_mul", "a, b"),
    *["select(a < b, a, b)", "concat_bits([a, b])", *SHIFTS],
]
MULTIPLY_SHIFT = _calls("mul_shift_right rounding_mul_shift_right", "a, b, c")
