"""A backend that can run any pipeline. Here the compiler is Halide's own: put yours in its place."""

import halide as hl
import numpy as np

import refhalide


class MyCompiler:
    compiles = True

    def run(self, job):
        program = {}
        exec(job.script, program)
        outputs = [hl.Buffer(np.zeros(job.size[::-1], dtype)) for dtype in job.dtypes]
        for output in outputs:
            output.set_min(job.mins)
        try:
            program["build"]().realize(outputs, hl.Target("host" if job.fast_math else "host-strict_float"))
        except hl.HalideError as error:
            raise refhalide.HalideError(str(error)) from error
        return [np.array(output) for output in outputs]
