"""Faults in what the front end expands for itself. The oracle has its own rules for these."""

from .mutant import Mutant

_EDGES, _REDUCTIONS = "lang/functions/boundary_conditions.py", "lang/functions/reductions.py"
_FIRST = "test_every_construct.py"

MUTANTS = (
    Mutant("edges: repeat_edge stops one short", _EDGES,
           "likely(x), low, low + extent - 1)", "likely(x), low, low + extent - 2)", _FIRST),
    Mutant("edges: repeat_image forgets the min", _EDGES,
           "offset % extent + low", "(offset + low) % extent + low", _FIRST),
    Mutant("edges: mirror_image does not repeat the edge", _EDGES,
           "mirror=2 * extent - 1", "mirror=2 * extent", _FIRST),
    Mutant("edges: mirror_interior has too long a period", _EDGES,
           "period=2 * (extent - 1)", "period=2 * extent - 1", _FIRST),
    Mutant("edges: the exterior starts one late", _EDGES, "(x >= low + extent)", "(x > low + extent)", _FIRST),
    Mutant("clamp: the lower limit is ignored", "lang/expressions/maths.py",
           'op("max", op("min", node, greatest), least)',
           'op("max", op("min", node, greatest), op("min", least, node))',
           _FIRST),
    Mutant("inline reduction: a product starts from 2", _REDUCTIONS,
           "constant(r.type, 1)", "constant(r.type, 2)", _FIRST),
    Mutant("inline reduction: a sum subtracts", _REDUCTIONS, "total + r.value", "total - r.value", _FIRST),
    Mutant("inline reduction: argmin takes the last of equals", _REDUCTIONS, "value < best", "value <= best", _FIRST),
)  # fmt: skip
