"""All the mutants, and picking some by name."""

from collections.abc import Sequence

from . import in_execution, in_lowering, in_the_front_end, in_the_oracle
from .mutant import ExperimentError, Mutant

MUTANTS = (*in_lowering.MUTANTS, *in_execution.MUTANTS, *in_the_front_end.MUTANTS, *in_the_oracle.MUTANTS)


def named(parts: Sequence[str]) -> list[Mutant]:
    """Those whose name contains any of `parts`, or all if there are none."""
    for part in parts:
        if not any(part in mutant.name for mutant in MUTANTS):
            raise ExperimentError(f"No mutant has {part!r} in its name. --list shows them.")
    return [mutant for mutant in MUTANTS if not parts or any(part in mutant.name for part in parts)]
