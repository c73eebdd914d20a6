"""What layers, models and metrics list and hand out, beside what they were given."""

import collections

import keras
import numpy as np
from keras import layers, metrics, optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .small_models import Keeping, plain, with_momentum
from .trees import layer_with
from .variables import Variables, holding


def _names(members: Opaque) -> list[str]:
    return [member.name for member in members]


def _with_every_state(v: Variable) -> Module:
    """A weight, a buffer, two seeds, an optimizer and a metric."""
    seeds = [keras.random.SeedGenerator(seed) for seed in (0, 1)]
    buffer = keras.Variable(v.numpy(), trainable=False)
    model = holding(layer=layer_with(w=v, buffer=buffer, seeds=seeds), total=metrics.Sum())
    return with_momentum(model, v)


def _state_of(model: Module) -> list[Variable]:
    own = [model.layer.w, model.layer.buffer, *(seed.state for seed in model.layer.seeds)]
    return [*own, *model.optimizer.variables, *model.total.variables]


class ModelReports(Variables):
    @since("1.1")
    def both_ways__state_tree(self, v: Variable) -> list[Opaque]:
        """It brings all the state back, as often as it is set."""
        model = _with_every_state(v)
        before, tree, restored = plain(_state_of(model)), model.get_state_tree("numpy_array"), []
        for _ in range(2):
            for each in _state_of(model):
                each.assign(each.numpy() + 1)
            model.set_state_tree(tree)
            restored.append(plain(_state_of(model)))
        return [restored, [before] * 2]

    @since("1.1")
    def both_ways__state_tree_formats(self, v: Variable) -> list[Opaque]:
        model = _with_every_state(v)
        arrays = keras.tree.flatten(model.get_state_tree("numpy_array"))
        tensors = keras.tree.flatten(model.get_state_tree())
        found = [
            {isinstance(array, np.ndarray | np.generic) for array in arrays},
            {isinstance(tensor, keras.Variable) for tensor in tensors},
        ]
        return [found, [{True}, {False}]]

    @since("1.1")
    def both_ways__weights_beside_seeds(self, v: Variable) -> list[Opaque]:
        """The state of a seed is a variable, and no weight."""
        model = _with_every_state(v)
        found = [len(model.variables), len(model.get_weights()), model.count_params()]
        return [found, [4, 2, 2 * v.numpy().size]]

    @since("1.1")
    def both_ways__inner_containers(self, v: Variable) -> list[Opaque]:
        """A container in a container tracks what it is given later."""
        layer = layer_with(a=[[]], b={"x": []}, c=collections.OrderedDict(x=[]), d=([],))
        inner = [layer.a[0], layer.b["x"], layer.c["x"], layer.d[0]]
        added = [keras.Variable(v.numpy()) for _ in inner]
        for container, w in zip(inner, added, strict=True):
            container.append(w)
        return [sorted(_names(layer.weights)), sorted(_names(added))]

    @since("1.1")
    def both_ways__members_from_iterators(self, v: Variable) -> list[Opaque]:
        layer = layer_with(listed=[], unordered=set())
        layer.listed.extend(iter([v]))
        layer.unordered.update(iter([Keeping(keras.Variable(v.numpy()))]))
        return [[len(layer.listed), len(layer.unordered), len(layer.weights)], [1, 1, 2]]

    @since("1.1")
    def both_ways__unused_default(self, v: Variable) -> list[Opaque]:
        layer = layer_with(w=v, held={}, ordered=collections.OrderedDict())
        layer.held.pop("absent", v)
        layer.ordered.pop("absent", v)
        return [_names(layer.weights), [v.name]]

    @since("1.1")
    def both_ways__layers(self, v: Variable) -> list[Opaque]:
        """A model lists its own layers, in a list that is the caller's."""
        members = [Keeping(v), keras.Sequential([Keeping(v)]), Keeping(v)]
        model, stack = holding(held=members), keras.Sequential(members)
        with_input = keras.Sequential([keras.Input((3,)), *members])
        found = []
        for each in (model, stack, with_input):
            each.layers.clear()
            found += [_names(each.layers), _names(each.get_layer(index=n) for n in range(3))]
        found.append(_names([stack.pop() for _ in members])[::-1])
        return [found, [_names(members)] * len(found)]

    @since("1.1")
    def both_ways__nested_metrics(self, v: Variable) -> list[Opaque]:
        """Three levels of layers hold three of metrics. To list them changes nothing."""
        outer, total = keras.Metric(), metrics.Sum(name="inputs/outputs")
        outer.inner = keras.Metric()
        outer.inner.total = total
        layer = layer_with(inner=layer_with(inner=layer_with(metric=outer)))
        found = [_names(layer.metrics_variables) for _ in range(2)]
        found.append(_names(holding(layer=layer_with(total=total)).metrics_variables))
        return [found, [_names(total.variables)] * 3]

    @since("1.1")
    def both_ways__metric_weight(self, v: Variable) -> list[Opaque]:
        metric = metrics.Sum.from_config(metrics.Sum(dtype="float16").get_config())
        w = metric.add_weight(v.shape, keras.initializers.Constant(v.numpy()))
        return [[metric.variables[0].dtype, plain(w)], ["float16", plain(v)]]

    @since("1.1")
    def both_ways__layer_config(self, v: Variable) -> list[Opaque]:
        layer = layers.Dense(3, dtype="mixed_float16", activity_regularizer="l2")
        pair = [layer, layers.Dense.from_config(layer.get_config())]
        return [[each.compute_dtype, each.dtype, type(each.activity_regularizer)] for each in pair]

    @since("1.1")
    def both_ways__optimizer_of_clone(self, v: Variable) -> list[Opaque]:
        model = keras.Sequential([keras.Input((3,)), layers.ReLU()])
        model.compile(optimizers.SGD(0.5), jit_compile=False)
        twin = keras.models.clone_model(model)
        model.optimizer.learning_rate = 0.25
        return [[twin.name, plain(twin.optimizer.learning_rate)], [model.name, 0.5]]
