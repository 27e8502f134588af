"""Everything that a check tries after its first data, in order."""

import contextlib
import io
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from conformance.exploration.further import FurtherData
from conformance.exploration.ranges import Range
from conformance.exploration.sweep import Sweep
from conformance.exploration.trying import ALLOWANCE, Trier
from conformance.exploration.variations import Variation
from conformance.spec.binding import bind_program, unbound_inputs
from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.outputs import choice_for
from conformance.spec.seeding import CHANNELS, range_of
from conformance.spec.shapes import Shape, constant_constraints, measured_dimensions
from conformance.spec.sizing import split_factors
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.data_sets import Coverage, DataSet
from conformance.verdict.judging import shows_through
from conformance.verdict.reference import reference_for
from oracle.coverage.watching import Watch
from refhalide.execute.buffers import all_buffers
from refhalide.execute.queries import check_request_fits
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Request
from refhalide.support.errors import AnalysisLimit, HalideError
from refhalide.support.wording import counted


class Explorer:
    """`given` names the Params that the user set. `notes` grows as sets are made."""

    def __init__(
        self,
        spec: Spec,
        files: Mapping[str, str],
        settings: Settings,
        sweeps: bool = False,
        given: frozenset[str] = frozenset(),
    ) -> None:
        self.notes: list[str] = []
        self._spec = spec
        self._files = files
        self._settings = settings
        self._sweeps = sweeps
        self._given = given
        self._coverage = Coverage()
        self._seen: set[str] = set()

    def __call__(self, first: DataSet) -> Iterator[DataSet]:
        self._coverage = Coverage()
        self._coverage.add_branches(first)
        self._seen = {_outline(first.request)}
        yield from self._further(first, self._spec, ALLOWANCE, self.notes)
        if longer := self._longer(first.request):
            # A port may well know that there are three channels.
            yield from (replace(each, has_another_shape=True) for each in self._varied(first, [longer]))
        if self._sweeps:
            yield from self._swept(first)

    def _further(self, first: DataSet, spec: Spec, allowance: int, notes: list[str]) -> Iterator[DataSet]:
        request = first.request
        program = request.program
        free: dict[ImageSymbol, Range | None] = {
            symbol: range_of(symbol, spec.buffers.get(symbol.name, BufferChoice()))
            for symbol in unbound_inputs(program, spec, self._files)
        }
        for func, images in program.buffers.items() if shows_through(request) else ():
            if not choice_for(spec, program, func).start:
                free |= dict.fromkeys(image.symbol for image in images)
        yield from FurtherData(first, free, Trier(first, self._settings, allowance), self._coverage, notes)

    def _longer(self, request: Request) -> Variation | None:
        """Where an input was given three channels for want of anything better, and a tile is longer than that."""
        program = request.program
        lanes = max(split_factors(program.functions.values()), default=0)
        rank = len(program.functions[program.outputs[0]].args)
        buffers = {}
        for symbol in unbound_inputs(program, self._spec, self._files):
            fixed, extents = constant_constraints(program.images[symbol]), request.inputs[symbol].data.shape
            guessed = {d for image, d in measured_dimensions(program) if image is symbol and d >= rank}
            guessed = {d for d in guessed if extents[d] == CHANNELS and ("extent", d) not in fixed}
            if guessed and lanes > CHANNELS and not self._spec.buffers.get(symbol.name, BufferChoice()).extents:
                longer = tuple(2 * lanes + CHANNELS if d in guessed else extent for d, extent in enumerate(extents))
                buffers[symbol.name] = BufferChoice(extents=longer)
        return Variation(None, buffers) if buffers else None

    def _swept(self, first: DataSet) -> Iterator[DataSet]:
        program = first.request.program
        params = [symbol for symbol in program.params if symbol.name not in self._given]
        sweep = Sweep(first.request, params, unbound_inputs(program, self._spec, self._files))
        self._coverage.add_paths(first)
        count = 0
        for path in [path for path in first.paths if path.conditions]:
            for variation in sweep.aimed_at(path):
                if not self._coverage.paths[path]:
                    made = list(self._varied(first, [variation]))
                    # Its own tails are another path.
                    made += self._varied(first, [each | variation for each in sweep.sizes()[:3]]) if made else ()
                    count += len(made)
                    yield from made
        for variation in sweep.general():
            made = list(self._varied(first, [sweep.small | variation]) or self._varied(first, [variation]))
            count += len(made)
            yield from made
        self.notes.append(f"The sweep made {counted(count, 'data set')} of other sizes, mins, layouts and Params.")

    def _varied(self, first: DataSet, variations: list[Variation]) -> list[DataSet]:
        """One that takes a new path gets further data too. One that the pipeline does not allow gives nothing."""
        made: list[DataSet] = []
        for variation in variations:
            spec = variation.applied_to(self._spec)
            try:
                data = self._bound(first, spec, variation)
            except HalideError:
                continue
            if data is None:
                continue
            made.append(data)
            has_new_branch = self._coverage.add_branches(data)
            if self._coverage.add_paths(data) or has_new_branch:
                further = self._further(data, spec, ALLOWANCE // 4, [])
                made += [replace(each, title=f"{data.title}, with {each.title}") for each in further]
        return made

    def _bound(self, first: DataSet, spec: Spec, variation: Variation) -> DataSet | None:
        program = first.request.program
        size = variation.size or first.request.size
        if variation.size:
            spec = replace(spec, images={})
        request, _ = bind_program(program, spec, self._files, size)
        if _outline(request) in self._seen:
            return None
        self._seen.add(_outline(request))
        # Only the replay is held up by a limit of our own.
        with contextlib.suppress(AnalysisLimit):
            check_request_fits(request)
        watch = Watch(set(self._coverage.reached), first.watch.non_finite, 4 * first.watch.work + 4 * ALLOWANCE)
        with progress.hidden(), contextlib.redirect_stdout(io.StringIO()):
            reference = reference_for(request, self._settings, watch)
        # A port is handed arrays that do not say where they start.
        is_moved = any(
            array.mins != other.mins for array, other in zip(request.arrays, first.request.arrays, strict=True)
        )
        return DataSet(f"the data of {shlex.join(variation.flags())}", request, reference, watch, True, is_moved)


def _outline(request: Request) -> str:
    """Equal for two requests that differ in nothing but their values."""
    shapes = [Shape.of(array) for array in all_buffers(request, request.outputs).values()]
    scalars = [array.data.flat[0] for array in request.inputs.values() if array.data.size]
    return repr((shapes, list(request.params.values()), scalars, request.supplied))
