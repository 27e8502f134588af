"""The kinds of error, kept apart so that tools can tell whose fault one is."""

from collections.abc import Sequence

from refhalide.support.source import SourceLine


class HalideError(Exception):
    """An invalid program or a failed run-time check. As in Halide, one `except` catches every kind."""

    def __init__(self, message: str, source: SourceLine | None = None) -> None:
        super().__init__(message, source)
        self.message = message
        self.source = source

    def __str__(self) -> str:
        if self.source is None:
            return self.message
        quoted = f": {self.source.text}" if self.source.text else ""
        return f"{self.message}\n  at {self.source}{quoted}"


class ScheduleError(HalideError):
    """A schedule that is illegal, or that would change the answer."""


class UndefinedError(HalideError):
    """The algorithm does something that Halide leaves undefined, so no value is the right one."""


class InputBoundsError(UndefinedError):
    """A read outside an input."""


class UnsupportedError(HalideError):
    """A valid use of Halide that refhalide does not cover."""


class AnalysisLimit(UnsupportedError):
    """The program may well be right, and refhalide's own analysis cannot show it."""

    def __init__(self, claim: str, source: SourceLine | None = None) -> None:
        super().__init__(f"refhalide cannot prove {claim}, so it cannot replay this schedule. Halide may.", source)
        self.args = (claim, source)


class UsageError(HalideError):
    """A bad argument or a bad file."""


def show_point(name: str, point: Sequence[int]) -> str:
    return f"{name}({', '.join(str(coordinate) for coordinate in point)})"


def show_region(mins: Sequence[int], extents: Sequence[int]) -> str:
    return " x ".join(f"[{low}, {low + extent - 1}]" for low, extent in zip(mins, extents, strict=True)) or "[]"


def boundary_advice(image: str) -> str:
    return (
        f"Give it a boundary condition, such as hl.BoundaryConditions.repeat_edge({image}), or clamp the index, or "
        "ask for a smaller output. select does not guard a read: both of its arms are evaluated."
    )
