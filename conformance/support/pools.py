"""Where work runs: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from conformance.support.cleanup import clean_up_and_die
from refhalide.support.errors import UnsupportedError, UsageError

_CONNECT_SECONDS = 15


@contextmanager
def pool_of(jobs: int, scheduler: str | None) -> Iterator[tuple[Executor | None, int]]:
    """The pool, if there is one, and how many tasks it runs at once."""
    if scheduler:
        with _cluster(scheduler) as found:
            yield found
    elif jobs == 1:
        yield None, 1
    else:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_child)
        try:
            yield pool, jobs
        except BaseException:
            for child in multiprocessing.active_children():
                child.terminate()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _prepare_child() -> None:
    """The parent handles Ctrl-C. If the parent is killed outright, its children follow."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, clean_up_and_die)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise UnsupportedError("--scheduler needs Dask. Run: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not (workers := len(client.nthreads())):
            raise UnsupportedError(f"The Dask scheduler at {address} has no workers.")
        yield client.get_executor(pure=False), workers
