"""A Python function from arrays to arrays: a hand-written numpy, OpenCV or PyTorch port."""

import inspect
from collections.abc import Callable
from typing import Any

from conformance.backends.protocol import Job
from refhalide.support.errors import UsageError

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class FunctionBackend:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def run(self, job: Job) -> Any:
        """Inputs and Params go by name. A pipeline's only input may go to the first parameter, whatever its name."""
        offered = {"size": job.size, "mins": job.mins, **job.params, **job.inputs}
        try:
            signature = inspect.signature(self._function)
        except ValueError:
            # A compiled function may not say what it takes.
            return self._function(*job.inputs.values(), *job.params.values())
        parameters = list(signature.parameters.values())
        named = {each.name: offered[each.name] for each in parameters if each.name in offered and each.kind in _BY_NAME}
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            named |= job.params | job.inputs
        unnamed = [data for name, data in job.inputs.items() if name not in named and len(job.inputs) == 1]
        first = unnamed if parameters and parameters[0].name not in named else []
        try:
            signature.bind(*first, **named)
        except TypeError as error:
            name = getattr(self._function, "__name__", "The function")
            raise UsageError(
                f"{name}{signature} cannot be called: {error}. Name its parameters from: {', '.join(offered)}."
            ) from None
        return self._function(*first, **named)


class GivenOutputs:
    """A backend whose outputs were computed beforehand."""

    def __init__(self, outputs: Any) -> None:
        self._outputs = outputs

    def run(self, job: Job) -> Any:
        return self._outputs
