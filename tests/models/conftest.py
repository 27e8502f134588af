import json

import pytest

PREAMBLE = """
src = hl.ImageParam(hl.UInt(8), 2, "src")
g, h = hl.funcs("g h")
xo, yo, xi, yi = hl.vars("xo yo xi yi")
VTCM, T = hl.MemoryType.VTCM, hl.TailStrategy
"""


@pytest.fixture
def modelled(cli, spec):
    """The model's part of `explain --json`, for lines that define `f`. `kinds` lists its findings and warnings."""

    def run(model, lines, size, *more):
        body = "\n".join(line.strip() for line in (PREAMBLE + lines).splitlines())
        result = cli("explain", spec(body), "--model", model, "--size", size, "--json", *more)
        whole = json.loads(result.stdout)
        assert "error" not in whole, result.stderr
        found = whole["model"]
        assert result.exit_code == bool(found["findings"])
        return {**found, "kinds": {each["kind"]: each for each in found["findings"] + found["warnings"]}, "all": whole}

    return run
