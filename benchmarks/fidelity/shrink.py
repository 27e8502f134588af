"""Greedy reduction of a program while some property of it holds."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from .program import SOURCE, Directive, Func, Program, Stage, Tap


def shrink(program: Program, holds: Callable[[Program], bool]) -> Program:
    """Candidates need not be legal: one that Halide refuses no longer shows the same difference."""
    while True:
        start = program
        for edits in (_without_funcs, _without_stages, _without_directives, _without_taps, _smaller, _plainer):
            # After a success, go on from the same position: each candidate costs a compilation.
            position = 0
            while position < len(candidates := list(edits(program))):
                if holds(candidates[position]):
                    program = candidates[position]
                else:
                    position += 1
        if program == start:
            return program


def _made(directive: Directive) -> set[str]:
    """The loops that a directive brings into being."""
    names = {"split": slice(1, 3), "fuse": slice(2, 3), "rename": slice(1, 2)}
    return set(directive.args[names.get(directive.method, slice(0))])


def _drop(program: Program, doomed: Iterable[Directive], funcs: Iterable[str] = ()) -> Program:
    """Remove directives, along with the later ones that need a loop or a Func that has gone."""
    doomed, gone = set(doomed), set(funcs)
    lost: dict[str, set[str]] = {}
    kept: list[Directive] = []
    for directive in program.schedule:
        args = set(directive.args)
        orphan = bool(gone & {directive.func, *args} or lost.get(directive.target, set()) & args)
        if directive.method in ("compute_at", "store_at", "hoist_storage"):
            owner, var = directive.args
            orphan = owner in gone or (
                var in lost.get(owner, ()) and not any(d.func == owner and var in _made(d) for d in kept)
            )
            if orphan and directive.method == "compute_at" and directive not in doomed and directive.func not in gone:
                kept.append(Directive(directive.func, "compute_root"))
        if orphan or directive in doomed or directive.func in gone:
            lost.setdefault(directive.target, set()).update(_made(directive))
            gone |= {directive.binds} - {""}
        else:
            kept.append(directive)
    return replace(program, schedule=tuple(kept))


def _with_funcs(program: Program, funcs: Iterable[Func]) -> Program:
    """Replace the algorithm, leaving out the Funcs that the output no longer reaches."""
    live: list[Func] = []
    for func in reversed(list(funcs)):
        if not live or any(tap.source == func.name for f in live for stage in f.stages for tap in stage.taps):
            live.insert(0, func)
    dead = {func.name for func in program.funcs} - {func.name for func in live}
    return _drop(replace(program, funcs=tuple(live)), (), dead)


def _with_stages(program: Program, func: Func, number: int, *stages: Stage) -> Program:
    new = replace(func, stages=func.stages[:number] + stages + func.stages[number + 1 :])
    return _with_funcs(program, (new if other is func else other for other in program.funcs))


def _redirect(func: Func, old: str, new: str) -> Func:
    def taps(stage: Stage) -> tuple[Tap, ...]:
        return tuple(replace(tap, source=new) if tap.source == old else tap for tap in stage.taps)

    return replace(func, stages=tuple(replace(stage, taps=taps(stage)) for stage in func.stages))


def _without_funcs(program: Program) -> Iterator[Program]:
    if len(program.funcs) > 1:
        cut = _with_funcs(program, program.funcs[:-1])
        placed = ("compute_at", "compute_root", "store_at", "store_root")
        yield _drop(cut, [d for d in cut.schedule if d.func == cut.funcs[-1].name and d.method in placed])
    for func in program.funcs[:-1]:
        sources = {tap.source for stage in func.stages for tap in stage.taps} - {func.name}
        for source in sorted(sources | {SOURCE}):
            yield _with_funcs(program, (_redirect(f, func.name, source) for f in program.funcs if f is not func))


def _without_stages(program: Program) -> Iterator[Program]:
    for func in program.funcs:
        for number in range(1, len(func.stages)):
            rest = _drop(program, [d for d in program.schedule if (d.func, d.stage) == (func.name, number)])
            schedule = tuple(
                replace(d, stage=d.stage - 1) if d.func == func.name and d.stage > number else d for d in rest.schedule
            )
            yield _with_stages(replace(rest, schedule=schedule), func, number)


def _without_directives(program: Program) -> Iterator[Program]:
    for target in dict.fromkeys(d.target for d in program.schedule):
        yield _drop(program, [d for d in program.schedule if d.target == target])
    for directive in program.schedule:
        yield _drop(program, [directive])


def _stages(program: Program) -> Iterator[tuple[Func, int, Stage]]:
    return ((func, number, stage) for func in program.funcs for number, stage in enumerate(func.stages))


def _without_taps(program: Program) -> Iterator[Program]:
    for func, number, stage in _stages(program):
        for i in range(len(stage.taps) if len(stage.taps) > 1 else 0):
            yield _with_stages(program, func, number, replace(stage, taps=stage.taps[:i] + stage.taps[i + 1 :]))


def _smaller(program: Program) -> Iterator[Program]:
    for axis, extent in enumerate(program.size):
        for less in sorted({1, extent // 2, extent - 2, extent - 1} & set(range(1, extent))):
            yield replace(program, size=(*program.size[:axis], less, *program.size[axis + 1 :]))


def _plainer(program: Program) -> Iterator[Program]:
    if program.edge:
        yield replace(program, edge=False)
    for func, number, stage in _stages(program):
        for i, tap in enumerate(stage.taps):
            for axis, text in enumerate(tap.index):
                var = re.search(r"(?<![.\w])[xy]\b", text)
                if var and var[0] != text:
                    plain = replace(tap, index=(*tap.index[:axis], var[0], *tap.index[axis + 1 :]))
                    taps = (*stage.taps[:i], plain, *stage.taps[i + 1 :])
                    yield _with_stages(program, func, number, replace(stage, taps=taps))
    for i, directive in enumerate(program.schedule):
        if directive.method == "split" and len(directive.args) == 5:
            auto = replace(directive, args=directive.args[:4])
            yield replace(program, schedule=(*program.schedule[:i], auto, *program.schedule[i + 1 :]))
