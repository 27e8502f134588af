"""Random algorithms with update definitions, as scripts that either implementation can run."""

import random
import textwrap
from dataclasses import dataclass, field
from typing import Any

import refhalide

from .expressions import INTEGERS, TYPES, Expressions

_HEAD = '''\
import numpy as np

SIZE = {size}


def run(hl):
    """The type and the values of each output."""
    pipeline, _alive = build(hl)
    result = pipeline.realize(SIZE)
    return [(str(each.type()), np.array(each)) for each in (result if isinstance(result, tuple) else [result])]


def build(hl):
'''
_PRELUDE = """\
I8, I16, I32, I64 = (hl.Int(bits) for bits in (8, 16, 32, 64))
U1, U8, U16, U32, U64 = (hl.UInt(bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64, BF16 = hl.Float(16), hl.Float(32), hl.Float(64), hl.BFloat(16)
x, y, alive = hl.Var("x"), hl.Var("y"), []

def image(type_, seed):
    alive.append(hl.Buffer(type_, [5, 4]))
    array, rng = np.asarray(alive[-1]), np.random.default_rng(seed)
    wide = type_.is_uint() or type_.bits() < 32
    draws = rng.integers(-2**63, 2**63, (4, 5)) if wide and seed % 2 else rng.integers(-40, 120, (4, 5))
    array[...] = rng.uniform(-8, 8, (4, 5)) if type_.is_float() else draws.astype(array.dtype)
    return alive[-1]

def choose(condition, a, b):
    return hl.select(condition, a, hl.cast(a.type(), b) if a.type().is_float() else hl.saturating_cast(a.type(), b))
"""
_BOUNDARIES = ("repeat_edge", "repeat_image", "mirror_image", "mirror_interior", "constant_exterior")
_UPDATES = ("reduction", "histogram", "scan", "scatter", "pointwise", "row", "undef")
FEATURES = (*_UPDATES, *_BOUNDARIES, "tuple", "where", "inline reduction", "param")


@dataclass
class Algorithm:
    script: str
    features: set[str] = field(default_factory=set)


def generate(seed: int, case: int) -> Algorithm:
    return _Writer(random.Random(f"{seed} {case}")).write()


