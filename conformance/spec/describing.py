"""What a pipeline takes and gives, as data and as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from conformance.spec.definition import Spec
from conformance.spec.params import text_of
from refhalide.ir.expr import Const, Node
from refhalide.ir.printing import show
from refhalide.ir.program import Image, Param, Program
from refhalide.support.wording import aligned

Row = dict[str, Any]


def as_data(program: Program, spec: Spec) -> dict[str, Any]:
    inputs = [image for symbol, image in program.images.items() if symbol.role == "input"]
    buffers = [*inputs, *(image for images in program.buffers.values() for image in images)]
    return {
        "inputs": [_input(image) for image in inputs],
        "params": [_param(param, spec.values) for param in program.params.values()],
        "outputs": _outputs(program),
        "constraints": [
            *(f"{show(each.field)} == {show(each.value)}" for image in buffers for each in image.constraints),
            *(f"{each.symbol.label} is aligned to {each.alignment} bytes" for each in buffers if _is_aligned(each)),
            *_bounds(program),
            *(show(requirement.args[0]) for requirement in program.requirements),
        ],
    }


def as_text(data: Mapping[str, Any]) -> str:
    sections = [_table(title, data[title.lower()]) for title in ("Inputs", "Params", "Outputs")]
    sections.append(["Constraints", *(f"  {each}" for each in data["constraints"] or ["none"])])
    return "\n\n".join("\n".join(lines) for lines in sections)


def _table(title: str, rows: Sequence[Row]) -> list[str]:
    if not rows:
        return [title, "  none"]
    cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
    return [title, *(f"  {line}" for line in aligned([list(rows[0]), *cells], "<" * len(rows[0])))]


def _input(image: Image) -> Row:
    symbol = image.symbol
    return {
        "name": symbol.name,
        "type": symbol.type.name,
        "dimensions": symbol.dimensions,
        "bound": image.data and image.data.region,
        "estimate": _region(image.estimates, symbol.dimensions),
    }


def _param(param: Param, given: Mapping[str, str]) -> Row:
    symbol = param.symbol
    value, estimate = (None if each is None else text_of(each, symbol.type) for each in (param.value, param.estimate))
    return {
        "name": symbol.name,
        "type": symbol.type.name,
        "value": given.get(symbol.name, value),
        "min": param.min and _number(param.min),
        "max": param.max and _number(param.max),
        "estimate": estimate,
    }


def _outputs(program: Program) -> list[Row]:
    rows = []
    for func, images in program.buffers.items():
        function = program.functions[func]
        own = {function.args.index(each.var): (each.min, each.extent) for each in function.schedule.estimates}
        rows.append(
            {
                "name": program.names[func],
                "type": ", ".join(type_.name for type_ in function.types),
                "dimensions": len(function.args),
                "estimate": _region({**images[0].estimates, **own}, len(function.args)),
            }
        )
    return rows


def _bounds(program: Program) -> list[str]:
    """A `bound` on an output limits the sizes that it can have."""
    return [
        f"{func.label} is bounded in {bound.var}: "
        + ", ".join(f"{name} {show(node)}" for name in ("min", "extent", "modulus") if (node := getattr(bound, name)))
        for func in program.outputs
        for bound in program.functions[func].schedule.bounds
    ]


def _is_aligned(image: Image) -> bool:
    return image.alignment > image.symbol.type.bytes


def _number(node: Node) -> str:
    return text_of(node.value, node.type) if isinstance(node, Const) else show(node)


def _region(estimates: Mapping[int, tuple[Node | None, Node | None]], rank: int) -> str | None:
    spans = []
    for low, extent in [estimates.get(dimension, (None, None)) for dimension in range(rank)]:
        is_known = isinstance(low, Const) and isinstance(extent, Const)
        spans.append(f"[{low.value}, {low.value + extent.value - 1}]" if is_known else "?")  # type: ignore[union-attr]
    return " x ".join(spans) if set(spans) - {"?"} else None
