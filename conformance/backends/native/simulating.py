"""Running a linked program on the simulator."""

import re
import shlex
from functools import cache
from pathlib import Path

from conformance.backends.native.tools import SIMULATOR
from conformance.backends.native.transfer import Outcome, Reply, with_padding
from conformance.support.processes import ending, run_with_timeout, tail
from refhalide.support.errors import UnsupportedError

PROGRAM, JOB, REPLY = "program.elf", "job.bin", "reply.bin"
_NEWER_QEMU = " QEMU 7.2 runs v62 to v66, and 10.0 also runs v68 without its vector floats."


def command() -> list[str]:
    """To be run in the program's folder. The program's name goes last, unless the setting says where with {program}."""
    words = SIMULATOR.command()
    if "{program}" not in "".join(words):
        return [*words, PROGRAM]
    return [word.replace("{program}", PROGRAM) for word in words]


def rerun_line(folder: Path) -> str:
    return f"cd {shlex.quote(str(folder))} && {shlex.join(command())} < {JOB} > {REPLY}"


def simulate(folder: Path, version: str, seconds: float) -> Reply:
    """Runs the folder's program on its job."""
    reply = _run_once(folder, version, seconds)
    if reply.outcome is not Outcome.NEEDS_PADDING:
        return reply
    job = folder / JOB
    job.write_bytes(with_padding(job.read_bytes()))
    return _run_once(folder, version, seconds)


def _run_once(folder: Path, version: str, seconds: float) -> Reply:
    """The program answers even when the code under test crashes, so if it does not, the simulator gave up."""
    done = run_with_timeout(command(), seconds, folder, files=(folder / JOB, folder / REPLY))
    reply = Reply((folder / REPLY).read_bytes())
    if reply.outcome is None:
        advice = _NEWER_QEMU if version > "v66" else ""
        raise UnsupportedError(
            f"The simulator ({name()}) cannot run this {version} program: it {ending(done.returncode)}, "
            f"with no answer. It may lack an instruction that the code uses.{advice}{tail(done.stderr)}"
        )
    return reply


def name() -> str:
    return _name(tuple(SIMULATOR.command()))


@cache
def _name(words: tuple[str, ...]) -> str:
    program = Path(words[0]).name
    found = "qemu" in program and re.search(r"version ([\d.]+)", run_with_timeout([words[0], "--version"], 30).stdout)
    return f"QEMU {found[1]}" if found else program
