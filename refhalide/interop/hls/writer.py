"""The loop nest as one C++ function, with the pragmas for its pipelines and partitions."""

import math
import re
import textwrap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from refhalide.execute.evaluation import Binding
from refhalide.interop.hls.expressions import Expressions, bracketed, literal, type_name
from refhalide.interop.hls.helpers import HELPERS
from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.operators import Trait, having
from refhalide.ir.program import Array, Request
from refhalide.ir.schedule import LoopKind
from refhalide.ir.types import ScalarType
from refhalide.lower import statements as st
from refhalide.lower.banks import banking_of, banks_of
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower
from refhalide.lower.printer import as_people_write, show_term
from refhalide.models.addresses import Layout, allocated
from refhalide.models.iterations import Iterations, Run
from refhalide.support.errors import UnsupportedError
from refhalide.support.limits import deep_recursion
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import TRUE, Term, const, make, walk

KEYWORDS = frozenset(
    """alignas alignof and asm auto bitand bitor bool break case catch char class compl const constexpr continue
    decltype default delete do double else enum explicit export extern false float for friend goto if inline int
    long main mutable namespace new noexcept not nullptr operator or private protected public register restrict
    return short signed sizeof static struct switch template this throw true try typedef typeid typename union
    unsigned using virtual void volatile while xor linux unix errno""".split()  # noqa: SIM905
)
_TAKEN = {*KEYWORDS, *HELPERS, *having(Trait.REAL), "memcpy", "fabs", "nearbyint", "isnan", "isinf", "isfinite"}


@dataclass(frozen=True)
class Argument:
    """A dense array, with x innermost. An output's `region` may be larger than was asked for, to hold a tail."""

    name: str
    type: ScalarType
    region: Array
    declarator: str


@dataclass(frozen=True)
class Kernel:
    text: str
    inputs: list[Argument]
    outputs: list[Argument]


class _WithoutData(Binding):
    """The code is for any data, so a read of an input at a fixed point stays a read."""

    def fix(self, var: Term, value: Term) -> None:
        """It must come before anything that holds `var` is bound."""
        self._bound[var] = value

    def _bind(self, term: Term, args: tuple[Term, ...]) -> Term:
        return make("load", term.type, args, term.data) if _reads_an_input(term) else super()._bind(term, args)


def _reads_an_input(term: Term) -> bool:
    return term.op == "load" and getattr(term.data[0], "role", "") == "input"


def _check_shape_is_fixed(nest: st.LoopNest) -> None:
    """Arrays are sized, and specializations chosen, for the data that was checked."""
    boxes = [*nest.accessed.values(), *(each.box for each in st.within(nest.body) if isinstance(each, st.Realize))]
    terms = [end for box in boxes for span in box for end in span]
    for each in st.within(nest.body):
        if isinstance(each, st.For):
            terms += [each.min, each.max]
        elif isinstance(each, st.If):
            terms.append(each.condition)
    for load in filter(_reads_an_input, walk(terms)):
        raise UnsupportedError(
            f"The value {show_term(load)} decides a loop, a region or a specialization, so the code would suit only "
            "this data. Make it a Param, or bound the loop and use where()."
        )


def kernel_of(request: Request, name: str) -> Kernel:
    with deep_recursion(), np.errstate(all="ignore"):
        _check_shape_is_fixed(lower(request.program))
        return _Writer(Run.of(request, _WithoutData), name).kernel()


