"""Every failure has a sentence that says what went wrong."""

import ast
from pathlib import Path

import pytest

from varspec.protocol.signatures import OPERATIONS
from varspec.results import SURVIVAL
from varspec.wording import sentence, split_label, tables

LAWS = sorted((Path(__file__).parents[2] / "conformance").rglob("*.py"))
NODES = [node for path in LAWS for node in ast.walk(ast.parse(path.read_text("utf-8")))]


@pytest.mark.parametrize(
    ("symptom", "expected"),
    [
        (
            "it holds what was written: read is refused",
            "The variable does not hold what was written to it: reading the variable is refused",
        ),
        (
            "it holds what was written: values unchanged",
            "The variable does not hold what was written to it: the old values stay",
        ),
        (
            "the call succeeds: clone.pickle raises ValueError",
            "Copying the variable by `pickle` raises ValueError",
        ),
        ("the process survives: write hangs", "Writing to the variable hangs"),
        ("the copy has the dtype: dtype", "The copy has another dtype than the original"),
        (
            "a refused step changes nothing (gradient), other shape: shape",
            "A refused operation has changed something, in the gradient, given an array of "
            "another shape: the shape is wrong",
        ),
        (
            "both kinds are filled, or both refuse: only the variable refuses",
            "An empty variable and an empty parameter disagree on taking copied data",
        ),
        ("a check of a later release: values", "a check of a later release: values"),
    ],
)
def test_a_symptom_becomes_a_sentence(symptom, expected):
    assert sentence(symptom) == expected


def test_each_label_has_a_sentence():
    labels = {
        node.args[0].value
        for node in NODES
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("check", "fail", "expecting", "check_deliberate")
        and isinstance(node.args[0], ast.Constant)
    }
    assert len(labels) > 300
    assert {split_label(label)[0] for label in labels} - tables()["checks"].keys() == set()


def test_each_sentence_has_a_label():
    texts = {node.value for node in NODES if isinstance(node, ast.Constant)}
    texts = {text.removesuffix(" (") for text in texts if isinstance(text, str)}
    unused = tables()["checks"].keys() - texts - {SURVIVAL, "the call succeeds"}
    assert {label for label in unused if label.partition(" give ")[2] not in texts} == set()


def test_each_operation_has_a_phrase():
    assert tables()["calls"].keys() == OPERATIONS.keys()
