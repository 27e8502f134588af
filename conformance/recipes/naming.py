"""The Python name of everything that a script declares."""

import keyword
import re
from collections.abc import Hashable, Mapping

from refhalide.ir.expr import Domain
from refhalide.ir.schedule import OUTERMOST
from refhalide.lang.expressions.variables import implicit_index

_RESERVED = frozenset({"hl", "np", "base64", "zlib", "build", "expected", "float", "map", "SIZE", "MINS"})


class Names:
    """Loop variables are also known to Halide by these names, and are declared only if they are asked for."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        self.vars: dict[str, str] = {}
        self.rvars: dict[str, str] = {}
        self._given: dict[Hashable, str] = {}
        self._taken = set(_RESERVED)
        self._ranges: dict[str, str] = {}
        self._domains: dict[str, str] = {}

    def of(self, thing: Hashable, wish: str) -> str:
        if thing not in self._given:
            stem = re.sub(r"[^A-Za-z0-9_]+", "_", wish).strip("_")[:40]
            stem = stem if stem[:1].isalpha() and not keyword.iskeyword(stem) else f"i{stem}"
            name, count = stem, 1
            while name in self._taken:
                count += 1
                name = f"{stem}_{count}"
            self._taken.add(name)
            self._given[thing] = name
        return self._given[thing]

    def var(self, name: str) -> str:
        name = self._aliases.get(name, name)
        if name == OUTERMOST:
            return "hl.Var.outermost()"
        if (position := implicit_index(name)) >= 0:
            return f"hl._{position}" if position < 10 else f"hl.Var.implicit({position})"
        return self._loop(self.vars, name)

    def rvar(self, name: str) -> str:
        return self._ranges.get(name) or self._loop(self.rvars, name)

    def _loop(self, declared: dict[str, str], name: str) -> str:
        # Halide makes up names of this form for itself.
        wish = f"{name}u" if re.fullmatch(r"[vr]\d+", name) else name
        return declared.setdefault(name, self.of((declared is self.vars, name), wish))

    def is_range(self, name: str) -> bool:
        return name in self._ranges or name in self.rvars

    def domain(self, domain: Domain) -> tuple[str, str]:
        """Its Python name and its Halide name. Schedules go by the second, so RDoms that shared a name still do."""
        name = self.of(domain, re.sub(r"^r\d+$", "r", domain.name))
        for position, each in enumerate(domain.ranges):
            self._ranges.setdefault(each.name, self.range(domain, position))
        return name, self._domains.setdefault(domain.name, name)

    def range(self, domain: Domain, position: int) -> str:
        return self._given[domain] + (f".{'xyzw'[position]}" if position < 4 else f"[{position}]")
