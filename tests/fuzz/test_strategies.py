"""The generators reach what they should, and make only what is legal."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import conformance
import oracle
import refhalide as hl
from conformance import strategies
from conformance.fuzz.generation import exhaustive
from conformance.fuzz.generation.algorithms import random_algorithm
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import profile_for
from conformance.fuzz.generation.requests import random_request
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import calls_of
from refhalide.gallery import bilateral_grid, equalize
from refhalide.ir.expr import Op
from refhalide.lang.running.requests import request_for

x, y = hl.Var("x"), hl.Var("y")
# Those that change no loop, region or storage, and one that Halide refuses unless its optimiser finds a use for it.
LEFT_OUT = {"trace_loads", "trace_stores", "trace_realizations", "add_trace_tag", "set_estimate", "set_estimates"}
LEFT_OUT |= {"unscheduled", "always_partition", "always_partition_all", "gpu_lanes", "copy_to_device", "copy_to_host"}
LEFT_OUT |= {"hexagon_user_dma"}


def dice(seed):
    return Dice(random.Random(seed).randrange)


def test_schedules_reach_every_directive_and_every_tail_in_both_kinds_of_stage():
    reached = Counter()
    for device, count in (("cpu", 260), ("gpu", 25), ("hvx", 25), ("fpga", 25)):
        for seed in range(count):
            for step in recipe_of(random_request(dice(seed), profile_for(device, True))).steps:
                reached.update((each, step.stage.index > 0) for each in step.features())
    methods = {name: getattr(kind, name) for kind in (hl.Func, hl.Stage) for name in dir(kind)}
    directives = {name for name, method in methods.items() if hasattr(method, "__wrapped__") and name[0] != "_"}
    tails = set(hl.TailStrategy.__members__)
    assert len(directives) > 50
    assert directives - {name for name, _ in reached} == LEFT_OUT
    assert tails <= {name for name, is_update in reached if not is_update}
    assert tails - {name for name, is_update in reached if is_update} == {"ShiftInwards"}


def test_pipelines_reach_the_language_and_are_defined():
    operators, labels, widths = set(), set(), set()
    for seed in range(400):
        f = random_algorithm(dice(seed), profile_for(), at_any_size=True)
        oracle.realize(f, [3, 2, 2][: f.dimensions()])
        for function in hl.Pipeline(f)._freeze().functions.values():
            labels.add(function.symbol.label)
            widths.add(len(function.types))
            operators |= {node.name for each in function.definitions for node in each.nodes if isinstance(node, Op)}
    assert {*hl.BoundaryConditions.__all__, "sum", "maximum", "argmin", "table"} <= labels
    assert widths == {1, 2, 3}
    assert operators >= {
        *("widening_mul", "widening_add", "saturating_add", "saturating_sub", "saturating_cast", "halving_add"),
        *("rounding_halving_add", "rounding_shift_right", "rounding_mul_shift_right", "absd", "lerp", "mux", "sqrt"),
    }


def test_exact_floats_are_never_rounded():
    """Each float32 sum and product, done again in float64, gives the same."""
    rounded = Counter()
    for is_exact in (True, False):
        for seed in range(150):
            f = random_algorithm(dice(seed), profile_for(exact_floats=is_exact), at_any_size=True)
            for function in hl.Pipeline(f)._freeze().functions.values():
                for node in function.definitions[0].nodes:
                    if isinstance(node, Op) and node.type.name == "float32" and node.name in ("add", "sub", "mul"):
                        a, b = (hl.f64(hl.Expr(arg)) for arg in node.args)
                        probe = hl.Func("probe")
                        probe[list(map(hl.Var, function.args))] = getattr(a, f"__{node.name}__")(b) != hl.Expr(node)
                        rounded[is_exact] += np.asarray(oracle.realize(probe, [3, 2, 1][: len(function.args)])).any()
    assert rounded[True] == 0 < rounded[False]


def blur(edged):
    src, (blur_x, blur_y) = hl.ImageParam(hl.UInt(8), 2, "src"), hl.funcs("blur_x blur_y")
    read = hl.BoundaryConditions.repeat_edge(src) if edged else src
    blur_x[x, y] = hl.u16(read[x, y]) + read[x + 1, y] * 3
    blur_y[x, y] = blur_x[x, y] + blur_x[x, y + 1] * 5
    return src, blur_y


SRC, BLUR = blur(edged=True)
BARE_SRC, BARE = blur(edged=False)


@settings(max_examples=25)
@given(strategies.schedules(BLUR), strategies.inputs(hl.UInt(8), [9, 7]))
def test_a_scheduled_copy_shares_the_inputs_and_leaves_the_original_alone(f, image):
    SRC.set(image)
    np.testing.assert_array_equal(np.asarray(f.realize([11, 5])), np.asarray(oracle.realize(BLUR, [11, 5])))
    program = hl.Pipeline(BLUR)._freeze()
    assert (program.directives, len(program.functions)) == ((), 3)


@settings(max_examples=25)
@given(strategies.schedules(BARE), st.data())
def test_without_a_boundary_condition_no_schedule_needs_a_larger_input(f, data):
    size = data.draw(strategies.sizes(f))
    BARE_SRC.set(data.draw(strategies.inputs(hl.UInt(8), [size[0] + 1, size[1] + 1], [0, 0])))
    conformance.assert_conforms(f, size)


def unbounded():
    f, g, index = hl.Func("f"), hl.Func("g"), hl.Buffer(np.array([900, -5, 7, 2**30], np.int32))
    f[x] = hl.u8(x)
    g[x] = f[index[x % 4]]
    return g


def with_image(f):
    [image] = [each for each in hl.Pipeline(f)._inputs().values() if isinstance(each, hl.ImageParam)]
    image.set(np.random.default_rng(0).integers(0, 256, (6, 9), np.uint8))
    return f


@pytest.mark.parametrize(
    "build", [unbounded, lambda: with_image(equalize.root()), lambda: with_image(bilateral_grid.parallel())]
)
def test_any_pipeline_gets_legal_schedules(build):
    f = build()
    size = [9, 6][: f.dimensions()]
    right = np.asarray(oracle.realize(f, size))

    @settings(max_examples=8)
    @given(strategies.schedules(f, size))
    def each(scheduled):
        np.testing.assert_array_equal(np.asarray(scheduled.realize(size)), right)

    each()


def test_a_failing_example_prints_its_schedule():
    @settings(max_examples=20, phases=[Phase.generate])
    @given(strategies.schedules(BLUR))
    def never_split(f):
        assert "split" not in {each.name for each in hl.Pipeline(f)._freeze().directives}

    with pytest.raises(AssertionError) as caught:
        never_split()
    assert ".split(" in "".join(caught.value.__notes__)


@pytest.mark.parametrize(
    "wanted",
    [
        lambda b: {-128, 127} <= set(np.asarray(b).flat),
        lambda b: b.dim(1).stride() > b.width(),
        lambda b: b.dim(0).min() < 0 < b.dim(1).min(),
    ],
)
def test_inputs_aim_at_trouble(wanted):
    assert wanted(find(strategies.inputs(hl.Int(8), [4, 3]), wanted, settings=settings(max_examples=1000)))


@pytest.mark.parametrize("width", [1, 31, 32, 33, 63, 65])
def test_sizes_fall_either_side_of_a_factor(width):
    f = hl.Func("f")
    f[x] = x
    assert find(strategies.sizes(f.vectorize(x, 32)), lambda size: size == [width]) == [width]


def test_the_enumeration_is_the_stated_space_once_each():
    f, g = hl.funcs("f g")
    f[x] = x
    g[x] = f[x] + f[x + 1]
    pipeline = hl.Pipeline(g)
    copies = [exhaustive.scheduled(pipeline, each)._freeze() for each in exhaustive.all_choices(pipeline)]
    texts = {calls_of(recipe_of(request_for(each, [7]))) for each in copies}
    # A stage has 7 forms. With n loops to be at, f is inline or has 1 + 2 + ... + (n + 1) pairs of levels.
    whole_or_vectors, split_serially = 1 + 7 * 3, 1 + 7 * 6
    assert len(copies) == len(texts) == 4 * whole_or_vectors + 3 * split_serially
