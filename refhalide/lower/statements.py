"""The loop nest: what lowering makes and the executor runs. Ranges are inclusive."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.program import Function
from refhalide.ir.schedule import Loop, PrefetchBoundStrategy
from refhalide.lower.graph import Target
from refhalide.lower.splits import Tiling
from refhalide.lower.stages import Box, Stage
from refhalide.support.source import SourceLine
from refhalide.symbolic.terms import Term


@dataclass(frozen=True, eq=False)
class For:
    """`writes` are the Funcs whose loop this is. A vector loop has the `tilings` that may leave it a tail."""

    loop: Loop
    title: str
    var: Term
    min: Term
    max: Term
    writes: tuple[FuncSymbol, ...]
    body: "Block"
    tilings: tuple[Tiling, ...] = ()


@dataclass(frozen=True, eq=False)
class If:
    condition: Term
    then: "Block"
    otherwise: "Block" = ()


@dataclass(frozen=True, eq=False)
class Realize:
    """Allocates `box` for the length of `body`. `extents` is what each dimension takes after folding and alignment."""

    function: Function
    box: Box
    extents: tuple[Term, ...]
    folds: Mapping[int, Term]
    copies: Term
    body: "Block"


@dataclass(frozen=True, eq=False)
class Produce:
    """`box` is the first stage's region. A memoized Func also has its `last` stage's, which can be smaller."""

    function: Function
    box: Box
    body: "Block"
    last: Box | None = None


@dataclass(frozen=True, eq=False)
class Consume:
    function: Function
    box: Box
    body: "Block"


@dataclass(frozen=True, eq=False)
class Store:
    """One point of a stage, with its variables at `point`.

    Nothing happens unless `live`, and nothing is stored unless `enabled`, which may read memory. Loads give zero
    unless `loads`. Unless `takes_effect`, the store happens and leaves the old value, as a blend does.
    """

    stage: Stage
    point: Mapping[Term, Term]
    enabled: Term
    loads: Term
    takes_effect: Term
    live: Term
    atomic: bool


@dataclass(frozen=True, eq=False)
class Check:
    """Unless `condition` holds, the run fails with `text`, which has a number from `shown` wherever it has None."""

    condition: Term
    text: tuple[str | None, ...]
    shown: tuple[Term, ...]
    source: SourceLine | None


@dataclass(frozen=True, eq=False)
class Prefetch:
    target: Target
    box: Box
    strategy: PrefetchBoundStrategy


Statement = For | If | Realize | Produce | Consume | Store | Check | Prefetch
Block = Sequence[Statement]


@dataclass(frozen=True, eq=False)
class LoopNest:
    """`accessed` is what the nest touches of each input and output. `needed` is all that is required of each Func."""

    body: Block
    accessed: Mapping[Target, Box]
    readers: Mapping[Target, Sequence[Stage]]
    needed: Mapping[FuncSymbol, Box]
    promises: Sequence[tuple[ImageSymbol, str, int, Term, SourceLine | None]]
    notes: Mapping[FuncSymbol, Sequence[str]]
    caveats: Sequence[str]


def blocks_of(statement: Statement) -> list[Block]:
    if isinstance(statement, If):
        return [statement.then, statement.otherwise]
    return [statement.body] if isinstance(statement, For | Realize | Produce | Consume) else []


def within(body: Block) -> Iterator[Statement]:
    """Every statement, each before those inside it."""
    pending = list(reversed(body))
    while pending:
        yield (statement := pending.pop())
        pending += [each for block in reversed(blocks_of(statement)) for each in reversed(block)]


def rewritten(body: Block, rule: Callable[[Statement], Block | None]) -> list[Statement]:
    """`rule` gives what replaces a statement, or None to look inside it."""
    result: list[Statement] = []
    for each in body:
        if (found := rule(each)) is not None:
            result += found
        elif isinstance(each, If):
            result.append(If(each.condition, rewritten(each.then, rule), rewritten(each.otherwise, rule)))
        elif isinstance(each, For | Realize | Produce | Consume):
            result.append(replace(each, body=rewritten(each.body, rule)))
        else:
            result.append(each)
    return result


def check(condition: Term, source: SourceLine | None, *pieces: str | Term) -> Check:
    text = tuple(piece if isinstance(piece, str) else None for piece in pieces)
    return Check(condition, text, tuple(piece for piece in pieces if isinstance(piece, Term)), source)
