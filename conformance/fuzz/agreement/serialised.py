"""Does a program that real Halide has serialised do, when read back, what it does when built directly?"""

import random
from typing import Any

import refhalide as hl
from conformance.backends.halide import client
from conformance.fuzz.agreement.outcome import SAME, Outcome
from conformance.fuzz.agreement.traces import Store, Trace, first_difference
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from conformance.support.layouts import copy_of
from conformance.support.settings import TIMEOUT_SECONDS
from conformance.verdict.reference import with_own_outputs
from refhalide.execute import replay
from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.ir.program import Array, Request
from refhalide.ir.types import ScalarType
from refhalide.lang.expressions.types import public_type
from refhalide.support.errors import HalideError, UnsupportedError
from refhalide.view.traces.limits import check_size

# Halide's rfactor also guards the merging update, and ours merges the identity.
FACTORED = "same values, and other stores under rfactor"
_CHECK = "read back"
_UNBUILT = Outcome("left out", "Halide would not build it")
_DAMAGED_COPIES = 10


def round_trip(request: Request) -> list[Outcome]:
    """Compares the values, and the stores in order."""
    if (data := _serialised(request)) is None:
        return [_UNBUILT]
    values, stores = _observed(request)
    try:
        twin_values, twin_stores = _observed(_reloaded(request, data))
    except HalideError as error:
        return [Outcome(_CHECK, "refused", str(error), is_failure=True)]
    if values != twin_values:
        return [Outcome(_CHECK, "other values", is_failure=True)]
    if stores == twin_stores:
        return [Outcome(_CHECK, SAME)]
    is_factored = any(each.name == "rfactor" for each in request.program.directives)
    label = FACTORED if is_factored else "other stores"
    return [Outcome(_CHECK, label, first_difference(stores, twin_stores), is_failure=not is_factored)]


def damage(request: Request) -> list[Outcome]:
    """Loads and runs damaged copies of the file."""
    if (data := _serialised(request)) is None:
        return [_UNBUILT]
    dice = random.Random(data)
    return [Outcome("damaged copies", fate_of(damaged(data, dice))) for _ in range(_DAMAGED_COPIES)]


def _serialised(request: Request) -> bytes | None:
    task = {"do": "serialise", "script": script_of(recipe_of(request))}
    try:
        return bytes(client.ask(task, TIMEOUT_SECONDS)["serialised"])
    except UnsupportedError:
        raise
    except HalideError:
        return None


def _reloaded(request: Request, data: bytes) -> Request:
    """With inputs and Params of its own, bound to the same values."""
    inputs: dict[str, Any] = {}
    for param, value in request.params.items():
        inputs[param.name] = hl.Param(public_type(param.type), param.name, value)
    for image, array in request.inputs.items():
        if image.role == "input":
            inputs[image.name] = hl.ImageParam(public_type(image.type), image.dimensions, image.name)
            inputs[image.name].set(_buffer(image.type, array))
            # The file has lost the constraints, and with them any leave to have a stride.
            inputs[image.name]._constraints.clear()
    pipeline = deserialize_pipeline(data, inputs)
    types = [type_ for func in request.outputs for type_ in request.program.functions[func].types]
    arrays = [array for each in request.outputs.values() for array in each]
    return pipeline._request(list(map(_buffer, types, arrays)) if request.supplied else list(arrays[0].data.shape))


def _buffer(type_: ScalarType, array: Array) -> hl.Buffer:
    return hl.Buffer(public_type(type_), [])._view(copy_of(array).data, array.mins)


def _observed(request: Request) -> tuple[list[bytes], list[Store]]:
    """The outputs and the stores. Funcs are numbered as they first appear, since their names differ."""
    request = with_own_outputs(request)
    trace = Trace()
    replay(request, sanitize=True, listeners=[trace])
    numbers: dict[str, int] = {}
    stores = [Store(f"f{numbers.setdefault(func, len(numbers))}", point) for func, point in trace.stores]
    return [array.data.tobytes() for arrays in request.outputs.values() for array in arrays], stores


def damaged(data: bytes, dice: random.Random) -> bytes:
    """Cut short, or with a few bytes or words changed."""
    changed = bytearray(data)
    for _ in range(dice.choice([1, 1, 1, 2, 8])):
        at = dice.randrange(len(data) - 4)
        source = dice.randrange(len(data) - 4) & ~3
        new = dice.choice([bytes([dice.randrange(256)]), bytes([dice.randrange(12)]), data[source : source + 4]])
        changed[at : at + len(new)] = new
    return bytes(changed[: dice.randrange(len(data))] if dice.random() < 0.02 else changed)


def fate_of(data: bytes) -> str:
    """Whether a file runs or is refused. Any exception but a HalideError escapes."""
    try:
        pipeline = deserialize_pipeline(data)
        values = {param.name: "1" for param in pipeline._freeze().params}
        request, _ = bind(Spec(pipeline, values=values), size=(5, 4, 3, 2)[: pipeline.outputs()[0].dimensions()])
        # A changed constant can ask for any amount of work, as a written one can.
        check_size(request)
        replay(request, sanitize=True)
    except HalideError:
        return "refused"
    return "runs"
