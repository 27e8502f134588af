"""Outputs that have already been computed, so that they can be judged as any backend's are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from conformance.backends.protocol import Job


@dataclass(frozen=True)
class Finished:
    """The arrays have numpy's axes."""

    arrays: Sequence[NDArray[Any]]

    def run(self, job: Job) -> Sequence[NDArray[Any]]:
        return list(self.arrays)
