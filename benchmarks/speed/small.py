"""Random small schedules, as a fuzzer meets them: built, lowered and run once."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchmarks.speed.timing import ratio_row, row
from conformance.backends.halide import client
from conformance.fuzz.agreement.stores import count_stores
from conformance.fuzz.generation.profiles import PROFILES
from conformance.fuzz.generation.requests import numbered_request
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from refhalide import HalideError

PROGRAMS = 30
_LEAST_SPLITS, _MOST_STORES = 3, 5000
_TIMER = """
def seconds(_):
    import timeit
    return min(timeit.repeat(lambda: build().realize(SIZE), number=1, repeat=2))
"""


def measure(only: str) -> Iterator[str]:
    """The lines of this section."""
    yield "small: random schedules with three splits of one stage, and up to 5,000 stores. Halide's JIT / refhalide."
    pairs: list[tuple[float, float]] = []
    skipped = 0
    for script in itertools.islice(_scripts(), 3 * PROGRAMS):
        ours: dict[str, Any] = {}
        exec(script.replace("import halide as hl", "import refhalide as hl"), ours)
        try:
            pairs.append((client.call(script, "seconds", target="host"), ours["seconds"](None)))
        except HalideError:
            skipped += 1
        if len(pairs) == PROGRAMS:
            break
    if pairs:
        halide, replay = map(statistics.fmean, zip(*pairs, strict=True))
        ratios = [theirs / mine for theirs, mine in pairs]
        yield ratio_row(f"mean of {len(pairs)} programs", halide, replay, least=10)
        yield row("median ratio", f"the worst is {min(ratios):.2f}x", statistics.median(ratios), least=10)
    yield f"  Left out, since one side refused or crashed: {skipped}."


def _scripts() -> Iterator[str]:
    for number in itertools.count():
        request = numbered_request(PROFILES["loops"], 0, number)
        recipe = recipe_of(request)
        splits = Counter(step.stage for step in recipe.steps if step.name == "split")
        if max(splits.values(), default=0) >= _LEAST_SPLITS and 0 < count_stores(request) <= _MOST_STORES:
            yield script_of(recipe) + _TIMER
