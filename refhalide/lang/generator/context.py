"""GeneratorContext: the target and the autoscheduler that Generators are built for."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, Self

from refhalide.lang.context import misuse
from refhalide.lang.targets.target import Target, as_target

_entered: ContextVar[tuple["GeneratorContext", ...]] = ContextVar("generator_contexts", default=())


class AutoschedulerParams:
    """The `name` of an autoscheduler, and its settings as text in `extra`."""

    def __init__(self, name: str = "", autoscheduler_params: Mapping[str, Any] | None = None) -> None:
        self.name = name
        self.extra = {key: str(value) for key, value in (autoscheduler_params or {}).items()}

    def __repr__(self) -> str:
        return "<halide.AutoschedulerParams>"


class GeneratorContext:
    """A target and an autoscheduler. Generators that are made inside its `with` block are built for them."""

    def __init__(self, target: Any, autoscheduler_params: AutoschedulerParams | None = None) -> None:
        self._target = as_target(target)
        self._autoscheduler = autoscheduler_params or AutoschedulerParams()

    def target(self) -> Target:
        """A copy of its target."""
        return Target(self._target)

    def autoscheduler_params(self) -> AutoschedulerParams:
        """A copy of its autoscheduler's name and settings."""
        return AutoschedulerParams(self._autoscheduler.name, self._autoscheduler.extra)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        return "<halide.GeneratorContext>"


def active_generator_context() -> GeneratorContext:
    """The GeneratorContext of the innermost `with` block."""
    if not _entered.get():
        raise misuse("A Generator needs a target. Make or call it inside `with hl.GeneratorContext(target):`.")
    return _entered.get()[-1]
