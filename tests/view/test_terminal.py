"""The stepper, through a real pseudo-terminal and through pipes."""

import fcntl
import io
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from dataclasses import replace

import click
import pytest

import refhalide as hl
from refhalide.support.errors import UsageError
from refhalide.view import trace
from refhalide.view.terminal.debugger import Debugger
from refhalide.view.terminal.screen import screen
from refhalide.view.terminal.session import run_stepper

STEP = [sys.executable, "-m", "conformance", "step"]
PATIENCE = 60
x, y, c = map(hl.Var, "xyc")


def sliding(size=(4, 3), name="f"):
    f, g = hl.Func(name), hl.Func("g")
    f[x, y] = x + 10 * y
    g[x, y] = f[x, y] + f[x, y + 1]
    f.store_root().compute_at(g, y).fold_storage(y, 2)
    return trace(g, list(size))


@pytest.fixture
def piped(monkeypatch, capsys):
    def run(commands, *traces):
        monkeypatch.setattr(sys, "stdin", io.StringIO(commands))
        run_stepper(traces or [sliding()])
        return capsys.readouterr().out

    return run


class Console:
    """`refhalide step` on a pseudo-terminal of 80 by 24."""

    def __init__(self, arguments, environment, stdout):
        self.master, self.slave = os.openpty()
        self.resize(80, 24)
        self.settings, self.output = termios.tcgetattr(self.slave), ""
        self.process = subprocess.Popen(
            [*STEP, *arguments, "--size", "10x6"],
            stdin=self.slave,
            stdout=stdout or self.slave,
            stderr=self.slave,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment},
            start_new_session=True,
            # Ctrl-C becomes a signal only on the controlling terminal, and a background job inherits it ignored.
            preexec_fn=lambda: (fcntl.ioctl(0, termios.TIOCSCTTY, 0), signal.signal(signal.SIGINT, signal.SIG_DFL)),
        )

    def resize(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self):
        if is_ready := bool(select.select([self.master], [], [], 0.05)[0]):
            self.output += os.read(self.master, 65536).decode()
        return is_ready

    def press(self, keys, expected):
        """Waits for `expected` on the latest screen, and returns that screen."""
        os.write(self.master, keys.encode())
        deadline = time.monotonic() + PATIENCE
        while self.read() or expected not in (shown := click.unstyle(self.output.rpartition("\x1b[H")[2])):
            assert time.monotonic() < deadline and self.process.poll() is None, self.output[-3000:]
        return shown

    def finish(self, keys):
        os.write(self.master, keys.encode())
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None:
            assert time.monotonic() < deadline
            self.read()
        while self.read():
            pass
        assert termios.tcgetattr(self.slave) == self.settings
        assert self.output.endswith("\x1b[?25h\x1b[?1049l")
        return self.process.returncode


@pytest.fixture
def console():
    started = []

    def start(*arguments, stdout=None, **environment):
        started.append(Console(arguments, environment, stdout))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        os.close(each.master)
        os.close(each.slave)


def test_keys(console):
    user = console("blur:sliding")
    user.press("", "Nothing has run yet.")
    user.press("s \x1b[C", "step 3 of")
    user.press("b\x1b[D", "step 1 of")
    user.press("g30\n", "step 30 of")
    user.press("g9999\n", "Expected a number from 0 to")
    user.press("g12", "Go to step: 12_")
    assert "step 30 of" in user.press("\x1b", "q quit")
    shown = user.press("rblur_y(2, 4\x7f3)\n", "blur_y(2, 3) is computed")
    assert "3 ##Wooooooo" in shown and "-1 //////////" in shown and "4 ##R#######" in shown
    assert re.search(r"> +blur_y\(\.\.\.\)", shown) and "blur_y.y = 3, blur_y.x = 2" in shown
    user.press("i2,3\n", "It read blur_x(2, 2) = ")
    user.press("o", "The loop blur_y.y is at 4")
    user.press("n", "The loop blur_y.y is at 5")
    user.press("\x1b[Hkblur_y\nc", "blur_y(0, 0) is computed")
    user.press("p", "blur_y(1, 0) is computed")
    user.press("kblur_y\np", "Playing.")
    user.press("x", "q quit")
    user.press("?", "set or clear a breakpoint")
    user.press(" \x1b[F", "Done, in 140 stores")
    assert re.search(r"\x1b\[9\dm", user.output)
    assert user.finish("q") == 0


