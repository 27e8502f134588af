"""Cuts a script down while it goes on failing in the same way."""

import ast
import copy
from collections.abc import Callable, Iterator
from typing import Any


def shrink(script: str, still_fails: Callable[[str], bool]) -> str:
    module = ast.parse(script)
    build = module.body[-1]
    assert isinstance(build, ast.FunctionDef)
    first = 1 + max(i for i, statement in enumerate(build.body) if isinstance(statement, ast.FunctionDef))
    tried = set()

    def improve(position: int) -> bool:
        before = build.body
        for smaller in [[], *([statement] for statement in _simpler(before[position]))]:
            build.body = [*before[:position], *smaller, *before[position + 1 :]]
            if (text := ast.unparse(module)) not in tried:
                tried.add(text)
                if still_fails(text):
                    return True
        build.body = before
        return False

    for _ in range(2):
        for position in reversed(range(first, len(build.body) - 1)):
            length = len(build.body)
            while len(build.body) == length and improve(position):
                pass
    return ast.unparse(module) + "\n"


def _simpler(statement: ast.stmt) -> Iterator[Any]:
    """The statement with one expression, outermost first, replaced by one of its operands."""
    for position, node in enumerate(ast.walk(statement)):
        for choice in range(len(_operands(node))):
            edited = copy.deepcopy(statement)
            target = list(ast.walk(edited))[position]
            yield _Replace(target, _operands(target)[choice]).visit(edited)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(func=ast.Attribute(attr="Expr" | "Func" | "Param")):
            return []
        case ast.Call(args=parts) | ast.Tuple(elts=parts):
            pass
        case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
            parts = [left, right]
        case ast.UnaryOp(operand=operand):
            parts = [operand]
        case _:
            return []
    return parts


class _Replace(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)
