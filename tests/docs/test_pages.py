"""The commands and the Python of the docs, as written, and the figures that they quote."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from frame_samples import random_frame

from refhalide.operators import pack

DOCS = Path(__file__).parents[2] / "docs"
LESSONS = (DOCS / "course.md").read_text().split("\n## ")[1:]
BACKENDS = (DOCS / "backends.md").read_text()
OPERATORS = (DOCS / "operators.md").read_text()


def commands(text):
    return re.findall(r"^refhalide .*", text, re.MULTILINE)


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    return [text for marked, text in found if marked == language]


def output_of(cli, line):
    """The command must exit with 0, unless a comment says that it exits with 1."""
    done = cli(*shlex.split(line, comments=True)[1:])
    assert done.exit_code == ("exits with 1" in line), done.output
    return done.output


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.partition("\n")[0])
def test_each_lesson_of_the_course(cli, lesson):
    shutil.copytree(DOCS / "examples", "docs/examples")
    [line] = commands(lesson)
    output_of(cli, line)
    words = shlex.split(line, comments=True)[1:]
    assert Path(words[-1]).read_text().lower().startswith("<!doctype html>")
    [picture] = re.findall(r"!\[.*\]\((.*)\)", lesson)
    assert (DOCS / picture).is_file()
    printed = cli(*words[:-2]).stdout
    for figure in re.findall(r"\b\d\d+ (?:loads|stores\.|bytes)", lesson.rpartition("![")[2]):
        assert figure.rstrip(".") in printed


@pytest.mark.parametrize("line", commands(BACKENDS))
def test_each_command_of_the_backends_page(cli, monkeypatch, request, line):
    if "compiler.py" in line:
        request.getfixturevalue("halide")
    shutil.copytree(DOCS / "examples", ".", dirs_exist_ok=True)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    output = output_of(cli, line)
    if "exits with 1" in line:
        shown = BACKENDS.partition("points at that:\n\n```\n")[2].partition("```")[0].splitlines()
        assert {line for line in shown if "..." not in line} <= set(output.splitlines())


@pytest.mark.parametrize("block", blocks(OPERATORS, "sh"), ids=lambda text: text[:26])
def test_each_command_of_the_operators_page(cli, request, block):
    shutil.copytree(DOCS / "examples", ".", dirs_exist_ok=True)
    Path("in.yuv").write_bytes(pack(random_frame("nv12", 100, 60), "nv12"))
    [shown] = blocks(OPERATORS, "")
    for line in block.splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "g++":
            subprocess.run([request.getfixturevalue("cpp_compiler"), *words], check=True)
            continue
        output = output_of(cli, line)
        if "no_halo" in line:
            assert shown in output


def test_the_python_of_the_operators_page():
    chain, sample = blocks(OPERATORS, "python")
    assert chain.splitlines()[-1] in (DOCS / "examples" / "fused.py").read_text()
    exec(sample, {})


def test_the_commands_of_the_cpu_models_page(cli):
    shutil.copytree(DOCS / "exercises", "docs/exercises")
    explained, checked = (output_of(cli, line) for line in commands((DOCS / "cpu-model.md").read_text()))
    assert ("This is an estimate" in explained, "Hint: " in checked) == (True, True)
