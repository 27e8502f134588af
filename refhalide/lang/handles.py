"""The way back from a symbol to the mutable handle that made it. Only the front end may take it.

An Expr must keep its Funcs and inputs alive and findable, though the user may have dropped them. So the front end's
symbols are subclasses that hold their handles. The link is not a field, so a copy or a pickle leaves it out.
"""

from dataclasses import fields
from typing import Any, TypeVar

from refhalide.ir.expr import Domain, FuncSymbol, ImageSymbol, ParamSymbol, Symbol

AnySymbol = TypeVar("AnySymbol", bound=Symbol)


def _parts(symbol: Symbol) -> tuple[Any, ...]:
    return tuple(getattr(symbol, field.name) for field in fields(symbol))


def _linked_form(plain: type[Symbol]) -> Any:
    return type(plain.__name__, (plain,), {"__reduce__": lambda symbol: (plain, _parts(symbol))})


_LINKED: dict[type, Any] = {plain: _linked_form(plain) for plain in (FuncSymbol, ParamSymbol, ImageSymbol, Domain)}


def linked(symbol: AnySymbol, handle: Any) -> AnySymbol:
    made = _LINKED[type(symbol)](*_parts(symbol))
    made._handle = handle
    return made  # type: ignore[no-any-return]


def handle_of(symbol: Symbol) -> Any:
    """None for a symbol that no handle made, such as a domain of `rfactor`."""
    return getattr(symbol, "_handle", None)
