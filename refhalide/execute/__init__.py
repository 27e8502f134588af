"""Runs a loop nest, store by store, in real allocations."""

from refhalide.execute.findings import Finding
from refhalide.execute.run import query_bounds, replay
from refhalide.execute.statistics import FuncStats, Replay

__all__ = ["Finding", "FuncStats", "Replay", "query_bounds", "replay"]
