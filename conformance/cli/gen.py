"""`refhalide gen`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from conformance.backends.building import SUFFIXES, Drafts, EmittedBackend, emit, emit_hls, stand_ins
from conformance.backends.native.shipped import FileBackend
from conformance.backends.protocol import Job
from conformance.backends.registry import find_backend, runs_the_source
from conformance.cli.options import full_option, out_option, pipeline_options, prepared, settings_from, verdict_options
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import exit_status
from conformance.exploration.explorer import Explorer
from conformance.support.cleanup import temporary_folder
from conformance.support.settings import TIMEOUT_SECONDS, Growth, Settings
from conformance.verdict.checking import check_request
from conformance.verdict.report import Report, Result
from refhalide import Target
from refhalide.interop.hls.writer import KEYWORDS
from refhalide.ir.program import Request
from refhalide.support.errors import UnsupportedError, UsageError

_HLS = "hls"
_DEFAULT_KINDS = "c_header,static_library,registration"
_OPTIONS_BY_ASSIGNMENT = {"target": "target", "autoscheduler": "autoschedule"}
_OLDER_NAMES = {"h": "c_header", "o": "object", "cpp": "c_source", "html": "stmt_html", "py.c": "python_extension"}


@click.command()
@pipeline_options
@click.argument("assignments", metavar="[target=TARGET] [NAME=VALUE]...", nargs=-1)
@out_option("folder", metavar="DIR", required=True, help="Where the files go.")
@click.option("-e", "kinds", metavar="KIND,...", default=_DEFAULT_KINDS, show_default=True, help="What to emit.")
@click.option("-f", "function", metavar="NAME", help="The function's name. Default: the SPEC's.")
@click.option("-n", "stem", metavar="NAME", help="The files' name, before the suffix. Default: the function's.")
@click.option("-g", "generator", metavar="NAME", help="The Generator, if SPEC is only a file.")
@full_option
@verdict_options(TIMEOUT_SECONDS, backends=())
def gen(as_json: bool, **options: Any) -> None:
    """Have real Halide build the pipeline, and keep the files only if they match the oracle.

    It takes the flags of Halide's generators. The replay is checked, and then the very file that was built, at the
    sizes given. If that cannot run here, Halide's lowered statement for the target is checked, and the nearest code
    that can.
    """
    conclude(lambda: _checked_build(options), as_json, lambda error: {"files": []})


def _checked_build(options: dict[str, Any]) -> Outcome:
    options["spec"] += f":{options['generator']}" if options["generator"] else ""
    kinds = _kinds(options["kinds"])
    settings = settings_from(options)
    _take_assignments(options)
    if not options["target"] and kinds != [_HLS]:
        raise UsageError("Say what to build for, as in target=host.")
    spec, request, notes = prepared(options)
    function = options["function"] or (spec.source.name if spec.source else Path(options["spec"]).stem)
    stem = options["stem"] or function.rpartition("::")[2]
    if not re.fullmatch(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*", function, re.ASCII) or KEYWORDS & set(function.split("::")):
        raise UsageError(f"{function!r} cannot be the name of a C function. Give one with -f.")
    if Path(stem).name != stem or stem == "..":
        raise UsageError(f"-n takes a name, and {stem!r} is a path. Give the folder with -o.")
    target = Target(options["target"] or "host")
    settings = replace(settings, fast_math=settings.fast_math and "strict_float" not in str(target))
    explorer = Explorer(spec, options["files"], settings)
    check = partial(check_request, request, origin=spec.origin, explore=explorer)
    is_hls = kinds == [_HLS]
    report = check(["replay", *options["backends"], *([_HLS] if is_hls else [])], settings)
    files: list[Path] = []
    if report and is_hls:
        files, arguments = emit_hls(request, function, options["folder"] / stem)
        summary = f"Checked on {_backends_of(report)}, and written for HLS."
    elif report:
        # A file may build something else each time that it runs. Naming only backends that do not run it is the way
        # to build the calls as they were read.
        named = [find_backend(name) for name in options["backends"]]
        origin = None if named and not any(map(runs_the_source, named)) else spec.origin
        with temporary_folder() as scratch:
            drafts = emit(Job(request, settings, origin), spec.source, target, function, scratch / stem, kinds)
            trial = _Trial(target, partial(check, origin=origin), settings, notes)
            results = trial.of_the_files(drafts, request, options["folder"])
            has_run = bool(results)
            results = results or trial.of_stand_ins(tries_others=not options["backends"])
            report = Report((*report.results, *results))
            files, arguments = drafts.keep(options["folder"]) if report else [], list(drafts.arguments)
        summary = f"Checked on {_backends_of(report)}, and built for {target}."
        if not has_run:
            summary += " Its machine code was not run."
    notes += dict.fromkeys(explorer.notes)
    data = {**report.as_data(), "files": list(map(str, files))}
    if not report:
        return Outcome(f"{report}\nNothing was written.", data, notes, exit_status(r.status for r in report.results))
    wrote = f"Wrote {', '.join(map(str, files))}: {function}({', '.join(arguments)})."
    return Outcome("\n".join([str(report), summary, wrote]), data, notes)


def _backends_of(report: Report) -> str:
    return " and ".join(result.backend for result in report.results)


class _Trial:
    """The checks of a build. What could not run goes into `notes`."""

    def __init__(self, target: Target, check: Callable[..., Report], settings: Settings, notes: list[str]) -> None:
        self._target = target
        self._check = check
        self._settings = settings
        # The caller of a library gets no larger output than it passes, and the floats that the target says.
        self._as_shipped = replace(settings, growth=Growth.NEVER, fast_math="strict_float" not in str(target))
        self._notes = notes

    def of_the_files(self, drafts: Drafts, request: Request, folder: Path) -> list[Result]:
        """Empty if they cannot run here."""
        results = []
        for draft in drafts.runnable:
            shown = folder / draft.name
            try:
                file = FileBackend(draft, names=drafts.names, shown=shown)
                backend = EmittedBackend(self._target, request.program, file, f"native:{shown}")
            except UnsupportedError as error:
                self._passed_over(f"native:{shown}", error.message)
                return []
            results += self._unless_unavailable(backend, self._as_shipped)
        return results

    def of_stand_ins(self, tries_others: bool) -> list[Result]:
        results = self._unless_unavailable(f"lowered:{self._target}", self._as_shipped)
        if not tries_others or not all(result.status == "match" for result in results):
            return results
        *nearer, last = stand_ins(self._target)
        for name in nearer:
            if found := self._unless_unavailable(name, self._settings):
                return [*results, *found]
        return [*results, *self._check([last], self._settings).results]

    def _unless_unavailable(self, backend: Any, settings: Settings) -> list[Result]:
        [result] = self._check([backend], settings).results
        if result.status == "unavailable":
            self._passed_over(result.backend, result.message)
            return []
        return [result]

    def _passed_over(self, name: str, reason: str) -> None:
        self._notes.append(f"{name} is nearer to the target, and gave no verdict: {reason.splitlines()[0]}")


def _take_assignments(options: dict[str, Any]) -> None:
    for text in options["assignments"]:
        name, _, value = text.partition("=")
        if not name or not value:
            raise UsageError(f"Expected NAME=VALUE, and got {text!r}.")
        key = _OPTIONS_BY_ASSIGNMENT.get(name, name)
        assigned = options if name in _OPTIONS_BY_ASSIGNMENT else options["values"]
        if assigned.get(key):
            raise UsageError(f"{name} is given twice.")
        assigned[key] = value
    if "," in options["target"]:
        raise UnsupportedError("Several targets in one library are not supported. Build each by itself.")


def _kinds(text: str) -> list[str]:
    kinds = list(dict.fromkeys(_OLDER_NAMES.get(each, each) for each in text.split(",")))
    for kind in kinds:
        if kind not in SUFFIXES and kinds != [_HLS]:
            raise UsageError(f"Cannot emit {kind!r}. -e takes {_HLS} alone, or any of: {', '.join(SUFFIXES)}.")
    return kinds
