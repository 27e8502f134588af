"""The arguments that the commands share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import click

from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from conformance.spec.loading import load_spec
from conformance.support.settings import Settings
from refhalide.ir.program import Request

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")
full_option = click.option(
    "--full",
    is_flag=True,
    help="Give the oracle as long as it needs. Without it, it has --timeout, and at least two minutes.",
)
autoschedule_option = click.option(
    "--autoschedule",
    metavar="NAME",
    default="",
    help="Have real Halide schedule it, with Mullapudi2016, Adams2019, Li2018 or Anderson2021.",
)


def pipeline_options(command: Command) -> Command:
    """Adds SPEC and what binds it, for `prepared`."""
    return click.argument("spec")(binding_options(autoschedule_option(command)))


def prepared(options: Mapping[str, Any]) -> tuple[Spec, Request, list[str]]:
    spec = load_spec(options["spec"], options["values"], options["target"], options["autoschedule"])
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
    backends = "replay, halide[:TARGET], hvx[:VERSION], hls, python:FILE.py:NAME, command:COMMAND or another."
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


def settings_from(options: dict[str, Any]) -> Settings:
    """Takes the keywords that are settings out of `options`."""
    return Settings(**{each.name: options.pop(each.name) for each in fields(Settings) if each.name in options})


def _decorated(command: Command, decorators: Sequence[Callable[[Command], Command]]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _named(flag: str, keyword: str, form: str, help: str) -> Callable[[Command], Command]:
    return click.option(flag, keyword, metavar=form, multiple=True, callback=_pairs, help=f"{help} May be repeated.")


def _pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _equals, value = text.partition("=")
        if not name or not value:
            raise click.BadParameter(f"expected {option.metavar}, and got {text!r}.")
        if name in pairs:
            raise click.BadParameter(f"{name} is given twice.")
        pairs[name] = value
    return pairs


def _size(_: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    extents = text.lower().split("x")
    if not all(re.fullmatch(r"0*[1-9][0-9]{0,17}", extent) for extent in extents):
        raise click.BadParameter(f"expected positive extents such as 640x480, and got {text!r}.")
    return tuple(map(int, extents))
