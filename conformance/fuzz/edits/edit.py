"""An edit gives a simpler recipe when it is called. A pass yields its edits, the boldest first."""

from collections.abc import Callable, Iterator

from conformance.recipes.recipe import Recipe

Edit = Callable[[], Recipe]
Pass = Callable[[Recipe], Iterator[Edit]]
