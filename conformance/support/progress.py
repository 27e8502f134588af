"""Progress bars. They appear only on a terminal, and only once the work has proved slow."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

DELAY_SECONDS = 0.5
# To tqdm, None means hidden unless on a terminal.
_is_hidden: ContextVar[bool | None] = ContextVar("is_hidden", default=None)


@contextmanager
def hidden() -> Iterator[None]:
    """For work that is one step of a longer bar."""
    token = _is_hidden.set(True)
    try:
        yield
    finally:
        _is_hidden.reset(token)


@contextmanager
def counting(label: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yields the function to call with each number of units done."""
    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=(total or 0) > 100_000,
        disable=_is_hidden.get(),
        delay=DELAY_SECONDS,
        leave=False,
    ) as bar:
        yield bar.update


@contextmanager
def waiting(label: str) -> Iterator[Callable[[Callable[[], float]], None]]:
    """A running clock. It becomes a bar once the function that it yields is given a way to ask what share is done."""
    done = threading.Event()
    gauges = list[Callable[[], float]]()
    with tqdm(
        desc=label, bar_format="{desc}: {elapsed}", disable=_is_hidden.get(), delay=DELAY_SECONDS, leave=False
    ) as bar:

        def tick() -> None:
            while not done.wait(DELAY_SECONDS):
                if gauges and (share := gauges[-1]()):
                    bar.total = 1.0
                    bar.n = share
                    bar.bar_format = "{l_bar}{bar}| {elapsed}"
                    bar.refresh()
                else:
                    bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        if not bar.disable:
            clock.start()
        try:
            yield gauges.append
        finally:
            done.set()
            if clock.is_alive():
                clock.join()
