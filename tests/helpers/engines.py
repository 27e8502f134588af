"""The two implementations behind one interface."""

from pathlib import Path

import pytest
import scripted

import oracle
from conformance.backends.halide import client
from refhalide.execute import replay

SCRIPTED = Path(scripted.__file__).read_text()


def cases(table, differences):
    """Parametrizes `name` over a table. `differences` gives the reason for each row that is known to differ."""
    marks = {name: pytest.mark.xfail(strict=True, reason=reason) for name, reason in differences.items()}
    assert marks.keys() <= table.keys()
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks.get(name, ())) for name in table])


def sanitized(script, size):
    """Holds each way of replaying to the oracle's values and to the same counts, and gives those counts by Func."""
    out = scripted.load(script)["out"]
    counts, values = [], []
    for engine, sanitize in (("step", True), ("batch", True), ("batch", False)):
        request = out._request(size)
        counts.append(replay(request, sanitize=sanitize, measure=True, engine=engine).funcs)
        values.append(scripted.as_lists(request.result))
    assert values == [scripted.as_lists(oracle.realize(out, size))] * 3
    assert counts == [counts[0]] * 3
    return {scripted.plain_names(name): stats for name, stats in counts[0].items()}


class Ours:
    """Whatever it runs is also held to the oracle and the sanitizer."""

    def call(self, function, *args, **kwargs):
        return scripted.call(function, "refhalide", *args, **kwargs)

    def run(self, script, size, **options):
        outcome = self.call(scripted.run, script, size, **options)
        assert outcome.values == scripted.as_lists(oracle.realize(scripted.load(script)["out"], size))
        sanitized(script, size)
        return outcome


class Real:
    """Real Halide, in the worker."""

    def call(self, function, *args, **kwargs):
        ending, value = client.call(SCRIPTED, "in_worker", function.__name__, args, kwargs, target="host")
        if ending == "returned":
            return value
        raise scripted.Refused(value) if ending == "refused" else value

    def run(self, script, size, **options):
        return scripted.Outcome(*self.call(scripted.run, script, size, **options))
