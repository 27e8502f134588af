"""The arguments of a pipeline that is called like a function."""

from collections.abc import Mapping, Sequence
from typing import Any

from refhalide.lang.context import misuse


def match_arguments(title: str, names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each of `names`, in that order, as Python would match them."""
    takes = f"{title} takes {', '.join(names) or 'no arguments'}"
    if len(args) > len(names):
        raise misuse(f"{takes}, and was given {len(args)} arguments.")
    values = dict(zip(names, args, strict=False))
    for name in kwargs:
        if name not in names:
            raise misuse(f"{takes}, and has no argument {name}.")
        if name in values:
            raise misuse(f"{takes}, and was given {name} twice.")
    values |= kwargs
    if missing := [name for name in names if name not in values]:
        raise misuse(f"{takes}, and was not given {', '.join(missing)}.")
    return {name: values[name] for name in names}
