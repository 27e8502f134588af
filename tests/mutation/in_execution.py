"""Faults in how a loop nest is run: in the arithmetic that the engines share, and in each engine."""

from .mutant import Mutant

MUTANTS = (
    Mutant("arithmetic: truncating division of data", "kernels/arithmetic.py",
           '"div": _signed_div,', '"div": lambda a, b: (a - np.fmod(a, b)) // b,'),
    Mutant("arithmetic: truncating division of an index", "execute/evaluation.py",
           "return a // (abs(b) + (b == 0)) *", "return (a + (a < 0) * (abs(b) - 1)) // (abs(b) + (b == 0)) *"),
    Mutant("cast: a float is rounded, not truncated", "kernels/casts.py",
           "    if source.is_float or result.is_float:\n        return lambda a: a.astype(dtype)",
           "    if source.is_float or result.is_float:\n"
           "        return lambda a: (a if result.is_float else np.rint(a)).astype(dtype)"),
    Mutant("cast: saturation stops one below the top", "kernels/casts.py",
           "min(result.max, source.max)", "min(result.max - 1, source.max)"),
    Mutant("fixed point: a rounding shift rounds down", "kernels/fixed_point.py",
           "((a >> count - 1) & (count != 0))", "((a >> count - 1) & (count == 0))"),
    Mutant("fixed point: halving_sub forgets the borrow", "kernels/fixed_point.py",
           "(a >> 1) - (b >> 1) - (~a & b & 1)", "(a >> 1) - (b >> 1)"),
    Mutant("stepping: of lanes that disagree, only the first runs", "execute/step/engine.py",
           "np.flatnonzero(condition).tolist():", "np.flatnonzero(condition)[:1].tolist():"),
    Mutant("stepping: a negative coordinate folds to the wrong slot", "execute/memory.py",
           "coordinate % self.folds[d] if", "abs(coordinate) % self.folds[d] if"),
    Mutant("stepping: a vector stores its masked lanes", "execute/step/stores.py", "if on and takes_effect:", "if on:",
           first_test="test_each_engine.py"),
    Mutant("batch: a Tuple update reads an element it has just stored", "execute/batch/stores.py",
           "np.array(result(turn)) if len(results) > 1 else result(turn)", "result(turn)",
           first_test="test_each_engine.py"),
    Mutant("batch: a view stands still along a falling index", "execute/batch/storage.py",
           "strides[axis] += stride * step", "strides[axis] += max(0, stride) * step"),
    Mutant("batch: a view's strides replace each other", "execute/batch/storage.py",
           "strides[axis] += stride * step", "strides[axis] = stride * step"),
    Mutant("batch: a padded input mirrors its edge", "execute/batch/storage.py", '"edge"', '"symmetric"'),
    Mutant("batch: an offset does not move a clamp's limits", "execute/batch/indices.py",
           "low + offset, high + offset)", "low, high)"),
)  # fmt: skip
