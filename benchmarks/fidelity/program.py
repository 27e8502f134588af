"""A scheduled program as plain data, and its rendering as a script that runs on `halide` and `refhalide` alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

SOURCE = "src"

# Loop variables and Params are declared from their spelling, so a shrunk program declares only what it still uses.
_VAR = re.compile(r"(?<![.\w])[xyu][xyuoin]*\b")
_RVAR = re.compile(r"(?<![.\w])r[xy][rxyoin]*\b")
_PARAM = re.compile(r"\bk\d+\b")


@dataclass(frozen=True)
class Tap:
    """One weighted read. The weight and the indices are Python text."""

    source: str
    index: tuple[str, ...]
    weight: str

    def __str__(self) -> str:
        return f"{self.source}[{', '.join(self.index)}] * {self.weight}"


@dataclass(frozen=True)
class Stage:
    """A definition. Stage 0 of a Func is the pure one."""

    index: tuple[str, ...]
    taps: tuple[Tap, ...]
    operator: str = "="
    rdom: str = ""
    ranges: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Func:
    name: str
    stages: tuple[Stage, ...]


@dataclass(frozen=True)
class Directive:
    """One scheduling call. `branch` is the condition of a specialisation; `binds` names a Func that the call makes."""

    func: str
    method: str
    args: tuple[str, ...] = ()
    stage: int = 0
    branch: str = ""
    binds: str = ""

    @property
    def target(self) -> str:
        update = f".update({self.stage - 1})" if self.stage else ""
        branch = f".specialize({self.branch})" if self.branch else ""
        return self.func + update + branch

    @property
    def call(self) -> str:
        return f".{self.method}({', '.join(self.args)})"


@dataclass(frozen=True)
class Program:
    """Funcs stand producers first, so the last is the output. `edge` puts a small input behind `repeat_edge`."""

    size: tuple[int, ...]
    edge: bool
    funcs: tuple[Func, ...]
    schedule: tuple[Directive, ...] = ()

    @property
    def stores_outside(self) -> bool:
        """Whether some Func is stored outside the level at which it is computed."""
        compute = {d.func: d.args for d in self.schedule if d.method == "compute_at"}
        return any(
            d.method in ("store_at", "store_root") and compute.get(d.func, d.args) != d.args for d in self.schedule
        )

    @property
    def masked(self) -> set[str]:
        """The Funcs whose vector stores might carry a mask, which Halide's trace leaves out."""
        vectors = any(d.method == "vectorize" for d in self.schedule)
        return {d.func for d in self.schedule if vectors and "T.PredicateStores" in d.args}


def render(program: Program) -> str:
    """The script: it defines `SIZE` and `build(hl, trace=False)`."""
    rank = len(program.size)
    shape = [12, 9][:rank] if program.edge else [512] * rank
    body = [*_definitions(program), *_schedule(program)]
    traced = [func.name for func in program.funcs] + [d.binds for d in program.schedule if d.binds]
    if program.edge:
        source = [f'{SOURCE} = hl.BoundaryConditions.repeat_edge(hl.Buffer(DATA, "data"))']
    else:
        source = [f'{SOURCE} = hl.Buffer(DATA, "data")', f"{SOURCE}.set_min({[-256] * rank})"]
    lines = [
        *_declarations("\n".join(body)),
        *source,
        *body,
        f"for func in [{', '.join(traced)}] if trace else []:",
        "    func.trace_stores().trace_realizations()",
        f"return {program.funcs[-1].name}",
    ]
    head = [
        "import numpy as np",
        f"SIZE = {list(program.size)}",
        f"DATA = np.random.RandomState(0).randint(0, 2**32, {shape}, np.uint32)",
        "def build(hl, trace=False):",
    ]
    return "\n".join(head + [f"    {line}" for line in lines]) + "\n"


def load(script: str) -> dict[str, Any]:
    """Run a rendered script and return its globals."""
    namespace: dict[str, Any] = {}
    exec(compile(script, "<case>", "exec"), namespace)
    return namespace


def _declare(kind: str, names: list[str]) -> str:
    if len(names) == 1:
        return f'{names[0]} = hl.{kind}("{names[0]}")'
    return f'{", ".join(names)} = map(hl.{kind}, "{" ".join(names)}".split())'


def _declarations(body: str) -> Iterator[str]:
    if re.search(r"\bT\.", body):
        yield "T = hl.TailStrategy"
    for kind, pattern in (("Var", _VAR), ("RVar", _RVAR)):
        if names := sorted(set(pattern.findall(body))):
            yield _declare(kind, names)
    for name in sorted(set(_PARAM.findall(body))):
        yield f'{name} = hl.Param(hl.Int(32), "{name}", {name[1:]})'


def _definitions(program: Program) -> Iterator[str]:
    yield _declare("Func", [func.name for func in program.funcs])
    for func in program.funcs:
        for stage in func.stages:
            if stage.rdom:
                yield f'{stage.rdom} = hl.RDom({list(stage.ranges)}, "{stage.rdom}")'
            yield f"{func.name}[{', '.join(stage.index)}] {stage.operator} {' + '.join(map(str, stage.taps))}"


def _schedule(program: Program) -> list[str]:
    lines: list[str] = []
    chain = ""
    for directive in program.schedule:
        if directive.binds:
            lines.append(f"{directive.binds} = {directive.target}{directive.call}")
        elif directive.target == chain and len(lines[-1]) + len(directive.call) <= 116:
            lines[-1] += directive.call
        else:
            lines.append(directive.target + directive.call)
        # These calls return another object than the one they were made on.
        chain = "" if directive.binds or directive.method == "specialize" else directive.target
    return lines
