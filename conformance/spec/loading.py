"""From a SPEC on the command line to a pipeline."""

import importlib
import inspect
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from conformance.scripts.origin import Origin
from conformance.scripts.running import running
from conformance.spec.definition import Autoscheduler, Spec
from conformance.spec.externs import Models
from conformance.spec.recorded import spec_of
from refhalide import Func, Generator, Pipeline, Target, gallery
from refhalide.interop.hlpipe.pipelines import load_file
from refhalide.interop.recordings.reading import SUFFIX as RECORDING
from refhalide.lang.generator import parameter_names, params_for_halide, pipeline_of, registered
from refhalide.support.errors import UsageError

_AUTOSCHEDULER_OPTION = "autoscheduler."
_HLPIPE_NOTE = (
    "An .hlpipe holds no constraints of its inputs and no values or ranges of its Params, so only those of "
    "--constrain apply. It holds a reduction as rfactor left it."
)


def load_spec(
    text: str, values: Mapping[str, str] = {}, target: str = "", autoschedule: str = "", externs: Sequence[Path] = ()
) -> Spec:
    """`values` is all that --param gave: for Params, GeneratorParams and the autoscheduler."""
    if target and not Target.validate_target_string(target):
        raise UsageError(f"{target!r} is not a Halide target. Try host, or hexagon-32-noos-hvx.")
    options = {name: value for name, value in values.items() if autoschedule and name.startswith(_AUTOSCHEDULER_OPTION)}
    values = {name: value for name, value in values.items() if name not in options}
    spec = _found(text, values, target, autoschedule, externs)
    if autoschedule:
        options = {name.removeprefix(_AUTOSCHEDULER_OPTION): value for name, value in options.items()}
        return replace(spec, autoscheduler=Autoscheduler(autoschedule, target or "host", options))
    if target and not (spec.source and spec.source.target):
        return replace(
            spec, notes=(*spec.notes, f"{text} is not a Generator, so the target did not shape its schedule.")
        )
    return spec


def _found(text: str, values: Mapping[str, str], target: str, autoscheduler: str, externs: Sequence[Path]) -> Spec:
    stem, colon, name = text.rpartition(":")
    # The colon of a Windows drive is followed by a path, never by a name.
    if not colon or not (name.isidentifier() or not name or stem.lower().endswith(".py")):
        stem, name = text, ""
    suffix = Path(stem).suffix.lower()
    if name and suffix in (".hlpipe", RECORDING):
        raise UsageError(f"{stem} holds one pipeline, so leave :{name} out.")
    if suffix == RECORDING:
        return replace(spec_of(Path(stem), Models(externs)), values=values)
    if externs:
        raise UsageError("--extern is for a recording of audit, which has the data that an extern is given.")
    if suffix == ".hlpipe":
        loaded = load_file(stem)
        loaded.refuse_externs(stem)
        return Spec(loaded.pipeline, values=values, notes=(_HLPIPE_NOTE, *loaded.notes))
    if suffix == ".py":
        return _from_file(Path(stem), name, values, target, autoscheduler)
    if stem in gallery.SCHEDULES:
        return replace(_from_gallery(stem, name or gallery.SCHEDULES[stem][0]), values=values)
    raise UsageError(
        f"{text} is not FILE.py:NAME, FILE.hlpipe or FILE{RECORDING}, nor in the gallery, "
        f"which has {', '.join(gallery.SCHEDULES)}."
    )


def gallery_module(entry: str) -> ModuleType:
    return importlib.import_module(f"{gallery.__name__}.{entry}")


def _from_gallery(entry: str, schedule: str) -> Spec:
    if schedule not in gallery.SCHEDULES[entry]:
        raise UsageError(f"{entry} has no schedule {schedule}. It has {', '.join(gallery.SCHEDULES[entry])}.")
    module = gallery_module(entry)
    origin = Origin(Path(str(module.__file__)), schedule)
    return Spec(Pipeline(getattr(module, schedule)()), origin, images={"src": gallery.photograph(entry)})


