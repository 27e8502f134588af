"""What one check found of one program."""

from typing import NamedTuple

from conformance.verdict.report import Result

SAME = "same"
DIFFERENT = "different"


class Outcome(NamedTuple):
    """Outcomes are counted by `check` and `label`. `is_failure` is for wrong values and faults."""

    check: str
    label: str
    detail: str = ""
    is_failure: bool = False


def of_result(result: Result) -> Outcome:
    """A backend's verdict, as the outcome of a check that has the backend's name."""
    is_partial = result.status == "match" and result.undecided_points
    label = "match, with undecided points" if is_partial else str(result.cause or result.status)
    return Outcome(result.backend, label, result.message, result.cause is not None)


def of_difference(check: str, difference: str) -> Outcome:
    """`difference` is empty if there is none."""
    return Outcome(check, DIFFERENT if difference else SAME, difference)
