import textwrap

import pytest

from conformance.backends.halide import client

PREAMBLE = 'import halide as hl\nimport numpy as np\nx, y, xi, u = hl.vars("x y xi u")\nf, g, h = hl.funcs("f g h")\n'


@pytest.fixture
def serialise(halide):
    """Has real Halide run the lines, and serialise `out`, or else `f`."""

    def run(body):
        script = f"{PREAMBLE}{textwrap.dedent(body)}\nbuild = lambda: globals().get('out', f)\n"
        return client.ask({"do": "serialise", "script": script}, 120)["serialised"]

    return run
