"""Python programs that import real Halide, unchanged."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SUITE = """
import pytest

@pytest.mark.parametrize("size", [8, 8, 8])
def test_shift(size):
    assert rounding(LANES).realize([size]).width() == size

def test_an_error_is_expected():
    with pytest.raises(hl.HalideError):
        rounding(1).realize([9])
"""


def verdicts(found):
    return [(each["name"], each["status"]) for each in found["realizations"]]


def test_a_pytest_suite_that_is_right(audit, write):
    write("test_it.py", SUITE.replace("LANES", "1"))
    status, found = audit(sys.executable, "-m", "pytest", "-q", "-n", "2", options=["--junit=results.xml"])
    assert (status, sorted(verdicts(found))) == (0, [("out", "match"), ("out", "refused")]), found
    [right] = [each for each in found["realizations"] if each["status"] == "match"]
    assert (right["calls"], "test_it.py::test_shift[" in right["where"]) == (3, True)
    assert [len(list(ElementTree.parse("results.xml").iter(tag))) for tag in ("testcase", "skipped")] == [2, 1]


def test_a_pytest_suite_that_meets_a_listed_fault_and_its_recording(audit, write, cli):
    write("test_it.py", SUITE.replace("LANES", "8"))
    status, found = audit(sys.executable, "-m", "pytest", "-q", options=["--keep=kept"])
    wrong = found["realizations"][0]
    assert (status, found["command_status"], wrong["status"]) == (1, 0, "mismatch")
    assert (wrong["first_wrong_pass"], "rounding_add_wraps" in wrong["message"]) == ("finding intrinsics", True)
    kept = wrong["recordings"][0]
    assert [cli("check", kept, "--backend", name).exit_code for name in ("replay", "halide")] == [0, 1]
    assert cli("step", kept, "--html", "page.html").exit_code == 0


def test_every_way_to_call_and_every_kind_of_argument(script, cli):
    status, found = script(
        """
        src, gain = hl.ImageParam(hl.Float(32), 3, "src"), hl.Param(hl.Float(32), "gain", 1e-7 / 3)
        on, taps = hl.Param(hl.Bool()), hl.Param(hl.UInt(8), "taps", 3)
        taps.set_range(1, 5)
        on.set(True)
        src.dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3).dim(1).set_extent(src.dim(1).extent() / 2 * 2)
        pixels = np.random.rand(4, 9, 3).astype(np.float32).transpose(2, 0, 1)
        src.set(hl.Buffer(pixels))
        first, second = hl.Func("first"), hl.Func("second")
        first[x, y] = hl.select(on, src[x, y, 1] * gain, 0), taps
        second[x, y] = hl.u64(x) + taps
        wholes = [hl.Buffer(type_, [9, 4]) for type_ in (*first.types(), *second.types())]
        outputs = [each.cropped([(2, 5), (1, 3)]) for each in wholes]
        hl.Pipeline([first, second]).realize(outputs, hl.Target("host-strict_float"))
        called = second.compile_to_callable([taps])
        called(4, hl.Buffer(hl.UInt(64), [3, 2]))

        @hl.generator(name="doubling")
        class Doubling:
            given, doubled = hl.InputBuffer(hl.Int(32), 1), hl.OutputBuffer(hl.Int(32), 1)
            def generate(self):
                self.doubled[x] = self.given[x] * 2

        with hl.GeneratorContext(hl.get_jit_target_from_environment()):
            made = Doubling().compile_to_callable()
        made(np.arange(5, dtype=np.int32), doubled=np.zeros(5, np.int32))

        loss, r = hl.Func("loss"), hl.RDom([(0, 9)])
        weights = hl.Buffer(np.random.rand(9).astype(np.float32))
        loss[()] = hl.sum(weights[r.x] * weights[r.x])
        hl.propagate_adjoints(loss)[weights].realize([9])
        """,
        "--keep=kept",
    )
    assert (status, [each for _, each in verdicts(found)]) == (0, ["match"] * 4), found["printed"]
    assert not any("not replayed" in each["message"] for each in found["realizations"])
    described = cli("inspect", "kept/0001.hlrec").stdout
    assert all(each in described for each in ("src.stride.0 == 3", "src.extent.2 == 3", "(src.extent.1 / 2) * 2"))
    assert cli("check", "kept/0001.hlrec", "--backend=halide", "--sweep").exit_code == 0


def test_the_program_computes_and_prints_what_it_would_by_itself(script):
    status, found = script("""
        for _ in range(2):
            f = hl.Func()
            f[x] = hl.random_int()
            print(f.name(), np.asarray(f.realize([3])))
        raise SystemExit(7)
    """)
    alone = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True).stdout
    assert (status, found["printed"]) == (7, alone)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("f[x] = hl.u8(hl.f32(x) * 100)\nf.realize([4])", 2, "undefined"),
        ("f[x] = 0\nf[r.x % 4] += 1\nf.update().allow_race_conditions().parallel(r.x)\nf.realize([4])", 1, "racing"),
        ("f[x] = b[x] + 50\nf.vectorize(x, 8).realize(b)", 1, "shares memory"),
        ("f[x] = b[x] + 50\nf.realize(b)", 0, "equals the oracle"),
        ("f[x] = hl.undef(hl.Int(32))\nf[2] = 5\nf.realize([4])", 0, "unwritten"),
        (
            "f[x] = x * x\nf[hl.scatter([r.x, 7 - r.x])] = f[hl.gather([7 - r.x, r.x])] + 1\nf.realize([8])",
            0,
            "scatter",
        ),
        ("pass", 3, "no pipeline"),
    ],
)
def test_each_verdict(script, body, status, said):
    start = 'f, r, b = hl.Func("f"), hl.RDom([(0, 8)]), hl.Buffer(np.arange(21, dtype=np.uint8))\n'
    found_status, found = script(start + body)
    assert (found_status, said in json.dumps(found)) == (status, True), found


def test_calls_past_a_limit_are_counted(script):
    status, found = script(
        "f = rounding(1)\nfor _ in range(10): f.realize([8])\ng = hl.Func()\ng[x] = x\ng.realize([1 << 19])",
        "--most-calls=2",
        "--most-megabytes=1",
    )
    # Calls 1, 2, 4 and 8 are recorded.
    assert (status, found["realizations"][0]["calls"]) == (0, 4)
    assert found["skipped"] == {"repeats": 6, "too_large": 1, "past_the_limit": 0}


@pytest.mark.parametrize("name", ["rfactor", "is_nan", "strict_float"])
def test_files_of_halide_19(cli, name):
    assert cli("check", str(Path(__file__).with_name("halide19") / f"{name}.hlpipe"), "--size=4").exit_code == 0


@pytest.mark.parametrize("content", [b"", b"refhalide recording 1\n{", b'refhalide recording 1\n{"blobs": [9]}\n'])
def test_a_damaged_recording_is_refused(cli, content):
    Path("bad.hlrec").write_bytes(content)
    assert cli("check", "bad.hlrec").exit_code == 2


def test_a_newer_recording_asks_for_an_upgrade(cli):
    Path("new.hlrec").write_bytes(b"refhalide recording 2\n")
    assert "Upgrade" in cli("check", "new.hlrec").stderr


def test_a_swap_whose_condition_reads_what_it_swaps(script):
    status, found = script(
        """
        f, r = hl.Func("f"), hl.RDom([(0, 5), (0, 5)])
        f[x] = x * 5 % 7
        r.where(r.x < 5 - r.y)
        r.where(f[r.x] > f[r.x + 1])
        f[hl.scatter([r.x, r.x + 1])] = f[hl.gather([r.x + 1, r.x])]
        assert list(np.asarray(f.realize([6]))) == [0, 1, 3, 4, 5, 6]
        """
    )
    assert (status, verdicts(found)) == (0, [("f", "match")]), found["printed"]


def test_the_lanes_of_an_atomic_scan_keep_their_order(script):
    status, found = script(
        """
        f, r = hl.Func("f"), hl.RDom([(1, 16)])
        f[x] = x
        f[r.x] = f[r.x - 1] * 2 - r.x
        f.update().atomic(True).vectorize(r.x, 8)
        f.realize([17])
        """
    )
    assert (status, verdicts(found)) == (0, [("f", "match")]), found["printed"]
