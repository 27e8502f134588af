"""A failure of Halide as Markdown that its maintainers can act on without refhalide."""

import json
import re
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from conformance.backends.halide import client
from conformance.backends.halide.jit import JitBackend
from conformance.backends.halide.lowered import LoweredBackend
from conformance.backends.protocol import Backend
from conformance.backends.registry import find_backend, halide_target
from conformance.errors import FailureKind
from conformance.faults.catalogue import MAIN_AS_OF, Fault, catalogue
from conformance.faults.promises import promises
from conformance.recipes.recording import recipe_of
from conformance.recipes.running import run_on_the_jit, with_its_imports
from conformance.suite.cases import Case
from conformance.suite.loading import Loaded, load
from conformance.support.settings import Settings
from conformance.verdict.blame import Blame, blame
from conformance.verdict.judging import is_sound, judge
from conformance.verdict.report import Result
from refhalide.ir.program import Request
from refhalide.support.errors import UnsupportedError, UsageError

HOW_TO_SHRINK = "To make one, run `refhalide check SPEC --backend halide --out DIR`."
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


def report_on(path: Path, backend_name: str | None, settings: Settings, fault: Fault | None = None) -> str:
    """Runs the case, so that the report says only what has just happened."""
    source = _source_of(path)
    name = backend_name or (fault.backend if fault else _backend_named_in(source))
    backend = find_backend(name)
    target = halide_target(backend, settings.fast_math)
    if not target:
        raise UsageError(f"Halide does not compile for the backend {name}, so there is nothing to send to it.")
    loaded = load(Case(path))
    result = _failure(loaded, name, backend, settings)
    found = Blame()
    if loaded.refusal is None:
        found = blame(result, backend, loaded.request, loaded.reference, settings, loaded.origin)
    is_recognised = fault and found.known and found.known.name == fault.name
    if fault and name != fault.backend and not is_recognised:
        # On another backend, its case may fail for another reason.
        fault = None
    if result.status == "refused" and not (is_recognised or (fault and fault.is_refusal)):
        raise NotShown(f"{name} refuses it. {result.message.splitlines()[0].rstrip('.')}")
    if result.cause and result.cause.kind is FailureKind.HANG and not (found.turn and found.turn.wrong):
        raise NotShown(f"{name} did not finish, and may only need a longer --timeout")
    script = _script(source, loaded.request, backend, target)
    parts = [*_opening(fault), "## The program", _fenced(script, "python"), *_how_it_ran(backend)]
    parts += ["## What happens", *_evidence(loaded, result, found)]
    return "\n\n".join([*parts, *(_context(fault) if fault else _resemblance(found))]) + "\n"


def _source_of(path: Path) -> str:
    try:
        source = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {path} as Python: {error}.") from error
    if not re.search(r"\bexpected\b", source):
        raise UsageError(f"{path} has no expected(), so it is no reproducer. {HOW_TO_SHRINK}")
    return source


def _backend_named_in(source: str) -> str:
    """A reproducer has either the command that shows it, or a run on the JIT."""
    if command := re.search(r"^# To see it fail: .* --backend (.*)", source, re.MULTILINE):
        return shlex.split(command[1])[0]
    target = re.search(r'\.realize\(.*hl\.Target\("(.*?)(?:-strict_float)?"\)', source)
    return f"halide:{target[1]}" if target and target[1] != "host" else "halide"


def _failure(loaded: Loaded, name: str, backend: Backend, settings: Settings) -> Result:
    if loaded.own_values.status != "match":
        raise NotShown("its expected() disagrees with the oracle")
    if loaded.refusal is None and not is_sound(loaded.request, loaded.reference, backend):
        raise NotShown("the replay does not get its schedule right either")
    result = judge(name, backend, loaded.request, loaded.reference, settings, loaded.origin)
    if result.status == "unavailable":
        raise UnsupportedError(result.message)
    if result.status == "match":
        raise NotShown(f"{name} gets it right")
    return result


def _opening(fault: Fault | None) -> Iterator[str]:
    version, _ = _halide()
    if not fault:
        yield f"# A program that Halide {version} gets wrong"
        return
    yield f"# {fault.trigger}"
    yield fault.symptom + ("" if fault.is_seen else " The cause has not been traced further.")
    yield f"This is Halide {version}. Targets that have it: {fault.targets.rstrip('.')}."


def _how_it_ran(backend: Backend) -> Iterator[str]:
    if isinstance(backend, LoweredBackend):
        yield "That writes Halide's statement to `out.stmt`. What follows is from interpreting it, on the data above."
    elif not isinstance(backend, JitBackend):
        yield "That writes the code to `out.s`, if Halide gets so far. What follows is from a run of it."


def _script(source: str, request: Request, backend: Backend, target: str) -> str:
    case = _END_OF_A_CASE.split(source)[0]
    lines = [line for line in case.rstrip().splitlines() if not line.startswith("# To see it fail")]
    given = f"hl.Target({json.dumps(target)})"
    if isinstance(backend, JitBackend):
        ending = list(run_on_the_jit(recipe_of(request), target))
    elif isinstance(backend, LoweredBackend):
        text = "hl.StmtOutputFormat.Text"
        ending = [
            "out = build()",
            f'out.compile_to_conceptual_stmt("out.stmt", out.infer_arguments(), {text}, {given})',
        ]
    else:
        ending = ["out = build()", f'out.compile_to_assembly("out.s", out.infer_arguments(), "pipeline", {given})']
    return with_its_imports("\n".join([*lines, "", "", *ending]))


def _evidence(loaded: Loaded, result: Result, found: Blame) -> Iterator[str]:
    # A report is for others, who have no use for the folders of this machine.
    yield _fenced(re.sub(r"(?<!\S)/\S*/", "", result.message.replace(f"{loaded.origin.path.parent}/", "")))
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
    yield f"{fault.state_of_main} We read its history up to {MAIN_AS_OF}, and did not build it."


def _resemblance(found: Blame) -> Iterator[str]:
    if found.known and (fault := catalogue().get(found.known.name)):
        yield f"It may be a fault that is known already. {fault.trigger}. {fault.symptom}"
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
