"""Many steps at once, for an update that adds terms to an earlier value, or combines them in some such way.

numpy takes the terms in order, so floats round as they do step by step. Where it could give another answer than the
steps would, as at an overflow or a NaN, a function here changes nothing and says so.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oracle.algorithm import Stage
from oracle.arrays.flaws import UNDEF_FLAW
from oracle.arrays.stores import Stores, Writer
from oracle.arrays.tables import Gather
from oracle.arrays.values import Data, Lanes, Planes, Shape, Value, flat
from refhalide.ir.expr import Call, Node, Op, postorder
from refhalide.ir.types import BF16, ScalarType

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@dataclass(frozen=True)
class Accumulation:
    """A value of the form `carry + a - b`. `subtracted` says which of the `terms` are."""

    carry: Call
    ufunc: np.ufunc
    terms: tuple[Node, ...]
    subtracted: tuple[bool, ...]


def own_reads(stage: Stage, nodes: Sequence[Node]) -> list[Call]:
    return [node for node in nodes if isinstance(node, Call) and node.func is stage.func]


def _accumulation(value: Node, carry: Call) -> Accumulation | None:
    carriers: set[Node] = {carry}
    for node in postorder([value]):
        if isinstance(node, Op) and node.name in ("undef", "print"):
            return None
        if carriers.intersection(node.args):
            carriers.add(node)
    links: list[tuple[np.ufunc, Node, bool]] = []
    while value is not carry:
        if not isinstance(value, Op) or value.name not in _UFUNCS:
            return None
        name, (value, term) = value.name, value.args
        if term in carriers and name != "sub":
            value, term = term, value
        if term in carriers or value not in carriers:
            return None
        links.insert(0, (_UFUNCS[name], term, name == "sub"))
    ufunc, type_ = links[0][0] if links else np.maximum, carry.type
    is_unlike_numpy = ufunc in (np.add, np.multiply) and (type_.is_bool or type_ is BF16)
    may_overflow = ufunc is np.multiply and not (type_.wraps or type_.is_float)
    if is_unlike_numpy or may_overflow or any(link[0] is not ufunc for link in links):
        return None
    return Accumulation(carry, ufunc, tuple(link[1] for link in links), tuple(link[2] for link in links))


def as_fold(stage: Stage) -> list[Accumulation] | None:
    """If each element accumulates at its own site, as a sum or a histogram does, and nothing else reads the Func."""
    definition = stage.definition
    carries = {read.index: read for read in own_reads(stage, stage.body) if read.args == definition.args}
    found = [_accumulation(value, carries[i]) for i, value in enumerate(definition.values) if i in carries]
    folds = [each for each in found if each]
    rest = postorder([*definition.args, *[term for each in folds for term in each.terms]])
    return folds if len(folds) == len(definition.values) and not own_reads(stage, rest + stage.guard) else None


def as_scan(stage: Stage) -> list[Accumulation] | None:
    """If each element accumulates from one other site. Whether that is the last step's depends on the addresses."""
    definition = stage.definition
    carries = [read for read in own_reads(stage, stage.body) if read.args != definition.args]
    carries.sort(key=lambda read: read.index)
    if definition.predicate or [read.index for read in carries] != list(range(len(definition.values))):
        return None
    found = [_accumulation(value, carry) for value, carry in zip(definition.values, carries, strict=True)]
    scans = [each for each in found if each]
    terms = postorder([term for each in scans for term in each.terms])
    return scans if len(scans) == len(found) and not set(carries).intersection(terms) else None


def fold(writer: Writer, folds: Sequence[Accumulation], lanes: Lanes) -> bool:
    stores = writer.evaluate(lanes, [term for each in folds for term in each.terms])
    if stores is None:
        return True
    shape, values = stores.lanes.shape, iter(stores.values)
    positions = flat(writer.positions(stores.site), shape)
    work = []
    for index, each in enumerate(folds):
        if each.terms:
            terms = _stacked(each, [next(values) for _ in each.terms], shape)
            sites = positions.repeat(len(each.terms)) if len(each.terms) > 1 else positions
            terms = {name: data.reshape(-1) for name, data in terms.items()}
            if not _is_like_steps(each, writer.table.read(index, Gather(sites)), terms, sites):
                return False
            work.append((index, each.ufunc, sites, terms))
        elif "flaw" in writer.table.elements[index]:
            return False
    for index, ufunc, sites, terms in work:
        for name, data in terms.items():
            plane = writer.table.plane(index, name, data.dtype)
            (np.maximum if name == "flaw" else ufunc).at(plane.reshape(-1), sites, data)
    return True


