"""Each SPEC and each port gets its own helper modules."""

import json
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

SPEC = "import halide as hl\n{imports}\nx, f = hl.Var('x'), hl.Func('f')\nf[x] = GAIN\n"
# The helper's file, and the lines that import it.
LAYOUTS = {
    "module": ("helper.py", "from helper import GAIN"),
    "package": ("helper/__init__.py", "from helper import GAIN"),
    "namespace package": ("helper/inner.py", "from helper import inner; GAIN = inner.GAIN"),
    "added path": (
        "lib/helper.py",
        "import sys, pathlib; sys.path.append(str(pathlib.Path(__file__).parent / 'lib')); from helper import GAIN",
    ),
    "relative path": (
        "lib/helper.py",
        "import sys, os; sys.path.append(os.path.relpath(__file__ + '/../lib')); from helper import GAIN",
    ),
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def computed(cli, spec):
    """The one value of a SPEC's output."""
    assert cli("run", spec, "--size=1", "-o", "out.npy").exit_code == 0
    return np.load("out.npy").item()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_specs_in_one_process(cli, layout):
    helper, imports = LAYOUTS[layout]
    for gain in (2, 3):
        write(f"{gain}/{helper}", f"GAIN = {gain}")
        write(f"{gain}/spec.py", SPEC.format(imports=imports))
    assert [computed(cli, f"{gain}/spec.py:f") for gain in (2, 3, 2)] == [2, 3, 2]


def test_a_helper_on_the_path_is_built_afresh_for_each_spec(cli, monkeypatch):
    write("lib/algorithm.py", "import halide as hl\nx, f = hl.Var('x'), hl.Func('f')\nf[x] = 1")
    write("specs/more.py", "from algorithm import f, x\nf[x] += 1")
    monkeypatch.syspath_prepend(Path("lib").absolute())
    assert [computed(cli, "specs/more.py:f") for _ in range(2)] == [2, 2]


def test_a_module_that_the_process_already_has_is_set_aside_and_put_back(cli, monkeypatch):
    theirs = ModuleType("helper")
    theirs.GAIN = 9
    monkeypatch.setitem(sys.modules, "helper", theirs)
    write("helper.py", "GAIN = 2")
    write("spec.py", SPEC.format(imports="from helper import GAIN"))
    assert computed(cli, "spec.py:f") == 2
    assert sys.modules["helper"] is theirs


@pytest.mark.parametrize("layout", ["module", "namespace package", "added path"])
@pytest.mark.parametrize("port", ["{imports}\ndef run():\n    {answer}", "def run():\n    {imports}\n    {answer}"])
def test_a_spec_and_two_ports_whether_they_import_early_or_late(cli, layout, port):
    helper, imports = LAYOUTS[layout]
    for folder, gain in (("spec", 2), ("right", 2), ("wrong", 3)):
        write(f"{folder}/{helper}", f"GAIN = {gain}")
        write(
            f"{folder}/port.py", "import numpy as np\n" + port.format(imports=imports, answer="return np.int32([GAIN])")
        )
    write("spec/spec.py", SPEC.format(imports=imports))
    backends = [f"--backend=python:{folder}/port.py:run" for folder in ("wrong", "right")]
    done = cli("check", "spec/spec.py:f", "--size=1", "--json", *backends)
    assert [each["status"] for each in json.loads(done.stdout)["results"]] == ["mismatch", "match"]
