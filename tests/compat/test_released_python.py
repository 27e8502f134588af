"""Programs written against the first release's Python API."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

import conformance
import oracle
import refhalide as hl
from conformance import strategies
from refhalide.operators import ingest, pack, unpack
from refhalide.view import trace

x, y, xo, yo, xi, yi = hl.vars("x y xo yo xi yi")
LINES = (Path(__file__).parent / "stored" / "names.txt").read_text().splitlines()
NAMES = {owner: names.split() for owner, names in (line.split(": ") for line in LINES)}
few = settings(max_examples=3, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def squares():
    f = hl.Func("f")
    f[x] = x * x
    return f


def plain(name):
    """As in Halide, a name that the process has used before gains a suffix."""
    return name.partition("$")[0]


def values(buffer):
    return np.asarray(buffer).tolist()


@hl.generator(name="released_window")
class Window:
    taps = hl.GeneratorParam(2)
    source = hl.InputBuffer(hl.Int(16), 1)
    gain = hl.InputScalar(hl.Int(16))
    result = hl.OutputBuffer(hl.Int(16), 1)

    def generate(self):
        self.result[x] = sum(self.source[x + tap] for tap in range(self.taps)) * self.gain
        self.result.vectorize(x, self.natural_vector_size(hl.Int(16)), hl.TailStrategy.GuardWithIf)


def owners():
    f, pair, r = squares(), hl.Func("pair"), hl.RDom([(0, 2)] * 4)
    f[x] += 1
    pair[x] = (x, x)
    image, buffer, context = (
        hl.ImageParam(hl.UInt(8), 2),
        hl.Buffer(hl.UInt(8), [2]),
        hl.GeneratorContext(hl.Target("host")),
    )
    with context:
        generator = Window()
    return {
        "halide": hl,
        "Func": f,
        "Stage": f.update(),
        "Pipeline": hl.Pipeline(f),
        "ImageParam": image,
        "OutputImageParam": f.output_buffer(),
        "Param": hl.Param(hl.Int(32)),
        "Parameter": image.parameter(),
        "Dimension": image.dim(0),
        "Buffer": buffer,
        "BufferDimension": buffer.dim(0),
        "Expr": x + 1,
        "FuncRef": f[x],
        "FuncTupleElementRef": pair[x][0],
        "Var": x,
        "RVar": r.x,
        "RDom": r,
        "VarOrRVar": hl.VarOrRVar(x),
        "Range": hl.Range(0, 1),
        "LoopLevel": hl.LoopLevel.root(),
        "Type": hl.Int(32),
        "Target": hl.Target("host"),
        "Generator": generator,
        "GeneratorContext": context,
        "AutoschedulerParams": hl.AutoschedulerParams(),
        "Argument": hl.Argument(),
        "ArgumentEstimates": hl.ArgumentEstimates(),
    }


@pytest.mark.parametrize("owner", NAMES)
def test_every_name(owner):
    found = owners()
    thing = found[owner] if owner in found else getattr(hl, owner)
    assert [name for name in NAMES[owner] if not hasattr(type(thing), name) and not hasattr(thing, name)] == []


def test_realize_and_buffers():
    f = squares().vectorize(x, 4)
    assert f.realize([10])[7] == 49
    assert f.realize([4], hl.get_jit_target_from_environment())[3] == 9
    array = np.zeros(4, "int32")
    shifted = hl.Buffer(array)
    shifted.set_min([-2])
    f.realize(shifted)
    assert array.tolist() == [4, 1, 0, 1]
    grid = hl.Buffer(np.arange(6, dtype="uint8").reshape(2, 3), "grid")
    assert (grid[2, 1], grid.width(), grid.height(), grid.name(), grid.type()) == (5, 3, 2, "grid", hl.UInt(8))
    assert hl.evaluate(hl.i32(-7) / 2) == -4


def test_the_oracle():
    source, (twice, pair) = hl.Buffer(np.int32([3, 5, 7]), "source"), hl.funcs("twice pair")
    twice[x] = source[x] * 2
    pair[x] = twice[x] + twice[x + 1]
    assert values(oracle.realize(pair, [2])) == [16, 24]
    assert oracle.value_at(pair, point=1) == 24
    why = oracle.why(pair, point=1)
    assert (plain(why.name), why.point, why.value) == ("pair", (1,), 24)
    assert [(plain(read.name), read.point, read.value) for read in why.reads] == [
        ("twice", (1,), 10),
        ("twice", (2,), 14),
    ]
    assert Path(__file__).name in str(why.source)
    assert hasattr(why, "step")
    assert "source" in str(why)
    assert "source" in why.tree(depth=9)
    filled = np.zeros(3, "int32")
    with pytest.raises(hl.UndefinedError):
        oracle.realize(pair, hl.Buffer(filled))
    assert not filled.any()


def test_the_oracle_on_tuples_and_pipelines():
    both, other = hl.funcs("both other")
    both[x, y] = (x + y, hl.f32(x) / 2)
    other[x, y] = x - y
    assert oracle.value_at(both, (1, 2)) == (3, 0.5)
    pipeline, expected = hl.Pipeline([both, other]), [[[0, 1]], [[0, 0.5]], [[0, 1]]]
    assert [values(each) for each in oracle.realize(pipeline, [2, 1])] == expected
    assert [values(each) for each in pipeline.realize([2, 1])] == expected
    conformance.assert_conforms(pipeline, [2, 1])


def test_errors():
    assert issubclass(hl.UndefinedError, hl.HalideError)
    assert issubclass(hl.UnsupportedError, hl.HalideError)
    with pytest.raises(hl.HalideError):
        squares().split(y, yo, yi, 2).realize([4])
    f = hl.Func("f")
    f[x] = x + (2**31 - 2)
    with pytest.raises(hl.UndefinedError):
        conformance.check(f, [4])


def test_check():
    def wrong(size):
        return np.int32([0, 1, 4, 10])

    report = conformance.check(squares(), [4], backend=["replay", wrong])
    assert not report
    assert isinstance(report, conformance.Report)
    assert [(result.status, result.mismatches) for result in report.results] == [("match", 0), ("mismatch", 1)]
    first = report.results[0]
    assert isinstance(first, conformance.Result)
    assert (first.backend, type(first.message)) == ("replay", str)
    assert first.oracle_points + first.plain_points + first.unchecked_points >= 4
    with pytest.raises(AssertionError):
        conformance.assert_conforms(squares(), [4], wrong)
    conformance.assert_conforms(squares(), [4], backend=wrong, atol=1)
    assert conformance.check(f=squares(), sizes=[4], full=True, fast_math=True, ulp=8, atol=0, timeout=60)
    conformance.assert_conforms(squares(), [4], "replay", full=True, fast_math=True, ulp=8, timeout=60)


def test_ulp():
    f = hl.Func("f")
    f[x] = hl.f32(x) + 1

    def port(size):
        return np.float32([1 + 2**-22])

    assert [bool(conformance.check(f, [1], port, ulp=ulp)) for ulp in (1, 2)] == [False, True]


def test_check_leaves_its_buffers_alone():
    array = np.full(4, 7, "int32")
    conformance.assert_conforms(squares(), hl.Buffer(array))
    assert array.tolist() == [7] * 4


def scaled():
    src, gain, f = hl.ImageParam(hl.UInt(8), 2, "src"), hl.Param(hl.UInt(8), "gain", 3), hl.Func("f")
    image, output = hl.Buffer(np.uint8([[1, 2, 3], [4, 5, 6]])), hl.Buffer(hl.UInt(8), [3, 2])
    image.set_min([1, 2])
    output.set_min([1, 2])
    src.set(image)
    f[x, y] = src[x, y] * gain
    return f, output


def test_a_functions_parameters_are_filled_by_name():
    def port(anything, mins, gain, size):
        assert (list(size), list(mins)) == ([3, 2], [1, 2])
        return anything * np.uint8(gain)

    conformance.assert_conforms(*scaled(), backend=port)


def test_a_job():
    class Mine:
        def run(self, job):
            assert isinstance(job, conformance.Job)
            assert (list(job.size), list(job.mins), list(job.input_mins["src"])) == ([3, 2], [1, 2], [1, 2])
            assert (list(job.dtypes), job.fast_math, job.timeout) == ([np.uint8], True, 50)
            assert "def build" in job.script
            job.note("A remark of my own.")
            return job.inputs["src"] * np.uint8(job.params["gain"])

    (result,) = conformance.check(*scaled(), Mine(), fast_math=True, timeout=50).results
    assert result.status == "match", result.message
    assert "A remark of my own." in result.message
    assert conformance.Backend


@pytest.mark.parametrize(
    ("error", "status"), [(hl.UnsupportedError, "unavailable"), (hl.HalideError, "refused"), (KeyError, "fault")]
)
def test_a_backends_exceptions(error, status):
    class Mine:
        def run(self, job):
            raise error("No.")

    assert conformance.check(squares(), [4], Mine()).results[0].status == status


def test_check_gradient():
    src, (f, slope, doubled) = hl.ImageParam(hl.Float(32), 1, "src"), hl.funcs("f slope doubled")
    f[x] = hl.abs(src[x]) * src[x]
    slope[x] = 2 * hl.abs(src[x])
    doubled[x] = 2 * slope[x]
    src.set(np.float32([-2, 0.5, 3]))
    report = conformance.check_gradient(f, slope, src, [3])
    assert report
    assert (report.compared, len(report.wrong), len(report.not_smooth)) == (3, 0, 0)
    options = {"adjoint": np.float32([2, 2, 2]), "points": 2, "rtol": 1e-2, "atol": 1e-6}
    assert conformance.check_gradient(f=f, derivative=doubled, wrt=src, sizes=[3], **options).compared == 2
    report = conformance.check_gradient(f, doubled, src, [3])
    assert not report
    (first,) = [each for each in report.wrong if each.point == (0,)]
    assert (first.given, first.left, first.right) == pytest.approx((8, 4, 4), rel=1e-2)


def test_a_generator():
    source, result = np.arange(10, dtype="int16"), np.zeros(8, "int16")
    with hl.GeneratorContext(hl.get_host_target()):
        window = Window(generator_params={"taps": "3"}).compile_to_callable()
        assert Window.call(hl.Buffer(source), 2).realize([4])[1] == (1 + 2) * 2
    window(source, 2, result)
    assert result[1] == (1 + 2 + 3) * 2
    found = hl.create_callable_from_generator(hl.get_host_target(), "released_window", {"taps": "1"})
    found(source=source, gain=5, result=result)
    assert result[1] == 5


def test_a_callable_and_bounds_queries():
    src, f = hl.ImageParam(hl.Int(32), 1, "src"), hl.Func("f")
    f[x] = src[x - 1] + src[x + 1]
    query = hl.Buffer.make_bounds_query(hl.Int(32), [1])
    f.compile_to_callable([src])(query, np.zeros(4, "int32"))
    assert (query.dim(0).min(), query.dim(0).extent()) == (-1, 6)
    query.allocate()
    f.infer_input_bounds([8])
    assert (src.get().dim(0).min(), src.get().dim(0).extent()) == (-1, 10)


def test_targets(monkeypatch):
    monkeypatch.setenv("HL_TARGET", "arm-64-android")
    monkeypatch.setenv("HL_JIT_TARGET", "host-opencl")
    target = hl.get_target_from_environment()
    assert (target.arch, target.bits, target.os) == (hl.TargetArch.ARM, 64, hl.TargetOS.Android)
    assert target.natural_vector_size(hl.UInt(8)) == 16
    assert hl.get_jit_target_from_environment().has_feature(hl.TargetFeature.OpenCL)


def test_statement_files_and_traces(tmp_path, capfd):
    f = squares()
    f.compile_to_lowered_stmt(str(tmp_path / "f.stmt"), [])
    f.compile_to_conceptual_stmt(str(tmp_path / "f.html"), [], hl.StmtOutputFormat.HTML)
    f.compile_to({hl.OutputFileType.stmt: str(tmp_path / "g.stmt")}, [], "f")
    assert all((tmp_path / name).stat().st_size for name in ("f.stmt", "f.html", "g.stmt"))
    f.print_loop_nest()
    f.trace_stores().realize([3])
    printed = capfd.readouterr()
    assert f"Store {f.name()}.0(2) = 4" in printed.out
    assert "produce f" in printed.err


TAIL = hl.TailStrategy
SCHEDULES = {
    "tile": lambda f, g: (g.tile(x, y, xo, yo, xi, yi, 4, 2).fuse(xo, yo, xo).parallel(xo), f.compute_at(g, xo)),
    "loops": lambda f, g: (
        g.split(x, xo, xi, 3, tail=TAIL.GuardWithIf).unroll(xi).reorder(y, xo).rename(y, yo).serial(yo)
    ),
    "slide": lambda f, g: f.store_root().compute_at(g, y).fold_storage(y, 4),
    "levels": lambda f, g: f.store_at(hl.LoopLevel.root()).compute_at(hl.LoopLevel(g, y)),
    "storage": lambda f, g: f.compute_root().reorder_storage(y, x).align_storage(x, 4).bound_storage(y, 16),
    "regions": lambda f, g: (
        f.compute_root().align_bounds(x, 4).align_extent(y, 2),
        g.bound(x, 0, 9).bound_extent(y, 5),
    ),
    "wrappers": lambda f, g: f.in_(g).compute_at(g, y).store_in(hl.MemoryType.Stack),
    "clone": lambda f, g: f.clone_in(g).compute_root().memoize(),
    "async": lambda f, g: f.compute_at(g, y).hoist_storage_root().ring_buffer(2).async_(),
    "specialize": lambda f, g: g.specialize(g.output_buffer().width() > 4).vectorize(x, 4),
    "gpu": lambda f, g: g.gpu_tile(x, y, xo, yo, xi, yi, 4, 2),
    "hints": lambda f, g: (
        f.compute_root(),
        g.hexagon().prefetch(f, y, 1, hl.PrefetchBoundStrategy.Clamp).never_partition_all(),
    ),
    "banks": lambda f, g: f.compute_root().partition_storage(kind="cyclic", dim=x, factor=2),
    "blocks": lambda f, g: f.compute_root().reshape_storage(extents=[3, 18]).partition_storage("block", 1, 2),
    "reuse": lambda f, g: (f.compute_root(), g.reuse_at(source=f, var=y, name="rows"), g.pipeline(var=x, ii=2)),
}
SCHEDULES |= {
    name: lambda f, g, name=name: f.compute_root().split(x, xo, xi, 4, getattr(TAIL, name))
    for name in NAMES["TailStrategy"]
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule(name):
    f, g = hl.funcs("f g")
    f[x, y] = x * y
    g[x, y] = f[x, y] + f[x, y + 1]
    SCHEDULES[name](f, g)
    assert values(g.realize([9, 5])) == [[column * (2 * row + 1) for column in range(9)] for row in range(5)]
    conformance.assert_conforms(g, [9, 5])


def test_scheduled_reductions():
    (total, counts), r = hl.funcs("total counts"), hl.RDom([(0, 4), (0, 3)], "r")
    total[x] = 0
    total[x] += r.x * r.y + x
    total.update().rfactor(r.y, y).compute_root().update().parallel(y)
    counts[x] = 0
    counts[r.x % 2] += 1
    counts.update().atomic().parallel(r.y)
    assert (values(total.realize([2])), values(counts.realize([2]))) == ([18, 30], [6, 6])
    conformance.assert_conforms(counts, [2])


def test_trace():
    f, g = squares(), hl.Func("g")
    g[x] = 2 * f[x]
    g.vectorize(x, 4)
    f.compute_root()
    steps = trace(g, [6])
    assert isinstance(steps.title, str)
    assert {"start", "allocate", "produce", "store", "free", "end"} <= {event.kind for event in steps.events}
    store = [event for event in steps if event.kind == "store" and plain(event.func) == "g"][1]
    assert [write.cell.point for write in store.writes] == [(2,), (3,), (4,), (5,)]
    write = store.writes[0]
    assert (plain(write.cell.grid), tuple(write.values), len(write.reads), len(store.reads)) == ("g", (8,), 1, 4)
    assert store.sentence
    assert steps.nest[store.line]
    assert store.loops
    assert hasattr(store, "task")
    assert (store.stores, store.loads) == (14, 8)
    assert store.live_bytes >= 24
    assert steps._repr_html_()
    plane = hl.Func("plane")
    plane[x, y] = x + y
    assert "loop" in {event.kind for event in trace(plane, [2, 2]).events}


def stencil():
    src, f = hl.ImageParam(hl.UInt(8), 1, "src"), hl.Func("f")
    edged = hl.BoundaryConditions.repeat_edge(src)
    f[x] = hl.absd(edged[x - 1], edged[x + 1])
    src.set(np.arange(20, dtype="uint8"))
    return src, f


@pytest.mark.parametrize("options", [{}, {"size": [23]}, {"gpu": True}, {"hls": True}], ids=str)
def test_the_schedules_strategy(options):
    src, f = stencil()

    @few
    @given(strategies.schedules(f, **options), strategies.inputs(hl.UInt(8), [20]))
    def conforms(scheduled, image):
        src.set(image)
        conformance.assert_conforms(scheduled, [23])

    conforms()


@few
@given(
    strategies.pipelines(exact_floats=True).flatmap(strategies.schedules),
    strategies.sizes(f=squares().vectorize(x, 4)),
    strategies.inputs(type=hl.Float(32), extents=[3, 2], mins=[-1, 4], tame=True),
)
def test_the_other_strategies(f, size, image):
    conformance.assert_conforms(f, [3] * f.dimensions())
    assert len(size) == 1
    assert (image.dim(0).min(), image.dim(1).min(), np.asarray(image).shape) == (-1, 4, (2, 3))
    assert np.isfinite(np.asarray(image)).all()


def test_a_chain():
    chain = ingest("nv12", (4, 2)).convert_colour("bt709", "rgb").resize((2, 1))
    chain.input.set(hl.Buffer(unpack(bytes([90] * 8 + [128] * 4), "nv12", (4, 2))))
    assert pack(np.asarray(chain.exgest("rgb24").realize([2, 1, 3])), "rgb24") == bytes([90] * 6)
    with pytest.raises(ValueError):
        chain.box_blur(2)


OPERATORS = [
    ("box_blur", {"width": 3, "height": 1}, 90),
    ("gaussian", {"sigma": 1.5}, 90),
    ("sharpen", {"strength": 1}, 90),
    *[("median", {"window": window}, 90) for window in ("plus", "3x3", "round", "5x5")],
    *[("resize", {"size": (4, 2), "filter": name}, 90) for name in ("nearest", "bilinear", "catmull_rom", "lanczos3")],
    ("gamma", {"curve": "sdr"}, 150),
    ("gamma", {"curve": "hlg", "inverse": True}, 11),
    ("gamma", {"curve": "pq"}, 227),
    ("affine", {"pre": 10, "num": (3, 3, 3), "den": 2, "post": 1, "bits": 8}, 151),
    *[("convert_colour", {"source": "rgb", "target": name, "bits": 10}, 360) for name in ("bt601", "bt709", "bt2020")],
]


@pytest.mark.parametrize(("name", "arguments", "expected"), OPERATORS)
def test_an_operator(name, arguments, expected):
    chain = getattr(ingest(format="rgb24", size=(4, 4), name="frame"), name)(**arguments)
    assert chain.input.name() == "frame"
    chain.input.set(hl.Buffer(np.full((3, 4, 4), 90, "uint8")))
    out = chain.exgest(format="yuv444p10" if name == "convert_colour" else "rgb24", tile=(2, 2))
    assert (np.asarray(out.realize([4, 2, 3]))[0] == expected).all()
