"""Options under which a pipeline runs, for a user who does not know what it needs."""

import contextlib
import io
import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from conformance.exploration.ranges import ladder
from conformance.exploration.variations import Variation
from conformance.spec.binding import bind_program, unbound_inputs
from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.params import limits_of, param_values, text_of, unset_params
from conformance.spec.seeding import CHANNELS, regions_read
from conformance.spec.shapes import constant_constraints
from conformance.spec.sizing import constrained_size, usual_extents
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.reference import reference_for
from oracle.algorithm import last_stages
from oracle.arrays.errors import Unfinished
from oracle.coverage.branches import LIMITS
from oracle.coverage.watching import Watch
from refhalide.execute.buffers import covers
from refhalide.execute.queries import check_request_fits
from refhalide.ir.expr import BufferField, Const, ImageSymbol, Node, Op, ParamValue, postorder
from refhalide.ir.program import Param, Program, Request
from refhalide.ir.types import Scalar
from refhalide.lower.lowering import lower
from refhalide.support.errors import AnalysisLimit, HalideError

_SIDES = (64, 16, 128, 4, 512)
_MOST_ATTEMPTS = 120
# In the oracle's units: about a second for one attempt, and half a minute for all.
_MOST_WORK, _ALL_WORK = 10**9, 3 * 10**10
_GROWTHS = 4
_LARGEST_ESTIMATE = 64
_OTHER_VALUES = (0, 1, 2, 3, 4, 8, 16, 0.5, 0.1, 100, 1000, 4000)


@dataclass(frozen=True)
class Start:
    """`error` is what still stops it, if no options were found under which it runs."""

    variation: Variation
    error: HalideError | None = None


def with_every_param(spec: Spec) -> Spec:
    """Each Param that has no value gets a likely one."""
    program = spec.pipeline._freeze()
    values = _likely_values(program, spec.values)
    notes = [f"The Param {name} was not given, so it starts at {text}." for name, text in values.items()]
    return replace(spec, values={**spec.values, **values}, notes=(*spec.notes, *notes))


def _likely_values(program: Program, given: Mapping[str, str]) -> dict[str, str]:
    return {each.symbol.name: _text(each, _likely_value(program, each)) for each in unset_params(program, given)}


def _likely_value(program: Program, param: Param) -> Scalar:
    """Its estimate, or a value that leaves the pipeline something to do: a wide limit, or a few steps."""
    if param.estimate is not None:
        return param.estimate
    type_ = param.symbol.type
    stages = [stage for last in last_stages(program).values() for stage in last.chain]
    if any(_is_of(node, param) for stage in stages for node in postorder(stage.ends[1::2])):
        return CHANNELS
    users = [node for stage in stages for node in stage.body if any(_is_of(arg, param) for arg in node.args)]
    names = {node.name if isinstance(node, Op) else "" for node in users}
    if len(names) == 1 and names <= set(LIMITS):
        if type_.bits <= 16 and not type_.is_float:
            return int(type_.max if "min" in names else type_.min)
        return 0 if "max" in names else 0.75 if type_.is_float else 200
    if names & {"mul_shift_right", "rounding_mul_shift_right"} and type_.bits == 32 and not _is_a_count(users, param):
        return 1 << 23
    return 0.5 if type_.is_float else 1


def _is_a_count(users: Sequence[Node], param: Param) -> bool:
    return any(_is_of(node.args[-1], param) for node in users if len(node.args) == 3)


def _is_of(node: Node, param: Param) -> bool:
    return isinstance(node, ParamValue) and node.param is param.symbol


def _text(param: Param, value: Scalar) -> str:
    """Of the nearest value in its range."""
    type_ = param.symbol.type
    low, high = limits_of(param, lambda leaf, point: None)
    value = min(max(value, low), high)
    return text_of(value if type_.is_float else int(value), type_)


