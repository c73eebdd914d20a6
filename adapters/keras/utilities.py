"""The smaller functions, options and callbacks that take a variable."""

import collections
import pickle
import tempfile

import keras
from keras import callbacks, layers, optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .checkpoints import save_in_shards
from .variables import RELEASE, Variables, holding


class Keeping(keras.Layer):  # type: ignore[misc]
    """Holds a variable, and passes its input on."""

    def __init__(self, w: Variable, **options: Opaque) -> None:
        super().__init__(**options)
        self.w = w

    def call(self, inputs: Array) -> Array:
        return inputs

    def compute_output_shape(self, shape: Opaque) -> Opaque:
        return shape


class Penalizing(keras.Layer):  # type: ignore[misc]
    """Counts its input among its losses."""

    def call(self, inputs: Array) -> Array:
        self.add_loss(inputs)
        return inputs


def _functional(layer: Module, **options: Opaque) -> Module:
    inputs = keras.Input((3,))
    return keras.Model(inputs, layer(inputs), **options)


def _dense(kernel: Variable, name: str, **options: Opaque) -> Module:
    layer = layers.Dense(3, use_bias=False, kernel_initializer="zeros", name=name, **options)
    layer.build((None, 2))
    layer.set_weights([kernel])
    return layer


def _side_by_side(*members: Module) -> Module:
    inputs = keras.Input((2,))
    return keras.Model(inputs, [member(inputs) for member in members])


def _after_epochs(callback: Opaque, model: Module, best: Variable, other: Variable) -> None:
    """The second of three has the lowest loss and the highest accuracy."""
    callback.set_model(model)
    callback.on_train_begin()
    for epoch, (values, loss) in enumerate([(other, 2.0), (best, 1.0), (other, 1.5)]):
        model.set_weights([values])
        callback.on_epoch_end(epoch, {"val_loss": loss, "val_accuracy": 1 / loss})
    callback.on_train_end()


def _after_skipping(kept: Variable, other: Variable, name: str, **options: Opaque) -> Variable:
    """A layer's kernel, after a lenient load of a file from which the layer was left out."""
    model, saved = (
        holding(head=_dense(v, "head"), body=_dense(other, "body")) for v in (kept, other)
    )
    with tempfile.TemporaryDirectory() as folder:
        keras.saving.save_weights(
            saved, f"{folder}/{name}", objects_to_skip=[saved.head], **options
        )
        model.load_weights(f"{folder}/{name}", skip_mismatch=True)
    return model.head.kernel


def _behind_misfits(last: Module, units: int) -> Module:
    """At each level on the way to the layer, a weight whose shape has `units` comes first."""

    def misfit() -> Module:
        layer = layers.Dense(units, use_bias=False, kernel_initializer="zeros")
        layer.build((None, 2))
        return layer

    nested = [misfit(), {"first": misfit(), "second": _side_by_side(misfit(), last)}]
    own = keras.Variable("zeros", (2, units))
    return holding(own=own, first=misfit(), listed=[misfit()], nested=nested)


def _after_misfits(saved: Variable, other: Variable, name: str, save: Opaque) -> Variable:
    """The kernel of the only layer that fits, after a lenient load."""
    model = _behind_misfits(last := _dense(other, "last"), 3)
    with tempfile.TemporaryDirectory() as folder:
        save(_behind_misfits(_dense(saved, "last"), 2), f"{folder}/{name}")
        model.load_weights(f"{folder}/{name}", skip_mismatch=True)
    return last.kernel


def _mapped(container: Opaque) -> Opaque:
    """Tracked, then taken apart and put together as a tree."""
    return keras.tree.map_structure(lambda v: v, holding(held=container).held)


