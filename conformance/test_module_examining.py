"""Chapter 16, continued: functions that promise to leave a module alone."""

from __future__ import annotations

from varspec.testing import EACH, Case, Recorder, equal, identical, law

from .sequences import tree_checks as tree
from .sequences.tree_model import built, variables
from .sequences.trees import ASSORTED, Tree, Trees
from .support import traits
from .support.compilers import PLAIN_ROUTES, first_routes


def _contents(case: Case) -> list[str]:
    return ["full", *["abstract"] * case.has("abstract_module")]


def _printed(net: object) -> str:
    return repr(net)


@law(
    "module.examined",
    needs=["branch"],
    examine=EACH,
    content=_contents,
    x=Trees(*ASSORTED[1:]),
    **PLAIN_ROUTES,
    **first_routes("branch", "abstract_module", "set_metadata", "get_metadata"),
)
def test_examined(fw: Recorder, content: str, x: Tree) -> None:
    net, has_entries = built(fw, model := x.model()), fw.has("set_metadata", "get_metadata")
    with fw.setup():
        if content == "abstract":
            net = fw.abstract_module(net)
        held = [v for _, v in variables(fw, net, model)]
        for v in held if has_entries else ():
            fw.set_metadata(v, "note", "kept")
        printed = fw.observe(_printed, net)
    (fw if content == "full" else fw.attempt).examine(net)
    fw.check("it prints as it did", equal(fw.observe(_printed, net), printed))
    for was, (_, v) in zip(held, variables(fw, net, model), strict=True):
        fw.check("it holds the same variables", identical(fw.unwrap(v), fw.unwrap(was)))
        if has_entries:
            fw.check("the entries stay", traits.entry_is(fw, v, "note", "kept"))
    if content == "full":
        tree.has_values(fw, "the values stay", net, model)
