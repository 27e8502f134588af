"""A recipe as a Python file in the corpus's form: `SIZE`, and a `build()` that returns the scheduled output."""

import enum
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from conformance.recipes.arrays import buffer_lines
from conformance.recipes.expressions import Expressions, number_text, subscript, type_text
from conformance.recipes.naming import Names
from conformance.recipes.recipe import Recipe, Step
from refhalide.ir.definition import Definition
from refhalide.ir.expr import Const, Domain, FuncSymbol, ImageSymbol, Node, Op, ReductionVar, Var, postorder
from refhalide.ir.program import Array, Image
from refhalide.ir.schedule import Level, LoopName, StageName

_WIDTH = 116
# These return something other than what they were called on.
_ENDS_A_CHAIN = ("specialize", "specialize_fail", "unscheduled")


def script_of(recipe: Recipe) -> str:
    """It imports only `halide`, numpy and the standard library, and holds its own data."""
    writer, region = _Writer(recipe), recipe.region
    data = [line for symbol, (_, array) in recipe.inputs.items() for line in writer.data(symbol, array)]
    lines = ["import base64", "import zlib", ""] * any("zlib.decompress" in line for line in data)
    lines += ["import halide as hl", "import numpy as np", "", f"SIZE = {list(region.data.shape)}"]
    lines += [f"MINS = {list(region.mins)}"] * recipe.supplied
    return "\n".join([*lines, *data, "", "def build():", *(f"    {line}" for line in writer.body()), ""])


def calls_of(recipe: Recipe) -> str:
    """The body of `build()` alone."""
    return "\n".join(_Writer(recipe).body())


def calls_and_data_of(recipe: Recipe) -> tuple[str, dict[str, ImageSymbol]]:
    """A `build()` that holds no data, and the name that it expects each input's Buffer to have."""
    writer = _Writer(recipe)
    text = "\n".join(["def build():", *(f"    {line}" for line in writer.body())])
    return text, {writer.data_name(symbol): symbol for symbol in recipe.inputs}


def directives_of(recipe: Recipe, steps: Sequence[Step]) -> list[str]:
    """To paste after the algorithm. They call each Func and RDom by its own name, and declare any new loop."""
    return _Writer(replace(recipe, steps=tuple(steps)), aliases={}).directives()


def _quoted(text: str) -> str:
    return json.dumps(text) if text.isascii() else ascii(text)


