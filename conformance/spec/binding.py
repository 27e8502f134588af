"""From a SPEC and its options to a request."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.images.chain_ends import check_frame_size, exgested_as, ingested_as
from conformance.spec.autoscheduling import autoscheduled
from conformance.spec.definition import BufferChoice, Spec
from conformance.spec.files import values_in_file
from conformance.spec.outputs import ALL_OUTPUTS, choice_for, target_for
from conformance.spec.params import param_values
from conformance.spec.seeding import regions_seeded, seeded_inputs
from conformance.spec.shapes import Shape, Shapes, show_size
from conformance.spec.sizing import check_size, chosen_size, implied_size
from conformance.spec.widening import widened_for_the_oracle
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Image, Program, Request
from refhalide.lang.functions.copying import unscheduled_copy
from refhalide.lang.running.requests import request_for
from refhalide.lower.lowering import lower
from refhalide.support.errors import HalideError, UsageError


def bind(spec: Spec, files: Mapping[str, str] = {}, size: tuple[int, ...] | None = None) -> tuple[Request, list[str]]:
    """Returns the request, and a note on each thing that the user left to us."""
    if spec.autoscheduler is None:
        return bind_program(spec.pipeline._freeze(), spec, files, size)
    plain, _ = bind_program(unscheduled_copy(spec.pipeline)._freeze(), spec, files, size)
    pipeline, note = autoscheduled(plain, spec.pipeline, spec.autoscheduler)
    request, notes = bind_program(pipeline._freeze(), spec, files, size)
    return request, [note, *notes]


def bind_program(
    program: Program, spec: Spec, files: Mapping[str, str], size: tuple[int, ...] | None
) -> tuple[Request, list[str]]:
    """As `bind`, with the SPEC's pipeline already scheduled and frozen."""
    images = {symbol.name: image for symbol, image in program.images.items() if symbol.role == "input"}
    _check_names("input", files, images)
    _check_names("Param", spec.values, [symbol.name for symbol in program.params])
    _check_choices(spec, program, files)
    notes = list(spec.notes)
    params = param_values(program, spec.values)
    given: dict[str, Any] = dict(params)
    for name, image in images.items():
        choice = spec.buffers.get(name, BufferChoice())
        if name in files:
            values = values_in_file(program, image.symbol, Path(files[name]).expanduser())
            given[name] = _placed(program, image, Array(values, (0,) * values.ndim), choice, params)
        elif name in spec.images and not (choice.extents or choice.range):
            values = values_in_file(program, image.symbol, spec.images[name])
            given[name] = _placed(program, image, Array(values, (0,) * values.ndim), choice, params)
            notes.append(f"The input {name} is the gallery's photograph. Pass --input {name}=FILE for your own.")
        elif image.data is not None and not (choice.extents or choice.range):
            given[name] = (
                _placed(program, image, image.data, choice, params) if choice.mins or choice.layout else image.data
            )
    unbound = [image.symbol for name, image in images.items() if name not in given]
    size = size or choice_for(spec, program, program.outputs[0]).extents or spec.size
    if size is None:
        shapes = [given[name].data.shape for name in images if name in given]
        shapes += [extents for name in images if (extents := spec.buffers.get(name, BufferChoice()).extents)]
        size = implied_size(program, given, shapes)
    if size is None:
        size = chosen_size(program, given)
        notes.append(f"Nothing gives the output a size, so it is {show_size(size)}. Pass --size for another.")
    check_size(program, size)
    for layout in exgested_as(program):
        check_frame_size(layout, size)
    target = target_for(spec, program, size, given)
    given |= seeded_inputs(program, unbound, size, target, given, spec.buffers, regions_seeded)
    for symbol in unbound:
        check_frame_size(ingested_as(program, symbol), given[symbol.name].data.shape)
    elastic = [each for each in unbound if not spec.buffers.get(each.name, BufferChoice()).extents]
    request = replace(request_for(program, target, given), seeded=frozenset(elastic))
    if elastic and not _can_be_lowered(program):
        request = widened_for_the_oracle(request)
    notes += [
        f"The input {symbol.name} was not bound, so it has seeded random {symbol.type} data over "
        f"{request.inputs[symbol].region}. Pass --input {symbol.name}=FILE for your own."
        for symbol in unbound
    ]
    return request, notes


def unbound_inputs(program: Program, spec: Spec, files: Mapping[str, str]) -> list[ImageSymbol]:
    """Those whose data the user did not choose. The gallery's photograph is only a default."""
    choices = {symbol: spec.buffers.get(symbol.name, BufferChoice()) for symbol in program.images}
    return [
        symbol
        for symbol, image in program.images.items()
        if symbol.role == "input"
        and symbol.name not in files
        and (image.data is None or choices[symbol].extents or choices[symbol].range)
    ]


def _can_be_lowered(program: Program) -> bool:
    try:
        lower(program)
    except HalideError:
        return False
    return True


def _placed(program: Program, image: Image, source: Array, choice: BufferChoice, params: Mapping[str, Any]) -> Array:
    shapes = Shapes(program, params)
    shapes[image.symbol] = Shape.dense(source.data.shape, choice.mins or source.mins)
    shapes.lay_out(image, choice.layout)
    array = shapes[image.symbol].zeros(image.symbol)
    array.data[...] = source.data
    return array


def _check_names(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            raise UsageError(f"The pipeline reads no {kind} called {name}. It has {', '.join(known) or 'none'}.")


def _check_choices(spec: Spec, program: Program, files: Mapping[str, str]) -> None:
    inputs = {symbol.name: symbol.dimensions for symbol in program.images if symbol.role == "input"}
    outputs = {program.names[func]: len(program.functions[func].args) for func in program.outputs}
    ranks = {ALL_OUTPUTS: next(iter(outputs.values())), **outputs, **inputs}
    for name, choice in spec.buffers.items():
        if name not in ranks:
            raise UsageError(
                f"The pipeline has no input or output called {name}. It has {', '.join([*inputs, *outputs])}."
            )
        for flag, numbers in (("--shape", choice.extents), ("--mins", choice.mins)):
            if numbers and len(numbers) != ranks[name]:
                raise UsageError(f"{name} has {ranks[name]} dimensions, and {flag} gives it {len(numbers)}.")
        if name in files and (choice.extents or choice.range):
            raise UsageError(f"{name} comes from a file, and --shape and --range are for seeded data.")
        if choice.start and name in inputs:
            raise UsageError(f"--start is for an output, and {name} is an input. Use --input or --range.")
        if choice.range and name not in inputs:
            raise UsageError(f"--range is for an input, and {name} is an output. Use --start.")