class Starter:
    """It keeps all that the user gave."""

    def __init__(self, spec: Spec, files: Mapping[str, str], size: tuple[int, ...] | None) -> None:
        self._program = spec.pipeline._freeze()
        self._spec = spec
        self._files = files
        self._size = size
        self._unbound = unbound_inputs(self._program, spec, files)
        self._work = 0

    def start(self) -> Start:
        """The first options that fit, leave the algorithm defined, and take little work. Failing that, the nearest."""
        try:
            lower(self._program)
        except HalideError as error:
            if not isinstance(error, AnalysisLimit):
                return Start(next(self._candidates()), error)
        first = heavy = None
        for variation in itertools.islice(self._candidates(), _MOST_ATTEMPTS):
            try:
                variation, request = self._covering(variation)
                with contextlib.suppress(AnalysisLimit):
                    check_request_fits(request)
                self._ask_the_oracle(request)
            except Unfinished:
                if heavy is None or _points(request) < heavy[0]:
                    heavy = _points(request), variation
            except HalideError as error:
                first = first or Start(variation, error)
            else:
                return Start(variation)
            if self._work > (4 * _MOST_WORK if heavy else _ALL_WORK):
                break
        return Start(heavy[1]) if heavy else first or Start(Variation())

    def _candidates(self) -> Iterator[Variation]:
        """The likely ones in order, and then random mixtures of every choice."""
        program = self._program
        likely = Variation(values=_likely_values(program, self._spec.values)) | self._starting_contents()
        is_sized = self._spec.size or len(self._unbound) < len(
            [each for each in program.images if each.role == "input"]
        )
        sizes = [Variation(), *self._sizes(likely)] if is_sized or self._size else list(self._sizes(likely))
        shapes = [self._short_domains(), Variation()]
        yield from (likely | shape | size for size in sizes for shape in shapes)
        chance = random.Random(0)
        while True:
            values = {
                each.symbol.name: _text(each, chance.choice(_OTHER_VALUES))
                for each in unset_params(program, self._spec.values)
                if chance.random() < 0.4
            }
            ranges = {each.name: self._narrow_range(each, chance) for each in self._unbound if chance.random() < 0.4}
            yield likely | chance.choice(shapes) | chance.choice(sizes) | Variation(None, ranges, values)

    def _sizes(self, likely: Variation) -> Iterator[Variation]:
        program = self._program
        if self._size is None:
            given = param_values(program, {**self._spec.values, **likely.values})
            usual = [
                constrained_size(program, usual_extents(program, program.outputs[0], side), given) for side in _SIDES
            ]
            yield from map(Variation, dict.fromkeys(usual))

    def _starting_contents(self) -> Variation:
        """An output that is updated in place starts from what it holds."""
        program = self._program
        firsts = {func: program.functions[func].definitions[0] for func in program.outputs}
        in_place = [func for func, each in firsts.items() if any(getattr(n, "name", "") == "undef" for n in each.nodes)]
        names = [program.names[func] for func in in_place]
        return Variation(None, {name: BufferChoice(start="1") for name in names if name not in self._spec.buffers})

    def _short_domains(self) -> Variation:
        """A filter that is as large as the output would take long, and a table of them longer."""
        stages = [stage for last in last_stages(self._program).values() for stage in last.chain]
        fields = [node for stage in stages for node in postorder(stage.ends) if isinstance(node, BufferField)]
        buffers = {}
        for symbol in self._unbound:
            image = self._program.images[symbol]
            is_a_filter = {each.dimension for each in fields if each.image is symbol} == set(range(symbol.dimensions))
            estimates = [image.estimates.get(d, (None, None))[1] for d in range(symbol.dimensions)]
            extents = [int(each.value) for each in estimates if isinstance(each, Const)]
            if len(extents) == symbol.dimensions and math.prod(extents) <= _LARGEST_ESTIMATE:
                buffers[symbol.name] = BufferChoice(extents=tuple(extents))
            elif (is_a_filter and symbol.dimensions > 1) or symbol.dimensions > 4:
                fixed = constant_constraints(image)
                extents = [fixed.get(("extent", d), CHANNELS) for d in range(symbol.dimensions)]
                buffers[symbol.name] = BufferChoice(extents=tuple(extents))
        return Variation(None, {name: each for name, each in buffers.items() if name not in self._spec.buffers})

    def _narrow_range(self, symbol: ImageSymbol, chance: random.Random) -> BufferChoice:
        if self._spec.buffers.get(symbol.name, BufferChoice()).range:
            return BufferChoice()
        low, high = chance.choice(ladder(symbol.type, None)[-3:])
        return BufferChoice(range=(text_of(low, symbol.type), text_of(high, symbol.type)))

    def _covering(self, variation: Variation) -> tuple[Variation, Request]:
        """With the size spelled out, and each input that is too small made to cover what is read of it."""
        for _ in range(_GROWTHS):
            request, _ = bind_program(
                self._program, variation.applied_to(self._spec), self._files, variation.size or self._size
            )
            variation |= Variation(request.size)
            try:
                read = regions_read(request)
            except AnalysisLimit:
                break
            short = [each for each in self._unbound if not covers(request.inputs[each], read[each])]
            if not short:
                break
            for symbol in short:
                mins, extents = read[symbol]
                variation |= Variation(None, {symbol.name: BufferChoice(extents, mins if any(mins) else None)})
        return variation, request

    def _ask_the_oracle(self, request: Request) -> None:
        watch = Watch(most_work=_MOST_WORK)
        try:
            with progress.hidden(), contextlib.redirect_stdout(io.StringIO()):
                reference_for(request, Settings(), watch)
        finally:
            self._work += watch.work


def _points(request: Request) -> int:
    return sum(array.data.size for array in request.arrays)
