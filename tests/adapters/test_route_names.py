"""A bundled adapter is made of many classes, and of two routes with one name only one would run."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ADAPTERS = Path(__file__).parents[2] / "adapters"


def named_routes(package):
    for path in package.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                names = {n.name for n in ast.walk(node) if isinstance(n, ast.FunctionDef)}
                yield from (name for name in names if "__" in name.strip("_"))


@pytest.mark.parametrize("name", sorted(p.parent.name for p in ADAPTERS.glob("*/__init__.py")))
def test_no_route_hides_another(name):
    counts = Counter(named_routes(ADAPTERS / name))
    assert counts
    assert [route for route, count in counts.items() if count > 1] == []
