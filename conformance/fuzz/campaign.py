"""Many trials: handing them out, counting them, and keeping one reproducer for each kind of failure."""

import itertools
import re
import sys
import time
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from conformance.fuzz.trials import Failure, Plan, Trial, run_trials, shrink_failure
from conformance.support import progress
from refhalide.support.files import make_folder, write_text
from refhalide.support.wording import counted

Task = TypeVar("Task")
Done = TypeVar("Done")
_TRIALS_PER_TASK = 4


@dataclass
class Group:
    """Like failures. `best` is the shortest, and is what `path` holds."""

    best: Failure
    numbers: list[int]
    path: Path
    is_shrunk: bool = False


@dataclass
class Campaign:
    """Results are taken in the trials' order, so they do not depend on how many processes there are."""

    plan: Plan
    folder: Path
    trials: int = 0
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    reached: Counter[str] = field(default_factory=Counter)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    groups: dict[tuple[str, str], Group] = field(default_factory=dict)
    crashes: dict[str, list[int]] = field(default_factory=dict)
    _wordings: dict[str, str] = field(default_factory=dict)

    def search(
        self, numbers: Iterable[int], total: int | None, seconds: float, pool: Executor | None, width: int
    ) -> None:
        """Runs the trials with these numbers, and starts none after `seconds`."""
        deadline = time.monotonic() + seconds
        remaining = iter(numbers)
        size = _TRIALS_PER_TASK if pool else 1
        tasks = iter(lambda: list(itertools.islice(remaining, size)) if time.monotonic() < deadline else [], [])
        with progress.counting("fuzz", total, "trials") as advance:
            for trials in _in_order(partial(run_trials, self.plan), tasks, pool, width):
                for trial in trials:
                    self._count(trial)
                advance(len(trials))

    def shrink(self, most: int, pool: Executor | None, width: int) -> None:
        """Wrong values come before crashes, and common kinds before rare ones. Groups that turn out alike merge."""
        chosen = self.ranked()[:most]
        if chosen:
            saved = f"{counted(len(self.groups), 'kind')} of failure in {self.folder}"
            print(f"Saved {saved}. Shrinking {len(chosen)}, which may take minutes each.", file=sys.stderr)
        with progress.counting("shrink", len(chosen), "failures") as advance:
            shrunk = _in_order(partial(shrink_failure, self.plan), [each.best for each in chosen], pool, width)
            for group, failure in zip(chosen, shrunk, strict=True):
                self._regroup(group, failure)
                advance(1)

    def ranked(self) -> list[Group]:
        """Wrong values first, and then the commonest."""
        return sorted(
            self.groups.values(), key=lambda each: (each.best.status != "mismatch", -len(each.numbers), each.numbers[0])
        )

    def _count(self, trial: Trial) -> None:
        self.trials += 1
        self.reached += trial.reached
        for name, status in trial.statuses.items():
            self.statuses.setdefault(name, Counter())[status] += 1
        for name, reason in trial.reasons.items():
            # Reasons that differ only in their numbers are counted under the first.
            text = " ".join(reason.split())
            first = self._wordings.setdefault(re.sub(r"-?\b\d+", "N", text)[:110], text[:110])
            self.reasons[trial.statuses[name], first] += 1
        if trial.crash:
            self.crashes.setdefault(trial.crash, []).append(trial.number)
        for failure in trial.failures:
            self._keep(failure, [failure.number], is_shrunk=False)

    def _regroup(self, old: Group, failure: Failure) -> None:
        key = old.best.backend, old.best.signature
        if key == (failure.backend, failure.signature):
            self._keep(failure, [], is_shrunk=True)
        elif old.is_shrunk:
            # Another group has merged into this one meanwhile.
            self._keep(failure, [failure.number], is_shrunk=True)
            old.numbers.remove(failure.number)
        else:
            self._keep(failure, self.groups.pop(key).numbers, is_shrunk=True)
            old.path.unlink(missing_ok=True)

    def _keep(self, failure: Failure, numbers: Sequence[int], is_shrunk: bool) -> None:
        """The file is written at once, so that a run which is killed has lost nothing."""
        key = failure.backend, failure.signature
        group = self.groups.setdefault(key, Group(failure, [], self._path(failure)))
        is_shorter = len(failure.script) < len(group.best.script)
        is_better = not group.numbers or (is_shorter if is_shrunk == group.is_shrunk else is_shrunk)
        group.numbers = sorted([*group.numbers, *numbers])
        if is_better:
            make_folder(self.folder)
            write_text(group.path, failure.script + failure.evidence)
            group.best = failure
            group.is_shrunk = is_shrunk

    def _path(self, failure: Failure) -> Path:
        """Runs and shards may share a folder, so the name tells apart all that could make two files differ."""
        family = re.sub(r"\W+", "_", failure.backend.partition(":")[0])
        mark = zlib.crc32(repr((self.plan, failure.backend, failure.signature)).encode()) & 0xFFFF
        return self.folder / f"{family}_{failure.status}_{self.plan.seed}_{failure.number}_{mark:04x}.py"


def _in_order(work: Callable[[Task], Done], tasks: Iterable[Task], pool: Executor | None, width: int) -> Iterator[Done]:
    """Tasks are drawn only a little ahead of their results, since there may be no end to them."""
    if pool is None:
        yield from map(work, tasks)
        return
    running: deque[Future[Done]] = deque()
    remaining = iter(tasks)
    while True:
        while sum(not each.done() for each in running) < 2 * width and (task := next(remaining, None)) is not None:
            running.append(pool.submit(work, task))
        if not running:
            return
        if running[0].done():
            yield running.popleft().result()
        else:
            wait([each for each in running if not each.done()], timeout=1, return_when=FIRST_COMPLETED)
