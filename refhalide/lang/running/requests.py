"""Binds a frozen Program to the data that it is to run on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from refhalide.ir.expr import FuncSymbol, ImageSymbol, ParamSymbol
from refhalide.ir.program import Array, Image, Program, Request
from refhalide.ir.types import Scalar
from refhalide.lang.context import misuse
from refhalide.lang.expressions.coercion import is_integer_literal, is_sequence
from refhalide.lang.expressions.types import public_type
from refhalide.lang.inputs.buffer import Buffer, as_buffer
from refhalide.support.errors import HalideError


def output_images(program: Program) -> list[ImageSymbol]:
    """One for each element of each output."""
    return [image.symbol for func in program.outputs for image in program.buffers[func]]


def given_buffers(program: Program, target: Any) -> list[Buffer] | None:
    """The buffers to fill, or None if `target` is sizes. An array of integers is sizes only if it cannot be filled."""
    if isinstance(target, np.ndarray) and target.dtype.kind in "iu":
        first, *others = output_images(program)
        can_be_filled = not others and first.dimensions == 1 and first.type.dtype == target.dtype
        if target.shape == (first.dimensions,) and not can_be_filled:
            return None
    if isinstance(target, Buffer | np.ndarray):
        return [as_buffer(target)]
    if not is_sequence(target):
        raise TypeError(f"Expected a list of sizes, or buffers to fill, and got {type(target).__name__}.")
    return None if all(map(is_integer_literal, target)) else [as_buffer(each) for each in target]


def bind_request(
    program: Program, target: Any, inputs: Mapping[ImageSymbol, Array], params: Mapping[ParamSymbol, Scalar]
) -> Request:
    slots = [(func, type_) for func in program.outputs for type_ in program.functions[func].types]
    given = given_buffers(program, target)
    supplied = given is not None
    buffers = given or [Buffer(public_type(type_), target) for _, type_ in slots]
    if len(buffers) != len(slots):
        raise misuse(f"The pipeline has {len(slots)} outputs, and {len(buffers)} buffers are given.")
    outputs: dict[FuncSymbol, tuple[Array, ...]] = {}
    for (func, type_), buffer in zip(slots, buffers, strict=True):
        rank = len(program.functions[func].args)
        array = buffer._array()
        if buffer.dimensions() != rank:
            what = "its buffer has" if supplied else "the size has"
            raise misuse(f"{func.label} has {rank} dimensions, and {what} {buffer.dimensions()}.")
        if buffer._type is not type_:
            raise misuse(f"{func.label} is {type_}, and its buffer is {buffer._type}.")
        if not array.data.flags.writeable:
            raise misuse(f"The buffer for {func.label} is read-only.")
        if func in outputs and array.region != outputs[func][0].region:
            raise misuse(f"The buffers for the elements of {func.label} must cover the same region.")
        outputs[func] = (*outputs.get(func, ()), array)
    result = buffers[0] if len(buffers) == 1 else tuple(buffers)
    return Request(program, inputs, params, outputs, supplied, None if supplied else result)


def request_for(program: Program, target: Any, given: Mapping[str, Any] = {}) -> Request:
    """`given` has, by name, the Arrays and values that replace those which the Program was frozen with."""
    for buffer in given_buffers(program, target) or ():
        buffer._require_memory()
    inputs = {symbol: bound_input(image, given) for symbol, image in program.images.items()}
    return bind_request(program, target, inputs, bound_params(program, given))


def bound_input(image: Image, given: Mapping[str, Any] = {}) -> Array:
    symbol = image.symbol
    array: Array | None = given.get(symbol.name, image.data) if symbol.role == "input" else image.data
    if array is None:
        raise HalideError(
            f"The input {symbol.name} has no image. Bind one with {symbol.name}.set(buffer).", symbol.source
        )
    if array.data.ndim != symbol.dimensions:
        raise HalideError(
            f"The input {symbol.name} has {symbol.dimensions} dimensions, and its image has {array.data.ndim}, "
            f"covering {array.region}. Slice the image, or change the declaration.",
            symbol.source,
        )
    return array


def checked_input(symbol: ImageSymbol, buffer: Buffer) -> Array:
    if buffer._type is not symbol.type:
        raise misuse(f"The input {symbol.name} is {symbol.type}, and its image is {buffer._type}.")
    return bound_input(Image(symbol, data=buffer._array()))


def bound_params(program: Program, given: Mapping[str, Any] = {}) -> dict[ParamSymbol, Scalar]:
    values = {symbol: given.get(symbol.name, param.value) for symbol, param in program.params.items()}
    for symbol, value in values.items():
        if value is None:
            raise HalideError(
                f"The Param {symbol.name} has no value. Give it one with {symbol.name}.set(value).", symbol.source
            )
    return values
