"""The arguments that the commands share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from conformance.backends.registry import FORMS
from conformance.spec.binding import bind
from conformance.spec.constraining import constrained
from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.loading import load_spec
from conformance.spec.shapes import LAYOUTS
from conformance.support.settings import Settings
from refhalide.ir.program import Request
from refhalide.support.errors import UsageError

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
full_option = click.option(
    "--full",
    is_flag=True,
    help="Give the oracle as long as it needs. Without it, it has --timeout, and at least two minutes.",
)
extern_option = click.option(
    "--extern",
    "externs",
    metavar="FILE",
    type=Path,
    multiple=True,
    help="A Python file or a shared library, with the extern stages and functions of a recording. May be repeated.",
)
autoschedule_option = click.option(
    "--autoschedule",
    metavar="NAME",
    default="",
    help="Have real Halide schedule it, with Mullapudi2016, Adams2019, Li2018 or Anderson2021.",
)


def out_option(keyword: str = "out", **settings: Any) -> Callable[[Command], Command]:
    """Where a command writes, under the same names in each."""
    return click.option("-o", "--out", "--output", keyword, type=Path, **settings)


def pipeline_options(command: Command) -> Command:
    """Adds SPEC and what binds it, for `prepared`."""
    decorators = [
        _named("--shape", "extents", "NAME=WxH[xC]", "The extents of a seeded input, or of one output.", _extents),
        _named("--mins", "mins", "NAME=X,Y", "Where an input or an output starts.", _mins),
        _named("--layout", "layout", "NAME=LAYOUT", f"{', '.join(LAYOUTS)}, or strides such as 4,_,1.", _layout),
        _named("--range", "range", "NAME=LOW:HIGH", "The values that a seeded input may have.", _range),
        _named("--start", "start", "NAME=FILE|VALUE", "What an output holds beforehand."),
        _named("--constrain", "constraints", "FIELD=VALUE", "A constraint, as src.stride.0=3, or a range, as k.min=1."),
    ]
    return click.argument("spec")(binding_options(autoschedule_option(extern_option(_decorated(command, decorators)))))


def budget_option(command: Command) -> Command:
    help = "A limit on work, memory or ms. Default: the BUDGET of --against."
    return _named("--budget", "budget", "NAME=LIMIT", help)(command)


def loaded(options: Mapping[str, Any]) -> Spec:
    spec = load_spec(options["spec"], options["values"], options["target"], options["autoschedule"], options["externs"])
    # A recording's outputs are as they were, unless another size is asked for.
    buffers = {} if options["size"] else dict(spec.buffers)
    for keyword in [each.name for each in fields(BufferChoice) if each.name in options]:
        for name, value in options[keyword].items():
            buffers[name] = replace(buffers.get(name, BufferChoice()), **{keyword: value})
    return constrained(replace(spec, buffers=buffers), options["constraints"])


def prepared(options: Mapping[str, Any]) -> tuple[Spec, Request, list[str]]:
    spec = loaded(options)
    return spec, *bind(spec, options["files"], options["size"])


def binding_options(command: Command) -> Command:
    """Adds the keywords `files`, `values`, `size`, `target` and `as_json`."""
    size_help = "The output's extents. Default: the file's SIZE or the input's, or for step and fuzz a small one."
    decorators = [
        _named("--input", "files", "NAME=FILE", "Bind an ImageParam to an image file or an .npy file."),
        _named("--param", "values", "NAME=VALUE", "Set a Param or a GeneratorParam."),
        click.option("--size", metavar="WxH[xC]", callback=_size, help=size_help),
        click.option("--target", metavar="TARGET", default="", help="What to schedule for. Default: host."),
        json_option,
    ]
    return _decorated(command, decorators)


def verdict_options(timeout: float, backends: Sequence[str] = ("replay",)) -> Callable[[Command], Command]:
    """Adds the keywords of `backend_options`, and `ulp` and `atol`."""
    decorators = [
        backend_options(timeout, backends),
        click.option("--ulp", metavar="N", type=int, help="Let floats differ by N units in the last place."),
        click.option("--atol", metavar="X", type=float, default=0, help="Let values differ by X, integers too."),
    ]
    return lambda command: _decorated(command, decorators)


def backend_options(timeout: float, default: Sequence[str] = ("replay",)) -> Callable[[Command], Command]:
    """Adds the keywords `backends`, `fast_math` and `timeout`."""
    backends = f"{', '.join(FORMS)} or another."
    decorators = [
        click.option(
            "--backend",
            "backends",
            metavar="NAME",
            multiple=True,
            default=default,
            help=f"What to check: {backends} May be repeated.",
            show_default=bool(default),
        ),
        click.option("--fast-math", is_flag=True, help="Check Halide's default build, and not its StrictFloat one."),
        click.option(
            "--timeout",
            metavar="SECONDS",
            type=float,
            default=timeout,
            show_default=True,
            help="For one run of a backend in another process.",
        ),
    ]
    return lambda command: _decorated(command, decorators)


def check_junit_path(path: Path | None) -> None:
    """Before the work, so that none is lost."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise UsageError(f"--junit {path} must name a file in a folder that exists.")


def settings_from(options: dict[str, Any]) -> Settings:
    """Takes the keywords that are settings out of `options`."""
    return Settings(**{each.name: options.pop(each.name) for each in fields(Settings) if each.name in options})


def _decorated(command: Command, decorators: Sequence[Callable[[Command], Command]]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _named(
    flag: str, keyword: str, form: str, help: str, parse: Callable[[str], Any] = str
) -> Callable[[Command], Command]:
    def pairs(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for text in texts:
            name, _equals, value = text.partition("=")
            if not name or not value:
                raise click.BadParameter(f"expected {form}, and got {text!r}.")
            if name in found:
                raise click.BadParameter(f"{name} is given twice.")
            found[name] = parse(value)
        return found

    return click.option(flag, keyword, metavar=form, multiple=True, callback=pairs, help=f"{help} May be repeated.")


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    return None if text is None else _extents(text)


def _items(text: str, form: str, expected: str) -> list[str]:
    """Of a list such as 6x4, 6,4 or [6, 4]."""
    items = re.split(r"\s*[x,\N{MULTIPLICATION SIGN}]\s*", text.lower().strip("[]() "))
    if not all(re.fullmatch(form, item) for item in items):
        raise click.BadParameter(f"expected {expected}, and got {text!r}.")
    return items


def _extents(text: str) -> tuple[int, ...]:
    return tuple(map(int, _items(text, r"0*[1-9][0-9]{0,17}", "positive extents such as 640x480")))


def _mins(text: str) -> tuple[int, ...]:
    return tuple(map(int, _items(text, r"-?[0-9]{1,9}", "coordinates such as 3,-2")))


def _layout(text: str) -> str | tuple[int | None, ...]:
    if text in LAYOUTS:
        return text
    strides = _items(text, r"_|[1-9][0-9]{0,8}", f"{', '.join(LAYOUTS)}, or strides such as 4,_,1")
    return tuple(None if each == "_" else int(each) for each in strides)


def _range(text: str) -> tuple[str, str]:
    ends = re.split(r"[:,]", text)
    if len(ends) != 2:
        raise click.BadParameter(f"expected two ends such as 0:255, and got {text!r}.")
    return ends[0], ends[1]
