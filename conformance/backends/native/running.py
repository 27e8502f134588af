"""Running a linked program, on this machine's processor or on a simulator."""

import os
import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from conformance.backends.native.processors import HEXAGON, Processor, vector_bits
from conformance.backends.native.transfer import Reply
from conformance.support.processes import crashed, ending, run_with_timeout, tail
from refhalide.support.errors import HalideError, UnsupportedError

PROGRAM, JOB, REPLY = "program.elf", "job.bin", "reply.bin"
_UNRESOLVED = re.compile(r"undefined symbol: (\S+)|error while loading shared libraries: (.*)")


@dataclass(frozen=True)
class Runner:
    """`words` are run in the program's folder. `simulator` is the first of them, unless the program runs by itself."""

    words: tuple[str, ...]
    simulator: str = ""

    @property
    def name(self) -> str:
        return _name(self.simulator) if self.simulator else "this machine"

    def rerun_line(self, folder: Path) -> str:
        return f"cd {shlex.quote(str(folder))} && {shlex.join(self.words)} < {JOB} > {REPLY}"

    def run(self, folder: Path, job: bytes, seconds: float) -> Reply:
        """The program answers even when the code under test crashes, so if it does not, the simulator gave up."""
        (folder / JOB).write_bytes(job)
        done = run_with_timeout(self.words, seconds, folder, files=(folder / JOB, folder / REPLY))
        reply = Reply((folder / REPLY).read_bytes())
        if reply.outcome is not None:
            return reply
        if found := _UNRESOLVED.search(done.stderr):
            raise UnsupportedError(f"The shared library needs what is not here: {found[1] or found[2]}.")
        if not self.simulator and done.stderr.startswith("Error: "):
            # A shared library that hides its runtime prints its own errors, and aborts.
            raise HalideError(f"The code refuses it: {done.stderr.removeprefix('Error: ').strip()}")
        if not self.simulator:
            raise crashed("The program", done.returncode, done.stderr)
        raise UnsupportedError(
            f"The simulator ({self.name}) cannot run this program: it {ending(done.returncode)}, "
            f"with no answer. It may lack an instruction that the code uses.{tail(done.stderr)}"
        )


def runner_for(processor: Processor, target: str = "") -> Runner:
    """This machine if it can be, unless a simulator is set."""
    if processor.is_host and not os.environ.get(processor.toolchain.simulator(processor.qemu).setting):
        return Runner((f"./{PROGRAM}",))
    return simulator_for(processor, target)


def simulator_for(processor: Processor, target: str) -> Runner:
    """The program's name goes last, unless the setting says where with {program}."""
    tool = processor.toolchain.simulator(processor.qemu)
    words = tool.command()
    if processor is not HEXAGON and not os.environ.get(tool.setting):
        words += ["-cpu", processor.cpu(vector_bits(target))]
    if "{program}" not in "".join(words):
        words.append("{program}")
    return Runner(tuple(word.replace("{program}", PROGRAM) for word in words), words[0])


@cache
def _name(simulator: str) -> str:
    program = Path(simulator).name
    found = "qemu" in program and re.search(r"version ([\d.]+)", run_with_timeout([simulator, "--version"], 30).stdout)
    return f"QEMU {found[1]}" if found else program
