"""The end of a script: running its `build()` on the JIT, and holding that to its `expected()`."""

import itertools
import json
from collections.abc import Iterator

from conformance.recipes.arrays import buffer_lines
from conformance.recipes.recipe import Recipe


def run_on_the_jit(recipe: Recipe, target: str) -> Iterator[str]:
    """Outputs that were supplied keep their mins, strides and contents."""
    count = sum(map(len, recipe.outputs.values()))
    given = f"hl.Target({json.dumps(target)})"
    if recipe.supplied:
        types = [value.type for func in recipe.outputs for value in recipe.funcs[func][0].values]
        names = ["got"] if count == 1 else [f"got{index}" for index in range(count)]
        for name, type_, array in zip(names, types, itertools.chain(*recipe.outputs.values()), strict=True):
            yield from buffer_lines(name, f"{name}_memory", array, type_)
        if count > 1:
            yield f"got = [{', '.join(names)}]"
    yield f"build().realize(got, {given})" if recipe.supplied else f"got = build().realize(SIZE, {given})"
    if count == 1:
        if target not in ("host", "host-strict_float"):
            yield "got.copy_to_host()"
        yield "np.testing.assert_array_equal(np.asarray(got), expected())"
        return
    yield "for buffer, right in zip(got, expected(), strict=True):"
    yield "    buffer.copy_to_host()"
    yield "    np.testing.assert_array_equal(np.asarray(buffer), right)"


def with_its_imports(script: str) -> str:
    """A long array is packed, and then needs two more."""
    if "zlib.decompress" in script and "import zlib" not in script:
        return script.replace("import halide", "import base64\nimport zlib\n\nimport halide", 1)
    return script
