"""Halide's bindings overload each directive, with other keywords in each form. These bring a call to one form."""

from collections.abc import Mapping, Sequence
from typing import Any

from refhalide.lang.expressions.coercion import is_sequence, items_of
from refhalide.lang.expressions.variables import VarOrRVar

_LEVEL = "loop_level f var rvar"
_GPU_LOOPS = "block_x block_y block_z thread_x thread_y thread_z"
# The keywords of a directive's leading arguments, over all of its forms, in the order of their positions.
_LEADING = {
    "compute_at": _LEVEL,
    "store_at": _LEVEL,
    "hoist_storage": _LEVEL,
    "compute_with": "loop_level stage var",
    "in_": "f fs",
    "clone_in": "f fs",
    "prefetch": "func image at var from",
    "tile": "x y previous xo yo outers xi yi inners xfactor yfactor factors",
    "gpu_tile": "x y z bx by bz tx ty tz x_size y_size z_size",
    "gpu": _GPU_LOOPS,
    "gpu_blocks": _GPU_LOOPS,
    "gpu_threads": _GPU_LOOPS,
}


def plain_call(
    directive: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    leading = [name for name in _LEADING.get(directive, "").split() if name in kwargs]
    positional = tuple(map(_plain, [*args, *(kwargs[name] for name in leading)]))
    return positional, {name: _plain(value) for name, value in kwargs.items() if name not in leading}


def _plain(value: Any) -> Any:
    if isinstance(value, VarOrRVar):
        return value.rvar if value.is_rvar else value.var
    if is_sequence(value):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, items_of(value)))
    return value
