"""A chain of operators from an ingest to an exgest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import refhalide as hl
from refhalide.operators import ends, pointwise, resizing, stencils
from refhalide.operators.arguments import finite, one_of, pair, per_channel
from refhalide.operators.fusing import fuse
from refhalide.operators.layouts import Layout, Size, layout_of
from refhalide.operators.terms import Formula, defined

_DEPTHS = (8, 10, 16)


@dataclass(frozen=True)
class _Step:
    name: str
    kind: Literal["pointwise", "area"]
    formula: Formula


def ingest(format: str, size: Size | None = None, *, name: str = "src") -> "Chain":
    """Starts a chain on a new ImageParam called `name`. Without `size`, it takes any size, and cannot resize."""
    layout = layout_of(format)
    if size is not None:
        layout.check_size(size := pair("size", size))
    return Chain(ends.frame_input(layout, size, name), layout, size, layout.channels, layout.bits)


@dataclass(frozen=True, eq=False, repr=False)
class Chain:
    """A sequence of image operators, which `ingest` starts and `exgest` turns into a Func.

    Each operator returns a longer chain, and leaves this one as it is. Values between operators are float32.
    `input` is the ImageParam that the chain reads.
    """

    input: hl.ImageParam
    _layout: Layout
    _size: Size | None
    _channels: str
    _bits: int
    _steps: tuple[_Step, ...] = ()

    def box_blur(self, width: int, height: int | None = None) -> "Chain":
        """Adds the mean of a window with odd sides, which is square by default."""
        across, down = pair("window of a box blur", (width, width if height is None else height))
        if not across % 2 or not down % 2:
            raise ValueError(f"The sides of a box blur must be odd, and they are {across} and {down}.")
        return self._then(_Step(f"box{across}x{down}", "area", lambda f: stencils.box_blur(f, across, down)))

    def gaussian(self, sigma: float) -> "Chain":
        """Adds a Gaussian blur. `sigma` is from 0.1 to 10, in tenths."""
        tenths = round(10 * finite("sigma of a Gaussian", sigma))
        if not (1 <= tenths <= 100 and math.isclose(tenths, 10 * sigma, rel_tol=1e-6)):
            raise ValueError(f"The sigma of a Gaussian must be from 0.1 to 10, in tenths, and it is {sigma}.")
        return self._then(_Step("gaussian", "area", lambda f: stencils.gaussian(f, tenths)))

    def median(self, window: str = "3x3") -> "Chain":
        """Adds a median over a "plus" of 5 points, "3x3", "round" (5x5 without its corners) or "5x5"."""
        one_of("window of a median", window, stencils.MEDIAN_WINDOWS)
        return self._then(_Step(f"median_{window}", "area", lambda f: stencils.median(f, window)))

    def sharpen(self, strength: float = 0.5) -> "Chain":
        """Adds a 3x3 sharpening stencil whose centre weighs 1 + strength."""
        weight = finite("strength", strength)
        return self._then(_Step("sharpen", "area", lambda f: stencils.sharpen(f, weight)))

    def resize(self, size: Size, filter: str = "bilinear") -> "Chain":
        """Adds a resize to a width and a height, by "nearest", "bilinear", "catmull_rom" or "lanczos3"."""
        one_of("filter", filter, resizing.FILTERS)
        old, new = self._size, pair("size", size)
        if old is None:
            raise ValueError("A resize needs the frame's size. Give it to ingest, as in ingest('nv12', (1920, 1080)).")
        if (longest := max(*old, *new)) > resizing.MAX_SIDE:
            raise ValueError(f"A resize takes sides of up to {resizing.MAX_SIDE:,}, and one is {longest:,}.")
        return replace(self, _size=new)._then(
            _Step("resize_across", "area", lambda f: resizing.resampled(f, 0, old[0], new[0], filter)),
            _Step("resize", "area", lambda f: resizing.resampled(f, 1, old[1], new[1], filter)),
        )

    def convert_colour(self, source: str, target: str, *, bits: int | None = None) -> "Chain":
        """Adds a conversion between "rgb" and full-range "bt601", "bt709" and "bt2020".

        `bits` changes the depth, and scales the values by a power of two.
        """
        for space in (source, target):
            one_of("colour space", space, pointwise.SPACES)
        if _channels_of(source) != self._channels:
            raise ValueError(f"The chain holds {self._channels} here, so it cannot be converted from {source}.")
        depth = self._depth(bits)
        step = _Step(
            f"to_{target}", "pointwise", lambda f: pointwise.convert_colour(f, source, target, self._bits, depth)
        )
        return replace(self, _channels=_channels_of(target), _bits=depth)._then(step)

    def gamma(self, curve: str = "sdr", *, inverse: bool = False) -> "Chain":
        """Adds a transfer function from linear light to "sdr", "hlg" or "pq", or back with `inverse`."""
        one_of("curve", curve, pointwise.CURVES)
        return self._then(_Step("gamma", "pointwise", lambda f: pointwise.gamma(f, curve, bool(inverse), self._bits)))

    def affine(
        self,
        *,
        pre: float | Sequence[float] = 0,
        num: float | Sequence[float] = 1,
        den: float | Sequence[float] = 1,
        post: float | Sequence[float] = 0,
        bits: int | None = None,
    ) -> "Chain":
        """Adds (v + pre) * num / den + post, each one number or three. `bits` declares the result's depth."""
        terms = [per_channel(name, each) for name, each in {"pre": pre, "num": num, "den": den, "post": post}.items()]
        if 0 in terms[2]:
            raise ValueError("The den of an affine map must not be 0.")
        step = _Step("affine", "pointwise", lambda f: pointwise.affine(f, *terms))
        return replace(self, _bits=self._depth(bits))._then(step)

    def exgest(self, format: str, *, tile: Size | None = None) -> hl.Func:
        """Ends the chain in this format, and returns the output. Each call makes new Funcs.

        With `tile` it is one GPU kernel. Without, one stage is computed after another.
        """
        layout = layout_of(format)
        if (self._channels, self._bits) != (layout.channels, layout.bits):
            raise ValueError(
                f"The chain ends in {self._bits}-bit {self._channels}, and {format} holds {layout.samples}. "
                "Add a convert_colour, which can also change the bits."
            )
        if self._size:
            layout.check_size(self._size)
        if tile is not None:
            layout.check_tile(tile := pair("tile", tile))
        last, staged = self._funcs()
        out = ends.exgested(last, layout, self._size)
        if tile:
            fuse(out, staged, tile)
        else:
            for func in staged:
                func.compute_root()
        return out

    def _then(self, *steps: _Step) -> "Chain":
        return replace(self, _steps=(*self._steps, *steps))

    def _depth(self, bits: int | None) -> int:
        if bits is None:
            return self._bits
        one_of("bits", bits, _DEPTHS)
        return int(bits)

    def _funcs(self) -> tuple[hl.Func, list[hl.Func]]:
        """The last Func, and those that are stored: the input of each area step, and the result of the last.

        A pointwise step adds its name to the one before, so that a stored Func is named for all that is inlined in it.
        """
        name = ends.INGEST + self._layout.name
        uses = Counter[str]()
        staged = []
        func = ends.ingested(self.input, self._layout)
        for step in self._steps:
            if step.kind == "area":
                staged.append(func)
                uses[step.name] += 1
                name = step.name if uses[step.name] == 1 else f"{step.name}_{uses[step.name]}"
            else:
                name = f"{name}_{step.name}"
            func = defined(name, step.formula(func))
        return func, [*staged, func] if staged else []


def _channels_of(space: str) -> str:
    return "RGB" if space == "rgb" else "YUV"
