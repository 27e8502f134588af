"""The arguments of a pipeline that is called like a function."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from refhalide.ir.expr import ImageSymbol, ParamSymbol
from refhalide.ir.program import Program
from refhalide.lang.context import misuse
from refhalide.lang.expressions.types import Type
from refhalide.lang.handles import handle_of
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import ArgumentEstimates, InputImage, OutputImageParam, Param

ArgumentKind = enum.Enum("ArgumentKind", "InputScalar InputBuffer OutputBuffer", start=0)
ArgumentKind.__doc__ = "Whether an argument is a scalar, an image to read or an image to fill."


class Argument:
    """A description of a Param, an ImageParam or a Buffer. As in Halide, it finds its input by name."""

    def __init__(self, source: Any = None, *, im: Any = None, param: Any = None, buffer: Any = None) -> None:
        source = next((each for each in (source, im, param, buffer) if each is not None), None)
        if not isinstance(source, Param | OutputImageParam | Buffer | None):
            raise TypeError(f"An argument is a Param, an ImageParam or a Buffer, and not {type(source).__name__}.")
        self.name = "" if source is None else source.name()
        self.type = Type() if source is None else source.type()
        self.kind = ArgumentKind.InputScalar
        self.dimensions = 0
        self.argument_estimates = ArgumentEstimates()
        if isinstance(source, OutputImageParam | Buffer):
            is_input = isinstance(source, InputImage | Buffer)
            self.kind = ArgumentKind.InputBuffer if is_input else ArgumentKind.OutputBuffer
            self.dimensions = source.dimensions()
        if isinstance(source, Param | OutputImageParam):
            self.argument_estimates = source._argument_estimates()


def _inputs(program: Program) -> Iterator[ImageSymbol | ParamSymbol]:
    """Images before scalars, each in order of name."""
    yield from sorted((image for image in program.images if image.role == "input"), key=lambda image: image.name)
    yield from sorted(program.params, key=lambda param: param.name)


def inferred_arguments(program: Program) -> list[Argument]:
    return [Argument(handle_of(symbol)) for symbol in _inputs(program)]


def checked_arguments(program: Program, given: Sequence[Any]) -> list[Argument]:
    """The list may hold more than the pipeline uses, but not less."""
    arguments = [each if isinstance(each, Argument) else Argument(each) for each in given]
    by_name: dict[str, Argument] = {}
    for argument in arguments:
        if argument.name in by_name:
            raise misuse(f"The list of arguments has {argument.name} twice.")
        by_name[argument.name] = argument
    for needed in inferred_arguments(program):
        listed = by_name.get(needed.name)
        if listed is None:
            raise misuse(f"The pipeline uses {needed.name}, which is not in the list of arguments. Add it.")
        if (listed.kind, listed.type, listed.dimensions) != (needed.kind, needed.type, needed.dimensions):
            raise misuse(f"The argument {needed.name} differs in type or dimensions from the input of that name.")
    return arguments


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
