"""Holds one pipeline to the algorithm of another."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from conformance.backends.protocol import Job
from conformance.backends.registry import find_backend
from conformance.verdict.judging import run_job
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Program, Request
from refhalide.lang.running.requests import bound_input, bound_params
from refhalide.support.errors import UsageError


def _form(symbol: ImageSymbol) -> str:
    return f"{symbol.type} in {symbol.dimensions} dimensions"


def on_the_same_data(student: Program, teacher: Request) -> Request:
    """Inputs and Params are matched by name, and outputs by position. So is a lone input on each side."""
    forms = [[_form(image.symbol) for each in p.buffers.values() for image in each] for p in (student, teacher.program)]
    if forms[0] != forms[1] or len(student.outputs) != len(teacher.outputs):
        raise UsageError(
            f"Its outputs are {'; '.join(forms[0])}, and those of --against are {'; '.join(forms[1])}.",
            student.outputs[0].source,
        )
    theirs = {symbol.name: symbol for symbol in teacher.inputs if symbol.role == "input"}
    ours = [symbol for symbol in student.images if symbol.role == "input"]
    given: dict[str, Any] = {symbol.name: value for symbol, value in teacher.params.items()}
    for symbol in ours:
        twin = next(iter(theirs.values())) if len(ours) == len(theirs) == 1 else theirs.get(symbol.name)
        if twin and _form(twin) != _form(symbol):
            raise UsageError(f"{symbol.name} is {_form(symbol)}, and in --against it is {_form(twin)}.", symbol.source)
        if twin:
            given[symbol.name] = teacher.inputs[twin]
        elif student.images[symbol].data is None:
            known = ", ".join(theirs) or "none"
            raise UsageError(f"--against has no input called {symbol.name}. It has {known}.", symbol.source)
    inputs = {symbol: bound_input(image, given) for symbol, image in student.images.items()}
    outputs = dict(zip(student.outputs, teacher.outputs.values(), strict=True))
    params = bound_params(student, given)
    return replace(teacher, program=student, inputs=inputs, params=params, outputs=outputs, seeded=frozenset())


class StandIn:
    """To the teacher's check, a port: it runs the student's pipeline on a backend, whatever job it is given."""

    takes_any_shape = True

    def __init__(self, name: str, student: Program) -> None:
        self.name = name
        self._student = student

    def run(self, job: Job) -> list[NDArray[Any]]:
        own = Job(on_the_same_data(self._student, job._request), job._settings, None, job._build)
        own._notes, own._hints = job._notes, job._hints
        run_job(job._build.once("backend", lambda: find_backend(self.name)), own)
        job._settings = own._settings
        return [array.data.T for array in own._outputs]
