"""`refhalide compare`."""

from pathlib import Path
from typing import Any

import click

from conformance.cli.options import json_option
from conformance.cli.outcome import Outcome, conclude
from conformance.errors import EXIT_STATUS
from conformance.goldens.store import as_array
from conformance.images import limits
from conformance.images.difference import difference_picture
from conformance.images.frames import file_of, frame_of
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UsageError


@click.command()
@click.argument("expected", type=Path)
@click.argument("actual", type=Path)
@click.option("--atol", metavar="X", type=float, help="Let values differ by X.")
@click.option("--ulp", metavar="N", type=int, help="Let floats differ by N units in the last place.")
@click.option("--pixels", metavar="N", type=int, help="Let N pixels differ by more than that.")
@click.option(
    "--psnr", metavar="DB", type=float, help="Require this peak signal-to-noise ratio. Alone, it is the only test."
)
@click.option("--ignore-transparent", is_flag=True, help="Ignore colour where both alphas are 0.")
@click.option("--diff", metavar="FILE", type=Path, help="Write a picture of where they differ.")
@json_option
def compare(expected: Path, actual: Path, diff: Path | None, as_json: bool, **given: Any) -> None:
    """Compare two image files: exactly, unless a limit is given.

    A raw frame is given as FILE:FORMAT:WxH, such as frame.yuv:nv12:1920x1080.
    """

    def work() -> Outcome:
        allowed = limits.Limits.of(given)
        if diff and file_of(diff).resolve() in (file_of(expected).resolve(), file_of(actual).resolve()):
            raise UsageError(f"--diff {diff} would overwrite one of the two images.")
        bits = _depth_of_frames(expected, actual)
        right, got = (as_array(read_image(path)) for path in (expected, actual))
        found = limits.compare(right, got, allowed, bits)
        notes = []
        if diff and found.figures:
            write_image(diff, difference_picture(right, got))
        if diff:
            notes.append(f"Wrote {diff}." if found.figures else f"{diff} was not written: there is nothing to overlay.")
        status = "match" if found.passes else "mismatch"
        data = {"status": status, "message": found.message, "figures": dict(found.figures)}
        return Outcome(f"{status}: {found.message}", data, notes, EXIT_STATUS[status])

    conclude(work, as_json, lambda error: {"status": "refused"})


def _depth_of_frames(*arguments: Path) -> int | None:
    layouts = [frame.layout for argument in arguments if (frame := frame_of(argument))]
    if len({layout.samples for layout in layouts}) > 1:
        held = " and ".join(f"{layout.name} holds {layout.samples}" for layout in layouts)
        raise UsageError(f"The frames cannot be compared, since {held}. Values are never converted.")
    return layouts[0].bits if layouts else None
