"""Expressions and values as text."""

from collections.abc import Iterable, Sequence

from refhalide.ir.expr import BufferField, Call, Const, Load, Node, Op, ParamValue, ReductionVar, Var, postorder
from refhalide.ir.operators import COMPOSITES, INFIX
from refhalide.ir.types import F16, F32, F64, I32, Scalar, ScalarType

_LONGEST_TEXT = 200


def show(root: Node) -> str:
    """Long operands are cut, because the text of a DAG can be exponential in its size."""
    texts: dict[Node, str] = {}
    for node in postorder([root]):
        texts[node] = _show_node(node, [shortened(texts[arg]) for arg in node.args])
    return _bare(root, texts[root])


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else "(...)"


def _bare(node: Node, text: str) -> str:
    return text[1:-1] if isinstance(node, Op) and node.name in INFIX else text


def _show_node(node: Node, operands: list[str]) -> str:
    bare = [_bare(arg, text) for arg, text in zip(node.args, operands, strict=True)]
    listed = ", ".join(bare)
    match node:
        case Const(type=type_, value=value):
            return repr(value) if type_ in (I32, F32) else f"{type_}({value!r})"
        case Var(name=name) | ReductionVar(name=name):
            return name.replace("$", ".")
        case ParamValue(param=param):
            return param.name
        case BufferField():
            return f"{node.image.label}.{node.field}.{node.dimension}"
        case Call():
            return f"{node.func.label}[{listed}]" + (f"[{node.index}]" if node.index else "")
        case Load():
            return f"{node.image.label}[{listed}]"
        case Op(name=name) if name in INFIX:
            return f"({operands[0]} {INFIX[name]} {operands[1]})"
        case Op(name="cast"):
            return f"{node.type}({listed})"
        case Op(name=name) if name in COMPOSITES:
            return f"{name}({', '.join(bare[1:])})" if bare[1:] else operands[0]
        case Op():
            return f"{node.name}({listed})"
    raise AssertionError(f"unknown node {type(node)}")


def show_value(type_: ScalarType, value: Scalar) -> str:
    """A value as Halide's `print` and traces write it."""
    if type_.is_float:
        return f"{value:e}" if type_ in (F16, F64) else f"{value:f}"
    return str(int(value))


def show_message(text: Iterable[str | None], types: Sequence[ScalarType], values: Sequence[Scalar]) -> str:
    """The message of a `print` or `require`."""
    pairs = zip(types, values, strict=True)
    shown = iter([str(bool(value)).lower() if type_.is_bool else show_value(type_, value) for type_, value in pairs])
    return " ".join(next(shown) if piece is None else piece for piece in text)
