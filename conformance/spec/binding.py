"""From a SPEC and the options --input, --param and --size to a request."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from conformance.images.chain_ends import check_frame_size, check_input_file, exgested_as, ingested_as
from conformance.images.reading import read_image
from conformance.spec.autoscheduling import autoscheduled
from conformance.spec.definition import Spec
from conformance.spec.seeding import constant_constraints, seeded_inputs, storage_order
from refhalide import Buffer
from refhalide.ir.expr import ParamSymbol
from refhalide.ir.program import Array, Image, Param, Program, Request
from refhalide.ir.types import BF16, Scalar
from refhalide.lang.expressions.types import public_type
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.lang.inputs.params import scalar_for
from refhalide.lang.running.requests import request_for
from refhalide.support.errors import HalideError, UsageError

_TRUTH = {"true": 1, "false": 0}


def bind(spec: Spec, files: Mapping[str, str] = {}, size: tuple[int, ...] | None = None) -> tuple[Request, list[str]]:
    """Returns the request, and a note on each thing that the user left to us."""
    if spec.autoscheduler is None:
        return _bound(spec, files, size)
    plain, _ = _bound(replace(spec, pipeline=unscheduled_copy(spec.pipeline)), files, size)
    pipeline, note = autoscheduled(plain, spec.pipeline, spec.autoscheduler)
    request, notes = _bound(replace(spec, pipeline=pipeline), files, size)
    return request, [note, *notes]


def _bound(spec: Spec, files: Mapping[str, str], size: tuple[int, ...] | None) -> tuple[Request, list[str]]:
    program, values = spec.pipeline._freeze(), spec.values
    images = {symbol.name: image for symbol, image in program.images.items() if symbol.role == "input"}
    params = {symbol.name: param for symbol, param in program.params.items()}
    _check_names("input", files, images)
    _check_names("Param", values, params)
    notes = list(spec.notes)
    given: dict[str, Any] = {name: _param_value(param, values.get(name)) for name, param in params.items()}
    for name, image in images.items():
        if name in files:
            given[name] = _from_file(program, image, Path(files[name]).expanduser())
        elif name in spec.images:
            given[name] = _from_file(program, image, spec.images[name])
            notes.append(f"The input {name} is the gallery's photograph. Pass --input {name}=FILE for your own.")
        elif image.data is not None:
            given[name] = image.data
    unbound = [image.symbol for name, image in images.items() if name not in given]
    size = _output_size(program, size or spec.size, [given[name].data.shape for name in images if name in given])
    for layout in exgested_as(program):
        check_frame_size(layout, size)
    target = size if spec.mins is None else _placed(program, size, spec.mins)
    given |= seeded_inputs(program, unbound, size, target, given)
    for symbol in unbound:
        check_frame_size(ingested_as(program, symbol), given[symbol.name].data.shape)
    request = request_for(program, target, given)
    notes += [
        f"The input {symbol.name} was not bound, so it has seeded random {symbol.type} data over "
        f"{request.inputs[symbol].region}. Pass --input {symbol.name}=FILE for your own."
        for symbol in unbound
    ]
    return request, notes


def show_size(extents: Iterable[int]) -> str:
    return "x".join(map(str, extents)) or "a scalar"


def _placed(program: Program, size: tuple[int, ...], mins: tuple[int, ...]) -> list[Buffer]:
    if len(mins) != len(size):
        raise UsageError(f"MINS has {len(mins)} entries, and the output has {len(size)} dimensions.")
    types = [public_type(type_) for func in program.outputs for type_ in program.functions[func].types]
    return [Buffer(type_, size).translated(mins) if mins else Buffer(type_, size) for type_ in types]


def _check_names(kind: str, given: Iterable[str], known: Mapping[str, object]) -> None:
    for name in given:
        if name not in known:
            raise UsageError(f"The pipeline reads no {kind} called {name}. It has {', '.join(known) or 'none'}.")


def _param_value(param: Param, text: str | None) -> Scalar:
    symbol = param.symbol
    if text is None:
        if param.value is None:
            raise UsageError(f"The Param {symbol.name} has no value. Pass --param {symbol.name}=VALUE.", symbol.source)
        return param.value
    try:
        return scalar_for(symbol.name, symbol.type, _number(symbol, text))
    except (ValueError, OverflowError, HalideError) as error:
        type_ = symbol.type
        wanted = f"a whole number from {type_.min} to {type_.max}"
        wanted = "true or false" if type_.is_bool else "a number such as 0.5" if type_.is_float else wanted
        raise UsageError(f"The Param {symbol.name} is {type_}, so it takes {wanted}, and not {text!r}.") from error


def _number(symbol: ParamSymbol, text: str) -> Scalar:
    if symbol.type.is_float:
        return float(text)
    if symbol.type.is_bool and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    return int(text, 16 if "x" in text.lower() else 10)


def _from_file(program: Program, image: Image, path: Path) -> Array:
    symbol, array = image.symbol, read_image(path)
    check_input_file(program, symbol, path, array)
    # A bfloat16 is the high half of a float32, and is written as one.
    if symbol.type is BF16 and (array.dtype != np.float32 or (array.view(np.uint32) & 0xFFFF).any()):
        raise UsageError(
            f"The input {symbol.name} is bfloat16, and {path} holds other values. Values are never converted: "
            "give a file of float32 in which the low 16 bits of every value are zero.",
            symbol.source,
        )
    if array.dtype != symbol.type.dtype:
        raise UsageError(
            f"The input {symbol.name} is {symbol.type}, and {path} holds {array.dtype}. Values are never converted: "
            f"give a file of {symbol.type} (.npy holds any type), or change the ImageParam's type and cast.",
            symbol.source,
        )
    if array.ndim != symbol.dimensions:
        fix = {(2, 3): "Give a grey image", (3, 2): "Give a colour image"}.get((symbol.dimensions, array.ndim))
        if (symbol.dimensions, array.ndim) == (2, 3) and len(array) == 2:
            fix = "Give a grey image without alpha or transparency"
        raise UsageError(
            f"The input {symbol.name} has {symbol.dimensions} dimensions, and {path} has {array.ndim} "
            f"({show_size(array.shape[::-1])}). {fix or 'Give another file'}, or change the ImageParam.",
            symbol.source,
        )
    buffer = Buffer(public_type(symbol.type), array.shape[::-1], storage_order(image), symbol.name)
    np.asarray(buffer)[...] = array
    return buffer._array()


def _output_size(program: Program, size: tuple[int, ...] | None, shapes: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    output = program.functions[program.outputs[0]]
    name, rank = output.symbol.label, len(output.args)
    form = "x".join("WHC"[:rank] if rank <= 3 else "N" * rank)
    if size is not None and len(size) != rank:
        fix = f"Pass --size {form}" if rank else "Leave the size out"
        raise UsageError(f"{name} has {rank} dimensions, and the size {show_size(size)} has {len(size)}. {fix}.")
    if size is not None or not rank:
        return size or ()
    fixed = constant_constraints(program.buffers[output.symbol][0])
    if all(("extent", dimension) in fixed for dimension in range(rank)):
        return tuple(fixed["extent", dimension] for dimension in range(rank))
    # A colour input gives a grey output its size, but an image says nothing of how long a histogram is.
    fitting = [shape for shape in shapes if len(shape) == rank or len(shape) > rank > 1]
    if not fitting:
        raise UsageError(f"No input gives {name} a size. Pass --size {form}, or set SIZE in the file.")
    return max(fitting, key=math.prod)[:rank]
