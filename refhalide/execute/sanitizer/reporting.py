"""Words a fault of one store: the stage, the point and the loop indices."""

from collections.abc import Callable, Sequence
from typing import Any

from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Frame, at_lane
from refhalide.execute.sanitizer.findings import Finding, Kind
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stage
from refhalide.support.errors import show_point

# Most poison never reaches an output, so its finding is worded only on demand.
LazyFinding = Callable[[], Finding]


class Reporter:
    """Makes the findings of a stage's store, which lies inside `frames`."""

    def __init__(self, stage: Stage, frames: Sequence[Frame]) -> None:
        self._stage = stage
        self._loops = [(frame.loop, frame.slot) for frame in frames if frame.loop]

    def finding(
        self, values: Values, kind: Kind, verb: str, target: Target, point: Sequence[Any], lane: int, reason: str
    ) -> LazyFinding:
        """Captures the loop indices and the point of one lane, as they are now."""
        indices = [(loop, at_lane(values[slot], lane)) for loop, slot in self._loops]
        coordinates = [at_lane(coordinate, lane) for coordinate in point]

        def worded() -> Finding:
            loops = ", ".join(f"{loop.title} = {index}" for loop, index in indices)
            what = f"{self._stage.title} {verb} {show_point(target.label, coordinates)}, {reason}"
            return Finding(kind, f"{what}, at {loops}." if loops else f"{what}.", self._stage.definition.source)

        return worded
