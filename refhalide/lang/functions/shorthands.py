"""Short ways to make Vars and Funcs, and to get the value of an expression."""

from typing import Any

from refhalide.lang.documenting import synonym
from refhalide.lang.expressions.coercion import is_operand
from refhalide.lang.expressions.special import elements
from refhalide.lang.expressions.variables import Var
from refhalide.lang.functions.func import Func


def vars(names: str) -> tuple[Var, ...]:
    """A Var for each word: `x, y = hl.vars("x y")`."""
    return tuple(map(Var, names.split()))


def funcs(names: str) -> tuple[Func, ...]:
    """A Func for each word: `f, g = hl.funcs("f g")`."""
    return tuple(map(Func, names.split()))


def lambda_func(*args: Any) -> Func:
    """`lambda_func(x, y, x + y)`: the variables, and then the value."""
    if not args:
        raise ValueError("lambda_func() takes any variables, and then a value.")
    func = Func("lambda")
    func[args[:-1]] = args[-1]
    return func


def evaluate(expr: Any) -> Any:
    """The value of an expression without variables, or a tuple of the values of several."""
    values = elements(expr)
    if not all(map(is_operand, values)):
        raise ValueError(f"evaluate() takes an Expr or a tuple of them, and got {expr!r}.")
    func = Func("evaluate")
    func[()] = values
    result = func.realize()
    return tuple(buffer[()] for buffer in result) if isinstance(result, tuple) else result[()]


evaluate_may_gpu = synonym(evaluate, "evaluate_may_gpu")
