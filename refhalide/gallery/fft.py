"""The spectrum of each 32x32 block, by a radix-2 FFT on (real, imaginary) Tuples."""

import numpy as np

import refhalide as hl

x, y, u, v, bx, by, xi, yi = (hl.Var(name) for name in ("x", "y", "u", "v", "bx", "by", "xi", "yi"))

N = 32
# A table, since each implementation rounds sin and cos in its own way.
ROOTS = np.exp(-2j * np.pi * np.arange(N) / N)


def butterflies(name: str, f: hl.Func, span: int, roots: hl.Buffer) -> hl.Func:
    """Merges transforms of length `span` along v in pairs. Stockham's order needs no bit reversal."""
    even = v / (2 * span) * span + v % span
    turn = v % (2 * span) * (N // (2 * span))
    a, b = f[u, even, bx, by], f[u, even + N // 2, bx, by]
    cos, sin = roots[hl.i32(0), turn], roots[hl.i32(1), turn]
    merged = hl.Func(f"{name}_{2 * span}")
    merged[u, v, bx, by] = (a[0] + (cos * b[0] - sin * b[1]), a[1] + (cos * b[1] + sin * b[0]))
    return merged


def algorithm() -> tuple[list[hl.Func], hl.Func]:
    """Returns the stages of the transform, and the output."""
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    roots = hl.Buffer(np.stack([ROOTS.real, ROOTS.imag], axis=1).astype(np.float32)).copy()
    f = hl.Func("block")
    spectrum = hl.Func("spectrum")
    stages = []
    f[u, v, bx, by] = (hl.f32(hl.BoundaryConditions.repeat_edge(src)[bx * N + u, by * N + v]), hl.f32(0))
    for name in ("columns", "rows"):
        for level in range(N.bit_length() - 1):
            f = butterflies(name, f, 2**level, roots)
            stages.append(f)
        turned = hl.Func(f"{name}_turned")
        turned[u, v, bx, by] = (f[v, u, bx, by][0], f[v, u, bx, by][1])
        f = turned
    # Frequency zero goes to the middle of its block, and a root of the magnitude lets the weak ones show.
    z = f[(x + N // 2) % N, (y + N // 2) % N, x / N, y / N]
    spectrum[x, y] = hl.u8_sat(2 * hl.sqrt(hl.sqrt(z[0] * z[0] + z[1] * z[1])) + 0.5)
    return stages, spectrum


def root() -> hl.Func:
    """Each of the ten passes over the whole image."""
    stages, spectrum = algorithm()
    for stage in stages:
        stage.compute_root()
    return spectrum


def blocks() -> hl.Func:
    """All ten passes on a block at a time, with eight columns to a vector."""
    stages, spectrum = algorithm()
    # Shifting the last tile inwards would make it straddle two blocks.
    spectrum.tile(x, y, bx, by, xi, yi, N, N, hl.TailStrategy.GuardWithIf).parallel(by)
    for stage in stages:
        stage.compute_at(spectrum, bx).vectorize(u, 8)
    return spectrum