def scan(writer: Writer, scans: Sequence[Accumulation], lanes: Lanes, width: int) -> bool:
    """Each step writes a new site, and carries on from the step before. `width` is the number of lanes in a step."""
    stores = writer.evaluate(lanes, [node for each in scans for node in (each.carry, *each.terms)])
    if stores is None or stores.lanes is not lanes:
        return False
    return scan_stores(writer, scans, stores, width)


def scan_stores(writer: Writer, scans: Sequence[Accumulation], stores: Stores, width: int) -> bool:
    """`stores` has the carry and then the terms of each element."""
    lanes, values = stores.lanes, iter(stores.values)
    results = []
    for each in scans:
        start = {name: flat(data, lanes.shape)[:width] for name, data in next(values).planes().items()}
        if not each.terms:
            return False
        stacked = _stacked(each, [next(values) for _ in each.terms], lanes.shape)
        # A row for each term of each step.
        terms = {
            name: data.reshape(-1, width, len(each.terms)).transpose(0, 2, 1).reshape(-1, width)
            for name, data in stacked.items()
        }
        columns = flat(np.arange(width), terms["data"].shape)
        repeated = {name: data[columns] for name, data in start.items()}
        if not _is_like_steps(each, repeated, {name: data.reshape(-1) for name, data in terms.items()}, columns):
            return False
        results.append(_prefixes(each, start, terms))
    where = Gather(flat(writer.positions(stores.site), lanes.shape))
    for index, planes in enumerate(results):
        writer.table.write(index, where, planes, where.positions.shape)
    return True


def _prefixes(accumulation: Accumulation, start: Planes, terms: Planes) -> Planes:
    count = len(accumulation.terms)
    results = {}
    for name in start.keys() | terms.keys():
        dtype = (start if name in start else terms)[name].dtype
        rows = np.zeros((len(terms["data"]) + 1, start["data"].size), dtype)
        rows[0], rows[1:] = start.get(name, 0), terms.get(name, 0)
        ufunc = np.maximum if name == "flaw" else accumulation.ufunc
        results[name] = ufunc.accumulate(rows, axis=0, dtype=dtype)[count::count].reshape(-1)
    return results


def _stacked(accumulation: Accumulation, values: Sequence[Value], shape: Shape) -> Planes:
    """The terms of each lane, along a new last axis."""
    terms = [value.planes() for value in values]
    for planes, is_subtracted in zip(terms, accumulation.subtracted, strict=True):
        if is_subtracted:
            planes["data"] = -planes["data"]
    dtypes = {name: data.dtype for planes in terms for name, data in planes.items()}
    stacked = {name: np.zeros((*shape, len(terms)), dtype) for name, dtype in dtypes.items()}
    for position, planes in enumerate(terms):
        for name, data in planes.items():
            stacked[name][..., position] = data
    return stacked


def _is_like_steps(accumulation: Accumulation, start: Planes, terms: Planes, sites: Data) -> bool:
    """All three have an entry for each term. `start` is the value at its site before any is taken."""
    type_ = accumulation.carry.type
    if "flaw" in start and start["flaw"].max() >= UNDEF_FLAW:
        return False
    if type_.is_float and accumulation.ufunc in (np.minimum, np.maximum):
        # numpy has its own rules for a NaN and for two zeros.
        both = np.concatenate([start["data"], terms["data"]])
        return not (np.isnan(both) | ((both == 0) & np.signbit(both))).any()
    if type_.is_float or type_.wraps or accumulation.ufunc is not np.add:
        return True
    is_counted = start["flaw"] == 0 if "flaw" in start else True
    return _cannot_overflow(type_, start["data"] * is_counted, terms["data"] * is_counted, sites)


def _cannot_overflow(type_: ScalarType, start: Data, terms: Data, sites: Data) -> bool:
    largest_start, largest_term = (max(map(abs, Value(each).measured)) for each in (start, terms))
    if largest_start + largest_term * terms.size <= type_.max:
        return True
    groups = np.unique(sites, return_inverse=True)[1]
    totals = np.bincount(groups, np.abs(terms.astype(np.float64)))[groups] + np.abs(start.astype(np.float64))
    # The margin covers the rounding of these doubles, and is less than 1 for int32.
    return bool(totals.max() <= type_.max * (1 - 2**-33))
