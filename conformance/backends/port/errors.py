"""An error as plain data, since the other process may be unable to import its class."""

from conformance.errors import BackendFault, FailureKind, cause_of
from conformance.support.workers import Message
from refhalide.support import errors


def error_message(error: errors.HalideError) -> Message:
    """The error's class gives way to the nearest of refhalide's own."""
    nearest = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
    cause = cause_of(error)
    return {
        "error": nearest.__name__,
        "message": str(error.message),
        "source": error.source,
        "cause": cause and (cause.kind.value, cause.detail),
    }


def error_of(message: Message) -> errors.HalideError:
    if message["cause"]:
        kind, detail = message["cause"]
        return BackendFault(FailureKind(kind), message["message"], message["source"], detail)
    error_class: type[errors.HalideError] = getattr(errors, message["error"])
    return error_class(message["message"], message["source"])