class _Writer:
    """Runs each line on refhalide as it is written, to learn the types. Halide's answer checks them later."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"hl": refhalide}
        self.features: set[str] = set()
        self.readable: list[str] = []  # Templates such as "f0[{}, {}][1]".
        self.scalars: list[str] = []
        self.variables = ["x", "y"]
        self.domains = 0
        self.make = Expressions(rng, self.type_of, self.leaf)

    def write(self) -> Algorithm:
        exec("import numpy as np", self.names)
        self.emit(_PRELUDE)
        for index in range(self.rng.randint(1, 3)):
            self.input(f"in{index}")
        if self.chance(0.3, "param"):
            self.emit(f'p = hl.Param({self.rng.choice(INTEGERS).upper()}, "p", {self.rng.randint(0, 9)})')
            self.scalars.append("hl.Expr(p)")
        count = self.rng.randint(1, 3)
        for index in range(count):
            self.func(f"f{index}", updates=self.rng.randint(index == count - 1, 2))
        self.variables = ["x", "y"]
        last = [read.format("x", "y") for read in self.readable if read.startswith(f"f{count - 1}")]
        # numpy cannot read Halide's bfloat16 buffers.
        values = [f"hl.f32({v})" if self.type_of(v) == "bf16" else v for v in [*last, self.make.number(2)]]
        self.emit(f'out = hl.Func("out")\nout[x, y] = ({", ".join(values)})')
        body = "\n".join([*self.lines, "return out, alive\n"])
        size = [self.rng.randint(4, 7), self.rng.randint(2, 4)]
        return Algorithm(_HEAD.format(size=size) + textwrap.indent(body, "    "), self.features)

    def emit(self, line: str) -> None:
        exec(line, self.names)
        self.lines.append(line)

    def chance(self, probability: float, feature: str) -> bool:
        taken = self.rng.random() < probability
        self.features |= {feature} if taken else set()
        return taken

    def type_of(self, text: str) -> str | None:
        try:
            type_ = eval(text, self.names).type()
        except refhalide.HalideError:
            return None
        return f"{'bf' if type_.is_bfloat() else 'u' if type_.is_uint() else str(type_)[0]}{type_.bits()}"

    def input(self, name: str) -> None:
        type_ = self.rng.choice([t for t in TYPES if t not in ("bf16", "u1")]).upper()
        boundary = self.rng.choice(_BOUNDARIES)
        self.features.add(boundary)
        exterior = f", hl.cast({type_}, 3)" if boundary == "constant_exterior" else ""
        self.emit(f"{name} = hl.BoundaryConditions.{boundary}(image({type_}, {self.rng.randrange(1000)}){exterior})")
        self.readable.append(name + "[{}, {}]")

    def leaf(self) -> str:
        if self.rng.random() < 0.12:
            return self.rng.choice([f"hl.Expr({variable})" for variable in self.variables] + self.scalars)
        read = self.rng.choice(self.readable + self.readable[-2:]).format(self.index(0), self.index(1))
        return f"hl.Expr({read})"

    def index(self, dimension: int) -> str:
        variable = self.rng.choice([*self.variables, self.variables[dimension % len(self.variables)]])
        form = self.rng.choice(("{v}", "{v}", "{v} + {k}", "{v} - {k}", "{k} - {v}", "{v} / 2", "{v} + {w}"))
        return form.format(v=variable, w=self.variables[-1], k=self.rng.randint(1, 2))

    def bounded(self) -> str:
        """An index that depends on data."""
        return self.rng.choice(("hl.clamp({}, 1, 4)", "{} % 5", "{} & 3")).format(self.make.typed("u8", 1))

    def domain(self, rank: int, pure: list[str]) -> list[str]:
        name, self.domains = f"r{self.domains}", self.domains + 1
        ranges = [(self.rng.randint(-1, 1), self.rng.choice((0, 1, 2, 3, 3, 3, 4, 4, 4))) for _ in range(rank)]
        self.emit(f"{name} = hl.RDom({ranges})")
        rvars = [f"{name}.{axis}" for axis in "xy"[:rank]]
        self.variables = [*pure, *rvars]
        if self.chance(0.3, "where"):
            simple = f"{rvars[0]} {self.rng.choice(('<', '>=', '!='))} {self.rng.choice([*self.variables[:-rank], 2])}"
            self.emit(f"{name}.where({simple if self.rng.random() < 0.5 else self.make.condition(0)})")
        return rvars

    def inline_reduction(self) -> str:
        rvars = self.domain(self.rng.randint(1, 2), [])
        self.variables = ["x", "y", *rvars]
        kind = self.rng.choice(("sum", "sum", "product", "minimum", "maximum", "argmin", "argmax"))
        # An empty float minimum is infinite, and infinities soon make NaNs, which Halide does not keep to IEEE.
        value = self.make.number(1) if kind == "sum" else self.make.typed(self.rng.choice(INTEGERS), 1)
        # Halide loops only over a domain that the expression mentions.
        value = value if rvars[0][:-1] in value else f"({value} + hl.i8({rvars[0]}))"
        element = f"[{self.rng.randint(0, len(rvars))}]" if kind.startswith("arg") else ""
        self.emit(f"reduced{self.domains} = hl.{kind}({rvars[0][:-2]}, {value}){element}")
        return f"reduced{self.domains}"

    def func(self, name: str, updates: int) -> None:
        self.emit(f'{name} = hl.Func("{name}")')
        values = []
        for _ in range(self.rng.randint(2, 3) if self.chance(0.3, "tuple") else 1):
            self.variables = ["x", "y"]
            if self.chance(0.25, "inline reduction"):
                values.append(self.inline_reduction())
            else:
                depth = self.rng.randint(1, 3)
                values.append(self.make.typed(self.rng.choice(TYPES), depth - 1) if depth < 3 else self.make.number(3))
        self.emit(f"{name}[x, y] = ({', '.join(values)})")
        elements = [name + "[{}, {}]" + (f"[{i}]" if len(values) > 1 else "") for i in range(len(values))]
        for _ in range(updates):
            self.update(name, elements)
        if updates and self.rng.random() < 0.75:
            self.emit(f"{name}.compute_root()")
        self.readable += elements

    def update(self, name: str, elements: list[str]) -> None:
        kind = self.rng.choice(_UPDATES)
        self.features.add(kind)
        site, source = self.sites(kind)
        types = [self.type_of(element.format(*site)) or "" for element in elements]
        # Halide misses a read of another element inside an intrinsic, and StrictFloat makes float operators intrinsics.
        integers = [element for element, type_ in zip(elements, types, strict=True) if type_ in INTEGERS]
        reads = [self.rng.choice([element, *integers]) if element in integers else element for element in elements]
        values = [
            self.combined(type_, f"hl.cast({type_.upper()}, {read.format(*source)})")
            for type_, read in zip(types, reads, strict=True)
        ]
        if kind == "undef":
            # Halide wants the elements that are stored to share one condition.
            test, kept = self.make.condition(0), self.rng.randrange(len(values))
            skipped = [f"hl.undef({type_.upper()})" for type_ in types]
            if len(values) > 1 and self.rng.random() < 0.5:
                values[kept] = skipped[kept]
            else:
                values = [f"hl.select({test}, {value}, {skip})" for value, skip in zip(values, skipped, strict=True)]
        self.emit(f"{name}[{', '.join(site)}] = ({', '.join(values)})")

    def sites(self, kind: str) -> tuple[list[str], list[str]]:
        """Where an update stores, and where it reads its own Func."""
        if kind in ("pointwise", "undef", "reduction"):
            self.variables = ["x", "y"]
            if kind == "reduction":
                self.domain(self.rng.randint(1, 2), ["x", "y"])
            return ["x", "y"], ["x", "y"]
        if kind == "row":
            self.variables = ["x"]
            return ["x", str(self.rng.randint(0, 2))], ["x", str(self.rng.randint(-1, 3))]
        if kind == "scan":
            (r,) = self.domain(1, ["y"])
            return [f"{r} + 1", "y"], [f"{r} + {self.rng.choice((0, 0, -1, 2))}", "y"]
        pure = self.rng.choice(([], ["y"]))
        rvars = self.domain(self.rng.randint(1, 2), pure)
        site = [self.bounded(), *(pure or [rvars[-1]])]
        return site, site if kind == "histogram" else [self.bounded(), site[1]]

    def combined(self, type_: str, old: str) -> str:
        if type_ == "u1":
            return f"({old} {self.rng.choice('&|^')} {self.make.condition(1)})"
        form = self.rng.choice(("({} + {})", "({} + {})", "({} * 3 - {})", "hl.max({}, {})", "hl.min({}, {})"))
        return form.format(old, self.make.typed(type_, self.rng.randint(0, 2)))
