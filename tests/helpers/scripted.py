"""Short Halide programs as text, so that one table row can run on refhalide, on the oracle and on real Halide.

A script finds Vars, RVars, undefined Funcs and a few short names ready. Its output is `g`, or `out` if it sets that.
"""

import contextlib
import io
import linecache
import os
import re
import tempfile
import textwrap
from importlib import import_module
from itertools import groupby
from typing import NamedTuple

import numpy as np

FILENAME = "<script>"
_EVENT = re.compile(r"(Store|Load|Begin realization|Produce|End produce) (\w+)\.(\d+)\((.*?)\)")
_TRACE = re.compile(r"[A-Z][a-z ]+ [\w$]+\.\d+\(")


class Outcome(NamedTuple):
    values: list
    trace: str

    def _events(self, *kinds):
        found = (_EVENT.match(line) for line in self.trace.splitlines())
        return [(m[1], m[2], m[4]) for m in found if m and m[1] in kinds and m[3] == "0"]

    def stores(self, func=None):
        """Such as `f0 f1 g<0 1>`, or `0,0 1,0` for one Func. Angle brackets hold the lanes of one store."""
        events = self._events("Store")
        return " ".join(("" if func else name) + _point(at) for _, name, at in events if func in (None, name))

    def story(self):
        """Such as `[0 1] g0 [2] g1`, with each production of f in square brackets."""
        words = []
        for kind, name, at in self._events("Store", "Produce", "End produce"):
            if kind == "Store":
                words.append(("" if name == "f" else name) + _point(at))
            elif name == "f":
                words.append("[" if kind == "Produce" else "]")
        return " ".join(words).replace("[ ", "[").replace(" ]", "]")

    def computed(self, func):
        """The distinct points that a Func of one dimension stores, as runs such as `0..2 5..5`."""
        points = sorted({int(word) for word in re.findall(r"-?\d+", self.stores(func))})
        runs = [[point for _, point in run] for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0])]
        return " ".join(f"{run[0]}..{run[-1]}" for run in runs)

    def allocated(self, func):
        """Each realization before folding, such as `0..2 1..3`, or `0..2,0..1` in two dimensions."""
        boxes = [list(map(int, at.split(","))) for _, name, at in self._events("Begin realization") if name == func]
        return " ".join(",".join(f"{a}..{a + n - 1}" for a, n in zip(b[::2], b[1::2], strict=True)) for b in boxes)


def _point(text):
    if "<" not in text:
        return text.replace(" ", "")
    lanes = zip(*(group.split(", ") for group in re.findall("<(.*?)>", text)), strict=True)
    return f"<{' '.join(','.join(lane) for lane in lanes)}>"


def plain_names(text):
    """Names are made unique within a process, so their suffixes depend on which tests ran before."""
    return re.sub(r"\.([vr])\d+\b", r".\1", re.sub(r"(?<=\w)[$_]\d+", "", text))


def load(script, module="refhalide"):
    """Runs the script and gives its variables."""
    hl = import_module(module)
    held = []

    def buffer(values, dtype="i4", name="inp"):
        # Real Halide does not keep an array alive.
        held.append(np.array(values, dtype))
        return hl.Buffer(held[-1], name)

    def param(value, name="q"):
        return hl.Param(hl.Bool() if isinstance(value, bool) else hl.Int(32), name, value)

    names = {"hl": hl, "np": np, "buffer": buffer, "param": param}
    names |= {name: hl.Var(name) for name in "x y z t u v xo xi yo yi xoo xoi xio xii".split()}  # noqa: SIM905
    names |= {name: hl.RVar(name) for name in ("ro", "ri", "rt", "rio", "rii")}
    names |= {name: hl.Func(name) for name in "fghp"}
    names |= dict(hl.TailStrategy.__members__) | dict(hl.LoopAlignStrategy.__members__) | {"Auto": hl.TailStrategy.Auto}
    text = textwrap.dedent(script).strip()
    linecache.cache[FILENAME] = (len(text), None, text.splitlines(keepends=True), FILENAME)
    exec(compile(text, FILENAME, "exec"), names)
    names.setdefault("out", names["g"])
    return names


def as_lists(result):
    return [np.array(each).tolist() for each in result] if isinstance(result, tuple) else np.array(result).tolist()


def run(module, script, size, supplied=False, traces=("stores", "realizations")):
    """Realizes the script with every Func traced. With `supplied`, into a Buffer, which cannot be enlarged."""
    with contextlib.redirect_stdout(io.StringIO()):
        names = load(script, module)
    hl = names["hl"]
    for func in [each for each in names.values() if isinstance(each, hl.Func) and each.defined()]:
        for what in traces:
            getattr(func, f"trace_{what}")()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if supplied:
            result = hl.Buffer(names["out"].type(), size)
            result.fill(0)
            names["out"].realize(result)
        else:
            result = names["out"].realize(size)
    lines = [line for line in printed.getvalue().splitlines() if _TRACE.match(line)]
    return Outcome(as_lists(result), plain_names("\n".join(lines)))


def loop_nest(module, script):
    """The lines of print_loop_nest. Real Halide writes to descriptor 2, and refhalide to sys.stderr."""
    with contextlib.redirect_stdout(io.StringIO()), tempfile.TemporaryFile("w+") as file:
        out, saved = load(script, module)["out"], os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            with contextlib.redirect_stderr(file):
                out.print_loop_nest()
        finally:
            os.dup2(saved, 2)
            os.close(saved)
        file.seek(0)
        return plain_names(file.read()).strip().splitlines()


def lowered(module, script):
    """Compiles the script without running it, which needs no device. Real Halide gives its statement as text."""
    names = load(script, module)
    hl, out = names["hl"], names["out"]
    if module == "refhalide":
        return out.compile_jit()
    with tempfile.NamedTemporaryFile("r") as file, contextlib.redirect_stdout(io.StringIO()):
        target = hl.Target("x86-64-linux-opencl")
        out.compile_to_lowered_stmt(file.name, out.infer_arguments(), hl.StmtOutputFormat.Text, target)
        return plain_names(file.read())


def evaluate(module, script):
    """What the script leaves in `answer`."""
    with contextlib.redirect_stdout(io.StringIO()):
        return load(script, module)["answer"]


class Refused(Exception):
    """A HalideError of either implementation."""


def call(function, module, *args, **kwargs):
    try:
        return function(module, *args, **kwargs)
    except import_module(module).HalideError as error:
        raise Refused(str(error)) from error


def in_worker(hl, name, args, kwargs):
    """How the function of that name ends, and with what. No class of this file or of Halide can be sent back."""
    try:
        returned = globals()[name]("halide", *args, **kwargs)
    except hl.HalideError as error:
        return "refused", str(error)
    except ValueError as error:
        return "raised", error
    return "returned", tuple(returned) if isinstance(returned, Outcome) else returned
