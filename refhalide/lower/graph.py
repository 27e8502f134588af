"""Who calls whom once wrappers are in place, and the order in which Funcs are computed."""

import re
from collections.abc import Iterator, Sequence

from refhalide.ir.expr import Call, FuncSymbol, ImageSymbol, Load
from refhalide.ir.program import Function, Program
from refhalide.ir.schedule import StageSchedule
from refhalide.support.errors import ScheduleError

Target = FuncSymbol | ImageSymbol


def variants(schedule: StageSchedule) -> Iterator[StageSchedule]:
    yield schedule
    for choice in schedule.specializations:
        if choice.schedule:
            yield from variants(choice.schedule)


class Graph:
    """`order` lists producers first. Funcs that share loops through `compute_with` stand together, in `groups`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.calls: dict[FuncSymbol, list[FuncSymbol]] = {}
        self.groups: dict[FuncSymbol, list[FuncSymbol]] = {}
        self.order: list[FuncSymbol] = []
        self._direct: dict[FuncSymbol, list[Target]] = {}
        for output in program.outputs:
            self._discover(output)
        self._check_wrappers()
        self._group()
        self._rank = {func: (re.sub(r"\d*(\$.*)?$", "", func.name), i) for i, func in enumerate(self.calls)}
        self._placed: dict[FuncSymbol, bool] = {}
        for output in program.outputs:
            self._place(output)

    def callee(self, caller: FuncSymbol, target: Target) -> Target:
        """What `caller` really reads where it names `target`."""
        return self._wrapped(caller, target)[-1]

    def _wrapped(self, caller: FuncSymbol, target: Target) -> list[Target]:
        """`target`, its wrapper for `caller`, that wrapper's wrapper, and so on."""
        program = self.program
        wrappers = (
            program.images[target].wrappers
            if isinstance(target, ImageSymbol)
            else program.functions[target].schedule.wrappers
        )
        if caller is target or any(wrapper.func is caller for wrapper in wrappers):
            return [target]
        by_consumer = {wrapper.consumer: wrapper.func for wrapper in wrappers}
        wrapper = by_consumer.get(caller) or by_consumer.get(None)
        return [target, *self._wrapped(caller, wrapper)] if wrapper else [target]

    def is_inlined(self, function: Function) -> bool:
        """An unscheduled Func with updates is not: it is realized in each consumer's innermost loop."""
        schedule = function.schedule
        return (
            schedule.compute.kind == "inline"
            and len(schedule.stages) == 1
            and function.symbol not in self.program.outputs
        )

    def depends_on(self, consumer: FuncSymbol, producer: FuncSymbol) -> bool:
        pending, seen = [consumer], set[FuncSymbol]()
        while pending:
            fresh = set(self.calls[pending.pop()]) - seen
            seen |= fresh
            pending += fresh
        return producer in seen

    def _discover(self, func: FuncSymbol) -> None:
        if func in self.calls:
            return
        stages = [variant for stage in self.program.functions[func].schedule.stages for variant in variants(stage)]
        nodes = [
            node for definition in dict.fromkeys(stage.definition for stage in stages) for node in definition.nodes
        ]
        self._direct[func] = [n.func if isinstance(n, Call) else n.image for n in nodes if isinstance(n, Call | Load)]
        callees = [self.callee(func, target) for target in dict.fromkeys(self._direct[func])]
        self.calls[func] = [callee for callee in callees if isinstance(callee, FuncSymbol) and callee is not func]
        for callee in self.calls[func]:
            self._discover(callee)

    def _check_wrappers(self) -> None:
        owners = [(f.symbol, f.schedule.wrappers) for f in self.program.functions.values()]
        for target, wrappers in [*owners, *((image.symbol, image.wrappers) for image in self.program.images.values())]:
            for wrapper in wrappers:
                caller = wrapper.consumer
                if caller in self._direct and not any(
                    target in self._wrapped(caller, each) for each in set(self._direct[caller])
                ):
                    raise ScheduleError(
                        f"{target.label}.in_ or clone_in is refused: {caller.label} does not call it directly.",
                        wrapper.source,
                    )

    def _group(self) -> None:
        self.groups = {func: [func] for func in self.calls}
        for func in self.calls:
            for shared in [stage.compute_with for stage in self.program.functions[func].schedule.stages]:
                if shared is None or shared.level.func is None:
                    continue
                parent, refusal = shared.level.func, f"{func.label}.compute_with is refused: "
                if parent not in self.calls:
                    raise ScheduleError(f"{refusal}{parent.label} is not in this pipeline.", shared.level.source)
                if self.groups[func] is not self.groups[parent]:
                    for a, b in [(a, b) for a in self.groups[func] for b in self.groups[parent]]:
                        if self.depends_on(a, b) or self.depends_on(b, a):
                            raise ScheduleError(
                                f"{refusal}one of {a.label} and {b.label} needs the other.", shared.level.source
                            )
                    merged = self.groups[parent] + self.groups[func]
                    self.groups |= dict.fromkeys(merged, merged)

    def _place(self, func: FuncSymbol) -> None:
        """Independent producers go by name, without trailing digits, and then by first use."""
        group: Sequence[FuncSymbol] = self.groups[func]
        if group[0] in self._placed:
            if not self._placed[group[0]]:
                raise ScheduleError(
                    f"compute_with is refused: it makes {func.label} wait for itself.",
                    self.program.line_of(func, "compute_with"),
                )
            return
        self._placed[group[0]] = False
        for callee in sorted([callee for member in group for callee in self.calls[member]], key=self._rank.__getitem__):
            self._place(callee)
        self._placed[group[0]] = True
        self.order += group
