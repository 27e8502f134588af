"""The arguments that the commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on standard output.")


def pipeline_options(command: Command) -> Command:
    """Adds SPEC and what binds it, as the keywords `spec`, `files`, `values` and `size`."""
    size_help = "The output's extents. Default: the file's SIZE, then the input's."
    decorators = [
        click.argument("spec"),
        _named("--input", "files", "NAME=FILE", "Bind an ImageParam to a PNG, JPEG or .npy file."),
        _named("--param", "values", "NAME=VALUE", "Set a Param."),
        click.option("--size", metavar="WxH[xC]", callback=_size, help=size_help),
        json_option,
    ]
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
