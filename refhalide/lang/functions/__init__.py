"""Func, and all that makes or holds Funcs: stages, pipelines, reductions and boundary conditions."""
