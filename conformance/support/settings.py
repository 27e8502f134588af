"""How a check is run and judged."""

import enum
import math
from dataclasses import dataclass
from pathlib import Path

from refhalide.support.errors import UsageError

TIMEOUT_SECONDS = 120.0


class Growth(enum.IntEnum):
    """When code compiled ahead of time gets a larger output than was asked for, as it does under the JIT.

    IF_SHIFTED is for an output narrower than a shifted tile. Otherwise, a tail that runs past a buffer is a finding.
    """

    NEVER = 0
    IF_SHIFTED = 1
    ALWAYS = 2


@dataclass(frozen=True)
class Settings:
    """`ulp` and `atol` replace the oracle's intervals. `timeout` is for one run of one backend.
    With `full`, the oracle has no time limit, unless `oracle_seconds` sets one.

    `keep` is a folder for a backend's intermediate files.

    `is_further_data` says that the data is of our own choosing, and not what a tolerance was chosen for.
    """

    full: bool = False
    ulp: int | None = None
    atol: float = 0
    fast_math: bool = False
    timeout: float = TIMEOUT_SECONDS
    keep: Path | None = None
    growth: Growth = Growth.ALWAYS
    oracle_seconds: float | None = None
    is_further_data: bool = False

    @property
    def has_tolerance(self) -> bool:
        return self.ulp is not None or self.atol > 0

    def __post_init__(self) -> None:
        if self.ulp is not None and not (isinstance(self.ulp, int) and 0 <= self.ulp < 2**31):
            raise UsageError(f"ulp must be a whole number from 0 to 2**31, and it is {self.ulp!r}.")
        if not 0 <= self.atol < math.inf:
            raise UsageError(f"atol must be finite and not negative, and it is {self.atol!r}.")
        if not 0 < self.timeout <= 1e6:
            raise UsageError(f"timeout must be above 0 and at most a million seconds, and it is {self.timeout!r}.")
