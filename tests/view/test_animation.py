"""Pictures of traces. Each expected state is worked out from the schedule, not read from the trace."""

import itertools

import numpy as np
import pytest
from PIL import Image

import refhalide as hl
from refhalide.support.errors import UsageError
from refhalide.view import trace
from refhalide.view.gif import animation, tiles
from refhalide.view.gif.animation import write_gif
from refhalide.view.gif.drawing import Scene, picture
from refhalide.view.gif.tiles import Look, tile
from refhalide.view.traces.events import Cell, State

x, y, c, w, outer, inner = map(hl.Var, ["x", "y", "c", "w", "outer", "inner"])


def sliding(size=(4, 5)):
    f, g = hl.Func("f"), hl.Func("g")
    f[x, y] = x + y
    g[x, y] = f[x, y] + f[x, y + 1]
    f.store_root().compute_at(g, y).fold_storage(y, 2)
    return trace(g, list(size))


def tailed(strategy, width=6, lanes=4):
    f, g = hl.Func("f"), hl.Func("g")
    f[x] = x
    g[x] = f[x]
    f.compute_root().split(x, outer, inner, lanes, strategy).vectorize(inner)
    return trace(g, [width])


def writing(recorded, name, *point):
    return next(at for at, event in enumerate(recorded) if Cell(name, point) in [each.cell for each in event.writes])


def cell_of(image, scene, name, *point, panel=0):
    left, top = scene.corner(panel, Cell(name, point))
    return image.convert("RGB").crop((left, top, left + scene.cell, top + scene.cell))


def shows(image, scene, look, name, *point, panel=0):
    return cell_of(image, scene, name, *point, panel=panel).tobytes() == tile(look, scene.cell).tobytes()


def test_a_frame_of_the_file_shows_a_fold(tmp_path):
    recorded = sliding()
    assert write_gif(tmp_path / "a.gif", [recorded]) == []
    scene = Scene([recorded])
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(recorded.events)
        assert shows(gif, scene, Look(State.UNALLOCATED), "f", 0, 0)
        gif.seek(writing(recorded, "g", 1, 2))
        # g(1, 2) reads rows 2 and 3 of f, which have taken the slots of rows 0 and 1.
        read = Look(State.COMPUTED, is_read=True)
        for look, *cell in [
            (Look(State.EVICTED), "f", 3, 1),
            (Look(State.COMPUTED), "f", 3, 3),
            (Look(State.ALLOCATED), "f", 0, 4),
            (read, "f", 1, 2),
            (read, "f", 1, 3),
            (read, "f.memory", 1, 0),
            (read, "f.memory", 1, 1),
            (Look(State.COMPUTED), "f.memory", 2, 1),
            (Look(State.COMPUTED), "g", 0, 2),
            (Look(State.COMPUTED, is_written=True), "g", 1, 2),
            (Look(State.ALLOCATED), "g", 2, 2),
        ]:
            assert shows(gif, scene, look, *cell), cell
        assert cell_of(gif, scene, "g", 0, 2).getpixel((5, 5)) == tiles.FILLS[State.COMPUTED]
        gif.seek(gif.n_frames - 1)
        assert gif.info["duration"] == animation.LAST_FRAME_MS


def test_three_tails_side_by_side():
    tails = hl.TailStrategy
    traces = [tailed(each) for each in (tails.ShiftInwards, tails.RoundUp, tails.GuardWithIf)]
    scene, image = Scene(traces), picture(traces, [writing(each, "g", 0) for each in traces])
    # Six points in vectors of four: the second vector is 2 to 5 if it shifts, and otherwise 4 to 7.
    assert shows(image, scene, Look(State.RECOMPUTED), "f", 2)
    assert shows(image, scene, Look(State.COMPUTED), "f", 4)
    assert shows(image, scene, Look(State.COMPUTED), "f", 2, panel=1)
    assert shows(image, scene, Look(State.OVERCOMPUTED), "f", 7, panel=1)
    assert shows(image, scene, Look(State.MASKED), "f", 7, panel=2)