def _declarations(kind: str, names: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Of (Python name, Halide name) pairs, several to a line."""
    for start in range(0, len(names), 6):
        own, given = zip(*names[start : start + 6], strict=True)
        made = f"map(hl.{kind}, [{', '.join(map(_quoted, given))}])"
        yield f"{', '.join(own)} = {made if len(own) > 1 else f'hl.{kind}({_quoted(given[0])})'}"


def _aliases(recipe: Recipe) -> dict[str, str]:
    """x and y for the implicit variables of boundary conditions, unless some Func could then mix the two up."""
    aliases = {"_0": "x", "_1": "y", "_2": "c"}
    made = {step.makes for step in recipe.steps if step.makes}
    implicit = {
        f for f, stages in recipe.funcs.items() if any(getattr(a, "name", "") in aliases for a in stages[0].args)
    }
    names = {
        node.name for func in implicit for each in recipe.funcs[func] for node in each.nodes if isinstance(node, Var)
    }
    for step in recipe.steps:
        if step.stage.target in implicit and not step.name.endswith(("_at", "_with", "hoist_storage")):
            names |= {part.name for part in step.parts() if isinstance(part, LoopName)}
    return {} if made or names & set(aliases.values()) else aliases


class _Writer:
    def __init__(self, recipe: Recipe, aliases: dict[str, str] | None = None) -> None:
        self._recipe, self._names = recipe, Names(_aliases(recipe) if aliases is None else aliases)
        self._body: list[str] = []
        self._show = Expressions(self._names, self._body)
        self._show.tuples = {func for func, stages in recipe.funcs.items() if len(stages[0].values) > 1}
        self._domains: set[Domain] = set()
        self._chain = ""

    def body(self) -> list[str]:
        recipe, names = self._recipe, self._names
        makers = {step.makes: step for step in reversed(recipe.steps) if step.makes}
        funcs = [(self._name(func), func.label) for func in recipe.funcs if func not in makers]
        self._inputs()
        for func, definitions in recipe.funcs.items():
            if func in makers:
                self._step(makers[func])
            for definition in () if func in makers else definitions:
                self._definition(func, definition)
        self._constraints()
        for step in recipe.steps:
            if step.makes not in recipe.funcs:
                self._step(step)
        self._result()
        return [
            *_declarations("Var", [(name, name) for name in names.vars.values()]),
            *_declarations("RVar", [(name, name) for name in names.rvars.values()]),
            *_declarations("Func", funcs),
            *self._body,
        ]

    def directives(self) -> list[str]:
        recipe, names = self._recipe, self._names
        for func, definitions in recipe.funcs.items():
            for definition in definitions:
                self._definition(func, definition)
        declared = set(names.vars)
        self._body.clear()
        for step in recipe.steps:
            self._step(step)
        return [
            *_declarations("Var", [(own, own) for name, own in names.vars.items() if name not in declared]),
            *_declarations("RVar", [(name, name) for name in names.rvars.values()]),
            *self._body,
        ]

    def _name(self, symbol: Any) -> str:
        return self._names.of(symbol, symbol.label)

    def data_name(self, symbol: ImageSymbol) -> str:
        name = self._name(symbol)
        return name if symbol.role == "embedded" else self._names.of((symbol, "data"), f"{name}_data")

    def data(self, symbol: ImageSymbol, array: Array) -> list[str]:
        memory = self._names.of((symbol, "memory"), f"{self._name(symbol)}_memory")
        return buffer_lines(self.data_name(symbol), memory, array, symbol.type)

    def _inputs(self) -> None:
        for symbol in self._recipe.inputs:
            name, data = self._name(symbol), self.data_name(symbol)
            if symbol.role == "input":
                form = f"{type_text(symbol.type)}, {symbol.dimensions}, {_quoted(symbol.name)}"
                self._body += [f"{name} = hl.ImageParam({form})", f"{name}.set({data})"]
        for param, (_, value) in self._recipe.params.items():
            name, number = self._name(param), number_text(bool(value) if param.type.is_bool else value)
            declared = f"{name} = hl.Param({type_text(param.type)}, {_quoted(param.name)}"
            # Halide's constructor passes its value through 32 bits.
            is_narrow = param.type.bits < 32 or param.type.name in ("int32", "float32")
            self._body += [f"{declared}, {number})"] if is_narrow else [f"{declared})", f"{name}.set({number})"]

    def _definition(self, func: FuncSymbol, definition: Definition) -> None:
        domain = definition.domain
        if domain and domain not in self._domains:
            self._domains.add(domain)
            ends = iter(self._show(*(end for each in domain.ranges for end in (each.min, each.extent))))
            region = ", ".join(f"({low}, {extent})" for low, extent in zip(ends, ends, strict=True))
            name, given = self._names.domain(domain)
            self._body.append(f"{name} = hl.RDom([{region}], {_quoted(given)})")
            if definition.predicate:
                self._body.append(f"{name}.where({self._show.typed(definition.predicate)})")
        values = list(definition.values)
        if domain and not any(isinstance(node, ReductionVar) for node in postorder([*definition.args, *values])):
            # Halide finds an update's RDom only in its expressions.
            first = ReductionVar(domain.ranges[0].name, domain)
            values[0] = Op(values[0].type, (values[0], first), "memoize_tag")
        texts, rank = self._show(*definition.args, *values), len(definition.args)
        stored = [
            self._show.typed(value) if isinstance(value, Const) else text
            for value, text in zip(values, texts[rank:], strict=True)
        ]
        self._body.append(f"{self._name(func)}[{subscript(definition.args, texts[:rank])}] = {', '.join(stored)}")

    def _constraints(self) -> None:
        recipe = self._recipe
        for func, images in recipe.buffers.items():
            for index, image in enumerate(images):
                self._show.output_buffers[image.symbol] = f"{self._name(func)}.output_buffers()[{index}]"
        for symbol, (image, _) in recipe.inputs.items():
            if symbol.role == "input":
                self._constrain(self._name(symbol), image)
        for image in [image for images in recipe.buffers.values() for image in images]:
            self._constrain(self._show.output_buffers[image.symbol], image)
        for param, (limits, _) in recipe.params.items():
            if limits.min or limits.max:
                ends = [self._show.typed(end) if end else "hl.Expr()" for end in (limits.min, limits.max)]
                self._body.append(f"{self._name(param)}.set_range({', '.join(ends)})")

    def _constrain(self, name: str, image: Image) -> None:
        wanted = {(each.field.dimension, each.field.field): self._show(each.value)[0] for each in image.constraints}
        if image.symbol.dimensions and wanted.setdefault((0, "stride"), "hl.Expr()") == "1":
            del wanted[0, "stride"]
        self._body += [f"{name}.dim({d}).set_{field}({value})" for (d, field), value in wanted.items()]
        for each in image.banking.axes:
            factor = f", {each.factor}" * bool(each.factor)
            self._body.append(f'{name}.partition_storage("{each.kind}", {each.axis}{factor})')
        if image.alignment > image.symbol.type.bytes:
            self._body.append(f"{name}.set_host_alignment({image.alignment})")

    def _step(self, step: Step) -> None:
        before = len(self._body)
        target = self._argument(step.stage)
        given = [*map(self._argument, step.args), *(f"{name}={self._argument(each)}" for name, each in step.options)]
        call = f".{step.name}({', '.join(given)})"
        if step.makes:
            if step.stage.target in self._show.tuples:
                self._show.tuples.add(step.makes)
            self._body.append(f"{self._name(step.makes)} = {target}{call}")
        elif target == self._chain and len(self._body) == before and len(self._body[-1] + call) <= _WIDTH:
            self._body[-1] += call
        else:
            self._body.append(target + call)
        # Halide's bindings return a Stage from compute_with, even on a Func.
        self._chain = "" if step.makes or step.name in (*_ENDS_A_CHAIN, "compute_with") else target

    def _argument(self, value: Any) -> str:
        match value:
            case LoopName():
                return self._names.rvar(value.name) if value.is_rvar else self._names.var(value.name)
            case StageName():
                update = f".update({value.index - 1})" if value.index else ""
                branch = "".join(f".specialize({self._show.typed(condition)})" for condition in value.branch)
                return self._name(value.target) + update + branch
            case Level(func=FuncSymbol() as func):
                var = self._argument(LoopName(value.var, self._names.is_range(value.var)))
                return f"hl.LoopLevel({self._name(func)}, {var}{'' if value.stage is None else f', {value.stage}'})"
            case Level():
                return "hl.LoopLevel.root()" if value.kind == "root" else "hl.LoopLevel.inlined()"
            case enum.Enum():
                kind = f"hl.{type(value).__name__}"
                return f'{kind}.__members__["None"]' if value.name == "None" else f"{kind}.{value.name}"
            case tuple():
                return f"[{', '.join(map(self._argument, value))}]"
            case Node():
                return self._show.typed(value)
        return "hl.Expr()" if value is None else _quoted(value) if isinstance(value, str) else repr(value)

    def _result(self) -> None:
        recipe = self._recipe
        outputs = ", ".join(map(self._name, recipe.outputs))
        if len(recipe.outputs) == 1 and not recipe.requirements:
            self._body.append(f"return {outputs}")
            return
        name = self._names.of("pipeline", "pipeline")
        self._body.append(f"{name} = hl.Pipeline([{outputs}])")
        for requirement in recipe.requirements:
            assert isinstance(requirement, Op)
            shown = iter(requirement.args[2:])
            pieces = [self._argument(next(shown) if piece is None else piece) for piece in requirement.text]
            self._body.append(f"{name}.add_requirement({', '.join([self._argument(requirement.args[0]), *pieces])})")
        self._body.append(f"return {name}")
