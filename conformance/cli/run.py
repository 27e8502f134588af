"""`refhalide run`."""

from pathlib import Path
from typing import Any

import click

from conformance.backends.replay import replay_schedule
from conformance.cli.options import out_option, pipeline_options, prepared
from conformance.cli.outcome import Outcome, conclude
from conformance.images.chain_ends import check_output_files
from conformance.images.frames import file_of
from conformance.images.writing import check_writable, is_lossy, write_image
from conformance.spec.shapes import show_size
from refhalide.support.errors import UsageError


@click.command()
@pipeline_options
@out_option(
    "paths",
    metavar="FILE",
    multiple=True,
    required=True,
    help="An image or .npy file, or a raw frame such as out.yuv:nv12. "
    "Repeat it for each output and each element of a Tuple.",
)
def run(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Compute the output by replaying the schedule."""

    def work() -> Outcome:
        _, request, notes = prepared(options)
        arrays = [array.data.T for arrays in request.outputs.values() for array in arrays]
        files = {file_of(path).resolve() for path in paths}
        if len(paths) != len(arrays) or len(files) != len(paths):
            raise UsageError(
                f"Give -o a different file for each output and each element of a Tuple. The pipeline has {len(arrays)}."
            )
        for path, array in zip(paths, arrays, strict=True):
            check_writable(path, array)
        check_output_files(request.program, paths)
        notes += replay_schedule(request).caveats
        lines = []
        outputs = []
        for path, array in zip(paths, arrays, strict=True):
            write_image(path, array)
            lines.append(f"Wrote {path}: {show_size(array.shape[::-1])}, {array.dtype}.")
            outputs.append({"file": str(file_of(path)), "type": array.dtype.name, "extents": array.shape[::-1]})
        notes += [f"JPEG is lossy, so {path} does not hold the exact values." for path in paths if is_lossy(path)]
        return Outcome("\n".join(lines), {"outputs": outputs}, notes)

    conclude(work, as_json)
