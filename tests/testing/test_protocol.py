from types import MappingProxyType

import pytest

from varspec import PROTOCOL_VERSION, only
from varspec.errors import SetupError
from varspec.protocol.adapter import hook
from varspec.protocol.backend import Backend


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"wirte": lambda self, v, array: v}, r"test_protocol\.py:\d+: .*did you mean 'write'"),
        ({"write": lambda self, v: v}, r"write\(v, array\)"),
        ({"variable": lambda self, array, trainable: array}, r"\[requires_grad\]"),
        ({"read": None}, r"lacks required methods: read\(v\)"),
        ({"device_list": (), "devcies": ("cpu",)}, "did you mean 'devices'"),
        ({"devices": "cpu"}, "give a list"),
        ({"devices": ("cpu", "gpu")}, "give its `array` a `device`"),
        ({"dtypes": ("float32", "float")}, "the dtype 'float'"),
        ({"dtypes": ("float64",)}, "no float32"),
        ({"protocol_version": PROTOCOL_VERSION + 1}, "upgrade varspec"),
        ({"without": "write"}, "give a list"),
        ({"without": ("writes",)}, "did you mean 'write'"),
        ({"without": ("gradient.x",)}, "Name a group"),
        ({"without": ("read",)}, "lacks required methods"),
        ({"ranks": (4,)}, "needs a matrix"),
        ({"multiples": (0,)}, "give multiples of 1 to"),
        ({"multiples": 32}, "declares its storage wrongly"),
    ],
)
def test_a_mistake_is_named_when_the_adapter_loads(boxes, members, message):
    with pytest.raises(SetupError, match=message):
        Backend(type("Wrong", (boxes,), members)())


def test_a_subclass_adds_and_withdraws_routes(boxes):
    members = {"write": None, "write__other": lambda self, v, array: v, "_helper": lambda self: 1}
    routes = Backend(type("Changed", (boxes,), members)()).info().routes
    assert "write.other" in routes
    assert "write" not in routes


@pytest.mark.parametrize(
    ("without", "left"),
    [
        ("write", {"write.own", "compute"}),
        ("Writing", {"write.own", "compute"}),
        ("write.default", {"write.other", "write.own", "compute"}),
        ("write.of_another_release", {"write", "write.other", "write.own", "compute"}),
        ("arithmetic", {"write", "write.other", "write.own"}),
    ],
)
def test_a_subclass_is_without_what_it_inherits_and_keeps_its_own(boxes, without, left):
    more = {"write__other": boxes.write, "compute": lambda self, function, variables: None}
    parent = type("Parent", (boxes,), more)
    child = type("Child", (parent,), {"without": (without,), "write__own": boxes.write})
    routes = Backend(type("Grandchild", (child,), {})()).info().routes
    assert set(routes) - {"array", "variable", "read", "shape", "dtype"} == left


def test_a_number_is_no_misspelling_of_a_list_or_a_flag(boxes):
    assert Backend(type("Distributed", (boxes,), {"rank": 0, "loss": 0.5})()).routes


def test_a_hook_is_no_operation_and_a_misspelt_one_is_named(boxes):
    parent = type("Parent", (boxes,), {"from_plain": hook(lambda self, array: array)})
    assert Backend(type("Child", (parent,), {"from_plain": lambda self, array: array})()).routes
    with pytest.raises(SetupError, match="did you mean 'from_plain'"):
        Backend(type("Child", (parent,), {"from_plan": lambda self, array: array})())


def test_a_device_has_the_routes_and_dtypes_of_the_kind_that_it_is_like(boxes):
    class Plugged(boxes):
        devices = ("npu:0",)
        devices_like = MappingProxyType({"npu": "cuda"})
        dtypes = MappingProxyType({"cuda": ("float32", "int32")})
        write__fast = only(devices=("cuda",))(lambda self, v, array: v)
        write__host = only(devices=("cpu",))(lambda self, v, array: v)

    backend = Backend(Plugged())
    applying = [r.name for r in backend.routes["write"] if backend.applies(r, None, ["npu:0"])]
    assert applying == ["default", "fast"]
    assert backend.dtypes == {"npu:0": ("float32", "int32")}


def test_a_missing_kind_of_device_comes_with_its_reason(boxes):
    adapter = type("NoGpu", (boxes,), {"missing_devices": {"cuda": "no driver"}})()
    with pytest.raises(SetupError, match=r"no cuda device \(no driver\)"):
        Backend(adapter, require_kinds=["cuda"])
