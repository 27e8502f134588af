"""A command that reads and writes files: a port in any language, or a device behind a script."""

import math
import re
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.backends.protocol import Job
from conformance.errors import BackendFault, FailureKind
from conformance.images.chain_ends import check_same_samples, exgested_as, ingested_as
from conformance.images.frames import Frame
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from conformance.support.cleanup import temporary_folder
from conformance.support.processes import crashed, run_with_timeout
from conformance.support.tools import words_of
from refhalide.operators.layouts import LAYOUTS
from refhalide.operators.packing import as_held
from refhalide.support.errors import HalideError, UnsupportedError, UsageError

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}.]+)(?:\.([^{}]+))?\}")
# Halide's C++ image functions list an .npy's extents x first, and lay out its values as numpy would the reverse.
_X_FIRST = "halide.npy"
_ORDER_HINT = (
    "Its .npy files have numpy's order of axes, [c, y, x]. If it uses Halide's load_image or save_image, which put "
    f"x first, write {{NAME.{_X_FIRST}}}."
)
_ERRORS_BY_EXIT_STATUS = {2: HalideError, 3: UnsupportedError}


class CommandBackend:
    """The command is split into words before any field is filled in, and no shell sees it."""

    def __init__(self, command: str) -> None:
        try:
            self._words = words_of(command)
        except ValueError as error:
            raise UsageError(f"The command {command!r} cannot be split into words: {error}.") from None
        if not self._words:
            raise UsageError("Give the command after the colon, as in 'command:./blur {src} {output}'.")
        if not shutil.which(self._words[0]):
            raise UnsupportedError(f"The program {self._words[0]} was not found, or is not executable.")
        self.compiles = any(match[1] == "script" for word in self._words for match in _FIELD.finditer(word))

    def run(self, job: Job) -> list[NDArray[Any]]:
        with temporary_folder() as folder:
            fields = _Fields(job, folder)
            words = [_FIELD.sub(fields.text, word) for word in self._words]
            if missing := [index for index in range(len(job.dtypes)) if index not in fields.outputs]:
                field = f"{{output{missing[0] if len(job.dtypes) > 1 else ''}}}"
                raise UsageError(f"The command must say where the output goes, with {field}.")
            done = run_with_timeout(words, job.timeout)
            if done.returncode:
                fault = crashed(self._words[0], done.returncode, done.stdout + done.stderr)
                error = _ERRORS_BY_EXIT_STATUS.get(done.returncode)
                raise error(fault.message) if error else fault
            return [_read(fields.outputs[index], array.data.T) for index, array in enumerate(job._outputs)]


class _Fields:
    def __init__(self, job: Job, folder: Path) -> None:
        self.outputs: dict[int, Path] = {}
        self._job, self._folder = job, folder

    def text(self, match: re.Match[str]) -> str:
        job = self._job
        name, part = match.groups()
        outputs = {f"output{index}": index for index in range(len(job.dtypes))} | {"output": 0}
        if name is None:
            return match[0][0]
        if name in job.params:
            return str(int(value) if isinstance(value := job.params[name], bool) else value)
        if name == "script":
            (self._folder / "script.py").write_text(job.script, encoding="utf-8")
            return str(self._folder / "script.py")
        if name not in job.inputs and name not in outputs:
            known = ", ".join(f"{{{each}}}" for each in [*job.inputs, *job.params, "output", "script"])
            raise UsageError(f"The field {match[0]} names nothing. There are {known}. Write {{{{ for a brace.")
        is_input = name in job.inputs
        shape = job.inputs[name].shape[::-1] if is_input else job._outputs[outputs[name]].data.shape
        mins = job.input_mins[name] if is_input else job._outputs[outputs[name]].mins
        facts = dict(zip(("width", "height", "channels"), (*shape, 1, 1, 1), strict=False))
        facts |= dict(zip(("left", "top"), (*mins, 0, 0), strict=False))
        if part in facts:
            return str(facts[part])
        if (part or "npy") == "npy" and len(shape) > 1:
            job._hints[:] = [_ORDER_HINT]
        if not (part or "npy").isalnum() and part != _X_FIRST:
            raise UsageError(f"The field {match[0]} must end in a file type, or in one of {', '.join(facts)}.")
        # Named by number, since an input's name may hold anything.
        path = self._folder / f"{f'input{list(job.inputs).index(name)}' if is_input else name}.{part or 'npy'}"
        if not is_input:
            self.outputs[outputs[name]] = path
            if part in LAYOUTS:
                check_same_samples(exgested_as(job._request.program)[outputs[name]], LAYOUTS[part], match[0])
                Frame(path, LAYOUTS[part]).check_fits(job._outputs[outputs[name]].data.T)
        elif part in LAYOUTS:
            self._write_frame(name, Frame(path, LAYOUTS[part]), match[0])
        elif part == _X_FIRST:
            np.save(path, np.ascontiguousarray(job.inputs[name]).reshape(shape))
        elif part == "raw":
            path.write_bytes(job.inputs[name].tobytes())
        else:
            write_image(path, job.inputs[name])
        return str(path)

    def _write_frame(self, name: str, frame: Frame, field: str) -> None:
        job = self._job
        array = job.inputs[name]
        layout = ingested_as(job._request.program, next(each for each in job._inputs if each.name == name))
        check_same_samples(layout, frame.layout, field)
        frame.check_fits(array)
        # Seeded and fuzzed data has bits that an ingest never reads. The command gets the frame that the oracle saw.
        frame.write(as_held(layout, array) if layout else array)


def _read(path: Path, like: NDArray[Any]) -> NDArray[Any]:
    if not path.is_file():
        raise BackendFault(FailureKind.BAD_RETURN, f"The command ended without writing {path.name}.")
    if path.name.endswith(_X_FIRST):
        try:
            # numpy warns of the spaces in Halide's header.
            with warnings.catch_warnings(action="ignore"):
                written = np.load(path)
        except (ValueError, OSError, EOFError) as error:
            raise BackendFault(FailureKind.BAD_RETURN, f"{path.name} is no .npy file: {error}") from error
        return written.reshape(written.shape[::-1])  # type: ignore[no-any-return]
    if path.suffix != ".raw":
        try:
            layout = LAYOUTS.get(path.suffix[1:])
            return Frame(path, layout, (like.shape[2], like.shape[1])).read() if layout else read_image(path)
        except UsageError as error:
            raise BackendFault(FailureKind.BAD_RETURN, error.message) from error
    if (size := path.stat().st_size) != (wanted := math.prod(like.shape) * like.itemsize):
        raise BackendFault(
            FailureKind.BAD_RETURN, f"The command wrote {size:,} bytes to {path.name}, and the output takes {wanted:,}."
        )
    return np.fromfile(path, like.dtype).reshape(like.shape)
