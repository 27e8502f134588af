"""Random algorithms. Every value is a uint32 sum of reads with distinct odd weights, so any wrong read shows."""

from itertools import count
from random import Random

from .program import SOURCE, Func, Program, Stage, Tap

# Primes, so that a split factor divides a size only by equalling it.
_SIZES = (3, 5, 5, 7, 7, 7, 11, 11, 13, 13, 17, 19)


def random_algorithm(rng: Random) -> Program:
    """A chain or a DAG of two to five Funcs, with no schedule yet."""
    axes = ("x", "y")[: rng.choice((1, 2, 2))]
    # Halide orders independent producers by name, so the names must not follow the order of definition.
    names = rng.sample("fghpq", rng.choice((2, 2, 3, 3, 3, 4, 4, 5)))
    maker = _Maker(rng, axes)
    funcs = tuple(maker.func(name, reads) for name, reads in zip(names, _graph(rng, names), strict=True))
    return Program(tuple(rng.choice(_SIZES) for _ in axes), rng.random() < 0.3, funcs)


def _graph(rng: Random, names: list[str]) -> list[list[str]]:
    """What each Func reads. Every Func but the last has a consumer."""
    known = [SOURCE, *names]
    if rng.random() < 0.5:
        return [[name] for name in known[:-1]]
    reads = [rng.sample(known[: i + 1], min(i + 1, rng.choice((1, 1, 2)))) for i in range(len(names))]
    for i, name in enumerate(names[:-1]):
        if not any(name in sources for sources in reads):
            rng.choice(reads[i + 1 :]).append(name)
    return reads


def _shifted(text: str, offset: int) -> str:
    return f"{text} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else text


class _Maker:
    def __init__(self, rng: Random, axes: tuple[str, ...]) -> None:
        self.rng = rng
        self.axes = axes
        self.weights = map(str, count(3, 2))

    def func(self, name: str, reads: list[str]) -> Func:
        rng = self.rng
        updates = rng.choices((0, 1, 2), (70, 25, 5))[0]
        # Where only the update reads a producer, that producer can be computed at the update's own loops.
        late = updates > 0 and rng.random() < 0.5
        pure = [SOURCE] if late else reads
        stages = [Stage(self.axes, tuple(tap for source in pure for tap in self.stencil(source)))]
        for number in range(updates):
            sources = reads if late and number == 0 else [rng.choice([*reads, SOURCE])]
            stages.append(self.update(name, f"r{name}{number}", sources))
        return Func(name, tuple(stages))

    def tap(self, source: str, index: tuple[str, ...]) -> Tap:
        return Tap(source, index, next(self.weights))

    def stencil(self, source: str) -> list[Tap]:
        rng = self.rng
        axes = self.axes[::-1] if rng.random() < 0.06 else self.axes
        forms = [self.form(axis) for axis in axes]
        reaches = [rng.choice((0, 1, 1, 1, 2)) for _ in axes]
        offsets = {tuple(rng.randint(-r, r) for r in reaches) for _ in range(rng.choice((1, 2, 2, 3, 3)))}
        return [
            self.tap(source, tuple(wrap.format(_shifted(base, d)) for (base, wrap), d in zip(forms, at, strict=True)))
            for at in sorted(offsets)
        ]

    def form(self, axis: str) -> tuple[str, str]:
        """The text before a tap's offset, and a template that goes around both."""
        clamp = f"hl.clamp({{}}, {self.rng.randint(-1, 2)}, {self.rng.randint(4, 12)})"
        forms = (
            (axis, "{}"),
            (f"2 * {axis}", "{}"),
            (f"{axis} / 2", "{}"),
            (axis, f"({{}}) / {self.rng.choice((2, 3))}"),
            (f"{self.rng.randint(0, 9)} - {axis}", "{}"),
            (axis, clamp),
        )
        return self.rng.choices(forms, (70, 7, 6, 3, 7, 7))[0]

    def update(self, name: str, rdom: str, sources: list[str]) -> Stage:
        rng, axes = self.rng, self.axes
        kind = rng.choices(("pointwise", "sum", "scan", "scatter"), (35, 43, 12, 10))[0]
        if kind == "pointwise":
            return Stage(axes, tuple(tap for source in sources for tap in self.stencil(source)), "+=")
        if kind == "sum":
            moved = dict(zip(rng.sample(axes, rng.randint(1, len(axes))), "xy", strict=False))
            ranges = tuple((rng.randint(-1, 0), rng.choice((2, 3, 3, 5) if len(moved) == 1 else (2, 3))) for _ in moved)
            index = tuple(f"{axis} + {rdom}.{moved[axis]}" if axis in moved else axis for axis in axes)
            step = f"2 * {rdom}.x" + (f" + 16 * {rdom}.y" if len(moved) == 2 else "")
            taps = tuple(Tap(source, index, f"hl.u32({step} + {next(self.weights)})") for source in sources)
            return Stage(axes, taps, "+=", rdom, ranges)
        along = rng.choice(axes)

        def at(text: str) -> tuple[str, ...]:
            return tuple(text if axis == along else axis for axis in axes)

        ranges = ((rng.randint(0, 1), rng.choice((3, 5, 7))),)
        taps = tuple(self.tap(source, at(f"{rdom}.x")) for source in sources)
        if kind == "scan":
            return Stage(at(f"{rdom}.x"), (self.tap(name, at(f"{rdom}.x - 1")), *taps), "=", rdom, ranges)
        return Stage(at(rng.choice((f"{rdom}.x * 3 % 5", f"{rdom}.x / 2", f"2 * {rdom}.x"))), taps, "+=", rdom, ranges)