def _from_file(path: Path, name: str, values: Mapping[str, str], target: str, autoscheduler: str) -> Spec:
    origin, another_files = Origin(path.absolute(), name), registered(name)
    try:
        with running(path, "__refhalide_spec__") as module:
            found = vars(module).get(name)
            # A Generator is often registered under the name of a Var or a Func beside it.
            if not _is_generator(found) and (found is None or registered(name) is not another_files):
                found = registered(name)
            if name not in vars(module) and found is None:
                problem = f"{path} has nothing called {name}." if name else f"Name the pipeline, as {path}:NAME."
                raise UsageError(f"{problem} {_candidates(module)}")
            if _is_generator(found):
                spec = _generated(found, replace(origin, target=target, autoscheduler=autoscheduler), values)
            else:
                spec = Spec(_built(found, name, path), origin, values=values)
    except SystemExit as stop:
        # Left alone, sys.exit(0) would pass for a successful check.
        raise UsageError(
            f'{path} exits while it is being loaded. Put that code under `if __name__ == "__main__":`.'
        ) from stop
    spec = replace(spec, budget=vars(module).get("BUDGET", {}), hint=str(vars(module).get("HINT", "")))
    return replace(spec, size=_numbers(module, path, "SIZE", 1), mins=_numbers(module, path, "MINS", -(2**31)))


def _built(found: Any, name: str, path: Path) -> Pipeline:
    if callable(found):
        if not _takes_no_arguments(found):
            raise UsageError(f"{name} needs arguments. Wrap it in a function that takes none.")
        found, name = found(), f"{name}()"
    if not isinstance(found, Func | Pipeline):
        raise UsageError(
            f"{name} in {path} must be a Func, a Pipeline or a Generator, and it is {type(found).__name__}."
        )
    return Pipeline(found) if isinstance(found, Func) else found


def _is_generator(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Generator) and value is not Generator


def _generated(generator: Any, origin: Origin, values: Mapping[str, str]) -> Spec:
    """A Generator cannot give its scalar inputs values, so their estimates stand in."""
    chosen = {name: value for name, value in values.items() if name in parameter_names(generator)}
    target = Target(origin.target or "host")
    pipeline = pipeline_of(generator, target, chosen, autoscheduler=origin.autoscheduler)
    values = {name: value for name, value in values.items() if name not in chosen}
    notes = [f"The Generator was built for {target}. Pass --target for another."] * (not origin.target)
    for symbol, param in pipeline._freeze().params.items():
        name = symbol.name
        if name not in values and param.value is None and param.estimate is not None:
            values[name] = str(param.estimate)
            notes.append(f"The Param {name} has its estimate, {param.estimate}. Pass --param {name}=VALUE for another.")
    if (wanted := generator._alias_settings.get("autoscheduler")) and not origin.autoscheduler:
        raise UsageError(f"The alias {origin.name} has no schedule of its own. Pass --autoschedule {wanted}.")
    origin = replace(origin, target=str(target), generator_params=params_for_halide(generator, chosen))
    return Spec(pipeline, origin, values=values, notes=tuple(notes))


def _takes_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _candidates(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if isinstance(value, Func | Pipeline)
        or _is_generator(value)
        or (inspect.isfunction(value) and value.__module__ == module.__name__ and _takes_no_arguments(value))
    ]
    public = ", ".join(name for name in names if not name.startswith("_"))
    return (
        f"It has {public}."
        if public
        else "It has no Func, Pipeline, Generator or function of no arguments at its top level."
    )


def _numbers(module: ModuleType, path: Path, name: str, least: int) -> tuple[int, ...] | None:
    given = vars(module).get(name)
    if given is None:
        return None
    try:
        numbers = tuple(map(operator.index, [given] if isinstance(given, int) else given))
    except TypeError:
        numbers = (least - 1,)
    if min(numbers, default=least) < least:
        kind = "positive integers" if least > 0 else "32-bit integers"
        raise UsageError(f"{name} in {path} must be a list of {kind}, x first, and it is {given!r}.")
    return numbers