def test_tasks_in_four_dimensions_and_a_scalar():
    scalar, g = hl.Func("scalar"), hl.Func("g")
    scalar[()] = 1
    g[x, y, c, w] = scalar[()] + x
    scalar.compute_root()
    g.parallel(w)
    recorded = trace(g, [2, 2, 3, 2])
    scene, image = Scene([recorded]), picture([recorded], [writing(recorded, "g", 1, 0, 1, 1)])
    assert shows(image, scene, Look(State.COMPUTED, is_read=True), "scalar")
    assert shows(image, scene, Look(State.COMPUTED, task=0), "g", 1, 1, 2, 0)
    assert shows(image, scene, Look(State.COMPUTED, task=1), "g", 0, 0, 1, 1)
    assert shows(image, scene, Look(State.ALLOCATED), "g", 0, 1, 1, 1)


def test_a_long_row_wraps():
    recorded = tailed(hl.TailStrategy.RoundUp, 260, 64)
    scene, image = Scene([recorded]), picture([recorded], [writing(recorded, "g", 200)])
    assert scene.corner(0, Cell("g", (259,)))[1] > scene.corner(0, Cell("g", (0,)))[1]
    assert shows(image, scene, Look(State.COMPUTED), "g", 199)
    assert shows(image, scene, Look(State.ALLOCATED), "g", 201)
    assert shows(image, scene, Look(State.OVERCOMPUTED), "f", 319)


def test_a_wide_plane_keeps_its_shapes():
    g = hl.Func("g")
    g[x, y] = x
    g.vectorize(x, 128)
    recorded = trace(g, [260, 3])
    scene, image = Scene([recorded]), picture([recorded], [-1])
    assert scene.cell >= tiles.SMALLEST_WITH_SHAPES
    # The third vector shifts back to start at 132.
    assert shows(image, scene, Look(State.COMPUTED), "g", 131, 2)
    assert shows(image, scene, Look(State.RECOMPUTED), "g", 132, 2)
    assert shows(image, scene, Look(State.COMPUTED), "g", 259, 2)


@pytest.mark.parametrize("size", [3, 5, 8, 12, 16, 32])
def test_states_differ_in_shape(size):
    looks = [*map(Look, State), Look(State.COMPUTED, is_read=True), Look(State.COMPUTED, is_written=True)]
    greys = [np.asarray(tile(look, size).convert("L"), float) for look in looks]
    for (one, first), (other, second) in itertools.combinations(zip(looks, greys, strict=True), 2):
        assert np.abs(first - second).max() > 60, (one, other)


def test_past_the_limit_frames_are_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MOST_FRAMES", 5)
    recorded = sliding()
    (note,) = write_gif(tmp_path / "a.gif", [recorded])
    assert f"samples 4 of the {len(recorded.events) - 1} steps evenly" in note
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 5
        gif.seek(4)
        assert shows(gif, Scene([recorded]), Look(State.COMPUTED), "g", 3, 4)


def test_the_sliding_blur_is_small(tmp_path):
    from click.testing import CliRunner

    from conformance.cli.step import step

    result = CliRunner().invoke(step, ["blur:sliding", "--size", "10x6", "--gif", str(tmp_path / "a.gif")])
    assert result.exit_code == 0, result.output
    assert "an inner loop speeds up" in result.output
    assert (tmp_path / "a.gif").stat().st_size < 350_000


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    path, draw = tmp_path / "a.gif", Scene.draw
    path.write_text("old")

    def interrupted(scene, positions):
        if positions[0] > 2:
            raise KeyboardInterrupt
        return draw(scene, positions)

    monkeypatch.setattr(Scene, "draw", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_gif(path, [sliding()])
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    with pytest.raises(UsageError, match="Cannot write"):
        write_gif(tmp_path / "missing" / "a.gif", [sliding()])
