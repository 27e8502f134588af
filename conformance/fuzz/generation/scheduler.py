"""One random schedule for a whole pipeline. Consumers come first, since their loops are where a producer can go."""

import itertools
from collections.abc import Sequence, Set

import refhalide as hl
from conformance.fuzz.generation import levels
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.levels import LoopLevel, Path, Uses
from conformance.fuzz.generation.loops import Nest, handle
from conformance.fuzz.generation.profiles import Profile
from refhalide.ir.expr import BufferField, Const, FuncSymbol, Load, ParamValue
from refhalide.ir.schedule import Loop, LoopKind, Role

# Bounds on how often inlining may copy a definition, and on how often a point may be recomputed.
_MOST_COPIES, _MOST_WORK = 24, 150
_ON_GPU = {LoopKind.GPU_BLOCK, LoopKind.GPU_THREAD}


class Scheduler:
    """`pinned` Funcs cannot be bounded, so they stay inline. With `exact`, only what is needed is computed."""

    def __init__(
        self, dice: Dice, pipeline: hl.Pipeline, profile: Profile, pinned: Set[FuncSymbol], exact: bool
    ) -> None:
        self._dice = dice
        self._pipeline = pipeline
        self._profile = profile
        self._pinned = set(pinned)
        self._exact = exact
        device = dice.weighted({"cpu": 92, "gpu": 7, "hvx": 1}) if profile.device == "any" else profile.device
        self._device = "cpu" if device == "fpga" else device
        self._program = program = pipeline._freeze()
        self._funcs = pipeline._funcs()
        self._inputs = pipeline._inputs()
        taken = {symbol.name for symbol in [*program.params, *program.images]}
        self._param_names = (name for n in itertools.count(1) if (name := f"k{n}") not in taken)
        self._copies: dict[FuncSymbol, int] = {}
        self._work: dict[FuncSymbol, int] = {}
        self._closed: set[LoopLevel] = set()
        self._slides = dice.percent(profile.sliding_chance)

    def run(self) -> None:
        """Gives the directives."""
        dice = self._dice
        if self._beyond_loops(25):
            self._rfactor()
        if self._beyond_loops(4 if self._device == "hvx" else 15):
            self._wrap()
        self._program = self._pipeline._freeze()
        self._uses = uses = Uses(self._pipeline)
        self._funcs = uses.funcs
        waiting = list(uses.graph.order)
        while waiting:
            func = waiting.pop()
            partners = [each for each in waiting if self._can_share_loops(func, each)]
            if partners and self._beyond_loops(35):
                waiting.remove(partner := dice.pick(partners))
                self._compute_with(func, partner)
            else:
                self._schedule(func)
        for func in uses.graph.order:
            if self._beyond_loops(self._profile.rare_directive_chance):
                self._prefetch_func(func)

    def _beyond_loops(self, chance: int) -> bool:
        """Whether to give a directive that does more than reshape loops or place a Func in them."""
        return self._profile.directives == "all" and self._dice.percent(chance)

    def _param(self, value: int) -> hl.Param:
        return hl.Param(hl.Int(32), next(self._param_names), value)

    def _nest(self, func: FuncSymbol, index: int) -> Nest:
        regroups = self._profile.exact_floats or not any(
            type_.is_float for type_ in self._program.functions[func].types
        )
        return Nest(self._dice, hl.Stage._of(self._funcs[func]._record, index), self._param, self._exact, regroups)

    def _rfactor(self) -> None:
        dice = self._dice
        functions = self._program.functions
        updates = [(f, i) for f in functions for i, each in enumerate(functions[f].definitions) if each.domain]
        # Halide cannot prove that these are associative.
        updates = [(func, index) for func, index in updates if func.label not in ("argmin", "argmax")]
        if not (nests := [nest for f, i in updates if f not in self._pinned and (nest := self._nest(f, i)).regroups]):
            return
        nest = dice.pick(nests)
        if dice.percent(60):
            nest.split(nest.loops[0], dice.pick((2, 3)))
        kept = dice.pick([loop for loop in nest.loops if loop.role is not Role.PURE])
        nest.attempt("rfactor", handle(kept), hl.Var(nest.fresh(nest.loops[-1], "u").name()))

    def _wrap(self) -> None:
        program = self._pipeline._freeze()
        uses = Uses(self._pipeline)
        reads = [(func, reader) for func in uses.graph.order for reader, _ in uses.readers[func]]
        loads = [
            (node.image, func)
            for func in uses.graph.order
            for stage in program.functions[func].schedule.stages
            for node in stage.definition.nodes
            if isinstance(node, Load) and node.image.role == "input" and node.image.dimensions
        ]
        pairs = [pair for pair in dict.fromkeys([*reads, *loads]) if not self._pinned & set(pair)]
        if pairs:
            source, reader = self._dice.pick(pairs)
            wrapped = uses.funcs[source] if isinstance(source, FuncSymbol) else self._inputs[source.name]
            kind = self._dice.weighted({"in_": 3, "all": 1, "clone_in": 2 if isinstance(source, FuncSymbol) else 0})
            if kind == "all":
                wrapped.in_()
            else:
                getattr(wrapped, kind)(uses.funcs[reader])

    def _weigh(self, func: FuncSymbol) -> tuple[int, int]:
        """How many copies inlining would make, and roughly how often each point would then be computed."""
        copies = work = 0
        for (reader, index), count in self._uses.readers[func].items():
            steps = 1
            for each in self._uses.stages(reader)[index].definition.ranges:
                steps *= min(int(each.extent.value), _MOST_WORK) if isinstance(each.extent, Const) else _MOST_WORK
            copies += count * self._copies[reader]
            work += count * max(1, steps) * self._work[reader]
        return copies, work

    def _schedule(self, symbol: FuncSymbol) -> None:
        dice = self._dice
        uses = self._uses
        func = self._funcs[symbol]
        stages = uses.stages(symbol)
        paths = uses.around(symbol)
        copies, work = self._weigh(symbol)
        is_output = symbol in self._program.outputs
        may_inline = copies <= _MOST_COPIES and work <= _MOST_WORK and not any(each.touched for each in stages)
        odds = 70 if symbol.label.startswith(("repeat_", "mirror_", "constant_")) else 22
        if len(stages) > 1:
            odds = 8
        if not is_output and (symbol in self._pinned or (may_inline and dice.percent(odds))):
            uses.inline.add(symbol)
            uses.paths[symbol] = paths
            self._copies[symbol] = copies
            self._work[symbol] = work
            if len(stages) == 1 and dice.percent(3):
                func.compute_inline()
            return
        level = None if is_output or work > _MOST_WORK else self._level(paths)
        inside = self._note_place(symbol, level, paths, work)
        if not is_output:
            levels.place(func, "compute", level)
            self._storage(func, inside)
        for index in range(len(stages)):
            self._loops(self._nest(symbol, index), inside)
        self._alignment(func, is_output)

    def _note_place(self, func: FuncSymbol, level: LoopLevel | None, paths: Sequence[Path], work: int) -> list[Path]:
        self._uses.paths[func] = levels.up_to(paths, level) if level else [()]
        self._copies[func] = 1
        self._work[func] = max(1, work) if level else 1
        return self._uses.paths[func]

    def _level(self, paths: Sequence[Path]) -> LoopLevel | None:
        dice = self._dice
        in_vectors = self._device == "cpu" and dice.percent(6)
        choices = [
            level
            for level in levels.shared(paths)
            if level not in self._closed
            if in_vectors or LoopKind.VECTORIZED not in levels.kinds(levels.up_to(paths, level))
            # Nothing may come between a kernel's block loops.
            if not any(LoopKind.GPU_BLOCK in levels.kinds([path[path.index(level) + 1 :]]) for path in paths)
        ]
        return dice.pick(choices) if choices and dice.percent(88 if self._slides else 70) else None

    def _storage(self, func: hl.Func, inside: Sequence[Path]) -> None:
        dice = self._dice
        stored = inside
        is_on_host = self._device == "cpu" and LoopKind.VECTORIZED not in levels.kinds(inside)
        if self._slides and (choices := levels.further_out(inside)) and dice.percent(75):
            levels.place(func, "store", level := dice.pick(choices))
            stored = levels.up_to(inside, level)
        elif is_on_host and self._has_no_inputs(func._record.symbol) and self._beyond_loops(12):
            func.memoize()
        is_hoisted = (
            bool(choices := levels.further_out(stored))
            and not func._record.schedule.memoized
            and self._beyond_loops(10)
        )
        if is_hoisted:
            levels.place(func, "hoist_storage", dice.pick(choices))
        if is_on_host and self._beyond_loops(20 if is_hoisted else 2):
            func.async_()
            # Halide refuses a producer of it that is computed between its storage and itself.
            if stored is not inside:
                self._closed |= {level for path in inside for level in path}
            if is_hoisted and dice.percent(60):
                func.ring_buffer(dice.between(2, 3))
        if func.args() and self._beyond_loops(25 if self._device == "hvx" else 7):
            is_hvx = self._device == "hvx"
            func.align_storage(
                func.args()[0] if is_hvx else dice.pick(func.args()), 128 if is_hvx else dice.pick((4, 3, 8))
            )
        if func.dimensions() > 1 and self._beyond_loops(2 if self._device == "hvx" else 10):
            func.reorder_storage(*dice.shuffled(func.args()))
        if self._device != "gpu" and self._beyond_loops(5):
            func.store_in(dice.pick((hl.MemoryType.Heap, hl.MemoryType.Stack)))

    def _has_no_inputs(self, func: FuncSymbol) -> bool:
        """Halide memoizes nothing that depends on an ImageParam."""
        graph = self._uses.graph
        functions = self._program.functions
        producers = [each for each in graph.order if each is func or graph.depends_on(func, each)]
        nodes = [
            node for each in producers for stage in functions[each].schedule.stages for node in stage.definition.nodes
        ]
        return not any(isinstance(node, Load | BufferField) and node.image.role == "input" for node in nodes)

    def _loops(self, nest: Nest, inside: Sequence[Path]) -> None:
        dice = self._dice
        around = levels.kinds(inside)
        if self._device == "gpu":
            if not around and dice.percent(85):
                nest.for_gpu()
            elif all(levels.kinds([path]) & _ON_GPU == {LoopKind.GPU_BLOCK} for path in inside) and dice.percent(60):
                nest.on_threads()
            else:
                nest.reshape()
            return
        nests = [nest]
        if self._beyond_loops(1 if self._device == "hvx" else 7):
            is_taken = dice.percent(60)
            nests.append(nest.branch(nest.stage.specialize(self._param(3) > (2 if is_taken else 5))))
            if is_taken and dice.percent(20):
                nest.stage.specialize_fail("No specialization applies.")
        elif dice.percent(self._profile.idiom_chance):
            nests.append(self._specialized(nest))
        for each in nests:
            if self._device == "hvx" and LoopKind.VECTORIZED not in around:
                each.for_hvx(min(type_.bytes for type_ in each.stage._record.types), threads=not around)
            else:
                each.reshape()
                each.mark(self._profile, threads=LoopKind.VECTORIZED not in around)
        if self._device == "hvx" and nest.stage._record.symbol in self._program.outputs and dice.percent(10):
            nest.attempt("hexagon")
        if self._beyond_loops(15 if self._device == "hvx" else 5):
            self._prefetch(nest)

    def _specialized(self, nest: Nest) -> Nest:
        """A specialization on a size, or one that fixes an extent which can then be unrolled."""
        dice = self._dice
        ranges = [each for each in nest.stage._loops.definition.ranges if isinstance(each.extent, ParamValue)]
        loops = [loop for loop in nest.loops if ranges and loop.name == ranges[0].name]
        if loops and isinstance(extent := ranges[0].extent, ParamValue):
            taps = self._program.params[extent.param].value or 1
            branch = nest.branch(nest.stage.specialize(hl.Expr(extent) == taps + dice.percent(20)))
            branch.attempt("unroll", handle(loops[0]))
            return branch
        if nest.loops and dice.percent(40):
            factor = self._param(lanes := dice.pick((2, 4)))
            loop = dice.pick(nest.loops)
            inner = nest.fresh(loop, "i")
            is_split = nest.attempt(
                "split", handle(loop), nest.fresh(loop, "o"), inner, factor, hl.TailStrategy.GuardWithIf
            )
            branch = nest.branch(nest.stage.specialize(factor == lanes))
            if is_split:
                branch.attempt("unroll", inner)
            return branch
        width = self._pipeline.outputs()[0].output_buffers()[0].dim(0).extent()
        return nest.branch(nest.stage.specialize(dice.pick((width >= 8, width % 2 == 0, width == dice.between(3, 9)))))

    def _prefetch(self, nest: Nest) -> None:
        func = nest.stage._record.symbol
        definition = nest.stage._loops.definition
        loaded = [node.image for node in definition.nodes if isinstance(node, Load) and node.image.role == "input"]
        images = [image for image in loaded if self._uses.graph.callee(func, image) is image]
        loops = [loop for loop in nest.loops if loop.kind is not LoopKind.VECTORIZED]
        if images and loops:
            self._prefetch_at(nest, loops[-1], [self._inputs[image.name] for image in images])

    def _prefetch_func(self, func: FuncSymbol) -> None:
        readers = [(reader, index) for reader, index in self._uses.readers[func] if reader not in self._uses.inline]
        if readers and func not in self._uses.inline and self._uses.paths[func] == [()]:
            nest = self._nest(*self._dice.pick(readers))
            if nest.loops:
                self._prefetch_at(nest, nest.loops[-1], [self._funcs[func]])

    def _prefetch_at(self, nest: Nest, loop: Loop, sources: Sequence[hl.Func | hl.ImageParam]) -> None:
        strategy = self._dice.pick(list(hl.PrefetchBoundStrategy))
        source = self._dice.pick(sources)
        nest.attempt("prefetch", source, handle(loop), handle(loop), self._dice.between(1, 2), strategy)

    def _alignment(self, func: hl.Func, is_output: bool) -> None:
        dice = self._dice
        chance = self._profile.rare_directive_chance if is_output else 7
        if func.args() and not self._exact and self._beyond_loops(chance):
            var = dice.pick(func.args())
            modulus = dice.pick((2, 4, 3))
            if dice.percent(40):
                func.align_extent(var, modulus)
            else:
                func.align_bounds(var, modulus, dice.below(2))

    def _can_share_loops(self, a: FuncSymbol, b: FuncSymbol) -> bool:
        """Both must be plain, with the same variables, and every reader of either must already be placed."""
        functions = self._program.functions
        uses = self._uses
        return (
            self._device == "cpu"
            and all(func not in self._program.outputs and func not in self._pinned for func in (a, b))
            and functions[a].args == functions[b].args != ()
            and all(len(functions[func].definitions) == 1 for func in (a, b))
            and all(reader in uses.paths for reader, _ in uses.readers[b])
        )

    def _compute_with(self, parent: FuncSymbol, child: FuncSymbol) -> None:
        dice = self._dice
        paths = self._uses.around(parent) + self._uses.around(child)
        work = max(self._weigh(func)[1] for func in (parent, child))
        level = self._level(paths) if work <= _MOST_WORK else None
        nest = self._nest(parent, 0)
        nest.reshape()
        nest.mark(self._profile, threads=False)
        for _, given in self._funcs[parent]._record.directives:
            if given.stage == 0:
                getattr(self._funcs[child], given.name)(*given.args)
        for func in (parent, child):
            levels.place(self._funcs[func], "compute", level)
            self._note_place(func, level, paths, work)
        alignment = dice.pick([hl.LoopAlignStrategy[name] for name in ("Auto", "AlignStart", "AlignEnd", "NoAlign")])
        self._funcs[child].compute_with(self._funcs[parent], handle(dice.pick(nest.loops)), alignment)
