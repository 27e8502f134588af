"""The array form of the oracle: the pixel form's values for whole images, computed with numpy.

A *lane* is one evaluation of a definition, and an array holds a node's value in many lanes. Its axes are Halide's
reversed, so that x varies fastest, and it has a length of 1 along those that it does not depend on.
"""
