"""A pipeline as a SPEC names it: where it came from, and its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.scripts.origin import Origin
from refhalide import Pipeline


@dataclass(frozen=True)
class Autoscheduler:
    name: str
    target: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class Spec:
    """`size` and `images` are defaults, which the command line overrides. `mins` is where the output starts.

    `values` are for its Params. With an `autoscheduler`, binding replaces the schedule.
    """

    pipeline: Pipeline
    source: Origin | None = None
    size: tuple[int, ...] | None = None
    mins: tuple[int, ...] | None = None
    images: Mapping[str, Path] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    autoscheduler: Autoscheduler | None = None
    notes: tuple[str, ...] = ()

    @property
    def origin(self) -> Origin | None:
        """The source, if running it gives the schedule that is checked."""
        if self.source is None or self.autoscheduler:
            return None
        return replace(self.source, overridden=frozenset(self.values))
