"""The commands of docs/course.md, as written, and the figures that it quotes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
LESSONS = (DOCS / "course.md").read_text().split("\n## ")[1:]


@pytest.mark.parametrize("lesson", LESSONS, ids=[lesson.partition("\n")[0] for lesson in LESSONS])
def test_each_lesson(cli, lesson):
    shutil.copytree(DOCS / "examples", "docs/examples")
    [line], [picture] = re.findall(r"^refhalide .*", lesson, re.MULTILINE), re.findall(r"!\[.*\]\((.*)\)", lesson)
    words = shlex.split(line, comments=True)[1:]
    assert cli(*words).exit_code == ("exits with 1" in line)
    assert Path(words[-1]).read_text().lower().startswith("<!doctype html>")
    assert (DOCS / picture).is_file()
    printed = cli(*words[:-2]).stdout
    for figure in re.findall(r"\b\d\d+ (?:loads|stores\.|bytes)", lesson.rpartition("![")[2]):
        assert figure.rstrip(".") in printed
