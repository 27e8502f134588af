"""A failure of Halide as Markdown that its maintainers can act on without refhalide."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from conformance.backends.halide import client
from conformance.backends.halide.jit import JitBackend
from conformance.backends.halide.lowered import LoweredBackend
from conformance.backends.protocol import Backend
from conformance.backends.registry import find_backend, halide_target
from conformance.faults.catalogue import MAIN_AS_OF, Fault, catalogue
from conformance.faults.promises import promises
from conformance.suite.cases import Case
from conformance.suite.loading import Loaded, load
from conformance.support.settings import Settings
from conformance.verdict.blame import Blame, blame
from conformance.verdict.judging import is_sound, judge
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import UnsupportedError, UsageError

_DESCRIBE = """
from importlib import metadata
from pathlib import Path

def describe(hl):
    header = Path(hl.install_dir(), "include", "Halide.h")
    return metadata.version("halide"), header.read_text("utf-8") if header.is_file() else ""
"""
# A reproducer ends with a way to run it and with its evidence, and a report has its own of both.
_END_OF_A_CASE = re.compile(r"^if __name__ == |^# (The first wrong pass|Halide's (last )?statement)", re.MULTILINE)


class NotShown(Exception):
    """The case gives nothing to report. The text says why."""


def report_on(path: Path, backend_name: str, settings: Settings, fault: Fault | None = None) -> str:
    """Runs the case, so that the report says only what has just happened."""
    backend = find_backend(backend_name)
    target = halide_target(backend, settings.fast_math)
    if not target:
        raise UsageError(f"Halide does not compile for the backend {backend_name}, so there is nothing to send to it.")
    loaded = load(Case(path))
    result = _failure(loaded, backend_name, backend, settings)
    found = Blame()
    if loaded.refusal is None:
        found = blame(result, backend, loaded.request, loaded.reference, settings, loaded.origin)
    script = _script(path, loaded.request, backend, target)
    parts = [*_opening(target, fault), "## The program", _fenced(script, "python"), "## What happens"]
    parts += [*_evidence(loaded, result, found), *(_context(fault) if fault else _resemblance(found))]
    return "\n\n".join(parts) + "\n"


def _failure(loaded: Loaded, name: str, backend: Backend, settings: Settings) -> Result:
    if loaded.own_values.status != "match":
        raise NotShown("its expected() disagrees with the oracle")
    if loaded.refusal is None and not is_sound(loaded.request, loaded.reference, backend):
        raise NotShown("the replay does not get its schedule right either")
    result = judge(name, backend, loaded.request, loaded.reference, settings, loaded.origin)
    if result.status == "unavailable":
        raise UnsupportedError(result.message)
    if result.status == "match" or (result.status == "refused" and loaded.refusal):
        raise NotShown(f"{name} gets it right")
    return result


def _opening(target: str, fault: Fault | None) -> Iterator[str]:
    version, _ = _halide()
    yield f"# {fault.trigger}" if fault else f"# A program that fails on `{target}`"
    if fault:
        yield fault.symptom + ("" if fault.is_seen else " The cause has not been traced further.")
    yield f"This is Halide {version}, for the target `{target}`."
    if fault:
        yield f"Targets that have it: {fault.targets.rstrip('.')}."


def _script(path: Path, request: Request, backend: Backend, target: str) -> str:
    source = _END_OF_A_CASE.split(path.read_text("utf-8-sig"))[0]
    lines = [line for line in source.rstrip().splitlines() if not line.startswith("# To see it fail")]
    given = f"hl.Target({json.dumps(target)})"
    if isinstance(backend, JitBackend):
        ending = _run_on_the_jit(given, len(list(request.elements())), request.supplied)
    elif isinstance(backend, LoweredBackend):
        text = "hl.StmtOutputFormat.Text"
        ending = [
            "out = build()",
            f'out.compile_to_conceptual_stmt("out.stmt", out.infer_arguments(), {text}, {given})',
        ]
    else:
        ending = ["out = build()", f'out.compile_to_assembly("out.s", out.infer_arguments(), "pipeline", {given})']
    return "\n".join([*lines, "", "", *ending])


def _run_on_the_jit(target: str, count: int, has_mins: bool) -> list[str]:
    """For that many output buffers."""
    if count == 1 and not has_mins:
        realize = f"got = build().realize(SIZE, {target})"
        return [realize, "got.copy_to_host()", "np.testing.assert_array_equal(np.asarray(got), expected())"]
    lines = ["right = [expected()]" if count == 1 else "right = expected()"]
    if has_mins:
        lines += ["got = [hl.Buffer(np.zeros_like(each)).copy() for each in right]"]
        lines += ["for buffer in got:", "    buffer.set_min(MINS)", f"build().realize(got, {target})"]
    else:
        lines += [f"got = build().realize(SIZE, {target})"]
    lines += ["for buffer, values in zip(got, right):", "    buffer.copy_to_host()"]
    return [*lines, "    np.testing.assert_array_equal(np.asarray(buffer), values)"]


def _evidence(loaded: Loaded, result: Result, found: Blame) -> Iterator[str]:
    yield _fenced(result.message.replace(f"{loaded.origin.path.parent}/", ""))
    if loaded.refusal:
        yield "`expected()` has the values of `algorithm()`, which is the same pipeline without that schedule."
        return
    yield (
        "`expected()` has the right values. refhalide, an independent interpreter of Halide, gets them both from the "
        "algorithm alone and from this schedule."
    )
    if found.turn:
        yield "It also ran Halide's statement after each pass:"
        yield _fenced("\n".join(line for line in found.lines if not found.known or line != found.known.sentence))


def _context(fault: Fault) -> Iterator[str]:
    promise = promises()[fault.promise]
    sentence = promise.sentence_in(_halide()[1])
    yield "## Why it is a fault"
    yield f"Halide.h says of `{promise.name}`:\n\n> {sentence}" if sentence else f"`{promise.name}`: {promise.says}"
    if fault.way_round:
        yield f"To avoid it: {fault.way_round}."
    yield "## On the main branch"
    yield f"{fault.state_of_main} That is from reading its history up to {MAIN_AS_OF}, and it was not run."


def _resemblance(found: Blame) -> Iterator[str]:
    if found.known and (fault := catalogue().get(found.known.name)):
        yield f"It may be a fault that is known already. {fault.trigger}: {fault.symptom}"
    elif found.known:
        yield found.known.sentence


def _fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks in the text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


@cache
def _halide() -> tuple[str, str]:
    """Its version, and the text of its header."""
    version, header = client.call(_DESCRIBE, "describe")
    return version, header
