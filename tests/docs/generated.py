"""The pages that are made from docstrings and from the catalogue of faults. `make docs` writes them."""

import inspect
import os
import textwrap
from functools import cached_property
from pathlib import Path

import conformance
import oracle
import refhalide as hl
from conformance import strategies
from conformance.faults.catalogue import MAIN_AS_OF, catalogue
from conformance.faults.promises import promises
from conformance.goldens.fixture import GoldenFixture
from refhalide import operators, view

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "reference"
MODULES = (conformance, strategies, oracle, view, operators)
ERRORS = ("HalideError", "ScheduleError", "UndefinedError", "UnsupportedError")
GROUPS = {
    "algorithm": "Wrong values from the algorithm",
    "schedule": "Wrong values from a schedule",
    "crash": "Crashes, and legal programs that are refused",
    "hvx": "On HVX",
    "arm": "On ARM",
    "sve2": "On SVE2",
    "riscv": "On RISC-V",
    "gpu": "On GPUs",
    "opencl": "On OpenCL",
    "vulkan": "On Vulkan",
}
HVX_NOTE = (
    "An HVX vector holds 128 bytes. Widening yields a *split* pair of vectors, one of the even lanes and one of the "
    "odd, and Halide tracks which values are split. Its Hexagon runtime pads each buffer by one vector, so only a load "
    "beyond that counts as a fault."
)


def pages():
    return {
        REFERENCE / "api.md": joined(own_api()),
        REFERENCE / "directives.md": joined(directives()),
        REFERENCE / "halide-faults.md": faults(),
    }


def joined(paragraphs):
    return "\n\n".join(each.rstrip() for each in paragraphs) + "\n"


def filled(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def signature(function):
    """Without the types, which name private modules."""
    whole = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for name, each in whole.parameters.items() if name != "self"]
    return str(whole.replace(parameters=parameters, return_annotation=whole.empty))


def described(name, thing, level="###"):
    doc = inspect.getdoc(thing)
    assert doc, f"{name} has no docstring"
    yield f"{level} `{name}{signature(thing) if inspect.isfunction(thing) else ''}`"
    prose, prompt, example = doc.partition(">>>")
    yield from map(filled, prose.strip().split("\n\n"))
    if example:
        yield f"```\n{prompt}{example}\n```"
    for member, value in vars(thing).items() if inspect.isclass(thing) else ():
        if not member.startswith("_") and (inspect.isfunction(value) or isinstance(value, property | cached_property)):
            yield from described(f"{thing.__name__}.{member}", value, "####")


def own_api():
    yield "# The Python API"
    yield "<!-- Made by `make docs` from docstrings. -->"
    yield filled(
        "These are refhalide's own names. The module `refhalide` itself has [Halide's API](python.md), whose "
        "[directives](directives.md) have a page of their own. `help()` shows the same text, for every name."
    )
    for module in MODULES:
        yield f"## `{module.__name__}`"
        yield filled(inspect.getdoc(module).split("\n\n")[0])
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                yield from described(name, thing)
    yield "## The pytest fixture"
    yield from described("golden.check", GoldenFixture.check)
    yield "## Errors"
    for name in ERRORS:
        yield from described(f"refhalide.{name}", getattr(hl, name))


def directives():
    yield "# Directives"
    yield "<!-- Made by `make docs` from docstrings. -->"
    yield filled(
        "Each scheduling call of a Func or a Stage that has an example, with what it does to the loop nest. "
        "[Schedules](scheduling.md) has the rules that they share."
    )
    methods = {name: getattr(owner, name) for owner in (hl.Stage, hl.Func) for name in dir(owner)}
    for name, method in sorted(methods.items()):
        if not name.startswith("_") and ">>>" in (inspect.getdoc(method) or ""):
            yield from described(name, method, "##")


def faults():
    groups = {title: [each for each in catalogue().values() if each.group == key] for key, title in GROUPS.items()}
    rows = ["| Kind | Faults | Cause confirmed | Appear fixed on main |", "|---|--:|--:|--:|"]
    for title, members in groups.items():
        seen = sum(each.is_seen for each in members)
        fixed = sum(each.on_main not in ("", "unchanged") for each in members)
        anchor = title.lower().replace(",", "").replace(" ", "-")
        rows.append(f"| [{title}](#{anchor}) | {len(members)} | {seen} | {fixed} |")
    entries = []
    for title, members in groups.items():
        entries += [f"## {title}", *([filled(HVX_NOTE)] if title == GROUPS["hvx"] else [])]
        entries += [paragraph for fault in members for paragraph in entry(fault)]
    template = Path(__file__).with_name("faults_page.md").read_text("utf-8")
    return template.format(count=len(catalogue()), table="\n".join(rows), as_of=MAIN_AS_OF, entries=joined(entries))


def entry(fault):
    cases = ", ".join(f"[{path.name}]({Path(os.path.relpath(path, REFERENCE)).as_posix()})" for path in fault.paths)
    facts = {
        "Case": f"{cases}, on `{fault.backend}`",
        "Targets": fault.targets,
        "First wrong pass": fault.first_wrong_pass or "none, as there is no statement to run",
        f"Promise of `{fault.promise}`": promises()[fault.promise].says,
        "To avoid it": fault.way_round or "no way is known",
        "On main": fault.state_of_main,
    }
    yield f"### {fault.name}"
    yield filled(f"{fault.trigger}. {fault.symptom}" + (" *Cause confirmed.*" if fault.is_seen else ""))
    yield "\n".join(f"- {name}: {text.rstrip('.')}." for name, text in facts.items())


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
