"""Runs a loop nest, store by store, in real allocations."""

from refhalide.execute.findings import Finding
from refhalide.execute.queries import query_bounds
from refhalide.execute.run import replay
from refhalide.execute.statistics import FuncStats, Replay

__all__ = ["Finding", "FuncStats", "Replay", "query_bounds", "replay"]
