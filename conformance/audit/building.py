"""Compiling the two parts of the recorder for C++. Each is compiled once, and kept in the user's cache.

The shim runs this as a program, with a libHalide and the link to make, when a process first calls that Halide.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from conformance.support.caching import cached_file
from conformance.support.locking import locked
from conformance.support.processes import run_with_timeout, tail
from conformance.support.tools import CXX
from refhalide.support.errors import HalideError, UnsupportedError

RECORDERS = Path(__file__).with_name("recorders")
INCLUDE_SETTING = "REFHALIDE_HALIDE_INCLUDE"
# The file of an audit's folder in which each line says why a libHalide was not recorded.
UNSEEN = "unseen"
_SECONDS = 600


def shim(scratch: Path) -> Path:
    """Raises UnsupportedError if there is no compiler."""
    return _library("shim", ["-O1", "-fno-exceptions", "-fno-threadsafe-statics", "-Wl,--as-needed"], [], scratch)


def _recorder(library: Path, scratch: Path) -> Path:
    homes = [os.environ.get(INCLUDE_SETTING), *(each / "include" for each in library.parents[:3])]
    header = next((Path(each, "Halide.h") for each in homes if each and Path(each, "Halide.h").is_file()), None)
    if header is None:
        raise UnsupportedError(f"Halide.h was not found near {library}. Set {INCLUDE_SETTING} to its folder.")
    flags = ["-fno-access-control", "-fvisibility=hidden", "-w", f"-I{header.parent}"]
    return _library("recorder", flags, [header, library], scratch)


def _library(name: str, flags: Sequence[str], others: Sequence[Path], scratch: Path) -> Path:
    """`others` are the header and the library that it is built against, if it is."""
    source = RECORDERS / f"{name}.cpp"
    words = [*CXX.command(), "-std=c++17", "-shared", "-fPIC", *flags, str(source), *map(str, others[1:]), "-ldl"]

    def build(made: Path) -> None:
        if (done := run_with_timeout([*words, "-o", made], _SECONDS)).returncode:
            raise UnsupportedError(f"{words[0]} cannot build the recorder for C++.{tail(done.stderr)}")

    stamps = [(each.stat().st_size, each.stat().st_mtime_ns) for each in (Path(words[0]), *others)]
    return cached_file(f"audit-{name}.so", [words, stamps, source.read_bytes()], build, scratch)


def _link_recorder(library: Path, link: Path) -> None:
    """A failure leaves an empty file in the link's place, so that it is tried only once."""
    # Processes that start together wait for the first to compile it.
    with locked(link.parent):
        if link.exists():
            return
        try:
            link.symlink_to(_recorder(library.resolve(), link.parent))
        except HalideError as error:
            with open(link.with_name(UNSEEN), "a") as reasons:
                reasons.write(" ".join(error.message.split()) + "\n")
            link.touch()


if __name__ == "__main__":
    _link_recorder(*map(Path, sys.argv[1:]))
