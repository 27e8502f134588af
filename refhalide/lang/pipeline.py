"""Pipeline: output Funcs, bound to their inputs and handed to the executor."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute import query_bounds, replay
from refhalide.ir.errors import HalideError
from refhalide.ir.expr import FuncSymbol, ImageSymbol, Node, ParamSymbol
from refhalide.ir.program import Array, Program, Request
from refhalide.ir.types import Scalar
from refhalide.lang.buffer import Buffer, as_buffer
from refhalide.lang.coercion import as_node, is_integer_literal
from refhalide.lang.context import misuse
from refhalide.lang.freezing import freeze
from refhalide.lang.func import Func
from refhalide.lang.special import require
from refhalide.lang.types import public_type
from refhalide.lower.lowering import lower
from refhalide.lower.outline import outline


class Pipeline:
    def __init__(self, outputs: Func | Sequence[Func] = ()) -> None:
        self._outputs = [outputs] if isinstance(outputs, Func) else list(outputs)
        self._requirements: list[Node] = []

    def outputs(self) -> list[Func]:
        return list(self._outputs)

    def defined(self) -> bool:
        return bool(self._outputs)

    def get_func(self, index: int) -> Func:
        """The Funcs of the pipeline are numbered from the inputs to the outputs."""
        return Func._of(list(self._freeze().functions)[index].owner)

    def add_requirement(self, condition: Any, *args: Any) -> None:
        self._requirements.append(as_node(require(condition, 0, *args)))

    def invalidate_cache(self) -> None:
        """Nothing is kept between runs, so every run already sees the current schedule."""

    def _freeze(self) -> Program:
        if not self._outputs:
            raise misuse("This Pipeline has no outputs.")
        return freeze([func._record for func in self._outputs], self._requirements)

    def _request(self, target: Any) -> Request:
        return request_for(self._freeze(), target)

    def realize(self, sizes: Any = (), target: Any = None, *, dst: Any = None) -> Any:
        """As `Func.realize`, with a Buffer for each element of each output. `target` does not change the replay."""
        request = self._request(sizes if dst is None else dst)
        replay(request)
        return request.result

    def infer_input_bounds(self, dst: Any, target: Any = None) -> None:
        """Gives each unbound ImageParam a new buffer that covers what computing `dst` would read."""
        program = self._freeze()
        unbound = [symbol for symbol in program.images if symbol.role == "input" and symbol.owner._buffer is None]
        try:
            bound = {symbol: _input(symbol) for symbol in program.images if symbol not in unbound}
            request = _bind(program, dst, bound)
            regions = query_bounds(request, enlarge=not request.supplied)
        except HalideError as error:
            raise ValueError(str(error)) from error
        for symbol in unbound:
            mins, extents = regions[symbol]
            buffer = Buffer(public_type(symbol.type), extents, symbol.name)
            buffer.set_min(mins)
            symbol.owner.set(buffer)

    def compile_jit(self, target: Any = None) -> None:
        """Lowers the pipeline, so that an illegal schedule is refused now."""
        lower(self._freeze())

    def print_loop_nest(self) -> None:
        """Writes to standard error, as Halide does."""
        print(outline(lower(self._freeze())), file=sys.stderr)

    def __repr__(self) -> str:
        return f"<halide.Pipeline [{','.join(repr(func.name()) for func in self._outputs)}]>"


def request_for(program: Program, target: Any) -> Request:
    """With the inputs and Params as they are bound now."""
    return _bind(program, target, {symbol: _input(symbol) for symbol in program.images})


def _bind(program: Program, target: Any, inputs: dict[ImageSymbol, Array]) -> Request:
    listed = isinstance(target, list | tuple)
    supplied = not (listed and all(is_integer_literal(size) for size in target))
    slots = [(func, type_) for func in program.outputs for type_ in program.functions[func].types]
    if supplied:
        if not listed and not isinstance(target, Buffer | np.ndarray):
            raise TypeError(f"Expected a list of sizes, or buffers to fill, and got {type(target).__name__}.")
        buffers = [as_buffer(each) for each in (target if listed else [target])]
    else:
        buffers = [Buffer(public_type(type_), target) for _, type_ in slots]
    if len(buffers) != len(slots):
        raise misuse(f"The pipeline has {len(slots)} outputs, and {len(buffers)} buffers are given.")
    outputs: dict[FuncSymbol, tuple[Array, ...]] = {}
    for (func, type_), buffer in zip(slots, buffers, strict=True):
        rank, array = len(program.functions[func].args), buffer._array()
        if buffer.dimensions() != rank:
            given = "its buffer has" if supplied else "the size has"
            raise misuse(f"{func.label} has {rank} dimensions, and {given} {buffer.dimensions()}.")
        if buffer._type is not type_:
            raise misuse(f"{func.label} is {type_}, and its buffer is {buffer._type}.")
        if not array.data.flags.writeable:
            raise misuse(f"The buffer for {func.label} is read-only.")
        if func in outputs and array.region != outputs[func][0].region:
            raise misuse(f"The buffers for the elements of {func.label} must cover the same region.")
        outputs[func] = (*outputs.get(func, ()), array)
    result = None if supplied else buffers[0] if len(buffers) == 1 else tuple(buffers)
    return Request(program, inputs, {symbol: _value(symbol) for symbol in program.params}, outputs, supplied, result)


def _input(symbol: ImageSymbol) -> Array:
    buffer: Buffer | None = symbol.owner if symbol.role == "embedded" else symbol.owner._buffer
    if buffer is None:
        raise HalideError(
            f"The input {symbol.name} has no image. Bind one with {symbol.name}.set(buffer).", symbol.source
        )
    if buffer.dimensions() != symbol.dimensions:
        raise HalideError(
            f"The input {symbol.name} has {symbol.dimensions} dimensions, and its image has {buffer.dimensions()}, "
            f"covering {buffer._array().region}. Slice the image, or change the declaration.",
            symbol.source,
        )
    return buffer._array()


def _value(symbol: ParamSymbol) -> Scalar:
    value: Scalar | None = symbol.owner._value
    if value is None:
        raise HalideError(
            f"The Param {symbol.name} has no value. Give it one with {symbol.name}.set(value).", symbol.source
        )
    return value
