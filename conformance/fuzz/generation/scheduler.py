"""One random schedule for a whole pipeline. Consumers come first, since their loops are where a producer can go."""

import itertools
from collections.abc import Sequence, Set

import refhalide as hl
from conformance.fuzz.generation import sites
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.loops import Nest, handle
from conformance.fuzz.generation.sites import Path, Site, Uses
from conformance.fuzz.generation.style import Style
from refhalide.ir.expr import BufferField, Const, FuncSymbol, Load
from refhalide.ir.schedule import LoopKind, Role

# Bounds on how often inlining may copy a definition, and on how often a point may be recomputed.
_MOST_COPIES, _MOST_WORK = 24, 150
_ON_GPU = {LoopKind.GPU_BLOCK, LoopKind.GPU_THREAD}


class Scheduler:
    """`pinned` Funcs cannot be bounded, so they stay inline. With `exact`, only what is needed is computed."""

    def __init__(self, dice: Dice, pipeline: hl.Pipeline, style: Style, pinned: Set[FuncSymbol], exact: bool) -> None:
        self._dice, self._pipeline, self._style, self._pinned, self._exact = dice, pipeline, style, set(pinned), exact
        device = dice.weighted({"cpu": 92, "gpu": 7, "hvx": 1}) if style.device == "any" else style.device
        self._device = "cpu" if device == "fpga" else device
        self._program = program = pipeline._freeze()
        self._funcs = pipeline._funcs()
        self._inputs = pipeline._inputs()
        taken = {symbol.name for symbol in [*program.params, *program.images]}
        self._param_names = (name for n in itertools.count(1) if (name := f"k{n}") not in taken)
        self._copies: dict[FuncSymbol, int] = {}
        self._work: dict[FuncSymbol, int] = {}
        self._closed: set[Site] = set()
        self._slides = dice.percent(45)

    def run(self) -> None:
        dice = self._dice
        if dice.percent(25):
            self._rfactor()
        if dice.percent(4 if self._device == "hvx" else 15):
            self._wrap()
        self._program = self._pipeline._freeze()
        self._uses = uses = Uses(self._pipeline)
        self._funcs = uses.funcs
        waiting = list(uses.graph.order)
        while waiting:
            func = waiting.pop()
            partners = [each for each in waiting if self._can_share_loops(func, each)]
            if partners and dice.percent(35):
                waiting.remove(partner := dice.pick(partners))
                self._compute_with(func, partner)
            else:
                self._schedule(func)

    def _param(self, value: int) -> hl.Param:
        return hl.Param(hl.Int(32), next(self._param_names), value)

    def _nest(self, func: FuncSymbol, index: int) -> Nest:
        regroups = self._style.exact_floats or not any(type_.is_float for type_ in self._program.functions[func].types)
        return Nest(self._dice, hl.Stage._of(self._funcs[func]._record, index), self._param, self._exact, regroups)

    def _rfactor(self) -> None:
        dice, functions = self._dice, self._program.functions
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
            kind = self._dice.weighted({"in_": 3, "all": 1, "clone_in": 2 * isinstance(source, FuncSymbol)})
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
        dice, uses, func = self._dice, self._uses, self._funcs[symbol]
        stages, paths = uses.stages(symbol), uses.around(symbol)
        copies, work = self._weigh(symbol)
        is_output = symbol in self._program.outputs
        may_inline = copies <= _MOST_COPIES and work <= _MOST_WORK and not any(each.touched for each in stages)
        odds = 8 if len(stages) > 1 else 70 if symbol.label.startswith(("repeat_", "mirror_", "constant_")) else 22
        if not is_output and (symbol in self._pinned or (may_inline and dice.percent(odds))):
            uses.inline.add(symbol)
            uses.paths[symbol], self._copies[symbol], self._work[symbol] = paths, copies, work
            if len(stages) == 1 and dice.percent(3):
                func.compute_inline()
            return
        site = None if is_output or work > _MOST_WORK else self._site(paths)
        inside = self._note_place(symbol, site, paths, work)
        if not is_output:
            sites.place(func, "compute", site)
            self._storage(func, inside)
        for index in range(len(stages)):
            self._loops(self._nest(symbol, index), inside)
        self._alignment(func, is_output)

    def _note_place(self, func: FuncSymbol, site: Site | None, paths: Sequence[Path], work: int) -> list[Path]:
        self._uses.paths[func] = sites.up_to(paths, site) if site else [()]
        self._copies[func], self._work[func] = 1, max(1, work) if site else 1
        return self._uses.paths[func]

    def _site(self, paths: Sequence[Path]) -> Site | None:
        dice = self._dice
        in_vectors = self._device == "cpu" and dice.percent(6)
        choices = [
            site
            for site in sites.shared(paths)
            if site not in self._closed
            if in_vectors or LoopKind.VECTORIZED not in sites.kinds(sites.up_to(paths, site))
            # Nothing may come between a kernel's block loops.
            if not any(LoopKind.GPU_BLOCK in sites.kinds([path[path.index(site) + 1 :]]) for path in paths)
        ]
        return dice.pick(choices) if choices and dice.percent(88 if self._slides else 70) else None

    def _storage(self, func: hl.Func, inside: Sequence[Path]) -> None:
        dice, stored = self._dice, inside
        is_on_host = self._device == "cpu" and LoopKind.VECTORIZED not in sites.kinds(inside)
        if self._slides and (choices := sites.further_out(inside)) and dice.percent(75):
            sites.place(func, "store", site := dice.pick(choices))
            stored = sites.up_to(inside, site)
        elif is_on_host and self._has_no_inputs(func._record.symbol) and dice.percent(12):
            func.memoize()
        is_hoisted = (
            bool(choices := sites.further_out(stored)) and not func._record.schedule.memoized and dice.percent(10)
        )
        if is_hoisted:
            sites.place(func, "hoist_storage", dice.pick(choices))
        if is_on_host and dice.percent(20 if is_hoisted else 2):
            func.async_()
            # Halide refuses a producer of it that is computed between its storage and itself.
            self._closed |= {site for path in inside for site in path if stored is not inside}
            if is_hoisted and dice.percent(60):
                func.ring_buffer(dice.between(2, 3))
        if func.args() and dice.percent(25 if self._device == "hvx" else 7):
            is_hvx = self._device == "hvx"
            func.align_storage(
                func.args()[0] if is_hvx else dice.pick(func.args()), 128 if is_hvx else dice.pick((4, 3, 8))
            )
        if func.dimensions() > 1 and dice.percent(2 if self._device == "hvx" else 10):
            func.reorder_storage(*dice.shuffled(func.args()))
        if self._device != "gpu" and dice.percent(5):
            func.store_in(dice.pick((hl.MemoryType.Heap, hl.MemoryType.Stack)))

    def _has_no_inputs(self, func: FuncSymbol) -> bool:
        """Halide memoizes nothing that depends on an ImageParam."""
        graph, functions = self._uses.graph, self._program.functions
        producers = [each for each in graph.order if each is func or graph.depends_on(func, each)]
        nodes = [
            node for each in producers for stage in functions[each].schedule.stages for node in stage.definition.nodes
        ]
        return not any(isinstance(node, Load | BufferField) and node.image.role == "input" for node in nodes)

    def _loops(self, nest: Nest, inside: Sequence[Path]) -> None:
        dice, around = self._dice, sites.kinds(inside)
        if self._device == "gpu":
            if not around and dice.percent(85):
                nest.for_gpu()
            elif all(sites.kinds([path]) & _ON_GPU == {LoopKind.GPU_BLOCK} for path in inside) and dice.percent(60):
                nest.on_threads()
            else:
                nest.reshape()
            return
        nests = [nest]
        if dice.percent(1 if self._device == "hvx" else 7):
            is_taken = dice.percent(60)
            nests.append(nest.branch(nest.stage.specialize(self._param(3) > (2 if is_taken else 5))))
            if is_taken and dice.percent(20):
                nest.stage.specialize_fail("No specialization applies.")
        for each in nests:
            if self._device == "hvx" and LoopKind.VECTORIZED not in around:
                each.for_hvx(min(type_.bytes for type_ in each.stage._record.types), threads=not around)
            else:
                each.reshape()
                each.mark(threads=LoopKind.VECTORIZED not in around)
        if self._device == "hvx" and nest.stage._record.symbol in self._program.outputs and dice.percent(10):
            nest.attempt("hexagon")
        if dice.percent(15 if self._device == "hvx" else 5):
            self._prefetch(nest)

    def _prefetch(self, nest: Nest) -> None:
        func, definition = nest.stage._record.symbol, nest.stage._loops.definition
        loaded = [node.image for node in definition.nodes if isinstance(node, Load) and node.image.role == "input"]
        images = [image for image in loaded if self._uses.graph.callee(func, image) is image]
        loops = [loop for loop in nest.loops if loop.kind is not LoopKind.VECTORIZED]
        if images and loops:
            var, strategy = handle(loops[-1]), self._dice.pick(list(hl.PrefetchBoundStrategy))
            nest.attempt(
                "prefetch", self._inputs[self._dice.pick(images).name], var, var, self._dice.between(1, 2), strategy
            )

    def _alignment(self, func: hl.Func, is_output: bool) -> None:
        dice = self._dice
        if func.args() and not self._exact and not is_output and dice.percent(7):
            var, modulus = dice.pick(func.args()), dice.pick((2, 4, 3))
            if dice.percent(40):
                func.align_extent(var, modulus)
            else:
                func.align_bounds(var, modulus, dice.below(2))

    def _can_share_loops(self, a: FuncSymbol, b: FuncSymbol) -> bool:
        """Both must be plain, with the same variables, and every reader of either must already be placed."""
        functions, uses = self._program.functions, self._uses
        return (
            self._device == "cpu"
            and all(func not in self._program.outputs and func not in self._pinned for func in (a, b))
            and functions[a].args == functions[b].args != ()
            and all(len(functions[func].definitions) == 1 for func in (a, b))
            and all(reader in uses.paths for reader, _ in uses.readers[b])
        )

    def _compute_with(self, parent: FuncSymbol, child: FuncSymbol) -> None:
        dice, paths = self._dice, self._uses.around(parent) + self._uses.around(child)
        work = max(self._weigh(func)[1] for func in (parent, child))
        site = self._site(paths) if work <= _MOST_WORK else None
        nest = self._nest(parent, 0)
        nest.reshape()
        nest.mark(threads=False)
        for _, given in self._funcs[parent]._record.directives:
            if given.stage == 0:
                getattr(self._funcs[child], given.name)(*given.args)
        for func in (parent, child):
            sites.place(self._funcs[func], "compute", site)
            self._note_place(func, site, paths, work)
        alignment = dice.pick([hl.LoopAlignStrategy[name] for name in ("Auto", "AlignStart", "AlignEnd", "NoAlign")])
        self._funcs[child].compute_with(self._funcs[parent], handle(dice.pick(nest.loops)), alignment)
