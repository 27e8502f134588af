"""A whole random request: a schedule, and then a size and data that suit it."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import refhalide as hl
from conformance.fuzz.generation import data
from conformance.fuzz.generation.algorithms import random_algorithm
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.hardware import customize, lay_out_plainly, random_stencil, reshape_an_output
from conformance.fuzz.generation.kernels import random_kernel
from conformance.fuzz.generation.operators import random_operators
from conformance.fuzz.generation.profiles import Profile, with_idioms
from conformance.fuzz.generation.promises import add_a_promise, constrain_a_buffer, insist_on_a_fold
from conformance.fuzz.generation.reals import random_reals
from conformance.fuzz.generation.schedules import Schedules
from conformance.spec.seeding import seeded_inputs
from refhalide.execute import buffers
from refhalide.execute.batch.survey import Survey
from refhalide.execute.evaluation import Binding
from refhalide.ir.program import Program, Request
from refhalide.lang.running.requests import request_for
from refhalide.lower.lowering import lower
from refhalide.lower.statements import LoopNest
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

# What any schedule may take, in stores and in the survey's units, and what it may add for each point of each Func.
_FREE_STORES, _FREE_COST, _ALLOWANCE_PER_POINT = 100_000, 300_000, 30
_MARGIN = 12


@dataclass(frozen=True)
class Freedom:
    """What is left to chance: the size unless it is given, and the data of the inputs that are named.

    `is_plain` is for a backend that runs one fixed program: it is given neither directives nor mins. `given` has the
    other inputs and the Params, as for `request_for`.
    """

    size: Sequence[int] | None = None
    inputs: Collection[str] = ()
    is_generated: bool = False
    is_plain: bool = False
    given: Mapping[str, Any] = field(default_factory=dict)
    idiom_chance: int = 0


class TooCostly(HalideError):
    """A legal schedule that is not worth a trial."""


def dice_for(seed: int, number: int) -> Dice:
    """The dice of one example, which depend on nothing else."""
    return Dice(random.Random(f"{seed} {number}").randrange)


def numbered_request(profile: Profile, seed: int, number: int) -> Request:
    """Exact floats let a reduction be regrouped, so every other example has them if reductions are scheduled.

    Every fourth example for a CPU has idioms.
    """
    if number % 2 == 1 and profile.directives == "all":
        profile = replace(profile, exact_floats=True)
    if (
        number % 4 == 2
        and profile.directives == "all"
        and profile.device in ("cpu", "any")
        and not profile.keeps_refused
    ):
        profile = with_idioms(profile)
    return random_request(dice_for(seed, number), profile)


def random_request(dice: Dice, profile: Profile) -> Request:
    """An algorithm, a schedule, a size and data."""
    if dice.percent(profile.reals_chance):
        return random_reals(dice)
    if dice.percent(profile.operators_chance):
        return random_operators(dice, profile)
    if dice.percent(profile.stencil_chance):
        return _stencil_request(dice)
    if dice.percent(profile.kernel_chance):
        return _kernel_request(dice, profile)
    pipeline = hl.Pipeline(output := random_algorithm(dice, profile, at_any_size=False))
    if profile.directives == "root":
        return pipeline._request([dice.between(4, 7), dice.between(2, 4), 2][: output.dimensions()])
    schedules = Schedules(pipeline, profile, is_bounded=True)
    if profile.keeps_refused:
        return schedules.draw(dice, lambda scheduled: _legal_or_not(dice, scheduled, profile))
    unbound = [symbol.name for symbol, image in pipeline._freeze().images.items() if image.data is None]
    return scheduled_request(
        dice, schedules, Freedom(None, unbound, is_generated=True, idiom_chance=profile.idiom_chance)
    )


def _legal_or_not(dice: Dice, pipeline: hl.Pipeline, profile: Profile) -> Request:
    request = pipeline._request(data.size(dice, pipeline._freeze()))
    try:
        checked(request)
        return with_a_promise(dice, pipeline, request, profile.idiom_chance) if profile.directives == "all" else request
    except TooCostly:
        raise
    except HalideError:
        return request


def _kernel_request(dice: Dice, profile: Profile) -> Request:
    """A sum of floats may be regrouped, so their values are exact."""
    output, size = random_kernel(dice, replace(profile, exact_floats=True))
    program = hl.Pipeline(output)._freeze()
    inputs = [symbol.name for symbol in program.images]
    return _with_inputs(dice, program, Freedom(size, inputs, is_generated=True), size, size)


def _stencil_request(dice: Dice) -> Request:
    """Other random programs seldom have the linear reads that a reuse buffer needs."""
    pipeline = hl.Pipeline(output := random_stencil(dice))
    lay_out_plainly(dice, pipeline)
    size = [dice.between(1, most) for most in (9, 6, 2)][: output.dimensions()]
    if dice.percent(25):
        program = pipeline._freeze()
        seeded = seeded_inputs(program, list(program.images), size, size)
        [[whole]] = buffers.enlarged(lower(program), request_for(program, size, seeded)).values()
        reshape_an_output(dice, output, list(whole.data.shape))
    customize(dice, pipeline)
    return fitted_request(dice, pipeline, Freedom(size, ["src"], is_generated=True, is_plain=True))


def scheduled_request(dice: Dice, schedules: Schedules, freedom: Freedom) -> Request:
    """One of the schedules, with a size and data that suit it."""
    return schedules.draw(dice, lambda pipeline: fitted_request(dice, pipeline, freedom))


def fitted_request(dice: Dice, pipeline: hl.Pipeline, freedom: Freedom) -> Request:
    """Raises HalideError if the schedule does not suit the size, or would take too long."""
    program = pipeline._freeze()
    size = data.size(dice, program) if freedom.size is None else list(freedom.size)
    is_free = freedom.size is None and all(data.is_free(image) for each in program.buffers.values() for image in each)
    if is_free and size and not freedom.is_plain and dice.percent(45):
        mins = data.mins(dice, len(size))
        types = [type_ for func in program.outputs for type_ in program.functions[func].types]
        try:
            given = [data.buffer(dice, type_, mins, size, tame=True) for type_ in types]
            request = _with_inputs(dice, program, freedom, size, given)
            checked(request)
        except HalideError:
            # Buffers that are supplied cannot be enlarged for a tail.
            pass
        else:
            return request
    request = _with_inputs(dice, program, freedom, size, size)
    return request if freedom.is_plain else with_a_promise(dice, pipeline, request, freedom.idiom_chance)


def with_a_promise(dice: Dice, pipeline: hl.Pipeline, request: Request, idiom_chance: int = 0) -> Request:
    """Checks the request, and sometimes adds a directive that depends on its size."""
    nest, bind = checked(request)
    with deep_recursion(), np.errstate(all="ignore"):
        is_exact = buffers.enlarged(nest, request) == request.outputs
        is_changed = dice.percent(35) and add_a_promise(dice, pipeline, nest, bind, is_exact)
        if not is_changed and dice.percent(2 * idiom_chance):
            is_changed = insist_on_a_fold(dice, pipeline, nest, bind)
        if is_exact and dice.percent(idiom_chance):
            constrain_a_buffer(dice, pipeline, request)
            is_changed = True
        if is_changed:
            request = replace(request, program=pipeline._freeze())
            if buffers.enlarged(checked(request)[0], request) != request.outputs and is_exact:
                raise HalideError("The promise makes the outputs grow past it.")
    return request


def _with_inputs(dice: Dice, program: Program, freedom: Freedom, size: Sequence[int], target: Any) -> Request:
    symbols = [each for each in program.images if each.role == "input" and each.name in freedom.inputs]
    seeded = seeded_inputs(program, symbols, size, target, freedom.given)
    for symbol in symbols:
        array = seeded[symbol.name]
        tame = freedom.is_generated or dice.percent(70)
        if data.is_free(program.images[symbol]):
            # Halide's bounds inference is looser than ours in places, and it refuses an input that is too small for it.
            margins = [
                _MARGIN if d < 2 and freedom.is_generated and dice.percent(80) else 0 for d in range(symbol.dimensions)
            ]
            mins, extents = np.subtract(array.mins, margins), np.add(array.data.shape, np.multiply(margins, 2))
            seeded[symbol.name] = data.buffer(dice, symbol.type, mins.tolist(), extents.tolist(), tame=tame)._array()
        else:
            array.data[...] = data.values(dice, symbol.type, array.data.shape, tame)
    return request_for(program, target, {**freedom.given, **seeded})


def checked(request: Request) -> tuple[LoopNest, Binding]:
    """Makes the checks that a replay starts with, and weighs the work."""
    nest = lower(request.program)
    with deep_recursion(), np.errstate(all="ignore"):
        outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
        bind = Binding(buffers.all_buffers(request, outputs), request.params)
        buffers.check_buffers(nest, request, outputs, bind)
        survey = Survey(nest.body, bind)
    points = sum(arrays[0].data.size for arrays in request.outputs.values())
    is_plain = all(each.name.startswith(("compute_root", "bound")) for each in request.program.directives)
    allowance = _ALLOWANCE_PER_POINT * points * len(request.program.functions)
    if not is_plain and (survey.whole.points > _FREE_STORES + allowance or survey.cost > _FREE_COST + 4 * allowance):
        raise TooCostly("The schedule recomputes too much to be worth a trial.")
    return nest, bind
