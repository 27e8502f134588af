"""What each golden was made from, so that a failure can say what changed. They are kept in fingerprints.json."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conformance.goldens.first_spelling import as_first_hashed
from refhalide.ir.definition import Definition, callees
from refhalide.ir.expr import (
    BufferField,
    Call,
    Const,
    FuncSymbol,
    Load,
    Node,
    Op,
    ParamValue,
    ReductionVar,
    Symbol,
    Var,
    postorder,
    rewrite,
)
from refhalide.ir.program import Request
from refhalide.support.errors import UsageError
from refhalide.support.files import write_text

NAME, VERSION = "fingerprints.json", 1
# A golden of a test has its record in a file beside it, so that tests share none.
BESIDE = ".fingerprint.json"


class Fingerprint(NamedTuple):
    """`data` covers the inputs, the Params and the size. `pixels` ties the record to one golden."""

    algorithm: str
    data: str
    pixels: str = ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def of_arrays(arrays: Iterable[NDArray[Any]]) -> str:
    little = [np.asarray(each, each.dtype.newbyteorder("<")) for each in arrays]
    return _digest(*[(each.dtype.name, each.shape, hashlib.sha256(each.tobytes()).hexdigest()) for each in little])


def of_request(request: Request, minds_names: bool = True) -> Fingerprint:
    """No schedule changes it, and nor does renaming a Func or a variable.

    Without `minds_names`, inputs and Params go by their order of use. In a test, a name may depend on what
    ran before.
    """
    numbers: dict[object, str] = {}

    def name_of(symbol: Symbol) -> str:
        return symbol.name if minds_names else numbers.setdefault(symbol, str(len(numbers)))

    known: dict[object, str] = {}
    data: set[str] = set()

    def leaf(node: Node, names: Mapping[str, int]) -> object:
        match node:
            case Const():
                return node.value
            case Var() | ReductionVar():
                return names[node.name]
            case Call():
                return known.get(node.func, "itself"), node.index
            case Op():
                return node.name
            case ParamValue():
                data.add(_digest(name_of(node.param), request.params[node.param]))
                return name_of(node.param)
        assert isinstance(node, Load | BufferField)
        if node.image not in known:
            array = request.inputs.get(node.image)
            contents = _digest(array.mins, of_arrays([array.data.T])) if array else "output"
            known[node.image] = name_of(node.image) if node.image.role == "input" else contents
            if node.image.role == "input":
                data.add(_digest(name_of(node.image), contents))
        return known[node.image], (node.field, node.dimension) if isinstance(node, BufferField) else ()

    def stage(definition: Definition, args: tuple[str, ...]) -> str:
        names = {name: position for position, name in enumerate([*args, *(each.name for each in definition.ranges)])}
        digests: dict[Node, str] = {}
        ends = [end for each in definition.ranges for end in (each.min, each.extent)]
        roots = rewrite([*definition.roots, *ends], as_first_hashed)
        for node in postorder(roots):
            digests[node] = _digest(
                type(node).__name__, node.type.name, leaf(node, names), *map(digests.get, node.args)
            )
        return _digest(len(definition.values), *[digests[root] for root in roots])

    functions = request.program.functions

    def reads(func: FuncSymbol) -> list[FuncSymbol]:
        return [each for each in callees(functions[func].definitions) if each is not func]

    # Funcs are met in an order that depends on the expressions alone, and not on names or schedules.
    graph: dict[FuncSymbol, list[FuncSymbol]] = {}
    waiting = list(request.outputs)
    while waiting:
        if (func := waiting.pop()) not in graph:
            graph[func] = reads(func)
            waiting += graph[func]
    for func in TopologicalSorter(graph).static_order():
        known[func] = _digest(*[stage(each, functions[func].args) for each in functions[func].definitions])
    regions = [arrays[0].region for arrays in request.outputs.values()]
    return Fingerprint(_digest(*[known[func] for func in request.outputs]), _digest(sorted(data), regions))


def read_fingerprints(path: Path) -> dict[str, Fingerprint]:
    """A damaged file, such as one with a merge conflict, only costs the hint that a failure would have had."""
    try:
        table = json.loads(path.read_text("utf-8-sig"))
        if table["version"] > VERSION:
            raise UsageError(f"{path} is version {table['version']}, and this refhalide reads {VERSION}.")
        return {name: Fingerprint(**each) for name, each in table["goldens"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


def write_fingerprints(path: Path, prints: Mapping[str, Fingerprint]) -> None:
    table = {"version": VERSION, "goldens": {name: prints[name]._asdict() for name in sorted(prints)}}
    write_text(path, json.dumps(table, indent=2) + "\n")
