"""The smaller functions, options and containers that take a variable."""

import collections
import pickle

import keras
import numpy as np
from keras import layers, optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .small_models import Giving, Keeping, dense_with, functional, side_by_side, with_momentum
from .updates import built
from .variables import RELEASE, Variables, holding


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
        return functional(Keeping(v)).weights[0]

    @since("1.1")
    def pass_through__frozen_functional(self, v: Variable) -> Variable:
        return functional(Keeping(v), trainable=False).weights[0]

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
        model = functional(Keeping(v))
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
        model = holding(first=dense_with(b, "first"), second=dense_with(a, "second"))
        model.compile("sgd")
        return model.get_state_tree()["trainable_variables"]["second"]["kernel"]

    @since("1.1")
    def retrieve__set_state_tree(self, a: Variable, b: Variable) -> Variable:
        model = holding(first=dense_with(b, "dense"), second=dense_with(b, "inner_dense"))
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
        model = side_by_side(*(dense_with(v, n, trainable=False) for v, n in [(b, "b"), (a, "a")]))
        model.get_layer("a").trainable = True
        return model.trainable_weights[0]

    @since("1.1")
    def retrieve__thawed_copy(self, a: Variable, b: Variable) -> Variable:
        model = side_by_side(dense_with(b, "other"), dense_with(a, "asked"))
        model.trainable = False
        twin = pickle.loads(pickle.dumps(model))
        twin.trainable = True
        twin.get_layer("other").trainable = False
        return twin.trainable_weights[0]

    @since("1.1")
    def retrieve__thawed_again(self, a: Variable, b: Variable) -> Variable:
        layer = dense_with(a, "asked")
        layer.kernel.trainable = False
        layer.trainable = True
        return side_by_side(layer, dense_with(b, "other")).trainable_weights[0]

    @since("1.1")
    def retrieve__state_tree_without_optimizer(self, a: Variable, b: Variable) -> Variable:
        model = holding(layer=dense_with(b, "dense"))
        model.set_state_tree(
            with_momentum(holding(layer=dense_with(a, "dense")), b).get_state_tree()
        )
        return model.layer.kernel

    @since("1.1")
    def retrieve__named_variable(self, a: Variable, b: Variable) -> Variable:
        model = keras.Model(name="net")
        weights = [model.add_variable(b.shape, "zeros", name=name) for name in ("a", "b")]
        model.set_state_tree({"trainable_variables": {"net": {"a": a.value, "b": b.value}}})
        return weights[0]

    @since("1.1")
    def retrieve__named_total(self, a: Variable, b: Variable) -> Variable:
        model = holding(metric=keras.Metric(name="totals"))
        model.compile("sgd")
        totals = [model.metric.add_weight(b.shape, "zeros", name=name) for name in ("a", "b")]
        model.set_state_tree({"metrics_variables": {"totals": {"a": a.value, "b": b.value}}})
        return totals[0]

    @since("1.1")
    def retrieve__large_count(self, a: Variable, b: Variable) -> Variable:
        """In float32 it would be rounded."""
        count = keras.Metric().add_weight(a.shape, "zeros", "int32")
        count.assign(a.numpy().astype("int32") + 2**30)
        return count.numpy() - 2**30

    @since("1.1")
    def retrieve__after_remove(self, a: Variable, b: Variable) -> Variable:
        model = holding(held=[a, b])
        model.held.remove(b)
        return (model.held[-1] + model.weights[-1]) / 2

    @since("1.1")
    def retrieve__output_after_pop(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([keras.Input((3,)), Giving(a), Giving(b)])
        model.pop()
        return model(b.value)

    @since("1.1")
    def retrieve__output_after_add(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([keras.Input((3,)), Giving(b)])
        model.add(Giving(a))
        return model(b.value)

    @since("1.1")
    def retrieve__given_embeddings(self, a: Variable, b: Variable) -> Variable:
        return layers.Embedding(*a.shape, "zeros", weights=[a.numpy()]).embeddings

    if RELEASE >= (3, 14):

        @since("1.1")
        def retrieve__not_quantized(self, a: Variable, b: Variable) -> Variable:
            model = side_by_side(dense_with(a, "asked"), layers.ReLU(name="other"))
            model.quantize("int8", filters="other")
            return model.get_layer("asked").kernel

    @since("1.1")
    def retrieve__scaled_lora(self, a: Variable, b: Variable) -> Variable:
        """The product of the factors counts `lora_alpha / lora_rank` times."""
        options = {"lora_rank": 2, "lora_alpha": 4}
        dense = layers.Dense(3, use_bias=False, **options)
        einsum = layers.EinsumDense("ab,bc->ac", 3, **options)
        table = layers.Embedding(2, 3, **options)
        weights = []
        for layer in (dense, einsum, table):
            twin = layer.from_config(layer.get_config())
            twin.build((None, 2))
            twin.set_weights([b, np.eye(2), (a - b) / 2])
            weights.append(self.weight_of(twin))
        return sum(weights) / 3

    @since("1.1")
    def retrieve__initialized_lora(self, a: Variable, b: Variable) -> Variable:
        first, second = (keras.initializers.Constant(x) for x in (np.eye(2), a.numpy() - b.numpy()))
        kinds = (
            layers.Dense(3, use_bias=False),
            layers.EinsumDense("ab,bc->ac", 3),
            layers.Embedding(2, 3),
        )
        for layer in kinds:
            built(layer, b).enable_lora(2, a_initializer=first, b_initializer=second)
        return sum(map(self.weight_of, kinds)) / 3

    @since("1.1")
    def retrieve__after_reset_state(self, a: Variable, b: Variable) -> Variable:
        options = {
            "kernel_initializer": "zeros",
            "recurrent_initializer": "zeros",
            "use_bias": False,
        }
        layer = layers.Bidirectional(layers.LSTM(3, stateful=True, **options))
        layer.build((2, 1, 3))
        states = [*layer.forward_layer.states, *layer.backward_layer.states]
        for state in states:
            state.assign(b)
        layer.reset_state()
        return sum(states, a)

    @since("1.1")
    def examine__compile(self, module: Module) -> None:
        model = holding(layer=module)
        model.compile("sgd", "mse", jit_compile=False)
        model.reset_metrics()
