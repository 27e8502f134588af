"""Does a backend compute what the oracle says that a pipeline means?"""

from conformance.backends.protocol import Backend, Job
from conformance.checking import assert_conforms, check
from conformance.report import Report, Result

__all__ = ["Backend", "Job", "Report", "Result", "assert_conforms", "check"]
