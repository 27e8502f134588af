"""A failure as a script that needs only `halide` and numpy, and what it has in common with others."""

import re
import shlex

from conformance.backends.halide.jit import JitBackend
from conformance.backends.protocol import Backend
from conformance.diagnosis.changes import plain_floats
from conformance.errors import FailureKind
from conformance.fuzz.edits.schedules import COMMON
from conformance.fuzz.shrinking import Failing
from conformance.recipes.arrays import values_text
from conformance.recipes.running import run_on_the_jit, with_its_imports
from conformance.recipes.script import script_of
from conformance.support.settings import Settings
from conformance.verdict.blame import Blame
from refhalide.ir.definition import nodes_in
from refhalide.ir.expr import Op
from refhalide.ir.schedule import TailStrategy

_SAME = {"store_root": "store_at", "hoist_storage_root": "hoist_storage", "Predicate": "GuardWithIf"}


def is_known_by_cause(failing: Failing) -> bool:
    """An internal error or LLVM's reason says where it is, and a hang takes too long to learn more of."""
    cause = failing.result.cause
    return cause is not None and (cause.kind in (FailureKind.INTERNAL_ERROR, FailureKind.HANG) or ":" in cause.detail)


def signature(failing: Failing, found: Blame) -> str:
    """Failures with the same signature are probably one fault."""
    if found.known:
        return f"known fault {found.known.name}"
    how = str(failing.result.cause)
    used = {_SAME.get(each, each) for each in failing.recipe.features} - COMMON - {"Auto"}
    if is_known_by_cause(failing):
        return how
    if found.turn:
        # One fault of a pass can show as wrong values on one day, and as a crash on the next.
        how = found.turn.title
    is_in_a_pass = found.turn and found.turn.wrong
    is_barely_scheduled = used <= {"vectorize", "gpu_tile", *TailStrategy.__members__}
    if is_barely_scheduled and failing.result.status == "mismatch" and not is_in_a_pass:
        # With so little schedule, it is the arithmetic that tells one fault from another.
        nodes = nodes_in(failing.recipe.funcs)
        operators = {node.name for node in nodes if isinstance(node, Op)} - {"add", "sub", "likely"}
        if operators:
            how += f" of {', '.join(sorted(operators))}"
    return f"{how} with {', '.join(sorted(used)) or ('plain loops' if failing.recipe.steps else 'no schedule')}"


def headline(message: str) -> str:
    """The line of a verdict that says what went wrong."""
    lines = message.splitlines()
    first = next((line for line in lines if " differs at " in line), lines[0])
    return f"{first.rstrip(':.')}."


def reproducer(failing: Failing, backend: Backend, settings: Settings) -> str:
    """It is also a SPEC and a corpus case. If the failure is the JIT's, it fails when run as a script."""
    result = failing.result
    recipe = failing.recipe
    right = [values_text(array.data.T) for arrays in failing.reference.expected.outputs.values() for array in arrays]
    is_jit = isinstance(backend, JitBackend)
    target = (backend if isinstance(backend, JitBackend) else JitBackend()).target(settings.fast_math)
    built = re.search(r"(Halide \S+) built it from .*, for (\S+)\.", result.message)
    where = f"{built[1]} ({built[2]})" if built and is_jit else result.backend
    command = f"refhalide check THIS_FILE:build --backend {shlex.quote(result.backend)}"
    lines = [
        *(f"# {' '.join(line.split())[:118]}" for line in (f"{where}:", headline(result.message))),
        *([] if is_jit else [f"# To see it fail: {' '.join(command.split())}"]),
        script_of(recipe),
        "def expected():",
        f"    return {', '.join(right)}",
    ]
    if is_jit:
        lines += ["", 'if __name__ == "__main__":', *(f"    {line}" for line in run_on_the_jit(recipe, target))]
    return with_its_imports("\n".join(lines) + "\n")


def evidence(found: Blame) -> str:
    """Comments to end a reproducer with: the pass that is to blame, and the statements either side of it."""
    if not found.turn:
        return ""
    lines = list(found.lines)
    for verdict, after in (("right", found.turn.right), ("wrong", found.turn.wrong)):
        if after:
            lines += ["", f"The {verdict} statement, after {after.name!r}:", *plain_floats(after.text).splitlines()]
    return "\n" + "".join(f"# {line}".rstrip() + "\n" for each in lines for line in each.splitlines() or [""])
