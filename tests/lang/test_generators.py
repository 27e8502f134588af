"""Generators: building, calling, naming and the command line."""

from pathlib import Path

import numpy as np
import pytest

import refhalide as hl
from conformance.scripts.running import running
from refhalide.lang.generator import parameter_names, params_for_halide, pipeline_of, registered

x = hl.Var("x")
TARGET = hl.Target("x86-64-linux-avx2")
DATA = np.arange(20, dtype="int16") ** 2
SETTINGS = {"source.type": "int16", "result.type": "int16", "result.dim": "1"}


@hl.alias(wide_window={"taps": 4}, tuned_window={"autoscheduler": "Adams2019"})
@hl.generator(name="window")
class Window:
    taps = hl.GeneratorParam(2)
    with_total = hl.GeneratorParam(False)
    total_type = hl.GeneratorParam(hl.Int(32))
    source = hl.InputBuffer(None, 1)
    gain = hl.InputScalar(hl.Int(16))
    result = hl.OutputBuffer(None, None)

    def configure(self):
        if self.with_total:
            self.add_input("start", hl.InputScalar(int))
            self.add_output("total", hl.OutputScalar(self.total_type))

    def generate(self):
        self.add_requirement(self.gain > 0, "no gain:", self.gain)
        self.result[x] = sum(self.source[x + tap] for tap in range(self.taps)) * self.gain
        if self.with_total:
            self.total[()] = hl.cast(self.total_type, self.start + hl.sum(self.source[hl.RDom(self.source)]))
        if self.using_autoscheduler():
            self.result.set_estimates([(0, 100)])
        else:
            self.result.vectorize(x, self.natural_vector_size(self.result.type()))


def window(taps, gain):
    return np.convolve(DATA, [gain] * taps, "valid")[:16]


@pytest.fixture
def context():
    with hl.GeneratorContext(TARGET):
        yield


@pytest.mark.parametrize(
    ("name", "more", "taps"), [("window", {}, 2), ("wide_window", {}, 4), ("wide_window", {"taps": "3"}, 3)]
)
def test_a_name_or_an_alias_makes_a_callable(name, more, taps):
    out = np.zeros(16, "int16")
    hl.create_callable_from_generator(TARGET, name, SETTINGS | more)(DATA, result=out, gain=3)
    assert np.array_equal(out, window(taps, 3))


def test_configure_adds_arguments_and_requirements_are_checked(context):
    call = Window(generator_params=SETTINGS | {"with_total": True, "total_type": "float64"}).compile_to_callable()
    out, total = np.zeros(16, "int16"), np.zeros((), "float64")
    call(DATA, 1, 5, out, total)
    assert np.array_equal(out, window(2, 1))
    assert total == DATA.sum() + 5
    with pytest.raises(hl.HalideError, match="no gain: -2"):
        call(DATA, -2, 5, out, total)


def test_one_generator_calls_another_for_the_same_target(realize):
    class Outer(hl.Generator):
        image = hl.InputBuffer(hl.Int(16), 1)
        negated = hl.OutputBuffer(hl.Int(16), 1)

        def generate(self):
            assert hl.active_generator_context().target() == TARGET
            self.negated[x] = -Window.call(self.image, gain=2, generator_params=SETTINGS).compute_root()[x]

    with hl.GeneratorContext(TARGET):
        assert np.array_equal(realize(Outer.call(hl.Buffer(DATA)), [16]), -window(2, 2))
    with pytest.raises(hl.HalideError, match="GeneratorContext"):
        Outer()


def test_the_target_and_the_autoscheduler_reach_generate(capsys):
    for target, autoscheduler in [(TARGET, ""), (hl.Target("hexagon-32-qurt-hvx"), ""), (TARGET, "Li2018")]:
        pipeline = pipeline_of(Window, target, SETTINGS, autoscheduler=autoscheduler)
        assert [argument.name for argument in pipeline.infer_arguments()] == ["source", "gain"]
        pipeline.print_loop_nest()
    avx2, hvx, plain = capsys.readouterr().err.split("produce")[1:]
    assert ("[0, 15]" in avx2, "[0, 63]" in hvx, "vectorized" in plain) == (True, True, False)
    with pytest.raises(hl.UnsupportedError, match="--autoschedule"):
        hl.create_callable_from_generator(TARGET, "tuned_window", SETTINGS)


def test_an_error_about_an_input_names_its_declaration():
    with pytest.raises(hl.HalideError, match="source has no image") as raised:
        pipeline_of(Window, TARGET, SETTINGS).realize([16])
    assert raised.value.source.text == "source = hl.InputBuffer(None, 1)"


