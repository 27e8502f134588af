"""The machine, and what each kind of work costs on it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """The cycles were fitted to times measured on a Zen 3 with AVX2. Each `_cycles` is for one of a kind of work."""

    cores: int = 2
    gigahertz: float = 3.0
    vector_bytes: int = 32
    line_bytes: int = 64
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    l3_bytes: int = 16 << 20
    operation_cycles: float = 0.22
    choice_cycles: float = 1.5
    vector_operation_cycles: float = 0.38
    access_cycles: float = 0.23
    strided_lane_cycles: float = 0.64
    gathered_lane_cycles: float = 5.7
    latency_cycles: float = 2.3
    iteration_cycles: float = 0.57
    loop_cycles: float = 2.7
    allocation_cycles: float = 62.0
    fresh_page_cycles: float = 320.0
    task_cycles: float = 77.0
    launch_cycles: float = 5500.0
    l1_line_cycles: float = 0.96
    l2_line_cycles: float = 1.3
    l3_line_cycles: float = 19.0
    l1_jump_cycles: float = 0.89
    l2_jump_cycles: float = 1.6
    l3_jump_cycles: float = 20.0

    @property
    def caches(self) -> dict[str, int]:
        return {"l1": self.l1_bytes, "l2": self.l2_bytes, "l3": self.l3_bytes}

    def milliseconds(self, kind: str, amount: float) -> float:
        return amount * float(getattr(self, f"{kind}_cycles")) / self.gigahertz / 1e6


# The heading under which each kind of work is reported. A line is one that a cache fetches in order, and a jump is one
# that no prefetcher saw coming. A choice is a min, max or select outside a vector.
HEADINGS = {
    **dict.fromkeys(("operation", "choice", "vector_operation", "access", "latency"), "arithmetic"),
    **dict.fromkeys(("strided_lane", "gathered_lane"), "gathers"),
    **dict.fromkeys(("iteration", "loop"), "loops"),
    **dict.fromkeys(("allocation", "fresh_page"), "allocation"),
    **dict.fromkeys(("task", "launch"), "tasks"),
    **dict.fromkeys((f"l{level}_{kind}" for level in "123" for kind in ("line", "jump")), "cache misses"),
}
