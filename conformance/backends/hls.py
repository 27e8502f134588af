"""The C++ that `gen -e hls` writes, built by the host's compiler."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.support.cleanup import temporary_folder
from conformance.support.layouts import cropped
from conformance.support.processes import crashed, run_with_timeout, tail
from conformance.support.tools import CXX
from refhalide.interop.hls.expressions import type_name
from refhalide.interop.hls.writer import Kernel, kernel_of
from refhalide.ir.program import Array
from refhalide.support.errors import UsageError

# Floats are rounded as written, and the unused values of a tail may overflow.
_FLAGS = ("-std=c++14", "-O1", "-w", "-ffp-contract=off", "-fwrapv")
_FUNCTION = "refhalide_kernel"


class HlsBackend:
    compiles = True
    device = "fpga"
    second_opinions = ("replay",)

    def __init__(self, option: str = "") -> None:
        if option:
            raise UsageError(f"The backend hls takes no option, and was given {option!r}.")
        CXX.command()

    def run(self, job: Job) -> list[NDArray[Any]]:
        kernel = kernel_of(job._request, _FUNCTION)
        job.note("It ran as C++ on this machine. The pragmas were ignored, and nothing was synthesised.")
        starts = [
            _start_of(argument.region, wanted) for argument, wanted in zip(kernel.outputs, job._outputs, strict=True)
        ]
        text = kernel.text + _driver(kernel)
        program = job._build.once(text, lambda: _compiled(text, job))
        with temporary_folder() as folder:
            given, taken = folder / "in", folder / "out"
            given.write_bytes(b"".join(each.data.T.tobytes() for each in [*(a.region for a in kernel.inputs), *starts]))
            ran = run_with_timeout([program], job.timeout, files=(given, taken))
            if ran.returncode:
                raise crashed("The compiled C++", ran.returncode, ran.stderr)
            with taken.open("rb") as file:
                for start in starts:
                    values = np.frombuffer(file.read(start.data.nbytes), start.data.dtype)
                    start.data.T[...] = values.reshape(start.data.T.shape)
        return [cropped(start, wanted).T for start, wanted in zip(starts, job._outputs, strict=True)]


def _compiled(text: str, job: Job) -> Path:
    folder = job._build.enter_context(temporary_folder())
    source, program = folder / "kernel.cpp", folder / "kernel"
    source.write_text(text)
    built = run_with_timeout([*CXX.command(), *_FLAGS, source, "-o", program], job.timeout, folder)
    if built.returncode:
        raise BackendFault(FailureKind.COMPILE_ERROR, f"The C++ did not compile.{tail(built.stderr)}")
    return program


def _start_of(region: Array, wanted: Array) -> Array:
    """What an output holds beforehand, so that a point which is never stored does not match."""
    start = Array(np.zeros(region.data.shape, wanted.data.dtype), region.mins)
    cropped(start, wanted)[...] = wanted.data
    return start


def _driver(kernel: Kernel) -> str:
    """Reads every argument from standard input, and writes the outputs to standard output."""
    lines = ["#include <stdio.h>", "int main() {"]
    names = []
    for number, each in enumerate([*kernel.inputs, *kernel.outputs]):
        names.append(name := f"argument{number}")
        size = math.prod(each.region.data.shape) * each.type.bytes
        lines.append(f"static {type_name(each.type)} {name}{each.declarator.removeprefix(each.name)};")
        lines.append(f"if (fread({name}, 1, {size}, stdin) != {size}) return 1;")
    lines.append(f"{_FUNCTION}({', '.join(names)});")
    lines += [f"fwrite({name}, sizeof {name}, 1, stdout);" for name in names[len(kernel.inputs) :]]
    return "\n".join([*lines, "}\n"])
