"""GeneratorContext: the target and the autoscheduler that Generators are built for."""

from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self

from refhalide.lang.context import misuse
from refhalide.lang.target import Target, as_target

_entered: ContextVar[tuple["GeneratorContext", ...]] = ContextVar("generator_contexts", default=())


@dataclass(repr=False)
class AutoschedulerParams:
    name: str = ""
    extra: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "<halide.AutoschedulerParams>"


class GeneratorContext:
    def __init__(self, target: Any, autoscheduler_params: AutoschedulerParams | None = None) -> None:
        self._target = as_target(target)
        self._autoscheduler = autoscheduler_params or AutoschedulerParams()

    def target(self) -> Target:
        return Target(self._target)

    def autoscheduler_params(self) -> AutoschedulerParams:
        return replace(self._autoscheduler, extra=dict(self._autoscheduler.extra))

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        return f"<halide.GeneratorContext {self._target}>"


def active_generator_context() -> GeneratorContext:
    if not _entered.get():
        raise misuse("A Generator needs a target. Make or call it inside `with hl.GeneratorContext(target):`.")
    return _entered.get()[-1]
