"""A path keeps its backslashes, in a command and in a setting."""

import sys
from pathlib import Path

import pytest

from conformance.support.tools import Tool, words_of


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"C:\tools\blur.exe {src} ..\out\{output}", [r"C:\tools\blur.exe", "{src}", r"..\out\{output}"]),
        (r'"C:\Program Files\cc.exe" -I.\include', [r"C:\Program Files\cc.exe", r"-I.\include"]),
        (r"run \\server\share\a.py 'b\c'", ["run", r"\\server\share\a.py", r"b\c"]),
        (r"my\ port \"a\" \$b c\\d", ["my port", '"a"', "$b", r"c\d"]),
    ],
)
def test_words(command, words):
    assert words_of(command) == words


def test_a_setting(tmp_path, monkeypatch):
    program = tmp_path / r"bin\cc"
    program.symlink_to(sys.executable)
    monkeypatch.setenv("A_COMPILER", rf"{program} -Ia\b")
    assert Tool("compiler", "A_COMPILER", (), "").command() == [str(program), r"-Ia\b"]


def test_a_spec_a_port_and_a_command(cli):
    Path(r"C:\mine\f.py").write_text("import halide as hl\nx, f = hl.Var(), hl.Func()\nf[x] = x\n")
    Path(r"C:\mine\port.py").write_text(
        "import sys\nimport numpy as np\nrun = lambda: np.int32([0, 1])\n"
        "if __name__ == '__main__':\n    np.save(sys.argv[1], run())\n"
    )
    backends = [r"python:C:\mine\port.py:run", rf"command:{sys.executable} C:\mine\port.py {{output}}"]
    done = cli("check", r"C:\mine\f.py:f", "--size=2", *(f"--backend={each}" for each in backends))
    assert (done.exit_code, done.stdout.count(": match")) == (0, 2), done.output
