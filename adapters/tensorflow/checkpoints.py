"""Saving and loading."""

import tempfile

import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def __init__(self) -> None:
        # A refused load lists its leftovers when it is collected, which may be after the verdict.
        tf.get_logger().addFilter(lambda record: record.funcName != "__del__")

    def save(self, module: Module, folder: str) -> None:
        module.write(f"{folder}/model")

    def restore(self, module: Module, folder: str) -> None:
        module.read(f"{folder}/model").assert_consumed()

    @since("1.1")
    def restore__on_attachment(self, module: Module, folder: str) -> None:
        root = tf.train.Checkpoint()
        status = root.read(f"{folder}/model").expect_partial()
        for key, child in tf.train.TrackableView.children(module).items():
            setattr(root, key, child)
        status.assert_existing_objects_matched()

    @since("1.1")
    def rebuild__saved_model(self, module: Module, folder: str) -> Module:
        tf.saved_model.save(module, folder)
        return tf.saved_model.load(folder)

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = tf.train.Checkpoint(source).write(f"{folder}/model")
            tf.train.Checkpoint(module).read(path).expect_partial()
