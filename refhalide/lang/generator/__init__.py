"""Generators: classes that declare a pipeline's parameters, inputs and outputs, and build it for a target."""

from refhalide.lang.generator.base import Generator, parameter_names, params_for_halide, pipeline_of
from refhalide.lang.generator.registry import registered

__all__ = ["Generator", "parameter_names", "params_for_halide", "pipeline_of", "registered"]
