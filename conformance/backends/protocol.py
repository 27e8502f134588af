"""What a backend is given, and what it must do."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from conformance.recipes.portable import for_halide, is_plain_halide
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from conformance.scripts.origin import Origin
from conformance.support.layouts import copy_of
from conformance.support.settings import Settings
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Request

_Made = TypeVar("_Made")


class Build(ExitStack):
    """What a backend keeps between the jobs of one check, which differ only in their data, sizes and Params."""

    def __init__(self) -> None:
        super().__init__()
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What `make` returned for the first job that had this key."""
        if key not in self._made:
            self._made[key] = make()
        return cast(_Made, self._made[key])


class Job:
    """One run of one pipeline, as a backend's `run` is given it.

    `size` and `mins` are the first output's extents and minimum coordinates, x first as in Halide. `dtypes` has the
    type of each array to return. Arrays have numpy's axes, `[c, y, x]`. `fast_math` asks for Halide's default float
    build, and not its StrictFloat one. `timeout` is the number of seconds allowed to another process.
    """

    def __init__(
        self, request: Request, settings: Settings, origin: Origin | None = None, build: Build | None = None
    ) -> None:
        self._request = request
        # Whoever runs the job closes its own build, and whoever gave it another closes that.
        self._own_build = Build()
        self._build = self._own_build if build is None else build
        self._notes = list[str]()
        # Said only of a failure.
        self._hints = list[str]()
        self._unreached = list[str]()
        # Why wrong values would not be the backend's fault.
        self._doubt = ""
        self._origin = origin if is_plain_halide(request.program) else None
        self._settings = settings
        self._outputs = [array for arrays in request.outputs.values() for array in arrays]
        self.size: tuple[int, ...] = self._outputs[0].data.shape
        self.mins: tuple[int, ...] = self._outputs[0].mins
        self.dtypes: tuple[np.dtype[Any], ...] = tuple(array.data.dtype for array in self._outputs)
        self.fast_math: bool = settings.fast_math
        self.timeout: float = settings.timeout

    @property
    def _inputs(self) -> dict[ImageSymbol, Array]:
        return {symbol: array for symbol, array in self._request.inputs.items() if symbol.role == "input"}

    @cached_property
    def inputs(self) -> dict[str, NDArray[Any]]:
        """A copy of each ImageParam's data, by name."""
        return {symbol.name: copy_of(array).data.T for symbol, array in self._inputs.items()}

    @property
    def input_mins(self) -> dict[str, tuple[int, ...]]:
        """The minimum coordinates of each input, x first, by name."""
        return {symbol.name: array.mins for symbol, array in self._inputs.items()}

    @property
    def params(self) -> dict[str, bool | int | float]:
        """The value of each Param, by name."""
        return {each.name: bool(value) if each.type.is_bool else value for each, value in self._request.params.items()}

    @cached_property
    def script(self) -> str:
        """Python for real Halide, whose `build()` returns the scheduled Func or Pipeline with its inputs bound."""
        recipe, notes = for_halide(recipe_of(self._request))
        self._notes += notes
        return script_of(recipe)

    def note(self, sentence: str) -> None:
        """Adds a sentence to this run's verdict, such as which device it ran on."""
        self._notes.append(sentence)


class Backend(Protocol):
    """Anything that computes a pipeline's outputs, to be checked against the oracle. It needs only a `run` method.

    Two attributes are optional: `name`, for reports, and `compiles`. Set that to True if the backend runs whatever
    `job.script` holds, and so can be given other schedules and other pipelines.
    """

    def run(self, job: Job) -> NDArray[Any] | Sequence[NDArray[Any]]:
        """Returns an array for each output, and for each element of a Tuple.

        Raise `refhalide.UnsupportedError` for what cannot be run here, and `refhalide.HalideError` to refuse the
        program. Any other exception is a fault of the backend.
        """


def takes_any_shape(backend: Backend) -> bool:
    """Whether its code is told the mins and extents of its buffers, and refuses those that it cannot take."""
    return compiles(backend) or bool(getattr(backend, "takes_any_shape", False))


def compiles(backend: Backend) -> bool:
    """Whether the backend can be given other schedules and other pipelines."""
    return bool(getattr(backend, "compiles", False))
