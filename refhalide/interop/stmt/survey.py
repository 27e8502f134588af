"""What each loop holds, which decides how many of its iterations may run together."""

from dataclasses import dataclass, field

from refhalide.interop.stmt import syntax as sx

BARRIER, WARP_SHUFFLE = "gpu_thread_barrier", "llvm.nvvm.shfl."
# These keep state outside any allocation, so they run for one iteration at a time.
_STATEFUL = (
    "alloca",
    "make_struct",
    "halide_make",
    "_halide_buffer_set",
    "halide_semaphore",
    "halide_device",
    "halide_copy",
)


@dataclass
class Contents:
    """`stores` pairs each stored name with the names that its index depends on. `loaded` has every name that is
    called too. It `synchronizes` if it has a barrier or a warp shuffle.
    """

    stores: set[tuple[str, frozenset[str]]] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)
    loaded: set[str] = field(default_factory=set)
    allocated: set[str] = field(default_factory=set)
    consumed: set[str] = field(default_factory=set)
    lanes: int = 1
    is_stateful: bool = False
    synchronizes: bool = False

    @property
    def carried(self) -> set[str]:
        """What one iteration might leave for another to read."""
        return (self.stored & self.loaded) - self.allocated


class Survey:
    """It also keeps what running has taught, for the next run of the same statement."""

    def __init__(self) -> None:
        self.serial: set[sx.For] = set()
        self.most_lanes = 1 << 18
        self.most_slots = 1 << 10
        self.has_guessed = False
        self._contents: dict[sx.For, Contents] = {}

    def of(self, loop: sx.For) -> Contents:
        if loop not in self._contents:
            contents = self._contents[loop] = Contents()
            self._add_block(loop.body, contents)
            if _surely_carries(loop, contents):
                self.serial.add(loop)
        return self._contents[loop]

    def _add_block(self, body: sx.Block, contents: Contents) -> None:
        """Backwards, so that each `let` finds the indices that use it."""
        for statement in reversed(body):
            self._add(statement, contents)

    def _add(self, statement: sx.Stmt, contents: Contents) -> None:
        fields = list(sx.fields_of(statement))
        if isinstance(statement, sx.For):
            _include(contents, self.of(statement))
            _substitute(contents, statement.name, statement.min)
        else:
            self._add_block([each for each in reversed(fields) if isinstance(each, sx.Stmt)], contents)
        expressions = [each for each in fields if not isinstance(each, sx.Stmt)]
        match statement:
            case sx.Store(site=site):
                index = [site.index] if isinstance(site, sx.Load) else site.args
                expressions = [*(each for each in expressions if each is not site), *index]
                names = [site.name, *(f"{site.name}.{at}" for at, _ in enumerate(statement.values))]
                contents.stored.update(names)
                contents.stores.add((site.name, frozenset().union(*map(_names_in, index))))
            case sx.Let():
                _substitute(contents, statement.name, statement.value)
            case sx.Allocate() | sx.Realize():
                contents.allocated.add(statement.name)
            case sx.Marked(mark="consume"):
                contents.consumed.add(statement.name)
            case sx.Fork() | sx.Acquire():
                contents.is_stateful = True
        for root in expressions:
            _add_expression(root, contents)


def _add_expression(root: sx.Expr, contents: Contents) -> None:
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, sx.Load):
            contents.loaded.add(node.name)
            pending += [node.index, node.predicate] if node.predicate else [node.index]
        elif isinstance(node, sx.LetIn):
            pending += [node.value, node.body]
        elif isinstance(node, sx.Call) and not node.name.startswith("halide_trace"):
            contents.loaded.add(node.name)
            contents.lanes = max(contents.lanes, node.lanes)
            contents.is_stateful |= node.name.startswith(_STATEFUL)
            contents.synchronizes |= node.name.startswith((BARRIER, WARP_SHUFFLE))
            pending += node.args


def _include(contents: Contents, more: Contents) -> None:
    for name, theirs in vars(more).items():
        ours = getattr(contents, name)
        setattr(contents, name, ours | theirs if isinstance(ours, set) else max(ours, theirs))


def _names_in(root: sx.Expr) -> frozenset[str]:
    return frozenset(each.name for each in sx.parts_of(root) if isinstance(each, sx.Name))


def _substitute(contents: Contents, name: str, meaning: sx.Expr) -> None:
    users = {each for each in contents.stores if name in each[1]}
    if users:
        more = _names_in(meaning)
        contents.stores = contents.stores - users | {(stored, names | more) for stored, names in users}


def _surely_carries(loop: sx.For, contents: Contents) -> bool:
    """A reduction or a sliding window. A wrong guess costs only time, since `dependence` sees the accesses."""
    carried = contents.carried
    is_reduction = any(name in carried and loop.name not in names for name, names in contents.stores)
    return is_reduction or any(name.partition(".")[0] in contents.consumed for name in carried)