class Utilities(Variables):
    @since("1.1")
    def pass_through__variable(self, v: Variable) -> Variable:
        return keras.Variable(v)

    @since("1.1")
    def pass_through__slot(self, v: Variable) -> Variable:
        return optimizers.SGD().add_variable_from_reference(v)

    @since("1.1")
    def pass_through__accumulator(self, v: Variable) -> Variable:
        optimizer = optimizers.SGD(gradient_accumulation_steps=2)
        optimizer.build([v])
        return optimizer.variables[-1]

    @since("1.1")
    def pass_through__average(self, v: Variable) -> Variable:
        optimizer = optimizers.SGD(use_ema=True)
        optimizer.build([v])
        return optimizer.variables[-1]

    @since("1.1")
    def pass_through__frozen_layer(self, v: Variable) -> Variable:
        return Keeping(v, trainable=False).weights[0]

    @since("1.1")
    def pass_through__functional(self, v: Variable) -> Variable:
        return _functional(Keeping(v)).weights[0]

    @since("1.1")
    def pass_through__frozen_functional(self, v: Variable) -> Variable:
        return _functional(Keeping(v), trainable=False).weights[0]

    @since("1.1")
    def pass_through__sequential(self, v: Variable) -> Variable:
        return keras.Sequential([keras.Input((3,)), Keeping(v)]).weights[0]

    @since("1.1")
    def pass_through__frozen_sequential(self, v: Variable) -> Variable:
        model = keras.Sequential([keras.Input((3,)), Keeping(v)])
        model.trainable = False
        return model.weights[0]

    @since("1.1")
    def pass_through__clone_function(self, v: Variable) -> Variable:
        model = _functional(Keeping(v))
        return keras.models.clone_model(model, clone_function=lambda layer: layer).weights[0]

    @since("1.1")
    def pass_through__metric(self, v: Variable) -> Variable:
        metric = keras.Metric()
        metric.held = {"totals": [v]}
        metric.reset_state()
        return metric.variables[0]

    @since("1.1")
    def retrieve__get_layer(self, a: Variable, b: Variable) -> Variable:
        similar = [Keeping(b, name=name) for name in ("block", "block_10", "inner_block_1")]
        return keras.Sequential([*similar, Keeping(a, name="block_1")]).get_layer("block_1").w

    @since("1.1")
    def retrieve__after_pop(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([keras.Input((3,)), Keeping(a), Keeping(b)])
        model.pop()
        return model.weights[-1]

    @since("1.1")
    def retrieve__mapped_dict(self, a: Variable, b: Variable) -> Variable:
        return _mapped({"y": b, "x": [b, a]})["x"][1]

    @since("1.1")
    def retrieve__flattened_dict(self, a: Variable, b: Variable) -> Variable:
        return keras.tree.flatten(holding(held={"y": b, "x": a}).held)[0]

    @since("1.1")
    def retrieve__flattened_ordered_dict(self, a: Variable, b: Variable) -> Variable:
        return keras.tree.flatten(holding(held=collections.OrderedDict(y=a, x=b)).held)[0]

    if RELEASE >= (3, 14):

        @since("1.1")
        def retrieve__first_item(self, a: Variable, b: Variable) -> Variable:
            return holding(held=collections.OrderedDict(y=a, x=b)).held.popitem(last=False)[1]

    @since("1.1")
    def retrieve__default(self, a: Variable, b: Variable) -> Variable:
        return holding(held={"x": b}).held.pop("y", a)

    @since("1.1")
    def retrieve__slot_initializer(self, a: Variable, b: Variable) -> Variable:
        initializer = keras.initializers.Constant(a.numpy())
        return optimizers.SGD().add_variable_from_reference(b, initializer=initializer)

    @since("1.1")
    def retrieve__left_out_of_step(self, a: Variable, b: Variable) -> Variable:
        """Neither its constraint nor the decay is for a variable that the step was not given."""
        idle, stepped = keras.Variable(a.numpy()), keras.Variable(b.numpy())
        idle.constraint = keras.ops.negative
        optimizer = optimizers.SGD(0.5, weight_decay=0.5)
        optimizer.build([idle, stepped])
        optimizer.apply([keras.ops.convert_to_tensor(b.numpy())], [stepped])
        return idle

    @since("1.1")
    def retrieve__moving_mean(self, a: Variable, b: Variable) -> Variable:
        row, other = (keras.initializers.Constant(v.numpy().ravel()) for v in (a, b))
        config = layers.BatchNormalization(
            moving_mean_initializer=row, moving_variance_initializer=other
        ).get_config()
        layer = layers.BatchNormalization.from_config(config)
        layer.build((None, a.numpy().size))
        return layer.moving_mean.numpy().reshape(a.shape)

    @since("1.1")
    def retrieve__state_tree(self, a: Variable, b: Variable) -> Variable:
        model = holding(first=_dense(b, "first"), second=_dense(a, "second"))
        model.compile("sgd")
        return model.get_state_tree()["trainable_variables"]["second"]["kernel"]

    @since("1.1")
    def retrieve__set_state_tree(self, a: Variable, b: Variable) -> Variable:
        model = holding(first=_dense(b, "dense"), second=_dense(b, "inner_dense"))
        tree = {"inner_dense": {"kernel": a.value}, "dense": {"kernel": b.value}}
        model.set_state_tree({"trainable_variables": tree})
        return model.second.kernel

    @since("1.1")
    def retrieve__similar_paths(self, a: Variable, b: Variable) -> Variable:
        """The later names begin, end, extend or respell the first."""
        model = keras.Model(name="net")
        values = {"w_1": a.value} | dict.fromkeys(["w", "1", "w_10", "raw_1", "W_1"], b.value)
        weights = [model.add_weight(b.shape, "zeros", name=name) for name in values]
        model.set_state_tree({"trainable_variables": {"net": values}})
        return weights[0]

    @since("1.1")
    def retrieve__thawed(self, a: Variable, b: Variable) -> Variable:
        model = _side_by_side(*(_dense(v, n, trainable=False) for v, n in [(b, "b"), (a, "a")]))
        model.get_layer("a").trainable = True
        return model.trainable_weights[0]

    @since("1.1")
    def retrieve__thawed_copy(self, a: Variable, b: Variable) -> Variable:
        model = _side_by_side(_dense(b, "other"), _dense(a, "asked"))
        model.trainable = False
        twin = pickle.loads(pickle.dumps(model))
        twin.trainable = True
        twin.get_layer("other").trainable = False
        return twin.trainable_weights[0]

    @since("1.1")
    def retrieve__thawed_again(self, a: Variable, b: Variable) -> Variable:
        layer = _dense(a, "asked")
        layer.kernel.trainable = False
        layer.trainable = True
        return _side_by_side(layer, _dense(b, "other")).trainable_weights[0]

    @since("1.1")
    def retrieve__by_name(self, a: Variable, b: Variable) -> Variable:
        model = _side_by_side(_dense(b, "other"), _dense(b, "asked"))
        with tempfile.TemporaryDirectory() as folder:
            _side_by_side(_dense(a, "asked"), _dense(b, "other")).save(f"{folder}/model.h5")
            model.load_weights(f"{folder}/model.h5", by_name=True)
        return model.get_layer("asked").kernel

    @since("1.1")
    def retrieve__without_compiling(self, a: Variable, b: Variable) -> Variable:
        model = _side_by_side(_dense(b, "other"), _dense(a, "asked"))
        model.compile("sgd", "mse")
        with tempfile.TemporaryDirectory() as folder:
            model.save(f"{folder}/model.keras")
            twin = keras.saving.load_model(f"{folder}/model.keras", compile=False)
        return twin.get_layer("asked").kernel

    @since("1.1")
    def retrieve__skipped(self, a: Variable, b: Variable) -> Variable:
        model = holding(skipped=_dense(a, "skipped"))
        with tempfile.TemporaryDirectory() as folder:
            holding(skipped=_dense(b, "skipped")).save_weights(f"{folder}/model.weights.h5")
            model.load_weights(f"{folder}/model.weights.h5", objects_to_skip=[model.skipped])
        return model.skipped.kernel

    @since("1.1")
    def retrieve__unsaved(self, a: Variable, b: Variable) -> Variable:
        return _after_skipping(a, b, "model.weights.h5")

    @since("1.1")
    def retrieve__unsaved_in_shards(self, a: Variable, b: Variable) -> Variable:
        return _after_skipping(a, b, "model.weights.json", max_shard_size=1)

    @since("1.1")
    def retrieve__after_mismatch(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.weights.h5", keras.Model.save_weights)

    @since("1.1")
    def retrieve__after_mismatch_in_archive(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.keras", keras.Model.save)

    @since("1.1")
    def retrieve__after_mismatch_in_shards(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.weights.json", save_in_shards)

    @since("1.1")
    def retrieve__legacy_mismatch(self, a: Variable, b: Variable) -> Variable:
        model = _side_by_side(_dense(b, "other"), _dense(b, "asked"))
        misfit = layers.Dense(2, use_bias=False, kernel_initializer="zeros", name="other")
        with tempfile.TemporaryDirectory() as folder:
            _side_by_side(misfit, _dense(a, "asked")).save(f"{folder}/model.h5")
            model.load_weights(f"{folder}/model.h5", by_name=True, skip_mismatch=True)
        return model.get_layer("asked").kernel

    @since("1.1")
    def retrieve__highest_score(self, a: Variable, b: Variable) -> Variable:
        model = holding(w=keras.Variable(b))
        best = callbacks.EarlyStopping("val_accuracy", mode="max", restore_best_weights=True)
        _after_epochs(best, model, a, b)
        return model.w

    @since("1.1")
    def retrieve__checkpoint_of_epoch(self, a: Variable, b: Variable) -> Variable:
        model = holding(w=keras.Variable(b))
        with tempfile.TemporaryDirectory() as folder:
            _after_epochs(callbacks.ModelCheckpoint(folder + "/{epoch}.keras"), model, a, b)
            model.load_weights(f"{folder}/2.keras")
        return model.w

    @since("1.1")
    def retrieve__unbeaten_checkpoint(self, a: Variable, b: Variable) -> Variable:
        model = holding(w=keras.Variable(a))
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := f"{folder}/model.keras")
            best = callbacks.ModelCheckpoint(path, save_best_only=True, initial_value_threshold=0.5)
            _after_epochs(best, model, b, b)
            model.load_weights(path)
        return model.w

    @since("1.1")
    def retrieve__early_stopping(self, a: Variable, b: Variable) -> Variable:
        model = holding(w=keras.Variable(b))
        _after_epochs(callbacks.EarlyStopping(restore_best_weights=True), model, a, b)
        return model.w

    @since("1.1")
    def retrieve__best_checkpoint(self, a: Variable, b: Variable) -> Variable:
        model = holding(w=keras.Variable(b))
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/model.weights.h5"
            best = callbacks.ModelCheckpoint(path, save_best_only=True, save_weights_only=True)
            _after_epochs(best, model, a, b)
            model.load_weights(path)
        return model.w

    @since("1.1")
    def retrieve__added_loss(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([Penalizing()])
        for v in (b, a):  # Each call starts the losses afresh.
            model(v.value)
        return sum(model.losses)

    @since("1.1")
    def retrieve__stateless_loss(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([Penalizing()])
        model(b.value)
        *_, losses = model.stateless_call([], [], a.value, return_losses=True)
        return sum(losses)

    @since("1.1")
    def retrieve__loss_after_stateless_call(self, a: Variable, b: Variable) -> Variable:
        layer = Penalizing()
        layer(a.value)
        with keras.StatelessScope(collect_losses=True):
            layer.add_loss(b.value)
        return sum(layer.losses)

    if RELEASE >= (3, 15):

        @since("1.1")
        def retrieve__lent_to_regularizer(self, a: Variable, b: Variable) -> Variable:
            layer = Keeping(keras.Variable(b))
            layer.w.regularizer = keras.ops.copy
            layer(b.value)
            *_, losses = layer.stateless_call([a.value], [], b.value, return_losses=True)
            return sum(losses)
