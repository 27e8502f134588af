"""The entries of catalogue.toml, which describes their fields."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# How far the history of Halide's main branch has been read.
MAIN_AS_OF = "22 August 2026"


@dataclass(frozen=True)
class Fault:
    """One cause of wrong values, crashes or refusals in Halide."""

    name: str
    group: str
    case: str
    backend: str
    targets: str
    trigger: str
    symptom: str
    promise: str
    also: list[str] = field(default_factory=list)
    is_seen: bool = False
    first_wrong_pass: str | None = None
    way_round: str = ""
    on_main: str = ""
    depends_on_host: bool = False
    says: str = ""
    on: str = ""
    needs: str = ""
    is_vague: bool = False
    is_refusal: bool = False

    @property
    def paths(self) -> list[Path]:
        """Its cases. The first is the one to show."""
        return [(FOLDER / f"{case}.py").resolve() for case in (self.case, *self.also)]

    @property
    def state_of_main(self) -> str:
        """A sentence on Halide's main branch, which was read and not run."""
        if self.on_main == "unchanged":
            return "The code at fault is unchanged."
        return f"Commit {self.on_main} appears to fix it." if self.on_main else "No commit was found that speaks of it."


@cache
def catalogue() -> dict[str, Fault]:
    """By name, in the order of the docs."""
    tables = tomllib.loads((FOLDER / "catalogue.toml").read_text("utf-8"))
    return {name: Fault(name, **table) for name, table in tables.items()}
