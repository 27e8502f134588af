"""The loop nest: what the passes rewrite and the executor runs. Ranges are inclusive."""

import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.program import Function
from refhalide.ir.schedule import Loop, PrefetchBoundStrategy, Reuse
from refhalide.lower.accesses import Accesses
from refhalide.lower.graph import Target
from refhalide.lower.splits import Tail, Tiling
from refhalide.lower.stages import Box, Stage
from refhalide.support.source import SourceLine
from refhalide.symbolic.intervals import Span
from refhalide.symbolic.terms import ONE, TRUE, Term


@dataclass(frozen=True, eq=False)
class For:
    """`writes` are the Funcs whose loop this is. A vector loop has the `tilings` that may leave it a tail.

    `reuses` are the reuse buffers that shift along it. It `keeps_var` if a directive names its variable, which then
    stays even in a loop of one iteration.

    Allocation adds what is `touched` in one iteration, and in all. Partitioning adds the conditions on its variable
    that are `likely`, and the `steady` range in which they hold.
    """

    loop: Loop
    title: str
    var: Term
    min: Term
    max: Term
    writes: tuple[FuncSymbol, ...]
    body: "Block"
    tilings: tuple[Tiling, ...] = ()
    reuses: tuple[Reuse, ...] = ()
    keeps_var: bool = False
    touched: Accesses | None = None
    touched_in_all: Accesses | None = None
    likely: tuple[Term, ...] = ()
    steady: Span | None = None

    @property
    def stage_title(self) -> str:
        """Its title without the loop's own name."""
        return self.title.removesuffix("." + self.loop.name.rpartition(".")[2].replace("$", "."))


class Purpose(enum.Enum):
    """What an If is for, which decides what it tells of the accesses inside it."""

    TAIL = "a tail's guard or a `where`, at the top of a loop"
    RANGE = "it keeps to a part of the range of the loops around it"
    SPECIALIZATION = "it is decided once for a run, and has an else"
    OTHER = "it tells nothing"


@dataclass(frozen=True, eq=False)
class If:
    condition: Term
    then: "Block"
    otherwise: "Block" = ()
    purpose: Purpose = Purpose.OTHER


@dataclass(frozen=True, eq=False)
class Region:
    """The symbols in `names` stand for the ends of `box`."""

    func: FuncSymbol
    title: str
    names: Box
    box: Box


@dataclass(frozen=True, eq=False)
class Bounds:
    """Starts a loop level at which something is computed or stored. Simplification substitutes it away.

    It names the `regions` of the Funcs that are produced there, consumers first. `windows` has what one iteration
    needs of each Func that they lead to, wherever that is produced.
    """

    body: "Block"
    regions: tuple[Region, ...] = ()
    windows: Mapping[FuncSymbol, Box] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Realize:
    """Allocates `box` for the length of `body`. `extents` is what each dimension takes after folding and alignment.

    `notes` say why it does or does not slide and fold.
    """

    function: Function
    body: "Block"
    box: Box = field(default_factory=list)
    extents: tuple[Term, ...] = ()
    folds: Mapping[int, Term] = field(default_factory=dict)
    copies: Term = ONE
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slide:
    """A window moves up or down `dimension` as the loop over `var` runs.

    If it `is_rewound`, the loop starts early to fill it. It `follows_consumer` if that starts early too.
    """

    var: Term
    dimension: int
    upwards: bool
    is_rewound: bool
    follows_consumer: bool


