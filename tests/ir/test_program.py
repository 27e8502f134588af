"""A Program is data: nothing in it leads back to the front end."""

import gc
import io
import pickle
import weakref

import numpy as np

import refhalide as hl
from conformance.recipes.building import request_of
from conformance.recipes.recording import recipe_of
from conformance.spec.binding import bind
from conformance.spec.definition import Spec
from refhalide.execute import replay
from refhalide.lower.lowering import lower

DATA = np.arange(12, dtype=np.int32)


def scheduled():
    x, xi, r = hl.Var("x"), hl.Var("xi"), hl.RDom([(0, 3)])
    src, gain, level = hl.ImageParam(hl.Int(32), 1, "src"), hl.Param(hl.Int(32), "gain", 2), hl.LoopLevel()
    f, g = hl.Func("f"), hl.Func("g")
    f[x] = src[x] * gain + hl.Buffer(DATA)[x]
    g[x] = hl.sum(f[x + r])
    f.in_().compute_at(level)
    g.specialize(gain > 1).split(x, x, xi, 2)
    level.set(hl.LoopLevel.root())
    return g, src, gain


class WithoutTheFrontEnd(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("refhalide.lang"), name
        return super().find_class(module, name)


def test_a_pickled_request_has_no_handles_and_still_runs():
    g, src, _ = scheduled()
    src.set(DATA)
    request = WithoutTheFrontEnd(io.BytesIO(pickle.dumps(g._request([np.zeros(10, np.int32)])))).load()
    for each in (request, request_of(recipe_of(request))):
        replay(each)
        [[output]] = each.outputs.values()
        assert output.data.tolist() == (3 * (DATA[:-2] + DATA[1:-1] + DATA[2:])).tolist()


def test_binding_leaves_the_users_inputs_alone():
    g, src, gain = scheduled()
    request, _ = bind(Spec(hl.Pipeline(g), values={"gain": "5"}), size=(4,))
    assert list(request.params.values()) == [5]
    assert not src.get().defined()
    assert hl.evaluate(gain) == 2


def test_lowering_neither_changes_a_program_nor_keeps_it():
    program = scheduled()[0]._freeze()
    assert lower(program) is lower(program)
    assert not any(value is lower(program) for value in vars(program).values())
    alive = weakref.ref(program)
    del program
    gc.collect()
    assert alive() is None
