"""A frozen pipeline, and a request to compute it on given data."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, singledispatch
from typing import Any, Protocol

from numpy.typing import NDArray

from refhalide.ir.definition import Definition, reachable
from refhalide.ir.expr import BufferField, FuncSymbol, ImageSymbol, Node, ParamSymbol
from refhalide.ir.schedule import Banking, Directive, FuncSchedule, Wrapper
from refhalide.ir.types import Scalar, ScalarType
from refhalide.support.errors import show_region
from refhalide.support.source import SourceLine


@dataclass(frozen=True, eq=False)
class Function:
    """`definitions` is the algorithm as the user wrote it. No directive changes it."""

    symbol: FuncSymbol
    args: tuple[str, ...]
    types: tuple[ScalarType, ...]
    definitions: tuple[Definition, ...]
    schedule: FuncSchedule


@dataclass(frozen=True)
class Constraint:
    """A promise about a buffer's shape, which the compiler may rely on and each run checks."""

    field: BufferField
    value: Node
    source: SourceLine | None


@dataclass(frozen=True, eq=False)
class Array:
    """A view of a buffer with its axes in Halide's order, x first."""

    data: NDArray[Any]
    mins: tuple[int, ...]

    @property
    def region(self) -> str:
        return show_region(self.mins, self.data.shape)

    def field(self, name: str, dimension: int) -> int:
        if name == "stride":
            return self.data.strides[dimension] // self.data.itemsize
        return self.mins[dimension] if name == "min" else int(self.data.shape[dimension])


@dataclass(frozen=True, eq=False)
class Image:
    """`data` is what it was bound to when the Program was frozen. `estimates` has a min and an extent, by dimension."""

    symbol: ImageSymbol
    constraints: tuple[Constraint, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    traced: bool = False
    alignment: int = 1
    banking: Banking = field(default_factory=Banking)
    estimates: Mapping[int, tuple[Node | None, Node | None]] = field(default_factory=dict)
    data: Array | None = None

    @property
    def has_default_layout(self) -> bool:
        """Whether the only stride that it may fix is Halide's default, of 1 in x."""
        strides = [each for each in self.constraints if each.field.field == "stride"]
        return all(each.field.dimension == 0 and getattr(each.value, "value", None) == 1 for each in strides)


@dataclass(frozen=True, eq=False)
class Param:
    """`value` is what it was set to when the Program was frozen."""

    symbol: ParamSymbol
    min: Node | None = None
    max: Node | None = None
    value: Scalar | None = None
    estimate: Scalar | None = None


@dataclass(frozen=True, eq=False)
class Program:
    """`functions` lists producers before consumers. `buffers` has an output's buffer for each element of its Tuple."""

    outputs: tuple[FuncSymbol, ...]
    functions: Mapping[FuncSymbol, Function]
    images: Mapping[ImageSymbol, Image]
    params: Mapping[ParamSymbol, Param]
    buffers: Mapping[FuncSymbol, tuple[Image, ...]]
    requirements: tuple[Node, ...]
    directives: tuple[Directive, ...]

    @property
    def algorithm(self) -> dict[FuncSymbol, tuple[Definition, ...]]:
        """The definitions that the outputs need, producers first, without the Funcs that directives made."""
        definitions = {func: function.definitions for func, function in self.functions.items()}
        needed = reachable(definitions, self.outputs)
        return {func: each for func, each in definitions.items() if func in needed}

    def line_of(self, func: FuncSymbol, directive: str) -> SourceLine | None:
        """Where a directive was last given to a Func."""
        given = [each.source for each in self.directives if each.func is func and each.name == directive]
        return given[-1] if given else func.source

    @cached_property
    def names(self) -> Mapping[FuncSymbol | ImageSymbol, str]:
        """A distinct name for each Func and image, which does not depend on what else the process has built."""
        uses: Counter[str] = Counter()
        names: dict[FuncSymbol | ImageSymbol, str] = {}
        symbols: list[FuncSymbol | ImageSymbol] = [*self.images, *self.functions]
        for symbol in symbols:
            names[symbol] = f"{symbol.label}${uses[symbol.label]}" if uses[symbol.label] else symbol.label
            uses[symbol.label] += 1
        return names


@dataclass(frozen=True)
class Element:
    """One array that a pipeline computes: an output, or an element of its Tuple."""

    name: str
    func: FuncSymbol
    index: int
    type: ScalarType

    def of(self, request: "Request") -> Array:
        return request.outputs[self.func][self.index]


@dataclass(frozen=True, eq=False)
class Request:
    """A program with its inputs bound. Whoever computes it fills `outputs`, which `result` wraps for the user.

    `supplied` says that the caller gave the output buffers: they cannot be enlarged, and their contents show through
    wherever the pipeline stores `undef`. The `seeded` inputs are of our own making, and may be made larger.
    """

    program: Program
    inputs: Mapping[ImageSymbol, Array]
    params: Mapping[ParamSymbol, Scalar]
    outputs: Mapping[FuncSymbol, tuple[Array, ...]]
    supplied: bool
    result: Any
    seeded: frozenset[ImageSymbol] = frozenset()

    @property
    def arrays(self) -> list[Array]:
        """The inputs, and then the outputs."""
        return [*self.inputs.values(), *(array for arrays in self.outputs.values() for array in arrays)]

    @property
    def size(self) -> tuple[int, ...]:
        """The first output's extents."""
        return self.outputs[self.program.outputs[0]][0].data.shape

    def elements(self) -> Iterator[Element]:
        for func, arrays in self.outputs.items():
            for index, type_ in enumerate(self.program.functions[func].types):
                suffix = f".{index}" if len(arrays) > 1 else ""
                yield Element(self.program.names[func] + suffix, func, index, type_)


class Realizable(Protocol):
    """A Func or a Pipeline, as seen from below the front end."""

    def _request(self, target: Any) -> Request:
        """`target` is what `realize` takes: sizes, or buffers to fill."""


@singledispatch
def request_of(given: Any, target: Any) -> Request:
    """As `given._request(target)`. The layers above add to this, so that it takes real Halide's Funcs too."""
    return given._request(target)  # type: ignore[no-any-return]
