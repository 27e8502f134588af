"""Progress bars. They appear only on a terminal, and only once the work has proved slow."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

DELAY_SECONDS = 0.5


@contextmanager
def counting(label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yields the function to call with each number of units done."""
    with tqdm(
        desc=label, total=total, unit=f" {unit}", unit_scale=True, disable=None, delay=DELAY_SECONDS, leave=False
    ) as bar:
        yield bar.update


@contextmanager
def waiting(label: str) -> Iterator[None]:
    """A running clock, for work that cannot say how much is left."""
    done = threading.Event()
    with tqdm(desc=label, bar_format="{desc}: {elapsed}", disable=None, delay=DELAY_SECONDS, leave=False) as bar:

        def tick() -> None:
            while not done.wait(DELAY_SECONDS):
                bar.update()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()
