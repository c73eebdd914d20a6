"""Parameters under keys that spell the same integer come back from flat form as a list."""

import mlx.core as mx
from mlx.utils import tree_flatten, tree_unflatten

saved = tree_flatten({"heads": {"7": mx.zeros(1), "007": mx.ones(1)}})
names = sorted(name for name, _ in tree_flatten(tree_unflatten(saved)))
assert names == ["heads.007", "heads.7"], f"the names came back as {names}"
