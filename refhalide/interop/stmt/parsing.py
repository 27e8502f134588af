"""From the text of a statement to its tree. Halide prints every bracket, so no operator outranks another."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from refhalide.interop.stmt import syntax as sx
from refhalide.interop.stmt.tokens import END, NEWLINE, Tokens
from refhalide.ir.types import ALL_TYPES, BF16, BOOL, F16, F32, F64, I32, ScalarType
from refhalide.kernels.casts import cast
from refhalide.support.limits import MAX_EXPRESSION_DEPTH, deep_recursion

MOST_LANES = 1 << 14
_MOST_NESTING = 500
_Item = TypeVar("_Item")
_INFIX = frozenset(["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"])
_LOOPS = frozenset(["for", "parallel", "unrolled", "vectorized", "gpu_block", "gpu_thread", "gpu_lane"])
_TYPES = {"uint1" if each is BOOL else each.name: each for each in ALL_TYPES}
_TYPE = re.compile(r"((?:u?int|b?float)[0-9]{1,2})(?:x([0-9]{1,9}))?")
_FLOAT = re.compile(r"([0-9]+\.[0-9]+(?:e[+-][0-9]+)?|inf|nan)([fh]?)")
_BROADCAST = re.compile(r"x([0-9]{1,9})")


def parse(text: str) -> sx.Statement:
    """Raises UnsupportedError at anything that it does not know."""
    tokens = Tokens(text)
    words = frozenset(tokens.all)
    with deep_recursion(), np.errstate(all="ignore"):
        body = _Statements(tokens, words).block(END)
    return sx.Statement(body, tokens.lines, words)


class _Expressions:
    def __init__(self, tokens: Tokens, words: frozenset[str]) -> None:
        self.tokens = tokens
        self._depth = 0
        # The literals of the two 16-bit floats are printed alike.
        half = BF16 if any(word.startswith("bfloat16") for word in words) else F16
        self._floats = {"": F64, "f": F32, "h": half}

    def expression(self) -> sx.Expr:
        tokens = self.tokens
        if tokens.next == "let" and tokens.ahead(2) == "=":
            tokens.take()
            return self.let_in(*self.binding())
        left = self.operand()
        while tokens.next in _INFIX:
            left = sx.Call(tokens.take(), [left, self.operand()])
        if isinstance(left, sx.Load) and tokens.accept("if"):
            left.predicate = self.operand()
        return left

    def binding(self) -> tuple[str, sx.Expr]:
        name = self.tokens.name()
        self.tokens.expect("=")
        return name, self._deeper(self.expression)

    def let_in(self, name: str, value: sx.Expr) -> sx.Expr:
        self.tokens.expect("in")
        self.tokens.skip_lines()
        return sx.LetIn(name, value, self._deeper(self.expression))

    def operand(self) -> sx.Expr:
        return self._deeper(self._operand)

    def listed(self, item: Callable[[], _Item], end: str) -> list[_Item]:
        items: list[_Item] = []
        while not self.tokens.accept(end):
            if items:
                self.tokens.expect(",")
            items.append(item())
        return items

    def arguments(self) -> list[sx.Expr]:
        self.tokens.expect("(")
        return self.listed(self.expression, ")")

    def type(self) -> tuple[ScalarType | None, int]:
        """With its lanes."""
        tokens = self.tokens
        if _is_pointer(tokens.next):
            tokens.take()
            return None, 1
        found = _TYPE.fullmatch(tokens.next)
        if not found or found[1] not in _TYPES:
            raise tokens.unexpected("a type that refhalide has")
        tokens.take()
        return _TYPES[found[1]], self._lanes(int(found[2] or 1))

    def _deeper(self, read: Callable[[], sx.Expr]) -> sx.Expr:
        self._depth += 1
        if self._depth > MAX_EXPRESSION_DEPTH:
            raise self.tokens.error(f"an expression is nested over {MAX_EXPRESSION_DEPTH:,} deep")
        found = read()
        self._depth -= 1
        return found

    def _lanes(self, lanes: int) -> int:
        if not 0 < lanes <= MOST_LANES:
            raise self.tokens.error(f"a vector has {lanes:,} lanes, and the limit is {MOST_LANES:,}")
        return lanes

    def _operand(self) -> sx.Expr:
        tokens = self.tokens
        token = tokens.next
        if token == "(":
            tokens.take()
            if tokens.ahead(1) == ")" and _TYPE.fullmatch(tokens.next):
                type_ = self.type()
                tokens.take()
                return self._atom(*type_)
            inner = self.expression()
            tokens.expect(")")
            return inner
        if tokens.accept("!"):
            return sx.Call("!", [self.operand()])
        if len(token) > 1 and token[0] == '"':
            return sx.Literal(tokens.take()[1:-1], None)
        if _is_pointer(token) or (tokens.ahead(1) == "(" and _TYPE.fullmatch(token)):
            type_ = self.type()
            return sx.Call("(cast)", self.arguments(), *type_) if tokens.next == "(" else self._atom(*type_)
        if token == "reinterpret" and tokens.ahead(1) == "<":
            tokens.expect("reinterpret", "<")
            type_ = self.type()
            tokens.expect(">")
            return sx.Call("(reinterpret)", self.arguments(), *type_)
        return self._atom(I32, 1)

    def _atom(self, type_: ScalarType | None, lanes: int) -> sx.Expr:
        tokens = self.tokens
        sign = -1 if tokens.accept("-") else 1
        if found := _FLOAT.fullmatch(tokens.next):
            tokens.take()
            type_ = self._floats[found[2]]
            return sx.Literal(cast(type_, F64)(np.float64(sign * float(found[1]))), type_)
        if sign < 0 or tokens.next.isdecimal():
            number = sign * tokens.count()
            if type_ is None or not type_.min <= number <= type_.max:
                raise tokens.error(f"{number} is no {type_}")
            return sx.Literal(type_.dtype.type(number), type_)
        name = tokens.name()
        if tokens.next == "[":
            return self._load(name)
        if tokens.next != "(":
            return sx.Name(name)
        args = self.arguments()
        if found := _BROADCAST.fullmatch(name):
            return sx.Call("(broadcast)", args, lanes=self._lanes(int(found[1])))
        if name == "ramp" and args and isinstance(count := args[-1], sx.Literal) and count.type is I32:
            return sx.Call("(ramp)", args[:-1], lanes=self._lanes(int(count.value)))
        return sx.Call(name, args, type_, lanes)

    def _load(self, name: str) -> sx.Load:
        tokens = self.tokens
        tokens.expect("[")
        index, alignment = self.expression(), None
        if tokens.accept("aligned"):
            tokens.expect("(")
            modulus = tokens.count()
            tokens.expect(",")
            alignment = modulus, (-1 if tokens.accept("-") else 1) * tokens.count()
            tokens.expect(")")
        tokens.expect("]")
        return sx.Load(name, index, alignment)


def _is_pointer(token: str) -> bool:
    return len(token) > 1 and token[0] == "("


class _Statements(_Expressions):
    def __init__(self, tokens: Tokens, words: frozenset[str]) -> None:
        super().__init__(tokens, words)
        self._nesting = 0

    def block(self, end: str) -> sx.Block:
        body = []
        self.tokens.skip_lines()
        while self.tokens.next != end:
            body.append(self._statement())
            self.tokens.skip_lines()
        return body

    def _braced(self) -> sx.Block:
        self.tokens.expect("{")
        body = self._inside(lambda: self.block("}"))
        self.tokens.take()
        return body

    def _inside(self, read: Callable[[], sx.Block]) -> sx.Block:
        self._nesting += 1
        if self._nesting > _MOST_NESTING:
            raise self.tokens.error(f"its blocks are nested over {_MOST_NESTING} deep")
        body = read()
        self._nesting -= 1
        return body

    def _statement(self) -> sx.Stmt:
        tokens = self.tokens
        line, word, following = tokens.line, tokens.next, tokens.ahead(1)
        # A Func may be called `free` or `produce`, and a bracket then follows.
        if following not in ("(", "["):
            if word == "let":
                tokens.take()
                name, value = self.binding()
                return sx.Evaluate(line, self.let_in(name, value)) if tokens.next == "in" else sx.Let(line, name, value)
            if word in ("produce", "consume"):
                mark, name = tokens.take(), tokens.name()
                return sx.Marked(line, self._braced(), mark, name)
            if word in ("allocate", "realize", "prefetch", "fork", "free"):
                return self._storage_or_fork(tokens.take(), line)
        if word in _LOOPS and following in ("(", "<"):
            return self._loop(line)
        if word in ("atomic", "hoisted_storage") and following in ("(", "{"):
            tokens.take()
            names = self.listed(tokens.name, ")") if tokens.accept("(") else []
            return sx.Marked(line, self._braced(), word, names[0] if names else "")
        if following == "(" and word in ("if", "assert", "acquire", "predicate"):
            return self._guarded(tokens.take(), line)
        return self._store(line, None)

    def _given(self, count: int) -> list[sx.Expr]:
        args = self.arguments()
        if len(args) != count:
            raise self.tokens.error(f"{count} values were expected in the brackets")
        return args

    def _guarded(self, word: str, line: int) -> sx.Stmt:
        tokens = self.tokens
        if word == "assert":
            return sx.Assert(line, *self._given(2))
        if word == "acquire":
            semaphore, count = self._given(2)
            return sx.Acquire(line, self._braced(), semaphore, count)
        [condition] = self._given(1)
        if word == "predicate":
            tokens.expect(NEWLINE)
            return self._store(line + 1, condition)
        then = self._braced()
        if not tokens.accept("else"):
            return sx.If(line, condition, then, [])
        otherwise = self._inside(lambda: [self._statement()]) if tokens.next == "if" else self._braced()
        return sx.If(line, condition, then, otherwise)

    def _store(self, line: int, predicate: sx.Expr | None) -> sx.Stmt:
        """Or an expression that stands by itself."""
        tokens = self.tokens
        site = self.expression()
        if predicate is None and tokens.next == NEWLINE:
            return sx.Evaluate(line, site)
        if not isinstance(site, sx.Load | sx.Call):
            raise tokens.unexpected("the end of the line")
        tokens.expect("=")
        tokens.skip_lines()
        values = self.listed(self.expression, "}") if tokens.accept("{") else [self.expression()]
        return sx.Store(line, site, values, predicate)

    def _loop(self, line: int) -> sx.For:
        tokens = self.tokens
        kind, device = tokens.take(), ""
        if tokens.accept("<"):
            device = tokens.name()
            tokens.expect(">")
        variable, low, extent = self._given(3)
        if not isinstance(variable, sx.Name):
            raise tokens.error("the loop has no variable")
        body = self._braced()
        if kind == "gpu_thread":
            body = _with_private_memory(body)
        return sx.For(line, body, kind, device, variable.name, low, extent)

    def _storage_or_fork(self, word: str, line: int) -> sx.Stmt:
        tokens = self.tokens
        if word == "fork":
            tasks = []
            while tokens.next == "{":
                tasks.append(self._braced())
            return sx.Fork(line, tasks)
        name = tokens.name()
        if word == "free":
            return sx.Free(line, name)
        if word == "allocate":
            return self._allocate(name, line)
        if word == "prefetch":
            self._rest_of_line()
            return sx.Evaluate(line, sx.Call("prefetch", []))
        tokens.expect("(")
        bounds = self.listed(self._range, ")")
        self._place_and_condition()
        return sx.Realize(line, self._braced(), name, bounds)

    def _range(self) -> tuple[sx.Expr, sx.Expr]:
        self.tokens.expect("[")
        low = self.expression()
        self.tokens.expect(",")
        extent = self.expression()
        self.tokens.expect("]")
        return low, extent

    def _allocate(self, name: str, line: int) -> sx.Allocate:
        tokens = self.tokens
        tokens.expect("[")
        type_, lanes = self.type()
        extents: list[sx.Expr] = [sx.Literal(np.int32(lanes), I32)]
        while tokens.accept("*"):
            # Padding is printed inside the brackets, as a last term of the size.
            extents.append(self.operand())
        tokens.expect("]")
        condition, pointer = self._place_and_condition(), None
        tokens.skip_lines()
        if tokens.accept("custom_new"):
            tokens.expect("{")
            pointer = self.expression()
            tokens.expect("}", NEWLINE)
        if tokens.next == "custom_delete":
            self._rest_of_line()
        return sx.Allocate(line, name, type_, extents, condition, pointer)

    def _place_and_condition(self) -> sx.Expr | None:
        if self.tokens.accept("in"):
            self.tokens.name()
        return self.operand() if self.tokens.accept("if") else None

    def _rest_of_line(self) -> None:
        while self.tokens.next != NEWLINE:
            self.tokens.take()


def _with_private_memory(body: sx.Block) -> sx.Block:
    """All of a block's thread loops are one launch, so each thread has its own of what is allocated between two."""
    allocations = [each for each in body if isinstance(each, sx.Allocate)]
    rest = [each for each in body if not isinstance(each, sx.Allocate)]
    loops = [each for each in rest if isinstance(each, sx.For) and each.kind == "gpu_thread"]
    if not loops:
        return body
    loops[0].body = _with_private_memory([*allocations, *loops[0].body])
    return rest
