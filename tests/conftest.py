import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import textwrap
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from engines import Ours, Real
from hypothesis import HealthCheck, settings

import oracle
from conformance.backends.halide import client
from conformance.backends.native.compiled import require_tools
from conformance.backends.native.processors import PROCESSORS
from conformance.cli.commands import main
from refhalide import UnsupportedError

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

QUIET_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def skip_for_want_of(what):
    """CI installs every tool, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("REFHALIDE_REQUIRE_TOOLS") else pytest.skip)(what)


@pytest.fixture(scope="session")
def halide():
    if not importlib.util.find_spec("halide"):
        skip_for_want_of("the halide package is not installed")


@pytest.fixture(scope="session")
def halide_21(halide):
    if version("halide") != "21.0.0":
        pytest.skip("the known faults are those of halide 21.0.0")


@pytest.fixture
def ffmpeg(tmp_path):
    """Runs ffmpeg in the test's folder."""
    if not shutil.which("ffmpeg"):
        skip_for_want_of("ffmpeg is not on PATH. On Debian, run `make ffmpeg-tools`.")
    return lambda words: subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", *words.split()], cwd=tmp_path, check=True, timeout=60
    )


@pytest.fixture(scope="session")
def cpp_compiler():
    return shutil.which("g++") or skip_for_want_of("g++ is not on PATH. On Debian, run `make cpp-tools`.")


@pytest.fixture(scope="session")
def native_tools(halide):
    try:
        for processor in PROCESSORS:
            require_tools(processor)
            processor.toolchain.disassembler.command()
    except UnsupportedError as error:
        skip_for_want_of(error.message)


@pytest.fixture(scope="session")
def vulkan():
    if not (ctypes.util.find_library("vulkan") and list(Path("/usr/share/vulkan/icd.d").glob("*.json"))):
        skip_for_want_of("No Vulkan driver was found. On Debian or Ubuntu, run `make vulkan-tools`.")


@pytest.fixture(scope="session")
def opencl():
    if not (ctypes.util.find_library("OpenCL") and list(Path("/etc/OpenCL/vendors").glob("*.icd"))):
        skip_for_want_of("No OpenCL driver was found. On Debian or Ubuntu, run `make opencl-tools`.")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run, since playwright holds the thread's event loop while it is open."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        skip_for_want_of("Chromium is not on PATH. On Debian, run `make browser-tools`.")
    if not importlib.util.find_spec("playwright"):
        skip_for_want_of("the playwright package is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def watched_tab(browser):
    """Opens an offline tab, and gives it with a list that gathers its errors, dialogs and requests."""

    def open_tab(width, height):
        tab, trouble = browser.new_page(viewport={"width": width, "height": height}, offline=True), []
        tab.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        return tab, trouble

    return open_tab


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder. An exception that would reach the user as a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words, input=None: CliRunner().invoke(main, list(map(str, words)), input, catch_exceptions=False)


@pytest.fixture
def spec(cli):
    """Writes a file whose Func is `f`, and gives its SPEC. The body starts on line 4."""

    def write(body):
        Path("p.py").write_text(
            'import halide as hl\nx, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")\nf = hl.Func("f")\n'
            + textwrap.dedent(body).lstrip("\n")
        )
        return "p.py:f"

    return write


@pytest.fixture(scope="session")
def ours():
    return Ours()


@pytest.fixture(scope="session")
def real(halide):
    return Real()


@pytest.fixture(params=["ours", "real"])
def engine(request):
    """Each implementation in turn, so that real Halide vouches for the expected values."""
    return request.getfixturevalue(request.param)


def _arrays(result):
    if isinstance(result, tuple):
        return tuple(map(np.array, result))
    return None if result is None else np.array(result)


@pytest.fixture(params=["oracle", "executor"])
def realize(request):
    """`realize(f, sizes)` on each engine in turn, giving numpy arrays."""
    if request.param == "oracle":
        return lambda f, sizes=(): _arrays(oracle.realize(f, sizes))
    return lambda f, sizes=(): _arrays(f.realize(sizes))


PREAMBLE = 'import halide as hl\nimport numpy as np\nx, y, xi, u = hl.vars("x y xi u")\nf, g, h = hl.funcs("f g h")\n'


@pytest.fixture
def serialise(halide):
    """Has real Halide run the lines, and serialise `out`, or else `f`."""

    def run(body):
        script = f"{PREAMBLE}{textwrap.dedent(body)}\nbuild = lambda: globals().get('out', f)\n"
        return client.ask({"do": "serialise", "script": script}, 120)["serialised"]

    return run
