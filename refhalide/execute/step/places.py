"""Steps only the places at which the batch engine saw a fault, in the memory as that engine left it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refhalide.execute.batch.faults import NeedsStepping, Place, at_position
from refhalide.execute.batch.storage import Storage
from refhalide.execute.machine import Machine
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.step.engine import Stepper
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import const, walk


def step_only(fault: NeedsStepping, storage: Mapping[Target, Storage], machine: Machine) -> None:
    """Raises the finding, if these places alone show one."""
    first, *_ = fault.places
    stages = [place.statement.stage for place in fault.places if isinstance(place.statement, st.Store)]
    terms = walk([term for stage in stages for term in (*stage.site, *stage.values, *stage.defined, stage.predicate)])
    targets = {*(stage.function.symbol for stage in stages), *(term.data[0] for term in terms if term.op == "load")}
    if targets <= storage.keys():
        machine.memory = {target: _memory(storage[target], first.position) for target in targets}
        Stepper(machine, ()).run(_both(fault.places, fault.racing) if fault.racing else _nest(first, 0))


def _nest(place: Place, depth: int) -> st.Block:
    """The statement, in its loops from that depth in, each of which has the one iteration."""
    body: st.Block = [place.statement]
    for loop, index in reversed(place.indices[depth:]):
        body = [replace(loop, min=const(index), max=const(index), body=body)]
    return body


def _both(places: Sequence[Place], racing: st.For) -> st.Block:
    depth = [loop for loop, _ in places[0].indices].index(racing)
    iterations = [place.indices[depth][1] for place in places]
    body = [
        st.If(alg.both(alg.le(racing.var, const(index)), alg.le(const(index), racing.var)), _nest(place, depth + 1))
        for place, index in zip(places, iterations, strict=True)
    ]
    inside: st.Block = [replace(racing, min=const(min(iterations)), max=const(max(iterations)), body=body)]
    for loop, index in reversed(places[0].indices[:depth]):
        inside = [replace(loop, min=const(index), max=const(index), body=inside)]
    return inside


def _memory(storage: Storage, position: Sequence[int]) -> Memory:
    """The allocation of the iteration at that position."""
    own: Any = (..., *[position[axis] for axis in storage.axes])
    memory = Memory(
        [array[own] for array in storage.arrays], [at_position(low, position) for low in storage.mins], None
    )
    memory.extents = [at_position(extent, position) for extent in storage.extents]
    memory.shadows = [np.where(poison[own], UNWRITTEN, CLEAN).astype(np.int32) for poison in storage.poison]
    memory.folds = storage.folds
    memory.tags = {d: tags[own].astype(np.int64) for d, tags in storage.tags.items()}
    return memory