@dataclass(frozen=True, eq=False)
class Produce:
    """`regions` has the box of each stage. `window` is what consumers need of the last, before it slides.

    The Funcs of a `compute_with` group have a Produce each, one inside the other.
    """

    function: Function
    regions: Sequence[Box]
    body: "Block"
    window: Box = field(default_factory=list)
    group: tuple[FuncSymbol, ...] = ()
    slides: tuple[Slide, ...] = ()

    @property
    def box(self) -> Box:
        """The first stage's region, which covers the others."""
        return self.regions[0]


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

    `stored_at` and `loaded_at` are the variables by name, within the limits that its `tails` imply. Until
    simplification, `loops` has the stage's own range in each loop. `with_no_ops` is the store before elimination.
    """

    stage: Stage
    point: Mapping[Term, Term]
    enabled: Term = TRUE
    loads: Term = TRUE
    takes_effect: Term = TRUE
    live: Term = TRUE
    atomic: bool = False
    stored_at: Mapping[str, Term] = field(default_factory=dict)
    loaded_at: Mapping[str, Term] = field(default_factory=dict)
    tails: tuple[Tail, ...] = ()
    loops: Mapping[Term, Span] = field(default_factory=dict)
    with_no_ops: "Store | None" = None


@dataclass(frozen=True, eq=False)
class Check:
    """Unless `condition` holds, the run fails with `text`, which has a number from `shown` wherever it has None."""

    condition: Term
    text: tuple[str | None, ...]
    shown: tuple[Term, ...]
    source: SourceLine | None


@dataclass(frozen=True, eq=False)
class Prefetch:
    """`box` is what the statements after it will touch once `var` is `offset` further on."""

    target: Target
    strategy: PrefetchBoundStrategy
    var: Term
    offset: Term
    box: Box = field(default_factory=list)


Statement = For | If | Bounds | Realize | Produce | Consume | Store | Check | Prefetch
Block = Sequence[Statement]
_WITH_A_BODY = (For, Bounds, Realize, Produce, Consume)


@dataclass(frozen=True, eq=False)
class LoopNest:
    """`accessed` is what the nest touches of each input and output. `funcs` have loops, and consumers come first.

    It `is_refined` if any of its regions is tighter than plain interval arithmetic gives.
    """

    body: Block
    accessed: Mapping[Target, Box]
    readers: Mapping[Target, Sequence[Stage]]
    funcs: Sequence[FuncSymbol]
    promises: Sequence[tuple[ImageSymbol, str, int, Term, SourceLine | None]]
    notes: Mapping[FuncSymbol, Sequence[str]]
    caveats: Sequence[str]
    is_refined: bool


def blocks_of(statement: Statement) -> list[Block]:
    if isinstance(statement, If):
        return [statement.then, statement.otherwise]
    return [statement.body] if isinstance(statement, _WITH_A_BODY) else []


def within(body: Block) -> Iterator[Statement]:
    """Every statement, each before those inside it."""
    pending = list(reversed(body))
    while pending:
        yield (statement := pending.pop())
        if isinstance(statement, If):
            pending += reversed(statement.otherwise)
            pending += reversed(statement.then)
        elif isinstance(statement, _WITH_A_BODY):
            pending += reversed(statement.body)


def with_paths(body: Block, around: tuple[Statement, ...] = ()) -> Iterator[tuple[Statement, tuple[Statement, ...]]]:
    """As `within`, each with the statements around it, outermost first."""
    pending = [(each, around) for each in reversed(body)]
    while pending:
        yield (found := pending.pop())
        statement, path = found
        inner = (*path, statement)
        pending += [(each, inner) for block in reversed(blocks_of(statement)) for each in reversed(block)]


def inside(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    """With each of its blocks changed. It is the same object if they are."""
    if isinstance(statement, If):
        then, otherwise = change(statement.then), change(statement.otherwise)
        is_same = then is statement.then and otherwise is statement.otherwise
        return statement if is_same else If(statement.condition, then, otherwise, statement.purpose)
    if isinstance(statement, _WITH_A_BODY) and (body := change(statement.body)) is not statement.body:
        return replace(statement, body=body)
    return statement


def rewritten(body: Block, rule: Callable[[Statement], Block | None]) -> Block:
    """`rule` gives what replaces a statement, or None to look inside it. What does not change is not copied."""

    def changed(block: Block) -> Block:
        result: list[Statement] = []
        for each in block:
            found = rule(each)
            result += [inside(each, changed)] if found is None else found
        return block if result == list(block) else result

    return changed(body)


def with_terms(statement: Statement, change: Callable[[Term], Term]) -> Statement:
    """With each of its own terms changed, and the statements inside it as they are."""

    def spans(box: Sequence[Span]) -> Box:
        return [(change(low), change(high)) for low, high in box]

    match statement:
        case For():
            tilings = tuple(each.changed(change) for each in statement.tilings)
            return replace(statement, min=change(statement.min), max=change(statement.max), tilings=tilings)
        case If():
            return replace(statement, condition=change(statement.condition))
        case Bounds():
            regions = tuple(replace(each, box=spans(each.box)) for each in statement.regions)
            return Bounds(statement.body, regions, {func: spans(box) for func, box in statement.windows.items()})
        case Realize():
            return replace(statement, box=spans(statement.box), extents=tuple(map(change, statement.extents)))
        case Consume():
            return replace(statement, box=spans(statement.box))
        case Produce():
            return replace(statement, regions=[spans(box) for box in statement.regions], window=spans(statement.window))
        case Store():
            return replace(
                statement,
                point={var: change(value) for var, value in statement.point.items()},
                loads=change(statement.loads),
                takes_effect=change(statement.takes_effect),
                live=change(statement.live),
                stored_at={name: change(value) for name, value in statement.stored_at.items()},
                loaded_at={name: change(value) for name, value in statement.loaded_at.items()},
                tails=tuple(each.changed(change) for each in statement.tails),
                loops={var: (change(low), change(high)) for var, (low, high) in statement.loops.items()},
            )
        case Check():
            return replace(statement, condition=change(statement.condition), shown=tuple(map(change, statement.shown)))
        case Prefetch():
            return replace(statement, offset=change(statement.offset), box=spans(statement.box))


def substituted(body: Block, change: Callable[[Term], Term]) -> Block:
    """With every term changed."""
    return [inside(with_terms(each, change), lambda block: substituted(block, change)) for each in body]


def when(condition: Term, body: Block, purpose: Purpose = Purpose.OTHER) -> Block:
    return body if condition is TRUE else [If(condition, body, (), purpose)]


def check(condition: Term, source: SourceLine | None, *pieces: str | Term) -> Check:
    text = tuple(piece if isinstance(piece, str) else None for piece in pieces)
    return Check(condition, text, tuple(piece for piece in pieces if isinstance(piece, Term)), source)