class _Writer:
    def __init__(self, run: Run, name: str) -> None:
        self._run = run
        self._program = run.request.program
        self._name = name
        self._lines: list[str] = []
        self._depth = 1
        self._temporaries = 0
        self._names: dict[Hashable, str] = {name: name}
        self._layouts: dict[Target, Layout] = {}
        self._idle = set(_without_idle_loops(run))
        self._body = run.body()
        self._sizes = _largest_allocations(self._body, Iterations(Run.of(run.request).bind))

    def kernel(self) -> Kernel:
        request = self._run.request
        given = {image: array for image, array in request.inputs.items() if image.role == "input"}
        inputs = [each for image, array in given.items() for each in self._external(image, array)]
        outputs = [each for func, arrays in self._run.outputs.items() for each in self._external(func, arrays[0])]
        for image in [image for image in request.inputs if image not in given]:
            self._table(image, request.inputs[image])
        self._block(self._body)
        parameters = [f"const {type_name(each.type)} {each.declarator}" for each in inputs]
        parameters += [f"{type_name(each.type)} {each.declarator}" for each in outputs]
        body = "\n".join([f"void {self._name}({', '.join(parameters)}) {{", *self._lines, "}"])
        about = [
            "Written by refhalide, for these sizes only. Arrays are indexed outermost first, from their first point.",
            "It was checked with floats rounded as written, and with signed overflow wrapping in unused lanes.",
        ]
        about += [f"{each.name} covers {each.region.region}, x first." for each in [*inputs, *outputs]]
        about += [f"{_identifier(param.name)} is fixed at {value}." for param, value in request.params.items()]
        head = [f"// {line}" for line in about] + [f"#include <{name}.h>" for name in ("math", "stdint", "string")]
        helpers = [text for name, text in HELPERS.items() if f"{name}<" in body]
        return Kernel("\n\n".join(["\n".join(head), *helpers, body]) + "\n", inputs, outputs)

    def _line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    @contextmanager
    def _braces(self, heading: str) -> Iterator[None]:
        self._line(f"{heading} {{".lstrip())
        self._depth += 1
        names = dict(self._names)
        yield
        self._depth = self._depth - 1
        self._names = names
        self._line("}")

    def _named(self, thing: Hashable, wish: str) -> str:
        stem = _identifier(wish)
        count = 1
        name = stem
        while name in self._names.values():
            name = f"{stem}_{(count := count + 1)}"
        self._names[thing] = name
        return name

    def _types(self, target: Target) -> Sequence[ScalarType]:
        return self._program.functions[target].types if isinstance(target, FuncSymbol) else [target.type]

    def _declarators(self, target: Target, layout: Layout) -> list[str]:
        """One for each element of a Tuple."""
        self._layouts[target] = layout
        sizes = [size.data for size in layout.sizes]
        banks_of(self._program, target, sizes)
        shape = banking_of(self._program, target).shape or [sizes[d] for d in layout.order] or [1]
        count = len(self._types(target))
        label = self._program.names[target]
        names = [
            self._named((target, element), f"{label}_{element}" if count > 1 else label) for element in range(count)
        ]
        return [name + "".join(f"[{extent}]" for extent in reversed(shape)) for name in names]

    def _partitions(self, target: Target) -> None:
        banking = banking_of(self._program, target)
        order = self._layouts[target].order
        for element in range(len(self._types(target))):
            for each in banking.axes:
                # The tools count dimensions from 1, outermost first.
                dim = len(banking.shape) - each.axis if banking.shape else len(order) - order.index(each.axis)
                factor = f" factor={each.factor}" if each.factor else ""
                self._line(
                    f"#pragma HLS array_partition variable={self._names[target, element]} {each.kind}{factor} dim={dim}"
                )

    def _external(self, target: Target, array: Array) -> list[Argument]:
        declarators = self._declarators(target, _dense(array))
        self._partitions(target)
        pairs = zip(self._types(target), declarators, strict=True)
        return [Argument(declarator.partition("[")[0], type_, array, declarator) for type_, declarator in pairs]

    def _table(self, image: ImageSymbol, array: Array) -> None:
        [declarator] = self._declarators(image, _dense(array))
        values = ", ".join(literal(image.type, value) for value in array.data.T.ravel().tolist())
        with self._braces(f"static const {type_name(image.type)} {declarator} ="):
            for line in textwrap.wrap(values, 100):
                self._line(line)
        self._lines[-1] += ";"

    def _block(self, body: st.Block) -> None:
        for statement in body:
            match statement:
                case st.For() if statement.var in self._idle:
                    self._block(statement.body)
                case st.For():
                    self._loop(statement)
                case st.If():
                    with self._braces(f"if ({self._condition(self._run.bind(statement.condition))})"):
                        self._block(statement.then)
                case st.Realize():
                    self._realize(statement)
                case st.Produce() | st.Consume():
                    self._block(statement.body)
                case st.Store():
                    self._store(statement)

    def _expressions(self) -> Expressions:
        def declare(type_: str, text: str) -> str:
            self._temporaries += 1
            name = self._named(self._temporaries, f"t{self._temporaries}")
            self._line(f"const {type_} {name} = {text};")
            return name

        return Expressions(self._leaf, declare)

    def _condition(self, term: Term) -> str:
        return self._expressions()(as_people_write(term))[0]

    def _leaf(self, term: Term, show: Expressions) -> str:
        return self._names[term] if term.op == "symbol" else self._element(term.data[0], term.data[1], term.args, show)

    def _element(self, target: Target, element: int, point: Sequence[Term], show: Expressions) -> str:
        layout = self._layouts[target]
        bind = self._run.bind
        shape = banking_of(self._program, target).shape
        offsets = [
            alg.mod(point[d], bind(layout.folds[d])) if d in layout.folds else alg.sub(point[d], bind(layout.mins[d]))
            for d in layout.order
        ]
        if shape:
            sizes = [layout.sizes[d].data for d in layout.order]
            flat = bracketed(show(alg.total((at, math.prod(sizes[:i])) for i, at in enumerate(offsets)))[0])
            steps = [math.prod(shape[:axis]) for axis in range(len(shape))]
            quotients = [f"{flat} / {step}" if step > 1 else flat for step in steps]
            indices = [f"{quotient} % {size}" for quotient, size in zip(quotients, shape, strict=True)]
        else:
            indices = show(*offsets) or ["0"]
        return self._names[target, element] + "".join(f"[{index}]" for index in reversed(indices))

    def _loop(self, loop: st.For) -> None:
        first, last = self._expressions()(self._run.bind(loop.min), self._run.bind(loop.max))
        names = dict(self._names)
        var = self._named(loop.var, loop.loop.name.rpartition(".")[2])
        with self._braces(f"for (int {var} = {first}; {var} <= {bracketed(last)}; {var}++)"):
            if loop.loop.interval:
                self._line(f"#pragma HLS pipeline II={loop.loop.interval}")
            elif loop.loop.kind in (LoopKind.UNROLLED, LoopKind.VECTORIZED):
                self._line("#pragma HLS unroll")
            self._block(loop.body)
        self._names = names

    def _realize(self, realize: st.Realize) -> None:
        func = realize.function.symbol
        layout = allocated(self._program, realize)
        sizes = [const(size) for size in self._sizes.get(realize, [1] * len(realize.extents))]
        declarators = self._declarators(func, Layout(layout.mins, sizes, layout.order, layout.folds))
        for type_, declarator in zip(realize.function.types, declarators, strict=True):
            # A shift moves values that nothing has written yet, which C++ allows only of static storage.
            self._line(f"static {type_name(type_)} {declarator};")
        self._partitions(func)
        self._block(realize.body)

    def _store(self, store: st.Store) -> None:
        placed = self._run.placed
        # The masks come first, since the predicate of where() may read what they keep out of bounds.
        guards = [
            alg.both(*placed(store, [store.live, store.loads, store.takes_effect])),
            *placed(store, [store.enabled]),
        ]
        self._guarded([guard for guard in guards if guard is not TRUE], store, placed(store, store.stage.site))

    def _guarded(self, guards: Sequence[Term], store: st.Store, point: Sequence[Term]) -> None:
        if guards:
            with self._braces(f"if ({self._condition(guards[0])})"):
                self._guarded(guards[1:], store, point)
            return
        stage = store.stage
        show = self._expressions()
        values = show(*self._run.placed(store, stage.values))
        conditions = show(*self._run.placed(store, stage.defined))
        targets = [self._element(stage.function.symbol, element, point, show) for element in range(len(values))]
        if len(values) > 1:
            # Every element of a Tuple, and where it goes, is worked out before any is stored.
            kinds = [type_name(type_) for type_ in stage.function.types]
            values = [show.named(kind, text) for kind, text in zip(kinds, values, strict=True)]
            conditions = [text if text == "true" else show.named("bool", text) for text in conditions]
            if any(index.reads for index in point):
                targets = [f"*{show.named('auto', '&' + text)}" for text in targets]
        for target, value, condition in zip(targets, values, conditions, strict=True):
            guard = "" if condition == "true" else f"if ({condition}) "
            self._line(f"{guard}{target} = {value};")


