"""Runs a loop nest in real allocations: store by store, or with its independent loops as numpy axes."""

from refhalide.execute.queries import query_bounds
from refhalide.execute.run import replay
from refhalide.execute.sanitizer.findings import Finding
from refhalide.execute.statistics import FuncStats, Replay

__all__ = ["Finding", "FuncStats", "Replay", "query_bounds", "replay"]
