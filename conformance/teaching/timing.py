"""How long real Halide takes."""

from conformance.backends.halide import client
from conformance.recipes.recording import recipe_of
from conformance.recipes.script import calls_and_data_of
from conformance.support.settings import TIMEOUT_SECONDS
from refhalide.ir.program import Request


def measured_ms(request: Request, target: str = "host", timeout: float = TIMEOUT_SECONDS) -> float:
    """The median of some runs of the default build, after one that is not timed."""
    recipe = recipe_of(request)
    script, inputs = calls_and_data_of(recipe)
    task = {
        "do": "time",
        "target": target,
        "script": script,
        "buffers": {name: client.packed(recipe.inputs[symbol][1]) for name, symbol in inputs.items()},
        "size": request.size,
        "outputs": [client.packed(array) for each in request.outputs.values() for array in each if request.supplied],
    }
    return float(client.ask(task, timeout)["seconds"]) * 1e3
