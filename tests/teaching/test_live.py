import re
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pytest

import conformance
import refhalide as hl

SCRIPT = 'import halide as hl\nSIZE = [4, 4]\nx, y = hl.vars("x y")\nout = hl.Func("out")\nout[x, y] = x + y\n'


@pytest.fixture
def served(tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "conformance", "step", f"{tmp_path}/mine.py:out", "--live"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield re.search(r"http\S+", process.stdout.readline())[0]
        process.terminate()


def test_each_save_redraws_the_page_at_the_same_step(served, tmp_path, browser):
    tab = browser.new_page()
    tab.goto(served)
    tab.wait_for_function("() => window.stepper")
    for _ in range(5):
        tab.keyboard.press("s")
    (tmp_path / "mine.py").write_text(SCRIPT + 'out.vectorize(hl.Var("<b>"), 4)\n')
    tab.wait_for_function("() => window.stepper && document.querySelector('#error').textContent.includes('mine.py:6')")
    assert tab.locator("#error b").count() == 0
    (tmp_path / "mine.py").write_text(SCRIPT + "out.reorder(y, x)\n")
    tab.wait_for_function("() => window.stepper?.panels[0].trace.nest[1].includes('for x')")
    assert (tab.inner_text("#error"), tab.evaluate("stepper.panels[0].cursor.position")) == ("", 5)
    tab.close()


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [("mine.py", {}, 404), ("", {"data": b"print(1)"}, 501), ("", {"headers": {"Host": "example.org"}}, 403)],
)
def test_it_gives_only_its_page_and_takes_nothing(served, path, options, status):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(served + path, **options)
        )
    with caught.value as reply:
        assert reply.code == status


def test_buffers_reports_and_explanations_show_themselves_in_a_notebook():
    x = hl.Var("x")
    out = hl.Func("<b>")
    out[x] = x * 11
    assert "[ 0 11 22]" in out.realize([3])._repr_html_()
    assert "from 0 as black to 399 as white" in hl.Buffer(np.arange(400.0).reshape(20, 20))._repr_html_()
    for shown in (conformance.check(out, [3]), conformance.explain(out, [3], "cpu")):
        assert "&lt;b&gt;" in shown._repr_html_()
