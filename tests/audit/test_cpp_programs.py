"""A C++ program that links to libHalide, unchanged."""

import importlib.util
import subprocess
from pathlib import Path

import pytest

PROGRAM = r"""
#include "Halide.h"
#include <thread>
using namespace Halide;

extern "C" HALIDE_EXPORT_SYMBOL int triple(int x) { return 3 * x; }
HalideExtern_1(int, triple, int);

extern "C" HALIDE_EXPORT_SYMBOL int flip(halide_buffer_t *in, int last, halide_buffer_t *out) {
    int low = out->dim[0].min, count = out->dim[0].extent;
    if (!in->host) in->dim[0].min = last - (low + count - 1), in->dim[0].extent = count;
    if (!in->host || !out->host) return 0;
    for (int x = low; x < low + count; x++) ((int *)out->host)[x - low] = ((int *)in->host)[last - x - in->dim[0].min];
    return 0;
}

int main(int count, char **words) {
    std::string what = words[1];
    Var x("x");
    ImageParam src(Int(16), 1, "src");
    Buffer<int16_t> data(8);
    data.fill(32767);
    src.set(data);
    Func out("out"), plain("plain"), tripled("tripled"), flipped("flipped");
    out(x) = (src(x) + 4) >> 3;
    if (what == "fault") out.vectorize(x, 8).realize({8});
    if (what == "right") {
        out.add_trace_tag("\xff");
        std::thread([&] { out.realize({8}); }).join();
        Buffer<int16_t> result(8);
        out.compile_to_callable({src})(data, result);
        out.jit_handlers().custom_error = [](JITUserContext *, const char *) {};
        Buffer<int16_t> wider(9);
        out.realize(wider);
    }
    if (what == "externs") {
        plain(x) = x * x;
        tripled(x) = triple(plain(x)) + 1;
        flipped.define_extern("flip", {tripled, 5}, Int(32), 1);
        tripled.compute_root();
        Pipeline({plain, flipped}).realize({6});
    }
}
"""
MODELS = """
def triple(x):
    return 3 * x

def flip(region, read, last):
    [(low, count)] = region
    return read([(last - (low + count - 1), count)])[::-1] + OFFSET
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory, halide_21, cpp_compiler):
    folder, home = tmp_path_factory.mktemp("program"), Path(importlib.util.find_spec("halide").origin).parent
    (folder / "program.cpp").write_text(PROGRAM)
    compiler = [cpp_compiler, "-std=c++17", "-g1", "-fPIC", f"-I{home}/include"]
    halide = [f"-L{home}/lib64", "-lHalide", f"-Wl,-rpath,{home}/lib64"]
    subprocess.run([*compiler, "-c", "program.cpp"], cwd=folder, check=True)
    subprocess.run([*compiler, "-rdynamic", "program.o", *halide, "-o", "program"], cwd=folder, check=True)
    subprocess.run([*compiler, "-shared", "program.o", *halide, "-o", "externs.so"], cwd=folder, check=True)
    return folder / "program"


def test_a_program_that_is_right(audit, program):
    status, found = audit("sh", "-c", f"'{program}' right")
    assert (status, [each["status"] for each in found["realizations"]]) == (0, ["match", "match", "refused"]), found
    assert "program.cpp:31" in found["realizations"][1]["where"]


def test_a_program_that_meets_a_listed_fault(audit, program):
    status, found = audit(program, "fault")
    assert (status, found["realizations"][0]["first_wrong_pass"]) == (1, "finding intrinsics"), found


def test_only_the_outputs_that_need_an_extern_go_unchecked(audit, program):
    status, found = audit(program, "externs")
    [only] = found["realizations"]
    assert (status, only["status"], only["checked"]) == (0, "unavailable", True)
    assert "plain equals the oracle" in only["message"]
    assert "flipped was not checked. It calls the extern stage flip" in only["message"]


@pytest.mark.parametrize(("models", "status"), [("right.py", 0), ("wrong.py", 1), ("externs.so", 0)])
def test_externs_with_a_model_or_a_library(audit, program, cli, models, status):
    Path("right.py").write_text(MODELS.replace("OFFSET", "0"))
    Path("wrong.py").write_text(MODELS.replace("OFFSET", "1"))
    option = f"--extern={program.with_name(models) if models.endswith('.so') else models}"
    found_status, found = audit(program, "externs", options=[option, "--keep=kept"])
    assert (found_status, found["realizations"][0]["status"]) == (status, "mismatch" if status else "match"), found
    assert [cli("check", "kept/0001.hlrec", *given).exit_code for given in ([], [option])] == [3, 0]
