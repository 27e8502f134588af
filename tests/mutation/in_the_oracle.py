"""Faults in each form of the oracle, and in what the two share."""

from .mutant import Mutant

_FORMS, _CONSTRUCTS, _OPERATORS = "test_both_forms.py", "test_every_construct.py", "test_every_operator.py"

MUTANTS = (
    Mutant("both forms: a mirror runs back from one too far", "oracle/composites.py",
           'backwards = _op("sub", _op("sub", extent, _ONE), forwards)', 'backwards = _op("sub", extent, forwards)',
           _CONSTRUCTS),
    Mutant("both forms: the elements of a Tuple are taken for one", "oracle/algorithm.py",
           "node.func, node.index, node.args", "node.func, node.args", _CONSTRUCTS),
    Mutant("pixel form: division rounds down", "oracle/operations.py", "-(a // -b) if b", "a // b if b", _OPERATORS),
    Mutant("pixel form: the first variable of an RDom is the outermost", "oracle/stages.py",
           "pure + step, slice_", "pure + step[::-1], slice_", _FORMS),
    Mutant("pixel form: a later store hides a trap", "oracle/stages.py", "old if is_trap(old) else ", "", _FORMS),
    Mutant("array form: a rounding shift rounds down", "oracle/arrays/integers.py",
           "& (count > 0))", "& (count < 0))", _OPERATORS),
    Mutant("array form: an overflow is missed", "oracle/arrays/integers.py",
           "(exact < type_.min) | (exact > type_.max)", "exact < type_.min", _FORMS),
    Mutant("array form: an arm that is not chosen does harm", "oracle/arrays/evaluate.py",
           'flaw is not None and node.name in ("select", "mux")', "False", _FORMS),
    Mutant("array form: a view runs the wrong way along a falling index", "oracle/arrays/tables.py",
           "else None, line.step or 1))", "else None, abs(line.step) or 1))"),
    Mutant("array form: a Tuple update reads what it has just stored", "oracle/arrays/stores.py",
           "name: data.copy() for", "name: data for", _FORMS),
    Mutant("array form: a wave runs before one that it reads", "oracle/arrays/waves.py",
           "numbers[writer] < numbers[reader]) == (writer < reader)",
           "numbers[writer] <= numbers[reader]) | True", _FORMS),
    Mutant("array form: a fold adds what it should subtract", "oracle/arrays/accumulations.py",
           'planes["data"] = -planes["data"]', "pass", _FORMS),
    Mutant("array form: speculation runs past a change", "oracle/arrays/updates.py",
           "if same.all():", "if same.any():", _FORMS),
)  # fmt: skip