def test_the_example_in_the_docs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    # This module has taken the example's name.
    example = page.partition("```python")[2].partition("```")[0].replace('"window"', '"documented"')
    (path := tmp_path / "example.py").write_text(example)
    with running(path, "example") as module:
        result = module.result
    assert np.array_equal(result, 6 * np.arange(1, 65))


def test_the_text_false_is_false():
    settings = SETTINGS | {"with_total": "false"}
    assert len(pipeline_of(Window, TARGET, settings).outputs()) == 1
    assert params_for_halide(Window, settings) == SETTINGS | {"with_total": False}
    assert parameter_names(Window) == {*settings, "taps", "total_type"}


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"source.type": "int16"}, "leaves result.dim open"),
        (SETTINGS | {"tapz": "1"}, "no GeneratorParam tapz. It has result.dim"),
        (SETTINGS | {"source.dim": "2"}, "source.dim cannot be set"),
        (SETTINGS | {"taps": "two"}, "taps takes one int"),
        (SETTINGS | {"with_total": "maybe"}, "with_total takes one bool"),
        (SETTINGS | {"source.type": "int"}, "'int' is not one"),
        (SETTINGS | {"source.type": "int16,int16"}, "source needs one type"),
        (SETTINGS | {"result.type": "uint8"}, "result holds uint8"),
    ],
)
def test_bad_settings_are_refused_at_the_users_line(settings, phrase):
    with pytest.raises(hl.HalideError, match=phrase) as raised:
        pipeline_of(Window, TARGET, settings)
    assert raised.value.source.file == __file__


@pytest.mark.parametrize(
    ("args", "phrase"),
    [
        ((DATA,), "was not given gain"),
        ((DATA.astype("uint8"), 1), "source is int16 in 1 dimensions, and got uint8"),
        ((hl.Func(), 1), "takes a Buffer or an ImageParam"),
        ((DATA, hl.Param(hl.Float(32))), "gain takes a number or a Param of int16"),
    ],
)
def test_a_bad_call_is_refused(context, args, phrase):
    with pytest.raises(hl.HalideError, match=phrase):
        Window.call(*args, generator_params=SETTINGS)


@pytest.mark.parametrize(
    ("members", "error", "phrase"),
    [
        ({}, hl.HalideError, "gives its output out no definition"),
        ({"out": None}, hl.HalideError, "declares no output"),
        ({"a__b": hl.GeneratorParam(1)}, hl.HalideError, "cannot use the name 'a__b'"),
        ({"generate": lambda g: setattr(g, "out", hl.Func())}, AttributeError, "cannot be assigned"),
        ({"generate": lambda g: g.add_input("late", hl.InputScalar(int))}, hl.HalideError, "only from configure"),
        ({"configure": lambda g: g.add_input("out", hl.InputScalar(int))}, hl.HalideError, "already has"),
        ({"configure": lambda g: g.add_output("more", hl.InputScalar(int))}, hl.HalideError, "takes an OutputBuffer"),
    ],
)
def test_a_faulty_class_is_refused(members, error, phrase):
    faulty = type("Faulty", (hl.Generator,), {"out": hl.OutputScalar(int), "generate": lambda g: None} | members)
    with pytest.raises(error, match=phrase):
        pipeline_of(faulty, TARGET, {})


def test_a_name_is_taken_once():
    with pytest.raises(hl.HalideError, match="already a Generator called window"):
        hl.generator(name="window")(type("Other", (), {}))


SCRIPT = """
import halide as hl

@hl.generator()
class ramp:
    lanes = hl.GeneratorParam(2)
    out = hl.OutputBuffer(int, 1)

    def generate(self):
        x = hl.Var("x")
        self.out[x] = x
        self.out.vectorize(x, self.lanes)

if __name__ == "__main__":
    hl.main()
"""


def test_a_name_lasts_as_long_as_its_script(tmp_path):
    for run in range(2):
        (path := tmp_path / f"ramp{run}.py").write_text(SCRIPT)
        with running(path, "spec") as module:
            assert registered("ramp") is registered("spec.ramp") is module.ramp
        assert registered("ramp") is None


def test_main_writes_the_loop_nest_and_refuses_native_code(cli):
    Path("ramp.py").write_text(SCRIPT)
    command = ["exec", "ramp.py", "-g", "ramp", "-o", ".", "target=host", "lanes=8"]
    for more in ([], ["-e", "stmt,o"]):
        refused = cli(*command, *more)
        assert (refused.exit_code, "refhalide gen" in refused.stderr) == (3, True)
    assert not Path("ramp.stmt").exists()
    assert cli(*command, "-e", "stmt,stmt_html").exit_code == 0
    assert all("in [0, 7]" in Path(name).read_text() for name in ("ramp.stmt", "ramp.stmt.html"))
