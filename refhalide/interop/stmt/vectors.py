"""The operators that make vectors, or move values between their lanes."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from refhalide.interop.stmt.parsing import MOST_LANES
from refhalide.interop.stmt.syntax import Call, Literal
from refhalide.interop.stmt.values import CannotRun, Value, alike, worst
from refhalide.ir.types import ScalarType
from refhalide.kernels.table import kernel_for


def _spread(data: Any, lanes: int, rows: int = 1) -> Any:
    """With both axes."""
    return np.broadcast_to(data, (lanes, max(rows, np.shape(data)[-1] if np.ndim(data) else 1)))


def _closed(data: Any) -> Any:
    """Without the axis of a single lane."""
    return data if len(data) > 1 else data[0] if data.shape[1] > 1 else data[0, 0]


def _limited(lanes: int) -> int:
    if not 0 < lanes <= MOST_LANES:
        raise CannotRun(f"a vector has {lanes:,} lanes")
    return lanes


def _picked(value: Value, lanes: Any) -> Value:
    return value.changed(lambda a: _closed(a[lanes]) if np.ndim(a) == 2 else a, _limited(len(lanes)))


def _joined(values: Sequence[Value]) -> Value:
    first, *others = values = alike(values)
    if not others:
        return first

    def join(arrays: Sequence[Any]) -> Any:
        rows = max(np.shape(each)[-1] if np.ndim(each) else 1 for each in arrays)
        return np.concatenate([_spread(each, value.lanes, rows) for each, value in zip(arrays, values, strict=True)])

    lanes, poison = _limited(sum(each.lanes for each in values)), None
    if any(each.poison is not None for each in values):
        poison = join([np.uint16(0) if each.poison is None else each.poison for each in values])
    return Value(join([each.data for each in values]), first.type, lanes, poison, first.is_untyped)


def _broadcast(node: Call, args: Sequence[Value]) -> Value:
    [value] = args
    return _picked(value, np.arange(_limited(value.lanes * node.lanes)) % value.lanes)


def _ramp(node: Call, args: Sequence[Value]) -> Value:
    base, stride = (_broadcast(node, [each]) for each in alike(args))
    assert base.type
    steps = (np.arange(base.lanes) // args[0].lanes).astype(base.type.dtype)[:, None]
    return Value(base.data + stride.data * steps, base.type, base.lanes, worst([base.poison, stride.poison]))


def _interleave(node: Call, args: Sequence[Value]) -> Value:
    joined = _joined(args)
    return _picked(joined, np.arange(joined.lanes).reshape(len(args), -1).T.ravel())


def _slice(node: Call, args: Sequence[Value]) -> Value:
    begin, stride, count = (int(each.data) for each in args[-3:])
    return _picked(_joined(args[:-3]), begin + stride * np.arange(_limited(count)))


def _shuffle(node: Call, args: Sequence[Value]) -> Value:
    """The lanes to take are the constants at the end."""
    count = 1 + max(at for at, each in enumerate(node.args) if not isinstance(each, Literal))
    return _picked(_joined(args[:count]), np.array([each.data for each in args[count:]]))


def _reduction(name: str) -> Callable[[Call, Sequence[Value]], Value]:
    """Each lane of the result folds a run of neighbouring lanes, from the left."""

    def fold(node: Call, args: Sequence[Value]) -> Value:
        assert node.type
        value, kernel = args[0].typed(node.type), kernel_for(name, node.type, (node.type, node.type))

        def groups(data: Any) -> Any:
            return _spread(data, value.lanes).reshape(node.lanes, value.lanes // node.lanes, -1).swapaxes(0, 1)

        poison = None if value.poison is None else _closed(groups(value.poison).max(0))
        return Value(_closed(reduce(kernel, groups(value.data))), node.type, node.lanes, poison)

    return fold


def regrouped(value: Value, type_: ScalarType, lanes: int) -> Value:
    """The same bytes as another number of lanes."""
    data = np.ascontiguousarray(_spread(value.data, value.lanes).T).view(type_.dtype).T
    poison = value.poison
    if poison is not None:
        by_byte = _spread(poison, value.lanes).repeat(value.data.itemsize, 0)
        poison = _closed(by_byte.reshape(lanes, type_.bytes, -1).max(1))
    return Value(_closed(data), type_, lanes, poison)


OPERATORS: dict[str, Callable[[Call, Sequence[Value]], Value]] = {
    "(broadcast)": _broadcast,
    "(ramp)": _ramp,
    "concat_vectors": lambda node, args: _joined(args),
    "interleave_vectors": _interleave,
    "slice_vectors": _slice,
    "extract_element": lambda node, args: _picked(_joined(args[:-1]), np.array([args[-1].data])),
    "shuffle": _shuffle,
    **{f"vector_reduce_{name}": _reduction(name) for name in "add saturating_add mul min max and or".split()},  # noqa: SIM905
}
