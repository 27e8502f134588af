"""The commands and the Python of the docs, run as they are written, and their links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from frame_samples import random_frame
from generated import pages

from refhalide.operators import pack

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = {str(path.relative_to(ROOT)): path for path in [*ROOT.glob("*.md"), *sorted(DOCS.rglob("*.md"))]}
LESSONS = (DOCS / "tutorial/scheduling.md").read_text().split("\n## ")[1:]
# These install or test the project, or wait for Ctrl-C. tests/interop runs the C++ Generator.
NOT_RUN = re.compile(r"^(make|pip|\.venv)|--live|edges|^H=|^#")
SLOW = re.compile(r"fuzz .*(--examples 60|--time|--exhaustive)|conform --backend halide --junit|refhalide doctor")
NEEDS = {
    r"halide|lowered|audit|report| gen |compiler\.py|autoschedule": "halide_21",
    "native|hvx|android": "native_tools",
}
NEEDS_A_SHELL = re.compile(r"^refhalide (audit|exec)|^(?!refhalide)")


def blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def output_of(cli, line):
    """The command must exit with 0, unless a comment says that it exits with 1."""
    if NEEDS_A_SHELL.search(line):
        # Otherwise audit would name this test as the caller.
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        done = subprocess.run(line, shell=True, capture_output=True, text=True, env=environment)
        status, output = done.returncode, done.stdout + done.stderr
    else:
        done = cli(*shlex.split(line, comments=True)[1:])
        status, output = done.exit_code, done.output
    assert status == ("exits with 1" in line), f"{line}\n{output}"
    return output


def assert_shows(output, shown):
    printed = {"...", *map(str.strip, output.splitlines())}
    assert [line for line in shown if line.strip() not in printed] == [], output


@pytest.fixture
def reader(cli, monkeypatch, request):
    """Runs a command in a folder that has the examples, both as a clone has them and loose."""
    for folder in ("docs/examples", "docs/exercises", "conformance/faults/cases"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copytree(DOCS / "examples", ".", dirs_exist_ok=True)
    # In this folder Python would take the copy for the package.
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("in.yuv").write_bytes(pack(random_frame("nv12", 100, 60), "nv12"))

    def run(line):
        if NOT_RUN.search(line) or (SLOW.search(line) and not os.environ.get("REFHALIDE_SLOW_DOCS")):
            return ""
        for pattern, fixture in {**NEEDS, r"g\+\+|hls": "cpp_compiler"}.items():
            if re.search(pattern, line.removeprefix("refhalide")):
                request.getfixturevalue(fixture)
        return output_of(cli, line)

    return run


def has_something_to_run(name):
    languages = {language for language, _ in blocks(PAGES[name].read_text())}
    return bool(languages & {"sh", "console", "python"}) and name not in ("CONTRIBUTING.md", "docs/figures.md")


@pytest.mark.parametrize("name", filter(has_something_to_run, PAGES))
def test_a_page_from_top_to_bottom(reader, name):
    """A block that starts with a file's name is saved. A `text` block has lines that the last command printed."""
    output = ""
    for language, text in blocks(PAGES[name].read_text()):
        lines = text.splitlines()
        if file := re.fullmatch(r"# (\S+\.(?:py|toml))", lines[0]):
            Path(file[1]).parent.mkdir(exist_ok=True)
            Path(file[1]).write_text(text)
        elif language == "python":
            Path("block.py").write_text(text)
            reader("refhalide exec block.py")
        elif language == "sh":
            *_, output = map(reader, lines)
        elif language == "console":
            *_, output = (reader(line[2:]) for line in lines if line.startswith("$ "))
            assert_shows(output, [line for line in lines if not line.startswith("$ ")])
        elif language == "text":
            assert_shows(output, lines)


def test_the_commands_in_the_readmes_table(reader):
    commands = re.findall(r"\| `(refhalide [^`]+)` \|", PAGES["README.md"].read_text())
    assert len([reader(each) for each in commands]) == 2


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.partition("\n")[0])
def test_the_counts_that_a_lesson_quotes(reader, lesson):
    [line] = re.findall(r"^refhalide .*", lesson, re.MULTILINE)
    printed = reader(re.sub(r" --html \S+", "", line))
    assert " at " in printed
    for figure in re.findall(r"\b\d\d+ (?:loads|stores\.|bytes)", lesson.rpartition("![")[2]):
        assert figure.rstrip(".") in printed


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    prose = re.sub(r"(?ms)^```.*?^```", "", PAGES[name].read_text())
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = PAGES[name].parent / file if file else PAGES[name]
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES["README.md"].read_text()
    assert [name for name in PAGES if f"({name})" not in readme] == ["README.md"]


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make docs`"


def test_the_count_of_faults_in_the_readme():
    [count] = re.findall(r"There are (\d+) here", PAGES["docs/reference/halide-faults.md"].read_text())
    assert f"each with a small case | {count} |" in PAGES["README.md"].read_text()
