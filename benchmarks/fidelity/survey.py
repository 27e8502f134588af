"""A seeded sample of programs, and the figures over it."""

import contextlib
import multiprocessing
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .compare import CLASSES, Outcome, compare
from .reference import DEFAULT_CACHE
from .schedules import generate

_LISTED = 25


@dataclass(frozen=True)
class Survey:
    outcomes: dict[int, Outcome]  # By case number, including the cases that Halide did not accept.

    def score(self, check: str, *, stores_outside: bool | None = None) -> tuple[int, int]:
        """How many passed the check, out of how many that Halide accepted. A refusal or an exception is no pass."""
        accepted = [
            outcome
            for outcome in self.outcomes.values()
            if outcome.status == "accepted" and stores_outside in (None, outcome.stores_outside)
        ]
        return sum(check in outcome.passed for outcome in accepted), len(accepted)

    def cases(self, difference: str) -> list[int]:
        """The cases that show one class of difference, smallest program first."""
        found = [case for case, outcome in self.outcomes.items() if difference in outcome.differences]
        return sorted(found, key=lambda case: self.outcomes[case].length)

    def halide_summary(self) -> str:
        statuses = Counter(outcome.status for outcome in self.outcomes.values())
        return f"{len(self.outcomes)} programs. Halide: " + ", ".join(f"{n} {s}" for s, n in statuses.most_common())

    def summary(self) -> str:
        scores = {
            "values equal the oracle's": self.score("values"),
            "no sanitizer finding": self.score("sanitizer"),
            "same stores, stored where computed": self.score("stores", stores_outside=False),
            "same stores, stored further out": self.score("stores", stores_outside=True),
            "same realization boxes": self.score("boxes"),
            "same allocation sizes": self.score("allocations"),
        }
        lines = [self.halide_summary()]
        for label, (passed, total) in scores.items():
            lines.append(f"{label:36}{f'{passed / total:.2%}' if total else '-':>8}  {passed}/{total}")
        unmasked = sum(outcome.unmasked for outcome in self.outcomes.values())
        unknown = sum(outcome.unknown_allocations for outcome in self.outcomes.values())
        lines.append(f"programs whose masked vector stores were matched by lane count: {unmasked}")
        lines.append(f"Funcs left out because Halide's allocation size is unknown: {unknown}")
        for difference, meaning in CLASSES.items():
            cases = self.cases(difference)
            listed = " ".join(map(str, cases[:_LISTED])) + (" ..." if len(cases) > _LISTED else "")
            lines.append(f"{len(cases):5} {difference} ({meaning}) {listed}".rstrip())
        return "\n".join(lines)


def survey(
    examples: int,
    *,
    seed: int = 0,
    profile: str = "core",
    jobs: int = 1,
    cache: Path = DEFAULT_CACHE,
    halide_only: bool = False,
    progress: Callable[[], object] = lambda: None,
) -> Survey:
    """Compare cases 0, 1, 2... until Halide has accepted `examples` of them. Call it from the main thread."""
    run = partial(_case, seed, profile, cache, halide_only)
    outcomes: dict[int, Outcome] = {}
    missing = examples
    with contextlib.ExitStack() as stack:
        # Spawned, since forked processes would share the pipes of a worker that this one has already started.
        pool = stack.enter_context(multiprocessing.get_context("spawn").Pool(jobs)) if jobs > 1 else None
        while missing > 0:
            cases = range(len(outcomes), len(outcomes) + missing)
            for case, outcome in zip(cases, pool.imap(run, cases) if pool else map(run, cases), strict=True):
                outcomes[case] = outcome
                if outcome.status == "accepted":
                    missing -= 1
                    progress()
    return Survey(outcomes)


def _case(seed: int, profile: str, cache: Path, halide_only: bool, case: int) -> Outcome:
    return compare(generate(seed, case, profile), cache, halide_only=halide_only)
