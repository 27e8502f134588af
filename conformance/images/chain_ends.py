"""The formats at the ends of a chain of operators, so that no frame is taken for another kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from conformance.images.frames import explained, frame_of
from refhalide.ir.expr import FuncSymbol, ImageSymbol, Load
from refhalide.ir.program import Program
from refhalide.operators import packing
from refhalide.operators.ends import EXGEST, INGEST
from refhalide.operators.layouts import LAYOUTS, Layout
from refhalide.support.errors import UsageError

_INGESTS = {INGEST + name: layout for name, layout in LAYOUTS.items()}
_EXGESTS = {EXGEST + name: layout for name, layout in LAYOUTS.items()}


def ingested_as(program: Program, image: ImageSymbol) -> Layout | None:
    """None unless ingests of one format are all that read the image."""
    if image.dimensions != 3 or not any(func.label in _INGESTS for func in program.functions):
        return None
    readers = {
        _INGESTS.get(func.label)
        for func, function in program.functions.items()
        for definition in function.definitions
        if any(isinstance(node, Load) and node.image is image for node in definition.nodes)
    }
    return readers.pop() if len(readers) == 1 else None


def exgested_as(program: Program) -> list[Layout | None]:
    """One for each array of the result."""
    return [_exgest(program, func) for func in program.outputs for _ in program.functions[func].types]


def _exgest(program: Program, func: FuncSymbol) -> Layout | None:
    return _EXGESTS.get(func.label) if len(program.functions[func].args) == 3 else None


def check_same_samples(end: Layout | None, given: Layout | None, what: object) -> None:
    if end and given and end.samples != given.samples:
        raise UsageError(
            f"{what} is {given.name}, which holds {given.samples}, and the chain has {end.name} there, which holds "
            f"{end.samples}. Values are never converted: change the chain's format, and add a convert_colour."
        )


def check_output_files(program: Program, arguments: Sequence[Path]) -> None:
    for end, argument in zip(exgested_as(program), arguments, strict=True):
        if frame := frame_of(argument):
            check_same_samples(end, frame.layout, frame.path)


def check_input_file(program: Program, image: ImageSymbol, argument: Path, array: NDArray[Any]) -> None:
    """An ingest reads only what its format holds, so a file with more would be narrowed."""
    if not (layout := ingested_as(program, image)):
        return
    if frame := frame_of(argument):
        check_same_samples(layout, frame.layout, frame.path)
    with explained(f"{argument} does not fit the input {image.name}"):
        packing.check_form(layout, array)
        packing.check_values(layout, array)


def check_frame_size(layout: Layout | None, extents: Sequence[int]) -> None:
    if layout:
        with explained(f"The size cannot be {'x'.join(map(str, extents))}"):
            layout.check_size((extents[0], extents[1]))
