"""Names and docstrings for the functions that are made without `def`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Made = TypeVar("Made", bound=Callable[..., Any])


def documented(made: Made, name: str, doc: str) -> Made:
    """Has `help()` show `made` under this name, with this text."""
    made.__name__ = made.__qualname__ = name
    made.__doc__ = doc
    return made


def synonym(function: Made, name: str) -> Made:
    """The same function, which `help()` shows under another name."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    vars(call)["__signature__"] = inspect.signature(function)
    return documented(cast(Made, call), name, function.__doc__ or "")
