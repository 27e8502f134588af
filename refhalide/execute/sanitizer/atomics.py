"""Finds an `atomic` update whose order changes an output, by running the nest again in other orders."""

import contextlib
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.execute.listeners import Listener
from refhalide.execute.sanitizer.findings import Finding
from refhalide.execute.sanitizer.reordering import ORDERS, TrustedUpdate, trusted_updates
from refhalide.execute.sanitizer.rounding import UpdateResults
from refhalide.ir.printing import show_value
from refhalide.ir.program import Request
from refhalide.lower import statements as st
from refhalide.support.errors import HalideError, show_point

# Fills the request's outputs from another body, without the sanitizer.
Rerun = Callable[[st.Block, Sequence[Listener]], object]


class OrderCheck:
    """Made before the replay, to keep the outputs' starting contents."""

    def __init__(self, request: Request, body: st.Block, rerun: Rerun) -> None:
        self._request = request
        self._body = body
        self._rerun = rerun
        self._updates = list(trusted_updates(body))
        self._start = self._saved()

    def verify(self) -> list[str]:
        """Called after the replay, whose outputs it leaves as they are. Raises a Finding, or returns caveats."""
        result = self._saved()
        try:
            for update in self._updates:
                for name, order in ORDERS.items():
                    if change := self._change(update, update.reordered(self._body, order), result):
                        raise _finding(update, name, change)
        finally:
            self._restore(result)
        titles = dict.fromkeys(update.stage.title for update in self._updates)
        return [
            f"It is taken on trust that the order of {title} does not matter. "
            f"On this data, it did not in {len(ORDERS)} other orders."
            for title in titles
        ]

    def _change(self, update: TrustedUpdate, reordered: st.Block, result: Sequence[NDArray[Any]]) -> str | None:
        try:
            self._run(reordered)
        except HalideError as error:
            return f"the run fails: {error.message.removesuffix('.')}"
        change = next(self._differences(result), None)
        if change and any(type_.is_float for type_ in update.stage.function.types):
            first = UpdateResults(update.stage)
            second = UpdateResults(update.stage)
            self._run(self._body, first)
            self._run(reordered, second)
            if first.agrees_with(second):
                return None
        return change

    def _run(self, body: st.Block, *listeners: Listener) -> None:
        self._restore(self._start)
        # Whatever the pipeline prints, it has printed once already.
        with contextlib.redirect_stdout(io.StringIO()):
            self._rerun(body, listeners)

    def _differences(self, result: Sequence[NDArray[Any]]) -> Iterator[str]:
        """The first point of each output that is no longer as in `result`."""
        for element, before in zip(self._request.elements(), result, strict=True):
            array = element.of(self._request)
            now = array.data
            differs = (now != before) & ((now == now) | (before == before))
            if differs.any():
                offset = np.argwhere(differs.T)[0][::-1]
                where = show_point(element.name, (offset + np.array(array.mins, int)).tolist())
                new, old = (show_value(element.type, each[tuple(offset)].item()) for each in (now, before))
                yield f"{where} is {new}, and not {old}"

    def _saved(self) -> list[NDArray[Any]]:
        if not self._updates:
            return []
        return [element.of(self._request).data.copy() for element in self._request.elements()]

    def _restore(self, saved: Sequence[NDArray[Any]]) -> None:
        for element, data in zip(self._request.elements(), saved, strict=False):
            element.of(self._request).data[...] = data


def _finding(update: TrustedUpdate, order: str, change: str) -> Finding:
    loops = " and ".join(dict.fromkeys(f"the {loop.loop.kind.value} loop {loop.title}" for loop in update.loops))
    message = (
        f"The iterations of {update.stage.title} race: each is atomic, but the result depends on their order. "
        f"With {loops} run {order}, {change}."
    )
    return Finding("race", message, update.stage.definition.source)
