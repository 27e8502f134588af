"""Expressions as Python that builds the same nodes in either implementation."""

import math
from collections import Counter
from collections.abc import Sequence

from conformance.recipes.naming import Names
from refhalide.ir.expr import (
    BufferField,
    Call,
    Const,
    FuncSymbol,
    Load,
    Node,
    Op,
    ParamValue,
    ReductionVar,
    Var,
    expanded,
    postorder,
)
from refhalide.ir.operators import INFIX, OPERATORS
from refhalide.ir.types import BF16, F16, F32, I32, Kind, ScalarType

# Python's, loosest first. Comparisons chain, so one never stands bare inside another.
_LEVELS = ("eq ne lt le gt ge", "or", "xor", "and", "shift_left shift_right", "add sub", "mul div mod")
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}
_ARITHMETIC = _PRECEDENCE["add"]
_LONGEST_SHARED, _LONGEST = 40, 90


def type_text(type_: ScalarType) -> str:
    kinds = {Kind.INT: "Int", Kind.UINT: "UInt", Kind.FLOAT: "Float", Kind.BFLOAT: "BFloat"}
    return "hl.Bool()" if type_.is_bool else f"hl.{kinds[type_.kind]}({type_.bits})"


def number_text(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'float("{value}")'


def _converted(type_: ScalarType, text: str) -> str:
    if type_.is_bool or type_ in (F16, BF16):
        return f"hl.cast({type_text(type_)}, {text})"
    return f"hl.{type_.name[0]}{type_.bits}({text})"


def _typed(const: Const) -> str:
    text = number_text(const.value)
    return _converted(const.type, f"hl.f32({text})" if const.type in (F16, BF16) else text)


def _is_literal(node: Node) -> bool:
    """Whether a bare Python number has this node's type."""
    return isinstance(node, Const) and node.type in (I32, F32) and math.isfinite(node.value)


class Expressions:
    """What is long, or shared and not short, gets a name, and its assignment is appended to `lines`."""

    def __init__(self, names: Names, lines: list[str]) -> None:
        self.tuples: set[FuncSymbol] = set()
        self.output_buffers: dict[object, str] = {}
        self._names, self._lines, self._count = names, lines, 0
        self._texts: dict[Node, str] = {}

    def __call__(self, *roots: Node) -> list[str]:
        roots = expanded(roots)
        nodes = postorder(roots)
        self._texts = {}
        uses = Counter([*roots, *(arg for node in nodes for arg in node.args)])
        for node in nodes:
            text = self._text(node)
            limit = _LONGEST_SHARED if uses[node] > 1 else math.inf if node in roots else _LONGEST
            if node.args and len(text) > limit:
                text = self._named(text)
            self._texts[node] = text
        return [self._texts[root] for root in roots]

    def typed(self, root: Node) -> str:
        """Never a bare number."""
        return _typed(root) if isinstance(root, Const) else self(root)[0]

    def _named(self, text: str) -> str:
        self._count += 1
        name = self._names.of(("term", self._count), f"t{self._count}")
        self._lines.append(f"{name} = {text}")
        return name

    def _strict(self, node: Node) -> str:
        return _typed(node) if isinstance(node, Const) else self._texts[node]

    def _text(self, node: Node) -> str:
        names, args = self._names, [self._texts[arg] for arg in node.args]
        match node:
            case Const():
                return number_text(node.value) if _is_literal(node) else _typed(node)
            case Var():
                return names.var(node.name)
            case ReductionVar():
                return names.range(node.domain, [each.name for each in node.domain.ranges].index(node.name))
            case ParamValue():
                return names.of(node.param, node.param.label)
            case BufferField():
                image = self.output_buffers.get(node.image) or names.of(node.image, node.image.label)
                return f"{image}.dim({node.dimension}).{node.field}()"
            case Call():
                element = f"[{node.index}]" if node.func in self.tuples else ""
                return f"{names.of(node.func, node.func.label)}[{subscript(node.args, args)}]{element}"
            case Load():
                # A Buffer at numbers alone would be read now, and not by the pipeline.
                if node.image.role == "embedded" and all(isinstance(arg, Const) for arg in node.args):
                    args = [self._strict(arg) for arg in node.args]
                return f"{names.of(node.image, node.image.label)}[{subscript(node.args, args)}]"
            case Op():
                return self._infix(node) if node.name in INFIX else self._call(node, args)
        raise AssertionError(f"unknown node {type(node)}")

    def _infix(self, node: Op) -> str:
        left, right = node.args
        level, is_shift = _PRECEDENCE[node.name], node.name.startswith("shift")

        def operand(arg: Node, other: Node, is_left: bool) -> str:
            if isinstance(arg, Const):
                # Beside an operator, a Python int takes the type of the other side.
                adapts = not arg.type.is_float and not arg.type.is_bool and abs(arg.value) < 2**31
                if is_shift:
                    is_bare = adapts and not is_left and arg.type.is_uint and arg.type.bits == other.type.bits
                else:
                    is_bare = (adapts or _is_literal(arg)) and arg.type is other.type
                return repr(arg.value) if is_bare and not (is_left and isinstance(other, Const)) else _typed(arg)
            text = self._texts[arg]
            inner = _PRECEDENCE.get(arg.name, math.inf) if isinstance(arg, Op) and not text.isidentifier() else math.inf
            # Few readers know where the bitwise operators and shifts rank, so only arithmetic goes without brackets.
            is_clear = inner == math.inf or (inner >= _ARITHMETIC and level not in range(1, _ARITHMETIC))
            return text if is_clear and (inner > level or (inner == level and is_left)) else f"({text})"

        return f"{operand(left, right, True)} {INFIX[node.name]} {operand(right, left, False)}"

    def _call(self, node: Op, args: list[str]) -> str:
        name, strict = node.name, [self._strict(arg) for arg in node.args]
        match name, node.args:
            case "cast", _:
                return _converted(node.type, strict[0])
            case "not", _:
                return f"hl.logical_not({strict[0]})" if node.type.is_bool else f"~({strict[0]})"
            case "max", (Op(name="min", args=(value, high)) as inner, _) if not self._texts[inner].isidentifier():
                return f"hl.clamp({self._strict(value)}, {args[1]}, {self._texts[high]})"
            case "select", (_, Call(), Call()):
                # Between two bare calls, Halide's bindings would give a Tuple.
                return f"hl.select({args[0]}, {args[1]}, hl.Expr({args[2]}))"
            case "mux", _:
                return f"hl.mux({strict[0]}, [{', '.join(strict[1:])}])"
            case "concat_bits", _:
                return f"hl.concat_bits([{', '.join(strict)}])"
            case "print", _:
                return f"hl.print_when({', '.join([strict[0], *_message(node.text, strict[2:])])})"
            case "require", _:
                # Halide's bindings take no text here.
                return f"hl.require({', '.join(strict)})"
            case "random", _:
                return self._random(node.type, strict)
        if OPERATORS[name].typing is None:
            return f"hl.{name}({', '.join([type_text(node.type), *strict])})"
        return f"hl.{name}({', '.join(args if name in ('min', 'max', 'select') else strict)})"

    def _random(self, type_: ScalarType, items: Sequence[str]) -> str:
        """Spelled out, since Halide's own call would hash counters that belong to another process.

        The three constants are Halide's.
        """
        state = "hl.u32(0)"
        for item in items:
            total = self._named(f"{state} + hl.u32({item})")
            state = self._named(f"({total} * 1040796640 + 1121052041) * {total} + 576942909")
        bits = f"{state} ^ ({state} >> 16)"
        return f"(hl.f32(({bits}) >> 9) * {2.0**-23!r})" if type_.is_float else _converted(type_, bits)


def _message(text: Sequence[str | None], shown: Sequence[str]) -> list[str]:
    values = iter(shown)
    return [next(values) if piece is None else repr(piece) for piece in text]


def subscript(nodes: Sequence[Node], texts: Sequence[str]) -> str:
    """Halide's bindings take a lone call of a Func for a sequence of indices."""
    is_lone_call = len(nodes) == 1 and isinstance(nodes[0], Call)
    return f"hl.Expr({texts[0]})" if is_lone_call else ", ".join(texts) or "()"