def test_several_schedules_without_colour_and_ctrl_c(console):
    user = console("blur:root", "blur:sliding", NO_COLOR="1")
    # 80 sums of two bytes or 40 of them, and 60 bytes of output.
    shown = user.press("", "q quit")
    assert re.search(r">1 blur:root at 10x6 +140 +140 +420 +0 +0 +220", shown)
    assert re.search(r" 2 blur:sliding at 10x6 +140 +140 +420 +0 +0 +140", shown)
    user.press("\t", ">2 blur:sliding")
    user.resize(50, 12)
    assert len(user.press("s", "step 1 of").splitlines()) == 12
    assert not re.search(r"\x1b\[[0-9;]*m", user.output)
    assert user.finish("\x03") == 130


def test_only_the_output_is_piped(console):
    user = console("blur:sliding", stdout=subprocess.PIPE)
    output = user.process.communicate(timeout=PATIENCE)[0].decode()
    assert "for y in" in output and "Done, in 140 stores" in output and "\x1b" not in output


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*STEP, "blur:sliding"], stdin=subprocess.DEVNULL, stdout=writer, stderr=subprocess.PIPE, timeout=PATIENCE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_empty_input_prints_every_step(piped):
    recorded, output = sliding(), piped("")
    assert all(line in output for line in recorded.nest)
    assert re.findall(r"^ *\d+  (.*)", output, re.MULTILINE) == [event.sentence for event in recorded]


def test_inspecting(piped):
    output = piped("inspect g(1, 2)\nrun 1 2\ninspect g 1 2\ni f(1, 0)\ni f.memory(1, 0)\nrun f(0, 0)\n")
    step = re.search(r"g\(1, 2\) is allocated.\nIt will be written at step (\d+)", output)[1]
    assert f"Step {step} wrote 52.\nIt read f(1, 2) = 21, f(1, 3) = 31." in output
    assert "f(1, 0) is evicted by a fold." in output
    assert "wrote 21 as f(1, 2)." in output
    assert "No later step writes f(0, 0)." in output


def test_breakpoints(piped):
    output = piped("break f(2, 3)\nbreak g\nc\nbreak g\ncontinue\ncontinue\nquit\nhelp\n")
    stops = re.findall(r"^step \d+ of \d+: (\S+ \S+)", output, re.MULTILINE)
    assert stops == ["g(0, 0)", "f(2, 3)", "Done, in"]
    assert "leave" not in output


@pytest.mark.parametrize(
    "command",
    ["dance", "go", "go -1", "go 9999", "step -1", "step ²", "run g(9, 9)", "i g(1)", "i g a b", "k h", "t 2"],
)
def test_a_bad_command_is_reported_and_the_rest_run(piped, capsys, command):
    with pytest.raises(UsageError, match="1 command could not be run"):
        piped(f"{command}\nstep\n")
    output = capsys.readouterr()
    assert output.err.startswith("line 1: ") and output.out.startswith("step 1 of")


@pytest.mark.parametrize("command", ["continue", "play", "step 9999"])
def test_it_stops_at_a_finding(piped, command):
    f, g = hl.Func("f"), hl.Func("g")
    f[x] = x
    g[x] = f[hl.unsafe_promise_clamped(x * x, 0, 3)]
    f.compute_root()
    assert "The sanitizer stops here" in piped(command, trace(g, [4])).splitlines()[-2]


@pytest.mark.parametrize("commands", ["", "play\nshow\ncounts\ntable\ninspect 0 0\nswitch\n"])
def test_control_characters_are_escaped(piped, commands):
    recorded = replace(sliding(name="f\x1b]0;\x07\x9b"), title="\x1b[2J")
    output = piped(commands, recorded, recorded)
    assert "f\\x1b]0;\\x07\\x9b" in output
    assert output.replace("\n", "").isprintable()
    debugger = Debugger([recorded, recorded])
    lines = screen(debugger, debugger.obey("inspect", "f\\x1b]0;\\x07\\x9b(0, 0)"), 120, 40)
    assert re.sub(r"\x1b\[[0-9;]*m", "", "".join(lines)).isprintable()


@pytest.mark.parametrize("size", [(2, 1), (20, 6), (40, 15), (80, 24), (200, 60)])
@pytest.mark.parametrize("extents", [[], [260], [260, 3], [3, 90], [5, 4, 30], [2, 2, 3, 4]])
def test_the_screen_fits_and_keeps_the_active_cell(size, extents):
    g = hl.Func("g")
    g[tuple([x, y, c, hl.Var("w")][: len(extents)])] = 1
    debugger = Debugger([trace(g, extents)])
    debugger.obey("run", f"g({', '.join(str(extent * 3 // 4) for extent in extents)})")
    lines = [click.unstyle(line) for line in screen(debugger, [], *size)]
    assert len(lines) == size[1] and max(map(len, lines)) <= size[0]
    assert size[1] < 15 or re.search(r"W(?! being)", "\n".join(lines))
