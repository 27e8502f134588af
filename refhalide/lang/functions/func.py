"""Func: a function over an unbounded integer grid."""

from collections.abc import Sequence
from typing import Any, TypeVar

from refhalide.ir.definition import Definition
from refhalide.ir.program import Program
from refhalide.lang.context import misuse, user_line
from refhalide.lang.definitions.func_ref import FuncRef, assign
from refhalide.lang.definitions.record import FuncRecord, func_name
from refhalide.lang.expressions.coercion import as_node, is_operand, items_of
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.types import Type, public_type, scalar_of
from refhalide.lang.expressions.variables import PLACEHOLDER, RVar, Var, rvar_of
from refhalide.lang.functions.stage import Stage, StageDirectives
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.inputs.params import InputImage, OutputImageParam
from refhalide.lang.running.compiling import Compilable
from refhalide.lang.running.freezing import freeze
from refhalide.lang.schedules.directive import directive
from refhalide.lang.schedules.storage import StorageDirectives
from refhalide.lang.schedules.wrappers import clone_func, wrap_func
from refhalide.lang.unsupported import DEBUG_FILE, EXTERN, refused

Item = TypeVar("Item")


class Func(StageDirectives, StorageDirectives, Compilable):
    """`Func(name)`, `Func(types, dimensions, name)` to declare its form, or `Func(expr or image)` to define it."""

    def __init__(
        self,
        source: Any = "",
        required_dimensions: int | None = None,
        name: str = "",
        *,
        required_type: Type | None = None,
        required_types: Any = None,
    ) -> None:
        source = next(each for each in (required_type, required_types, source, "") if each is not None)
        name = source if isinstance(source, str) and source else name
        self._record = FuncRecord(func_name(name))
        everywhere = Var(PLACEHOLDER)
        if required_dimensions is not None:
            self._record.types = tuple(map(scalar_of, items_of(source)))
            self._record.rank = None if required_dimensions == -1 else required_dimensions
        elif isinstance(source, InputImage):
            # Halide counted this definition, for its random numbers, when the ImageParam was made.
            load = as_node(source[everywhere])
            self._record.add(Definition(load.args, (load,), user_line()))
        elif isinstance(source, Buffer):
            self[everywhere] = source[everywhere]
        elif is_operand(source):
            self[everywhere] = source
        elif not isinstance(source, str):
            raise TypeError(f"Cannot make a Func from {type(source).__name__}.")

    @staticmethod
    def _of(record: FuncRecord) -> "Func":
        func = Func.__new__(Func)
        func._record = record
        return func

    def __getitem__(self, key: Any) -> FuncRef:
        return FuncRef(self._record, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        assign(self._record, key, value)

    def _definition(self, index: int) -> Definition:
        if not 0 <= index < len(self._record.definitions):
            raise misuse(f"{self._title()} has no " + (f"update {index - 1}." if index else "definition."))
        return self._record.definitions[index]

    def name(self) -> str:
        """Its name, with a suffix such as `$1` if that was taken."""
        return self._record.symbol.name

    def defined(self) -> bool:
        """Whether it has its pure definition."""
        return bool(self._record.definitions)

    def dimensions(self) -> int:
        """The number of its pure variables."""
        return len(self._definition(0).args) if self._record.rank is None else self._record.rank

    def args(self) -> list[Var]:
        """Its pure variables, in order."""
        return [Var(name) for name in self._record.args]

    def types(self) -> list[Type]:
        """The type of each element of its Tuple."""
        return [public_type(t) for t in self._record.types or [value.type for value in self._definition(0).values]]

    def type(self) -> Type:
        """The type of its one value."""
        return self._only(self.types())

    def outputs(self) -> int:
        """The number of elements in its Tuple."""
        return len(self.types())

    def values(self) -> tuple[Expr, ...]:
        """The right side of its pure definition, as a tuple."""
        return tuple(map(Expr, self._definition(0).values))

    def value(self) -> Expr:
        """The right side of its pure definition, which must not be a Tuple."""
        return self._only(self.values())

    def _only(self, items: Sequence[Item]) -> Item:
        if len(items) != 1:
            raise misuse(f"{self._title()} is a Tuple, so ask for all of its elements with the plural form.")
        return items[0]

    def has_update_definition(self) -> bool:
        """Whether any update follows its pure definition."""
        return self.num_update_definitions() > 0

    def num_update_definitions(self) -> int:
        """The number of its updates."""
        return max(0, len(self._record.definitions) - 1)

    def update(self, idx: int = 0) -> Stage:
        """The Stage that schedules update `idx`, counted from 0."""
        self._definition(idx + 1 if idx >= 0 else -1)
        return Stage._of(self._record, idx + 1)

    def update_args(self, idx: int = 0) -> list[Expr]:
        """The indices on the left of update `idx`."""
        return [Expr(arg) for arg in self._definition(idx + 1).args]

    def update_values(self, idx: int = 0) -> tuple[Expr, ...]:
        """The right side of update `idx`, as a tuple."""
        return tuple(map(Expr, self._definition(idx + 1).expanded.values))

    def update_value(self, idx: int = 0) -> Expr:
        """The right side of update `idx`, which must not be a Tuple."""
        return self._only(self.update_values(idx))

    def rvars(self, idx: int = 0) -> list[RVar]:
        """The reduction variables of update `idx`."""
        domain = self.update(idx)._loops.definition.domain
        return [rvar_of(domain, position) for position in range(len(domain.ranges))] if domain else []

    def is_extern(self) -> bool:
        """False, since extern stages are not supported."""
        return False

    def extern_function_name(self) -> str:
        """Empty, since extern stages are not supported."""
        return ""

    define_extern = refused("define_extern", EXTERN)
    debug_to_file = refused("debug_to_file", DEBUG_FILE)

    def output_buffers(self) -> list[OutputImageParam]:
        """The shape of each buffer that it fills as an output, on which constraints can be set."""
        return list(self._record.output_buffers())

    def output_buffer(self) -> OutputImageParam:
        """The shape of the one buffer that it fills as an output."""
        return self._only(self.output_buffers())

    @directive(keywords="f fs")
    def in_(self, f: Any = None) -> "Func":
        """Returns a Func that stands between this one and its consumers `f`, or all of them, so that it can be
        scheduled.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.in_(f).compute_at(f, x)

        Before                After
        produce g:            produce g:
          for x:                for x:
            g(...) = ...          g(...) = ...
        consume g:            consume g:
          produce f:            produce f:
            for x:                for x:
              f(...) = ...          produce g_in_f:
                                      g_in_f(...) = ...
                                    consume g_in_f:
                                      f(...) = ...

        """
        return Func._of(wrap_func(self._record, f))

    @directive(keywords="f fs")
    def clone_in(self, f: Any) -> "Func":
        """Returns a copy of this Func, which the consumers `f` read in its place.

        >>> g[x] = x
        >>> f[x] = g[x]
        >>> g.compute_root()
        >>> g.clone_in(f).compute_at(f, x)

        Before                After
        produce g:            produce f:
          for x:                for x:
            g(...) = ...          produce g_clone_in_f:
        consume g:                  g_clone_in_f(...) = ...
          produce f:              consume g_clone_in_f:
            for x:                  f(...) = ...
              f(...) = ...

        """
        return Func._of(clone_func(self._record, f))

    def _freeze(self) -> Program:
        return freeze([self._record])

    def __repr__(self) -> str:
        return f"<halide.Func '{self.name()}'>"
