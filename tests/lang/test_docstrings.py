"""`help()` has something to say of every public name, and what it says of a directive's loops is true."""

import enum
import inspect
import json
import re

import pytest
from docstring_examples import nest_of

import refhalide as hl

METHODS = {name: getattr(kind, name) for kind in (hl.Func, hl.Stage) for name in dir(kind)}
DIRECTIVES = {name: each for name, each in METHODS.items() if hasattr(each, "__wrapped__") and name[0] != "_"}


def public(owner):
    """The functions, classes and methods that can be reached from a module or a class, by their paths."""
    for name in dir(owner):
        member = getattr(owner, name)
        if name.startswith("_") or not (callable(member) or inspect.ismodule(member)):
            continue
        if getattr(member, "__module__", "") in ("builtins", None) or inspect.ismethoddescriptor(member):
            continue
        yield f"{owner.__name__}.{name}", member
        if inspect.ismodule(member) or (inspect.isclass(member) and not issubclass(member, enum.Enum)):
            yield from public(member)


def test_everything_public_has_its_own_docstring():
    found = dict(public(hl))
    assert {"refhalide.halving_add", "Func.split", "Buffer.crop", "refhalide.TailStrategy"} <= found.keys()
    assert any(path.endswith(".repeat_edge") for path in found)
    assert [path for path, member in found.items() if not member.__doc__] == []


def test_everything_public_goes_by_its_own_name():
    named = {path: member.__name__ for path, member in public(hl) if not inspect.ismodule(member)}
    assert [path for path, name in named.items() if not path.endswith(f".{name}")] == []


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        (hl.sin, ["value"]),
        (hl.u8_sat, ["value"]),
        (hl.halving_add, ["a", "b"]),
        (hl.mul_shift_right, ["a", "b", "q"]),
        (hl.Buffer.slice, ["self", "dimension", "pos"]),
        (hl.Func.split, ["self", "old", "outer", "inner", "factor", "tail"]),
    ],
)
def test_a_made_function_shows_its_parameters(function, parameters):
    assert list(inspect.signature(function).parameters) == parameters


@pytest.mark.parametrize("name", DIRECTIVES)
def test_a_directive_shows_its_loops_or_says_that_they_stay(name):
    text = inspect.getdoc(DIRECTIVES[name])
    heading = re.search(r"^Before(?:, over (\[.*\]))? +(?=After$)", text, re.MULTILINE)
    if heading is None:
        assert "changes neither loops nor storage" in " ".join(text.split())
        return
    lines = re.findall(r"^>>> (.*)", text, re.MULTILINE)
    sizes = heading[1] and json.loads(heading[1])
    rows = text[heading.start() :].splitlines()[1:]
    column = len(heading[0])
    before = [row[:column].rstrip() for row in rows if row[:column].strip()]
    after = [row[column:] for row in rows if row[column:]]
    assert f".{name}(" in lines[-1]
    assert before != after
    assert before == nest_of(lines[:-1], sizes)
    assert after == nest_of(lines, sizes)