def _without_idle_loops(run: Run) -> Iterator[Term]:
    """Puts its one value for the variable of each loop that has only one, and gives those variables."""
    assert isinstance(run.bind, _WithoutData)
    for each in st.within(run.nest.body):
        if isinstance(each, st.For) and not each.loop.interval and run.bind(each.min) is run.bind(each.max):
            run.bind.fix(each.var, run.bind(each.min))
            yield each.var


def _identifier(wish: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", {"_0": "x", "_1": "y", "_2": "c"}.get(wish, wish)).strip("_")[:40]
    # Macros are in capitals, and the float forms of the maths functions end in f.
    is_taken = (
        name in _TAKEN or name.removesuffix("f") in _TAKEN or name.endswith("_t") or (name.isupper() and len(name) > 2)
    )
    return f"{name}_" if is_taken else name if name[:1].isalpha() else f"v{name}"


def _dense(array: Array) -> Layout:
    sizes = [const(max(1, extent)) for extent in array.data.shape]
    return Layout([const(low) for low in array.mins], sizes, range(array.data.ndim))


def _largest_allocations(body: st.Block, start: Iterations) -> Mapping[st.Realize, list[int]]:
    found: dict[st.Realize, list[int]] = {}

    def visit(body: st.Block, now: Iterations) -> None:
        for each in [each for each in body if any(isinstance(inner, st.Realize) for inner in st.within([each]))]:
            if isinstance(each, st.Realize):
                sizes = [int(np.max(now.of(size))) for size in each.extents]
                found[each] = list(map(max, found.get(each, [1] * len(sizes)), sizes))
            for part in now.entering(each, as_lanes=False):
                visit(st.blocks_of(each)[0], part)

    visit(body, start)
    return found
