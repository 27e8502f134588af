"""The decorators that give Generators their names, and the look-up of those names."""

import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from refhalide.ir.errors import UnsupportedError
from refhalide.ir.source import SourceLine
from refhalide.lang.context import misuse, user_line
from refhalide.lang.generator.base import Generator
from refhalide.lang.generator.context import GeneratorContext
from refhalide.lang.generator.declarations import check_name


class _Entry(NamedTuple):
    generator_class: type[Generator]
    module: ModuleType | None
    source: SourceLine | None


_entries: list[_Entry] = []


def _live() -> dict[str, _Entry]:
    """A name lasts while its module is imported, so a script that is run afresh neither clashes nor lingers."""
    return {
        entry.generator_class._registered_name: entry
        for entry in _entries
        if sys.modules.get(entry.generator_class.__module__) is entry.module
    }


def _register(name: str, bases: tuple[type, ...], **members: Any) -> type[Generator]:
    earlier, source, interactive = _live().get(name), user_line(), hasattr(sys, "ps1")
    if earlier and earlier.source != source and not interactive:
        raise misuse(f"There is already a Generator called {name}, from {earlier.source}.")
    written = bases[0]
    members |= {"_registered_name": name, "__module__": written.__module__, "__doc__": written.__doc__}
    made: type[Generator] = type(written.__name__, bases, members)
    _entries[:] = [
        entry for entry in _entries if (entry.generator_class._registered_name, entry.source) != (name, source)
    ]
    _entries.append(_Entry(made, sys.modules.get(made.__module__), source))
    return made


def generator(name: str = "") -> Callable[[type], type[Generator]]:
    """Makes a class a Generator. Without a name it takes the class's, after the module's unless that is the script."""
    if not isinstance(name, str):
        raise TypeError("The decorator needs its parentheses: write @hl.generator() or @hl.generator(name).")

    def decorate(written: type) -> type[Generator]:
        if not isinstance(written, type):
            raise misuse(f"@hl.generator goes on a class, and {written!r} is not one.")
        default = f"{written.__module__}.{written.__qualname__}".removeprefix("__main__.")
        return _register(name or default, (written,) if issubclass(written, Generator) else (written, Generator))

    return decorate


def alias(**settings: Mapping[str, Any]) -> Callable[[type[Generator]], type[Generator]]:
    """Registers the Generator again under each keyword, with those GeneratorParams set."""

    def decorate(original: type[Generator]) -> type[Generator]:
        if not getattr(original, "_registered_name", ""):
            raise misuse("@hl.alias goes above @hl.generator.")
        for name, preset in settings.items():
            check_name(name)
            if not isinstance(preset, Mapping):
                raise misuse(f"The alias {name} takes a dict of GeneratorParams, and got {preset!r}.")
            _register(name, (original,), _alias_settings=dict(preset))
        return original

    return decorate


def registered(name: str) -> type[Generator] | None:
    """The module's name may be left out of a default name, if only one Generator then fits."""
    live = _live()
    fitting = [name] if name in live else [each for each in live if each.endswith(f".{name}")]
    return live[fitting[0]].generator_class if len(fitting) == 1 else None


def create_callable_from_generator(target: Any, name: str, generator_params: Mapping[str, Any] | None = None) -> Any:
    """`target` may be a GeneratorContext."""
    generator_class = registered(name)
    if generator_class is None:
        raise misuse(f"No Python Generator is called {name}. There are: {', '.join(sorted(_live())) or 'none'}.")
    with target if isinstance(target, GeneratorContext) else GeneratorContext(target):
        instance = generator_class()
    instance._draft.take(generator_params or {})
    if instance.using_autoscheduler():
        raise UnsupportedError(
            f"{name} asks for the autoscheduler {instance.autoscheduler().name}, which is native code. "
            "Give --autoschedule to a refhalide command instead.",
            user_line(),
        )
    return instance.compile_to_callable()
