"""Does a backend compute what the oracle says that a pipeline means?"""

import importlib
from typing import TYPE_CHECKING, Any

from refhalide.support.neighbours import our_packages

if TYPE_CHECKING:
    from conformance import strategies
    from conformance.backends.protocol import Backend, Job
    from conformance.teaching.explaining import explain
    from conformance.verdict.checking import assert_conforms, check
    from conformance.verdict.gradients import check_gradient
    from conformance.verdict.report import Report, Result

__all__ = ["Backend", "Job", "Report", "Result", "assert_conforms", "check", "check_gradient", "explain", "strategies"]

_HOMES = {
    "backends.protocol": ("Backend", "Job"),
    "teaching.explaining": ("explain",),
    "verdict.checking": ("assert_conforms", "check"),
    "verdict.gradients": ("check_gradient",),
    "verdict.report": ("Report", "Result"),
}


def __getattr__(name: str) -> Any:
    """Nothing is loaded until it is asked for, since the golden fixture needs little of this package."""
    if name == "strategies":
        with our_packages():
            return importlib.import_module(f"{__name__}.strategies")
    for home, names in _HOMES.items():
        if name in names:
            with our_packages():
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
