"""The output buffers, where sizes alone do not describe them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.files import values_in_file
from conformance.spec.params import scalar_in
from conformance.spec.shapes import Shape, Shapes, constant_constraints, show_size
from conformance.spec.sizing import usual_extents
from refhalide import Buffer
from refhalide.ir.expr import Const, FuncSymbol
from refhalide.ir.program import Image, Program
from refhalide.lang.expressions.types import public_type
from refhalide.support.errors import UsageError

# It names every output, unless something else has that name.
ALL_OUTPUTS = "output"


def choice_for(spec: Spec, program: Program, func: FuncSymbol) -> BufferChoice:
    is_taken = any(each.name == ALL_OUTPUTS for each in program.images) or ALL_OUTPUTS in map(
        program.names.get, program.outputs
    )
    shared = BufferChoice() if is_taken else spec.buffers.get(ALL_OUTPUTS, BufferChoice())
    return shared | spec.buffers.get(program.names[func], BufferChoice())


def target_for(spec: Spec, program: Program, size: tuple[int, ...], given: Mapping[str, Any]) -> Any:
    """What `realize` would be given: the size, or a Buffer for each element of each output."""
    if spec.mins is not None and len(spec.mins) != len(size):
        raise UsageError(f"MINS has {len(spec.mins)} entries, and the output has {len(size)} dimensions.")
    choices = {func: choice_for(spec, program, func) for func in program.outputs}
    is_plain = all(
        choice == BufferChoice()
        and len(program.functions[func].args) == len(size)
        and not any(_fixed_mins(program, func))
        for func, choice in choices.items()
    )
    if is_plain and spec.mins is None:
        return size
    shapes = Shapes(program, given)
    buffers = []
    for func, choice in choices.items():
        rank = len(program.functions[func].args)
        mins = choice.mins or (spec.mins if rank == len(size) else None) or _fixed_mins(program, func)
        extents = choice.extents or (size if rank == len(size) else usual_extents(program, func))
        for element, image in enumerate(program.buffers[func]):
            shapes[image.symbol] = Shape.dense(extents, mins)
            if rank != len(size) and not choice.extents:
                shapes.constrain(image, ["extent"])
            shapes.lay_out(image, choice.layout)
            array = shapes[image.symbol].zeros(image.symbol)
            if choice.start:
                array.data[...] = _start(program, image, choice.start, array.data.shape)
            elif choice.contents and choice.contents[element].shape == array.data.shape:
                array.data[...] = choice.contents[element]
            buffers.append(Buffer(public_type(image.symbol.type), [])._view(array.data, array.mins))
    return buffers


def _fixed_mins(program: Program, func: FuncSymbol) -> list[int]:
    """Where a constraint or a `bound` says that the output starts."""
    function = program.functions[func]
    fixed = constant_constraints(program.buffers[func][0])
    bounded = {each.var: int(each.min.value) for each in function.schedule.bounds if isinstance(each.min, Const)}
    return [fixed.get(("min", d), max(0, bounded.get(name, 0))) for d, name in enumerate(function.args)]


def _start(program: Program, image: Image, text: str, extents: Sequence[int]) -> Any:
    symbol = image.symbol
    if re.fullmatch(r"[-+]?[\d.][\da-fx.+-]*|true|false", text.lower()):
        return scalar_in(text, symbol.type, f"The output {symbol.label}")
    values = values_in_file(program, symbol, Path(text).expanduser())
    if values.shape != tuple(extents):
        raise UsageError(f"The output {symbol.label} is {show_size(extents)}, and {text} is {show_size(values.shape)}.")
    return values
