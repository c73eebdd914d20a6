"""Storage that holds only some shapes is judged by every clause that needs no other."""

from functools import cache

import numpy as np
import pytest

import varref
from varspec.adapters.reference import Reference
from varspec.protocol.backend import Backend
from varspec.results import Storage, Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

from . import ch04_write, ch11_sequence, ch13_update, ch14_value, ch15_optimizer, ch16_module
from .patching import applied
from .running import DEVICES, describe, failure_of, results

NEED_ANOTHER_SHAPE = {
    *("create.from-python", "create.python-exact", "grad.broadcasting", "grad.many-rows"),
    *("identity.as-plain-data", "layout.of-module", "stateless.stack", "stateless.statistics"),
}


def whole_tiles(shape):
    """varref itself has to refuse the others, since an adapter that raises is in error."""
    is_tiled = len(shape) == 2 and all(shape) and not shape[0] % 4 and not shape[1] % 8
    if not is_tiled and min(shape, default=0) >= 0:
        varref.Variable(np.zeros((4, 8))).assign(np.zeros(shape))
    return shape


class Tiled(Reference):
    """Refuses any other shape, so a law that asks for one is blocked or finds a false breach."""

    ranks = (2,)
    multiples = (4, 8)

    def array(self, values, device):
        whole_tiles(values.shape)
        return super().array(values, device)

    def initialize(self, v, shape):
        return super().initialize(v, whole_tiles(shape))

    def sized(self, shape, fill, dtype, device, requires_grad, name):
        return super().sized(whole_tiles(shape), fill, dtype, device, requires_grad, name)

    def abstract(self, shape, fill, dtype, requires_grad):
        return super().abstract(whole_tiles(shape), fill, dtype, requires_grad)

    def slot(self, shape, dtype, device):
        return super().slot(whole_tiles(shape), dtype, device)


@cache
def sampled():
    """The first and the last case of each law, or the first of a slow one."""
    executor, backend = Executor(), Backend(Tiled(), DEVICES)
    found = []
    for law in all_laws().values():
        first, *rest = jobs(law, backend)
        found += map(executor.run, [first] if law.slow else [first, *rest[-1:]])
    return found


def test_no_law_stumbles():
    sound = (Verdict.PASS, Verdict.UNSUPPORTED)
    assert [describe(result) for result in sampled() if result.verdict not in sound] == []


def test_only_the_clauses_that_need_another_shape_are_lost():
    judged = {result.clause for result in sampled() if result.verdict is Verdict.PASS}
    # A stock layer's batch is 2 by 3.
    stock = {"stateless.layer-state", *(id for id in all_laws() if id.startswith("module.stock-"))}
    assert set(all_laws()) - judged - stock == NEED_ANOTHER_SHAPE


@pytest.mark.parametrize(
    "fault",
    [
        ch04_write.write_repeats_or_cuts_to_fit,
        ch11_sequence.reset_drops_the_gradient_before_it_finds_no_initializer,
        ch13_update.update_starts_from_the_value_last_read,
        ch13_update.functions_apply_from_the_last,
        ch14_value.reflected_product_swaps_its_operands,
        ch15_optimizer.velocity_is_not_stored,
        ch16_module.dicts_are_not_searched,
    ],
    ids=lambda fault: fault.name,
)
def test_a_seeded_fault_is_found_and_its_reproducer_spells_out_no_whole_array(fault):
    with applied(fault):
        failed = next(result for result in results([fault.clause], Tiled) if result.findings)
        script = failed.findings[0].reproducer
        assert failure_of(script) is not None, script
    assert failure_of(script) is None, script
    assert "np.array([[" not in script


@pytest.mark.parametrize(
    ("storage", "shape", "fitting"),
    [
        (Storage(), (0, 2), (0, 2)),
        (Storage(multiples=(32,)), (3,), (32,)),
        (Storage(multiples=(32,)), (), (1, 32)),
        (Storage(ranks=(2,)), (3,), (1, 3)),
        (Storage(ranks=(2,), multiples=(4, 8)), (2, 3, 2), (4, 16)),
    ],
)
def test_a_shape_is_padded_or_else_becomes_a_matrix(storage, shape, fitting):
    assert storage.fitting(shape) == fitting
