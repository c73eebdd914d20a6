"""A sharded checkpoint loses track of its open shard and cannot go back to an earlier one."""

import os
import tempfile

os.environ["KERAS_BACKEND"] = "jax"
import numpy as np
from keras.src.saving.saving_lib import ShardedH5IOStore

with tempfile.TemporaryDirectory() as folder:
    path = f"{folder}/model.weights.json"
    writer = ShardedH5IOStore(path, max_shard_size=1e-6, mode="w")
    for name in ("first", "second"):
        writer.make(name)["0"] = np.ones(200, "float32")
    writer.close()
    reader = ShardedH5IOStore(path, mode="r")
    reader.get("second")
    found = list(reader.get("first").keys())
    reader.close()
assert found == ["0"], f"the first layer's weights read back as {found}"
