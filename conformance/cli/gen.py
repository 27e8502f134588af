"""`refhalide gen`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from conformance.backends.building import SUFFIXES, emit, emit_hls, stand_ins
from conformance.backends.registry import find_backend, runs_the_source
from conformance.cli.options import full_option, pipeline_options, prepared, settings_from, verdict_options
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import exit_status
from conformance.exploration.explorer import Explorer
from conformance.support.settings import TIMEOUT_SECONDS
from conformance.verdict.checking import check_request
from conformance.verdict.report import Report, Result
from refhalide import Target
from refhalide.interop.hls.writer import KEYWORDS
from refhalide.support.errors import UnsupportedError, UsageError

_HLS = "hls"
_DEFAULT_KINDS = "c_header,static_library,registration"
_OPTIONS_BY_ASSIGNMENT = {"target": "target", "autoscheduler": "autoschedule"}
_OLDER_NAMES = {"h": "c_header", "o": "object", "cpp": "c_source", "html": "stmt_html", "py.c": "python_extension"}


@click.command()
@pipeline_options
@click.argument("assignments", metavar="[target=TARGET] [NAME=VALUE]...", nargs=-1)
@click.option("-o", "--out", "folder", metavar="DIR", type=Path, required=True, help="Where the files go.")
@click.option("-e", "kinds", metavar="KIND,...", default=_DEFAULT_KINDS, show_default=True, help="What to emit.")
@click.option("-f", "function", metavar="NAME", help="The function's name. Default: the SPEC's.")
@click.option("-n", "stem", metavar="NAME", help="The files' name, before the suffix. Default: the function's.")
@click.option("-g", "generator", metavar="NAME", help="The Generator, if SPEC is only a file.")
@full_option
@verdict_options(TIMEOUT_SECONDS, backends=())
def gen(as_json: bool, **options: Any) -> None:
    """Check the pipeline, and only if it matches have real Halide emit it.

    It takes the flags of Halide's generators. The check is on the replay, and on the nearest backend to the target
    that runs here.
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
    is_hls = kinds == [_HLS]
    settings = replace(settings, fast_math=settings.fast_math and "strict_float" not in str(target))
    backends = ["replay", *options["backends"]]
    if is_hls:
        backends.append(_HLS)
    explorer = Explorer(spec, options["files"], settings)
    check = partial(check_request, request, settings=settings, origin=spec.origin, explore=explorer)
    report = check(backends)
    if report and not (options["backends"] or is_hls):
        report = Report((*report.results, _nearest(target, check, notes)))
    notes += dict.fromkeys(explorer.notes)
    data = {**report.as_data(), "files": []}
    if not report:
        return Outcome(f"{report}\nNothing was written.", data, notes, exit_status(r.status for r in report.results))
    path = options["folder"] / stem
    if is_hls:
        files, arguments = emit_hls(request, function, path)
    else:
        # A file may build something else each time that it runs, so it is run again only if that was checked.
        ran_the_source = any(runs_the_source(find_backend(result.backend)) for result in report.results)
        origin = spec.origin if ran_the_source else None
        files, arguments = emit(spec.source, request, origin, target, function, path, kinds, settings)
    checked = " and ".join(result.backend for result in report.results)
    lines = [
        f"Checked on {checked}, and {'written for HLS' if is_hls else f'built for {target}'}.",
        f"Wrote {', '.join(map(str, files))}: {function}({', '.join(arguments)}).",
    ]
    return Outcome("\n".join([str(report), *lines]), {**data, "files": list(map(str, files))}, notes)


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


def _nearest(target: Target, check: Callable[[list[str]], Report], notes: list[str]) -> Result:
    *nearer, last = stand_ins(target)
    for name in nearer:
        [result] = check([name]).results
        if result.status != "unavailable":
            return result
        notes.append(f"{name} is nearer to the target, and did not run: {result.message.splitlines()[0]}")
    return check([last]).results[0]
