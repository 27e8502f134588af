"""--extern: the values of extern stages and functions, from a Python model or from a shared library."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import oracle
from conformance.backends.plain import plain_request
from conformance.scripts.running import running
from conformance.spec.extern_libraries import Region, function_in, stage_in
from refhalide import Buffer, Expr, Func, Pipeline
from refhalide.execute import query_bounds
from refhalide.interop.hlpipe.externs import Extern
from refhalide.ir.program import Program, Request
from refhalide.lang.running.requests import bind_request, bound_input, bound_params
from refhalide.support.errors import HalideError, UnsupportedError, UsageError


class Models:
    """Each of `paths` is a Python file or a shared library. The first that has a name is used for it."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._sources = [_opened(path) for path in paths]

    def model_of(self, extern: Extern) -> Callable[..., Any] | None:
        for source in self._sources:
            if not extern.obstacle and callable(found := getattr(source, extern.name, None)):
                if not isinstance(source, ctypes.CDLL):
                    return found  # type: ignore[no-any-return]
                return stage_in(found, extern) if extern.is_stage else function_in(found, extern)
        return None


def _opened(path: Path) -> Any:
    if path.suffix == ".py":
        with running(path, "__refhalide_externs__") as module:
            return module
    try:
        return ctypes.CDLL(str(path.absolute() if path.exists() else path))
    except OSError as error:
        raise UsageError(f"--extern takes a Python file or a shared library: {error}.") from error


def called_by(program: Program, externs: Sequence[Extern]) -> list[Extern]:
    """Those whose results it reads."""
    return [each for each in externs if any(result._symbol in program.images for result in each.results)]


def lacking(func: Func, externs: Sequence[Extern], models: Models) -> Extern | None:
    """One that the Func depends on, and that has no model."""
    for extern in called_by(Pipeline(func)._freeze(), externs):
        if models.model_of(extern) is None:
            return extern
        for argument in extern.arguments:
            if isinstance(argument, Func) and (found := lacking(argument, externs, models)):
                return found
    return None


def no_model(extern: Extern) -> UnsupportedError:
    return UnsupportedError(
        f"It calls {extern}, which needs native code. "
        + (extern.obstacle or "Give its library, or a model of it, with --extern.")
    )


def supply(pipeline: Pipeline, target: Any, externs: Sequence[Extern], models: Models, is_scheduled: bool) -> None:
    """Binds the results of each extern that realizing `target` reads. Their own arguments come from the oracle."""
    if not (called := called_by(pipeline._freeze(), externs)):
        return
    request = _without(called, pipeline, target)
    regions = query_bounds(request if is_scheduled else plain_request(request, True), enlarge=not request.supplied)
    values = []
    for extern in called:
        wanted = [regions[each._symbol] for each in extern.results if each._symbol in regions]
        lows = np.min([mins for mins, _ in wanted], axis=0).astype(int).tolist()
        ends = np.max([np.add(*each) for each in wanted], axis=0).astype(int).tolist()
        region = [(low, end - low) for low, end in zip(lows, ends, strict=True)]
        arrays = _results(extern, region, externs, models)
        values += [(result, array, lows) for result, array in zip(extern.results, arrays, strict=True)]
    # Only now, since working out one extern's arguments binds the others.
    for result, array, lows in values:
        buffer = Buffer(array)
        buffer.set_min(lows)
        result.set(buffer)


def _without(called: Sequence[Extern], pipeline: Pipeline, target: Any) -> Request:
    program = pipeline._freeze()
    unknown = {result._symbol for extern in called for result in extern.results}
    inputs = {symbol: bound_input(image) for symbol, image in program.images.items() if symbol not in unknown}
    return replace(bind_request(program, target, inputs, bound_params(program)), result=None)


def _results(extern: Extern, region: Region, externs: Sequence[Extern], models: Models) -> list[NDArray[Any]]:
    model = models.model_of(extern)
    if model is None:
        raise no_model(extern)
    shape = tuple(extent for _, extent in reversed(region))
    dtypes = [each._symbol.type.dtype for each in extern.results]
    arguments = [_argument(each, externs, models) for each in extern.arguments]
    try:
        if extern.is_stage:
            returned = model(region, *arguments)
        else:
            columns = [read(region).ravel().tolist() for read in arguments]
            points = zip(*columns, strict=True) if columns else [()]
            returned = np.array([model(*point) for point in points]).reshape(shape)
        arrays = returned if isinstance(returned, tuple) else (returned,)
        pairs = zip(arrays, dtypes, strict=True)
        return [np.array(np.broadcast_to(array, shape)).astype(dtype) for array, dtype in pairs]
    except HalideError:
        raise
    except Exception as error:
        raise UnsupportedError(f"The model of {extern} failed with {type(error).__name__}: {error}") from error


def _argument(given: Any, externs: Sequence[Extern], models: Models) -> Any:
    """A number, or a function from a region to its values."""
    if isinstance(given, Expr):
        scalar = Func("argument")
        scalar[()] = given
        return _read(scalar, externs, models, [])[()].item()
    if not isinstance(given, Func):
        buffer = given if isinstance(given, Buffer) else given.get()
        return lambda region: np.asarray(buffer.cropped(list(region)) if region else buffer)
    return partial(_read, given, externs, models)


def _read(func: Func, externs: Sequence[Extern], models: Models, region: Region) -> Any:
    buffers = [Buffer(type_, [extent for _, extent in region]) for type_ in func.types()]
    for buffer in buffers:
        buffer.set_min([low for low, _ in region])
    supply(Pipeline(func), buffers, externs, models, is_scheduled=False)
    oracle.realize(func, buffers)
    arrays = tuple(map(np.asarray, buffers))
    return arrays if len(arrays) > 1 else arrays[0]
