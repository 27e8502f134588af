"""The decorators that give Generators their names, and the look-up of those names."""

import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from refhalide.lang.context import misuse, user_line
from refhalide.lang.generator.base import Generator
from refhalide.lang.generator.context import GeneratorContext
from refhalide.lang.generator.declarations import check_name
from refhalide.lang.running.callable import Callable as CompiledCallable
from refhalide.lang.unsupported import AUTOSCHEDULER, refuse
from refhalide.support.source import SourceLine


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
    earlier = _live().get(name)
    source = user_line()
    interactive = hasattr(sys, "ps1")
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


def registered_names() -> list[str]:
    return sorted(_live())


def instance_of(name: str, context: GeneratorContext, settings: Mapping[str, Any]) -> Generator:
    """For the callers on whose behalf Halide would go on to run the autoscheduler."""
    generator_class = registered(name)
    if generator_class is None:
        raise misuse(f"No Python Generator is called {name}. There are: {', '.join(registered_names()) or 'none'}.")
    with context:
        instance = generator_class()
    instance._builder.take(settings)
    if instance.using_autoscheduler():
        refuse(f"Building {name} with {instance.autoscheduler().name}", AUTOSCHEDULER)
    return instance


def create_callable_from_generator(
    target: Any = None, name: str = "", generator_params: Mapping[str, Any] | None = None, *, context: Any = None
) -> CompiledCallable:
    """The first argument is a Target or a GeneratorContext."""
    context = context or (target if isinstance(target, GeneratorContext) else GeneratorContext(target))
    return instance_of(name, context, generator_params or {}).compile_to_callable()
