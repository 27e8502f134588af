"""The ways to make a recipe simpler, in the order in which they are tried."""

from conformance.fuzz.edits import algorithms, buffers, schedules
from conformance.fuzz.edits.edit import Edit, Pass

__all__ = ["ALL_PASSES", "DATA_PASSES", "QUICK_PASSES", "Edit", "Pass"]

# These take few runs, and leave what tells one kind of failure from another.
QUICK_PASSES: tuple[Pass, ...] = (algorithms.fewer_output_elements, schedules.fewer_schedules, schedules.fewer_features)
# These leave the program as it is.
DATA_PASSES: tuple[Pass, ...] = (buffers.smaller_outputs, buffers.plainer_data)
ALL_PASSES: tuple[Pass, ...] = (
    *QUICK_PASSES,
    schedules.fewer_steps,
    algorithms.fewer_stages,
    algorithms.fewer_inputs,
    buffers.fewer_dimensions,
    algorithms.simpler_expressions,
    buffers.smaller_outputs,
    schedules.plainer_steps,
    buffers.plainer_data,
)
