"""Callable: a frozen pipeline, called with its inputs and then the buffers to fill."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from refhalide.execute import replay
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Program
from refhalide.lang.context import misuse
from refhalide.lang.expressions.types import scalar_of
from refhalide.lang.handles import handle_of
from refhalide.lang.inputs.arguments import Argument, ArgumentKind, checked_arguments, match_arguments
from refhalide.lang.inputs.buffer import Buffer, as_buffer
from refhalide.lang.inputs.params import scalar_for
from refhalide.lang.running.bounds_queries import answer_queries
from refhalide.lang.running.requests import bind_request, checked_input, output_images
from refhalide.lower.lowering import lower


class Callable:
    """Later changes to the schedule do not reach it, and a call leaves the Params and ImageParams as they were."""

    def __init__(self, program: Program, arguments: Sequence[Any]) -> None:
        self._program = program
        self._inputs = checked_arguments(program, arguments)
        self._outputs = output_images(program)
        uses = Counter(argument.name for argument in self._inputs)
        self._names = list(uses)
        for image in self._outputs:
            self._names.append(f"{image.name}${uses[image.name]}" if uses[image.name] else image.name)
            uses[image.name] += 1
        lower(program)

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        """If any buffer is a bounds query, those buffers are given their regions and nothing is computed."""
        program = self._program
        given = match_arguments("This Callable", self._names, args, kwargs)
        values = {argument.name: _converted(argument, given[argument.name]) for argument in self._inputs}
        outputs = [_buffer(name, given[name]) for name in self._names[len(self._inputs) :]]
        passed = {argument.name for argument in self._inputs if argument.kind is not ArgumentKind.InputScalar}
        inputs: dict[ImageSymbol, Buffer] = {
            image: values[image.name] if image.name in passed else handle_of(image) for image in program.images
        }
        buffers = inputs | dict(zip(self._outputs, outputs, strict=True))
        queries = {image: buffer for image, buffer in buffers.items() if buffer._is_query}
        request = bind_request(
            program,
            outputs,
            {image: checked_input(image, buffer) for image, buffer in inputs.items()},
            {param: values[param.name] for param in program.params},
        )
        if queries:
            answer_queries(request, queries)
        else:
            replay(request)


def _converted(argument: Argument, value: Any) -> Any:
    if argument.kind is ArgumentKind.InputScalar:
        try:
            return scalar_for(argument.name, scalar_of(argument.type), value)
        except TypeError as error:
            raise misuse(str(error)) from None
    buffer = _buffer(argument.name, value)
    if (buffer.type(), buffer.dimensions()) != (argument.type, argument.dimensions):
        raise misuse(
            f"The input {argument.name} is {argument.type} in {argument.dimensions} dimensions, and was given "
            f"{buffer.type()} in {buffer.dimensions()}."
        )
    return buffer


def _buffer(name: str, value: Any) -> Buffer:
    try:
        return as_buffer(value)
    except TypeError:
        raise misuse(f"The argument {name} takes a Buffer or an array, and got {type(value).__name__}.") from None
