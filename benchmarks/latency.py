"""How long does one wait for a small check of machine code, and for the stepper's page? Run it on an idle machine."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

import refhalide as hl
from refhalide.view import trace
from refhalide.view.html.page import page

_RUNS = 5
_TARGETS = {"x86-64-linux": 16, "arm-64-android": 16, "hexagon-32-noos-hvx-hvx_v66": 128}
_AVERAGE = Path(__file__).parents[1] / "docs/examples/average.py"
_COMPILE = """
import runpy, sys, time
import halide as hl
out = runpy.run_path(sys.argv[1])["mean"]
target, start = hl.Target(f"{sys.argv[3]}-no_runtime-strict_float"), time.perf_counter()
out.compile_to_object(sys.argv[2], out.infer_arguments(), "pipeline", target)
print(time.perf_counter() - start)
"""
# Jumps all over the trace, and times each until the frame after it.
_SCRUB = """async () => {
  const slider = document.querySelector("input[type=range]"), times = [];
  for (let jump = 1; jump <= 100; jump++) {
    const start = performance.now();
    slider.value = (jump * 7919) % slider.max;
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - start);
  }
  return times;
}"""
_DRAWN = "() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def _python(*words: str) -> tuple[float, str]:
    # An installed package has its bytecode, so a clone may keep its own.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True, env=environment)
    return time.perf_counter() - start, done.stdout


def native_check(folder: Path, target: str, lanes: int) -> str:
    (spec := folder / "average.py").write_text(f"{_AVERAGE.read_text()}mean.vectorize(x, {lanes})")
    check = ("-m", "conformance", "check", f"{spec}:mean", "--backend", f"native:{target}")
    _python(*check)  # Fills the cache of the runtime.
    whole = statistics.median(_python(*check)[0] for _ in range(_RUNS))
    compile_alone = ("-c", _COMPILE, str(spec), str(folder / "f.o"), target)
    own = statistics.median(float(_python(*compile_alone)[1]) for _ in range(_RUNS))
    return f"A check on {target} takes {whole:.2f} s, which is {whole - own:.2f} s beyond Halide's {own:.2f} s."


def three_stages() -> hl.Func:
    x = hl.Var("x")
    y = hl.Var("y")
    f = hl.Func("f")
    g = hl.Func("g")
    h = hl.Func("h")
    src = hl.Buffer(np.random.default_rng(0).random((68, 68), np.float32))
    f[x, y] = src[x, y] + src[x + 1, y] + src[x + 2, y]
    g[x, y] = f[x, y] + f[x, y + 1] + f[x, y + 2]
    h[x, y] = g[x, y] + g[x + 1, y] + g[x, y + 1]
    f.compute_root()
    g.compute_root()
    return h


def stepper_page(folder: Path) -> str:
    from playwright.sync_api import sync_playwright

    size = (path := folder / "page.html").write_bytes(page([trace(three_stages(), [64, 64])]).encode())
    opening = []
    jumps = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(_RUNS):
            tab = browser.new_page(offline=True)
            tab.goto(path.as_uri())
            tab.wait_for_function("() => window.stepper !== undefined")
            opening.append(tab.evaluate(_DRAWN))
            jumps += tab.evaluate(_SCRUB)
            tab.close()
    return (
        f"The page has {size:,} bytes. "
        f"It is drawn in {statistics.median(opening):.0f} ms, at worst {max(opening):.0f}. "
        f"A jump of the slider takes {statistics.median(jumps):.0f} ms, at worst {max(jumps):.0f}."
    )


@click.command()
def main() -> None:
    """Prints medians of five runs."""
    with tempfile.TemporaryDirectory() as folder:
        for target, lanes in _TARGETS.items():
            click.echo(native_check(Path(folder), target, lanes))
        click.echo(stepper_page(Path(folder)))


if __name__ == "__main__":
    main()
