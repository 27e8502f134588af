"""Backends that take any pipeline, and need no compiler: they run the job's script on refhalide."""

import sys
from unittest import mock

import numpy as np

import refhalide


class Right:
    compiles = True

    def run(self, job):
        program = {"__name__": "job"}
        outputs = [refhalide.Buffer(np.zeros(tuple(job.size)[::-1], dtype)) for dtype in job.dtypes]
        for output in outputs:
            output.set_min(list(job.mins))
        with mock.patch.dict(sys.modules, halide=refhalide):
            exec(job.script, program)
            pipeline = program["build"]()
        pipeline.realize(outputs)
        return [np.array(output) for output in outputs]


class WrongAtSeven(Right):
    def run(self, job):
        arrays = super().run(job)
        if list(job.size) == [7]:
            arrays[0][0] += 1
        return arrays


def named(option):
    """For the entry point group."""
    return {"right": Right, "wrong": WrongAtSeven}[option]()
