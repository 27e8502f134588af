"""Callables, and the statement files."""

import os
from html.parser import HTMLParser

import numpy as np
import pytest

import refhalide as hl

x, y, c = hl.vars("x y c")
DATA = np.array([1, 2, 4, 8, 16], "int32")


@pytest.fixture
def scaled():
    """A Func, and its arguments."""
    image, gain, f = hl.ImageParam(hl.Int(32), 1, "image"), hl.Param(hl.UInt(8), "gain", 1), hl.Func("f")
    f[x] = (image[x] + image[x + 1]) * gain
    return f, [image, gain]


def test_a_call_fills_its_outputs_and_changes_no_param(scaled):
    f, (image, gain) = scaled
    call, out = f.compile_to_callable([gain, image]), np.zeros(4, "int32")
    call(3, DATA, out)
    assert np.array_equal(out, (DATA[:-1] + DATA[1:]) * 3)
    call(np.uint8(2), f=hl.Buffer(out), image=hl.Buffer(DATA))
    assert np.array_equal(out, (DATA[:-1] + DATA[1:]) * 2)
    assert (image.get().defined(), hl.evaluate(gain)) == (False, 1)


def test_a_callable_keeps_the_pipeline_as_it_was(scaled):
    f, _ = scaled
    call, out = f.compile_to_callable(f.infer_arguments()), np.zeros(1, "int32")
    f[x] += 100
    f.vectorize(x, 64)
    call(DATA, 1, out)
    assert out.tolist() == [3]


def test_each_element_of_each_output_is_an_argument():
    table, first, second = hl.Buffer(DATA, "table"), hl.Func("out"), hl.Func("out")
    first[x] = table[x]
    second[x] = (x, x * 0.5)
    outs = [np.zeros(3, dtype) for dtype in ("int32", "int32", "float32")]
    hl.Pipeline([first, second]).compile_to_callable([])(*outs)
    assert [out.tolist() for out in outs] == [[1, 2, 4], [0, 1, 2], [0, 0.5, 1]]
    hl.Pipeline([first, hl.lambda_func(x, x)]).compile_to_callable([table])(-DATA, *outs[:2])
    assert outs[0].tolist() == [-1, -2, -4]


@pytest.mark.parametrize(
    ("args", "kwargs", "phrase"),
    [
        ((DATA, 1), {}, "takes image, gain, f, and was not given f"),
        ((DATA, 1, DATA, 1), {}, "given 4 arguments"),
        ((DATA, 1, DATA), {"gain": 2}, "given gain twice"),
        ((DATA, 1, DATA), {"gian": 2}, "no argument gian"),
        ((DATA, 256, DATA), {}, "cannot hold 256"),
        ((DATA, "1", DATA), {}, "gain takes a number"),
        ((DATA.astype("int16"), 1, DATA), {}, "image is int32 in 1 dimensions, and was given int16"),
        (([1, 2], 1, DATA), {}, "image takes a Buffer or an array"),
        ((DATA, 1, None), {}, "f takes a Buffer or an array"),
        ((DATA, 1, np.zeros(4, "uint8")), {}, "its buffer is uint8"),
        ((DATA, 1, np.zeros(5, "int32")), {}, "the input covers only"),
    ],
)
def test_a_bad_call_is_refused(scaled, args, kwargs, phrase):
    f, arguments = scaled
    with pytest.raises(hl.HalideError, match=phrase):
        f.compile_to_callable(arguments)(*args, **kwargs)


def test_a_bad_list_or_schedule_is_refused_when_compiling(scaled):
    f, (image, gain) = scaled
    wrong = hl.Param(hl.Float(32), "gain")
    for arguments, phrase in [([image], "uses gain"), ([image, gain, gain], "gain twice"), ([image, wrong], "differs")]:
        with pytest.raises(hl.HalideError, match=phrase):
            f.compile_to_callable(arguments)
    with pytest.raises(hl.ScheduleError):
        f.vectorize(x).compile_to_callable([image, gain])


def test_a_bounds_query_gets_a_buffer_that_the_call_then_accepts():
    image, f = hl.ImageParam(hl.UInt(8), 3, "image"), hl.Func("f")
    image.dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3)
    f[x, y] = image[x - 1, y + 2, 1] + 1
    call, out = f.compile_to_callable([image]), np.zeros((2, 4), "uint8")
    query = hl.Buffer.make_bounds_query(hl.UInt(8), [0, 0, 0])
    call(query, out)
    assert repr(query).endswith("[[-1,4,3],[2,2,12],[0,3,1]]>")
    assert not out.any()
    query.allocate()
    call(query, out)
    assert out.all()


def test_the_text_has_the_loops_with_their_bounds(scaled, tmp_path):
    f, arguments = scaled
    f.split(x, x, c, 4, hl.TailStrategy.GuardWithIf).unroll(c)
    f.compile_to_lowered_stmt(tmp_path / "a", arguments)
    f.compile_to_conceptual_stmt(str(tmp_path / "b"), arguments, hl.StmtOutputFormat.Text, hl.get_host_target())
    text = (tmp_path / "a").read_text()
    assert all(part in text for part in ("produce f:", "unrolled x.c in [0, 3]:", "f.extent.0"))
    assert text == (tmp_path / "b").read_text()


def test_a_name_stays_text_in_html(tmp_path):
    name, tags, texts = "<script>alert(1)</script>&lt;", [], []
    f = hl.Func(name)
    f[x] = x
    f.compile_to({hl.OutputFileType.stmt_html: tmp_path / "f.html"}, [], "</title><img src=a>")
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((tmp_path / "f.html").read_text())
    assert set(tags) == {"html", "meta", "title", "h1", "pre"}
    assert f"produce {name}:" in "".join(texts)


def test_a_failure_leaves_the_files_as_they_were(scaled, tmp_path, monkeypatch):
    f, arguments = scaled
    (path := tmp_path / "f.stmt").write_text("earlier")
    with pytest.raises(hl.UnsupportedError, match=r"The output object .* `refhalide gen`"):
        f.compile_to({hl.OutputFileType.stmt: path, hl.OutputFileType.object: tmp_path / "f.o"}, arguments, "f")

    def full(*paths):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(hl.HalideError, match=r"Cannot write .*No space"):
        f.compile_to_lowered_stmt(path, arguments)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("f.stmt", "earlier")]


def test_standard_output_is_written_to_and_not_replaced(scaled, capfd):
    f, arguments = scaled
    f.compile_to_lowered_stmt("/dev/stdout", arguments)
    assert "produce f:" in capfd.readouterr().out
