"""Does a backend compute what the oracle says that a pipeline means?"""

from conformance.checking import assert_conforms, check
from conformance.report import Report, Result

__all__ = ["Report", "Result", "assert_conforms", "check"]
