"""Do random programs, serialised by real Halide and read back, do what the same programs do when built directly?"""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

import refhalide as hl
from conformance.backends.halide import client
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.requests import random_request
from conformance.fuzz.generation.style import Style
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import script_of
from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from conformance.support.layouts import copy_of
from conformance.support.settings import TIMEOUT_SECONDS
from refhalide.execute import replay
from refhalide.execute.listeners import Listener
from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.ir.program import Array, Request
from refhalide.ir.types import ScalarType
from refhalide.lang.expressions.types import public_type
from refhalide.lower.graph import Target
from refhalide.view.traces.limits import check_size

SAME, UNBUILT = "same values and stores", "Halide would not build it"
# Halide's rfactor also guards the merging update, and ours merges the identity.
FACTORED = "same values, and other stores under rfactor"


def serialised(request: Request) -> bytes:
    task = {"do": "serialise", "script": script_of(recipe_of(request))}
    return bytes(client.ask(task, TIMEOUT_SECONDS)["serialised"])


def reloaded(request: Request) -> Request:
    """With inputs of its own, bound to the same data."""
    inputs: dict[str, Any] = {}
    for image, array in request.inputs.items():
        if image.role == "input":
            inputs[image.name] = hl.ImageParam(public_type(image.type), image.dimensions, image.name)
            inputs[image.name].set(_buffer(image.type, array))
            # The file has lost the constraints, and with them any leave to have a stride.
            inputs[image.name]._constraints.clear()
    inputs |= {
        param.name: hl.Param(public_type(param.type), param.name, value) for param, value in request.params.items()
    }
    pipeline = deserialize_pipeline(serialised(request), inputs)
    types = [type_ for func in request.outputs for type_ in request.program.functions[func].types]
    arrays = [array for each in request.outputs.values() for array in each]
    return pipeline._request(list(map(_buffer, types, arrays)) if request.supplied else list(arrays[0].data.shape))


def _buffer(type_: ScalarType, array: Array) -> hl.Buffer:
    return hl.Buffer(public_type(type_), [])._view(copy_of(array).data, array.mins)


class _Stores(Listener):
    """Every store in order. Funcs are numbered as they first appear, since their names differ."""

    def __init__(self) -> None:
        self.made: list[tuple[Any, ...]] = []
        self._numbers: dict[Target, int] = {}

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        if event == "Store":
            number = self._numbers.setdefault(target, len(self._numbers))
            self.made.append((number, element, *(np.asarray(each).tolist() for each in point)))


def observed(request: Request) -> tuple[list[bytes], list[tuple[Any, ...]]]:
    stores = _Stores()
    replay(request, sanitize=True, listeners=[stores])
    return [array.data.tobytes() for arrays in request.outputs.values() for array in arrays], stores.made


def verdict(request: Request) -> str:
    try:
        twin = reloaded(request)
    except hl.HalideError as error:
        if error.message.startswith("Halide "):
            return UNBUILT
        raise
    (values, stores), (twin_values, twin_stores) = observed(request), observed(twin)
    if values != twin_values:
        return "OTHER VALUES"
    is_factored = any(each.name == "rfactor" for each in request.program.directives)
    return SAME if stores == twin_stores else FACTORED if is_factored else "OTHER STORES"


def program(seed: int, number: int) -> Request:
    return random_request(Dice(random.Random(f"{seed} {number}").randrange), Style("any", number % 2 == 1))


def damaged(data: bytes, dice: random.Random) -> bytes:
    """Cut short, or with a few bytes or words changed."""
    changed = bytearray(data)
    for _ in range(dice.choice([1, 1, 1, 2, 8])):
        at, source = dice.randrange(len(data) - 4), dice.randrange(len(data) - 4) & ~3
        new = dice.choice([bytes([dice.randrange(256)]), bytes([dice.randrange(12)]), data[source : source + 4]])
        changed[at : at + len(new)] = new
    return bytes(changed[: dice.randrange(len(data))] if dice.random() < 0.02 else changed)


def outcome_of(data: bytes) -> str:
    """Any exception but a HalideError escapes."""
    try:
        pipeline = deserialize_pipeline(data)
        values = {param.name: "1" for param in pipeline._freeze().params}
        request, _ = bind(Spec(pipeline, values=values), size=(5, 4, 3, 2)[: pipeline.outputs()[0].dimensions()])
        # A changed constant can ask for any amount of work, as a written one can.
        check_size(request)
        replay(request, sanitize=True)
    except hl.HalideError:
        return "refused"
    return "runs"


@click.command(context_settings={"show_default": True})
@click.option("--examples", default=500)
@click.option("--seed", default=0)
@click.option("--damage", default=0, help="Also load and run this many damaged copies of each file.")
def main(examples: int, seed: int, damage: int) -> None:
    """The exit status is 1 if any program differs otherwise, or cannot be read back."""
    verdicts = Counter[str]()
    for number in range(examples):
        try:
            found = verdict(request := program(seed, number))
            if damage and found != UNBUILT:
                data, dice = serialised(request), random.Random(number)
                verdicts.update(f"damaged, and {outcome_of(damaged(data, dice))}" for _ in range(damage))
        except hl.HalideError as error:
            found = "NOT READ BACK"
            click.echo(error)
        verdicts[found] += 1
        if found != SAME:
            click.echo(f"{number}: {found}")
    click.echo("\n".join(f"{count:>6} {found}" for found, count in verdicts.most_common()))
    sys.exit(any(found.isupper() for found in verdicts))


if __name__ == "__main__":
    main()
