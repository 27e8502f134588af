"""No public name of Halide is left to chance, and the docs say which is which."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from api_names import API, tables

import conformance
import oracle
import refhalide as hl
from refhalide import operators, view

OWNERS = sorted({owner for row in API for owner in row.owners.split(" and ")})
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
    makers = {"halide": lambda: hl, "VarOrRVar": lambda: hl.VarOrRVar(hl.Var())}
    if owner in (
        "Argument",
        "ArgumentEstimates",
        "AutoschedulerParams",
        "Func",
        "Parameter",
        "Pipeline",
        "RDom",
        "Range",
        "Target",
    ):
        return getattr(hl, owner)()
    return makers[owner]() if owner in makers else getattr(hl, owner)


def listed(owner):
    return [name for row in API if owner in row.owners.split(" and ") for name in row.all()]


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


@pytest.mark.parametrize("row", API, ids=lambda row: row.owners)
def test_the_unsupported_names_raise_and_the_others_are_no_refusals(row):
    for holder in map(sample, row.owners.split(" and ")):
        for reason, names in row.unsupported.items():
            for name in names.split():
                with pytest.raises(hl.UnsupportedError) as raised:
                    getattr(holder, name)("any", argument=1)
                assert raised.value.message == f"{name} is not supported: {reason}."
                assert raised.value.source.file == __file__
        for name in f"{row.supported} {row.idle}".split():
            member = getattr(holder, name, None)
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


@pytest.mark.parametrize("title", tables())
def test_the_docs_have_the_tables(title):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    assert f"### {title}\n\n{tables()[title]}\n\n" in f"{page}\n", "Paste in what tests/lang/api_names.py prints."
