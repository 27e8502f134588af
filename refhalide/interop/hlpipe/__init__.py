"""Reads the pipelines that Halide serialises, with no Halide installed.

`tables` reads the bytes, `terms` and `expressions` the expressions in them, and `pipelines` and `schedules` make the
calls to the front end that would have built the same thing. So a loaded pipeline meets every check that a written one
does, and its schedule is a list of directives that any backend can be given.
"""

from refhalide.interop.hlpipe.pipelines import deserialize_pipeline

__all__ = ["deserialize_pipeline"]
