"""No public name of Halide is left to chance. docs/reference/python.md says what refhalide does with each."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import conformance
import oracle
import refhalide as hl
from refhalide import operators, view


class Row(NamedTuple):
    """Only names that are not supported have a `reason`."""

    owner: str
    names: list[str]
    reason: str = ""


def rows_of_the_page():
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    for line in page.partition("## Every name")[2].splitlines():
        if line.startswith("| ") and "`" in line:
            owners, names, *reason = line.strip("| ").split(" | ")
            for owner in owners.split(" and "):
                yield Row(owner, re.findall(r"`(\w+)`", names), *reason)


ROWS = list(rows_of_the_page())
OWNERS = sorted({row.owner for row in ROWS})
# Their members are those of the handle that replaces them, or they have no public ones, or they cannot be made.
NOT_LISTED = {
    *("InputBuffer", "InputScalar", "OutputBuffer", "OutputScalar", "GeneratorParam"),
    *("Callable", "EvictionKey", "HalideError", "Tuple"),
    *("ArgInfo", "AutoSchedulerResults", "Derivative", "ExternFuncArgument", "Module"),
}
SURVEY = """
import halide, json
public = lambda thing: [name for name in dir(thing) if not name.startswith("_")]
things = {name: getattr(halide, name) for name in public(halide) if name != "halide_"}
print(json.dumps({
    "enums": {name: list(each.__members__) for name, each in things.items() if hasattr(each, "__members__")},
    "members": {"halide": list(things)} | {
        name: public(each)
        for name, each in things.items()
        if (isinstance(each, type) or name == "BoundaryConditions") and not hasattr(each, "__members__")
    },
}))
"""


def sample(owner):
    """Some members exist only on an instance."""
    if owner == "halide":
        return hl
    if owner == "VarOrRVar":
        return hl.VarOrRVar(hl.Var())
    needs_an_instance = "Argument ArgumentEstimates AutoschedulerParams Func Parameter Pipeline RDom Range Target"
    return getattr(hl, owner)() if owner in needs_an_instance.split() else getattr(hl, owner)


def listed(owner):
    return [name for row in ROWS if row.owner == owner for name in row.names]


def test_the_list_has_each_name_of_real_halide_once(halide):
    real = json.loads(subprocess.run([sys.executable, "-c", SURVEY], capture_output=True, check=True).stdout)
    assert set(real["members"]) - NOT_LISTED == set(OWNERS)
    for owner in OWNERS:
        assert sorted(listed(owner)) == sorted(real["members"][owner]), owner
    for name, members in real["enums"].items():
        assert set(members) <= set(getattr(hl, name).__members__), name


@pytest.mark.parametrize("owner", OWNERS)
def test_each_listed_name_exists(owner):
    assert [name for name in listed(owner) if not hasattr(sample(owner), name)] == []


@pytest.mark.parametrize("row", [row for row in ROWS if row.reason], ids=lambda row: row.names[0])
def test_an_unsupported_name_raises_with_its_reason(row):
    for name in row.names:
        with pytest.raises(hl.UnsupportedError) as raised:
            getattr(sample(row.owner), name)("any", argument=1)
        assert raised.value.message == f"{name} is not supported: {row.reason[0].lower()}{row.reason[1:]}"
        assert raised.value.source.file == __file__


@pytest.mark.parametrize("row", [row for row in ROWS if not row.reason], ids=lambda row: row.owner)
def test_no_other_name_is_a_refusal(row):
    for name in row.names:
        member = getattr(sample(row.owner), name)
        function = member.__init__ if isinstance(member, type) else member
        assert not (function.__doc__ or "").startswith("Not supported"), name


def test_the_module_adds_only_its_kinds_of_error():
    ours = {name for name in dir(hl) if name[0] != "_"}
    assert ours - set(listed("halide")) == {"ScheduleError", "UndefinedError", "UnsupportedError"}


@pytest.mark.parametrize(
    "module", [oracle, conformance, conformance.strategies, operators, view, hl.BoundaryConditions]
)
def test_a_module_shows_only_what_it_exports(module):
    assert dir(module) == sorted(module.__all__)
    assert all(hasattr(module, name) for name in dir(module))
