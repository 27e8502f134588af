"""The calls that build a request: its definitions, its directives and its data."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from refhalide.ir.definition import Definition, nodes_in, reachable
from refhalide.ir.expr import BufferField, FuncSymbol, ImageSymbol, Load, Node, ParamSymbol, ParamValue, postorder
from refhalide.ir.program import Array, Image, Param
from refhalide.ir.schedule import Level, StageName, TailStrategy
from refhalide.ir.types import Scalar

Target = FuncSymbol | ImageSymbol


@dataclass(frozen=True)
class Step:
    """One scheduling call. Its arguments are those of a Directive."""

    stage: StageName
    name: str
    args: tuple[Any, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()
    makes: FuncSymbol | None = None

    def parts(self) -> Iterator[Any]:
        """The stage, and every argument that is not a tuple."""
        pending = [self.options, self.args, self.stage]
        while pending:
            part = pending.pop()
            if type(part) is tuple:
                pending += reversed(part)
            else:
                yield part

    def features(self) -> Iterator[str]:
        """Its directive and its tail."""
        yield self.name
        tails = [part.name for part in self.parts() if isinstance(part, TailStrategy)]
        yield from tails
        if not tails and self.name in ("split", "tile", "gpu_tile"):
            yield "Auto"

    def targets(self) -> set[Target]:
        named = [part.func if isinstance(part, Level) else getattr(part, "target", None) for part in self.parts()]
        return {each for each in named if each}

    def nodes(self) -> list[Node]:
        conditions = [node for part in self.parts() if isinstance(part, StageName) for node in part.branch]
        return [*conditions, *(part for part in self.parts() if isinstance(part, Node))]


@dataclass(frozen=True)
class Recipe:
    """`funcs` is the algorithm, producers first. The other fields are as in Program and Request."""

    funcs: Mapping[FuncSymbol, tuple[Definition, ...]]
    steps: tuple[Step, ...]
    inputs: Mapping[ImageSymbol, tuple[Image, Array]]
    params: Mapping[ParamSymbol, tuple[Param, Scalar]]
    outputs: Mapping[FuncSymbol, tuple[Array, ...]]
    buffers: Mapping[FuncSymbol, tuple[Image, ...]]
    requirements: tuple[Node, ...] = ()
    supplied: bool = False

    @property
    def features(self) -> set[str]:
        """Its directives and its tails."""
        return {each for step in self.steps for each in step.features()}

    @property
    def region(self) -> Array:
        """The first output, which stands for the size that was asked for."""
        return next(iter(self.outputs.values()))[0]

    def pruned(self) -> "Recipe":
        """Without what the outputs do not need, nor the steps that mention any of that."""
        needed = reachable(self.funcs, self.outputs)
        funcs = {func: definitions for func, definitions in self.funcs.items() if func in needed}
        nodes = nodes_in(funcs)
        known: set[Target] = {*funcs, *(node.image for node in nodes if isinstance(node, Load))}
        steps = []
        for step in self.steps:
            if step.targets() <= known:
                steps.append(step)
                known |= {step.makes} if step.makes else set()
        buffers = {func: self.buffers.get(func, ()) for func in self.outputs}
        used = _symbols([*nodes, *postorder([*self.requirements, *(n for step in steps for n in step.nodes())])])
        images = [self.inputs[each][0] for each in self.inputs if each in used]
        images += [image for each in buffers.values() for image in each]
        used |= _symbols(postorder(constraint.value for image in images for constraint in image.constraints))
        limits = [end for each, (param, _) in self.params.items() if each in used for end in (param.min, param.max)]
        used |= _symbols(postorder(end for end in limits if end))
        return replace(
            self,
            funcs=funcs,
            steps=tuple(steps),
            inputs={symbol: bound for symbol, bound in self.inputs.items() if symbol in used},
            params={symbol: bound for symbol, bound in self.params.items() if symbol in used},
            buffers=buffers,
        )


def _symbols(nodes: Iterable[Node]) -> set[ImageSymbol | ParamSymbol]:
    return {
        node.param if isinstance(node, ParamValue) else node.image
        for node in nodes
        if isinstance(node, Load | BufferField | ParamValue)
    }
