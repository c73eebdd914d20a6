"""Calls that Keras checks. Each optimizer has a rate of zero, so the parameters stay."""

import tempfile

import keras
from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .compiling import Calling, Measuring
from .layout import mesh
from .optimizers import prepared
from .variables import RELEASE, Variables, holding


def _idle(**members: Variable) -> Opaque:
    return prepared(optimizers.SGD(0.0), holding(**members))


def _dense(**options: Opaque) -> Opaque:
    layer = keras.layers.Dense(3, kernel_initializer="zeros", **options)
    layer.build((2, 3))
    return layer


class Mistakes(Variables):
    @since("1.1")
    def guarded__scope_key(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        keras.StatelessScope([(a.value if is_mistaken else a, b.value)])

    @since("1.1")
    def guarded__scope_write(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        with keras.StatelessScope():
            a.assign(b.numpy()[:1] if is_mistaken else b.numpy())

    @since("1.1")
    def guarded__empty_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        a.assign(a.numpy()[:0] if is_mistaken else a.numpy())

    @since("1.1")
    def guarded__empty_target(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        keras.Variable(a.numpy()[:0] if is_mistaken else a.numpy()).assign(b)

    @since("1.1")
    def guarded__value_in_scope(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        values = a.numpy()
        with keras.StatelessScope():
            keras.Variable(values if is_mistaken else "zeros", a.shape)

    @since("1.1")
    def guarded__surplus_live_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        Calling(holding(a=a), lambda _: None).stateless_call([a, b] if is_mistaken else [a], [], [])

    @since("1.1")
    def guarded__surplus_frozen_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        Calling(holding(a=a), lambda _: None).stateless_call([a], [b] if is_mistaken else [], [])

    @since("1.1")
    def guarded__surplus_metric_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        Measuring([a], lambda: None).stateless_update_state([a, b] if is_mistaken else [a], [])

    @since("1.1")
    def guarded__unknown_variable(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _idle(a=a).apply([b.value], [b if is_mistaken else a])

    @since("1.1")
    def guarded__too_few_gradients(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _idle(a=a, b=b).apply([a.value] if is_mistaken else [a.value, b.value])

    @since("1.1")
    def guarded__no_gradient(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _idle(a=a, b=b).apply([None, None if is_mistaken else b.value])

    @since("1.1")
    def guarded__late_exemption(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizer = _idle(a=a) if is_mistaken else optimizers.SGD(0.0)
        optimizer.exclude_from_weight_decay([a])

    @since("1.1")
    def guarded__early_state(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizer = optimizers.SGD(0.0) if is_mistaken else _idle(a=a)
        optimizer.set_weights([v.numpy() for v in optimizer.variables])

    @since("1.1")
    def guarded__rate_over_schedule(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        schedule = optimizers.schedules.InverseTimeDecay(0.0, 1, 0.5)
        optimizers.SGD(schedule if is_mistaken else 0.0).learning_rate = 0.0

    @since("1.1")
    def guarded__two_limits(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizers.SGD(0.0, clipnorm=1.0, clipvalue=1.0 if is_mistaken else None)

    @since("1.1")
    def guarded__one_path_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        model = holding(a=a, b=keras.Variable(b.value, name=a.name if is_mistaken else "other"))
        model.compile("sgd")
        model.get_state_tree()

    @since("1.1")
    def guarded__unknown_state(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a=a).set_state_tree({"weights" if is_mistaken else "trainable_variables": {}})

    @since("1.1")
    def guarded__unbuilt_save(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        model = holding(a=a)
        model.built = not is_mistaken
        with tempfile.TemporaryDirectory() as folder:
            model.save_weights(f"{folder}/model.weights.h5")

    @since("1.1")
    def guarded__unbuilt_load(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        model = holding(a=a)
        with tempfile.TemporaryDirectory() as folder:
            model.save_weights(f"{folder}/model.weights.h5")
            model.built = not is_mistaken
            model.load_weights(f"{folder}/model.weights.h5")

    @since("1.1")
    def guarded__surplus_entry(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _dense(use_bias=not is_mistaken).load_own_variables(
            dict(zip("01", _dense().get_weights(), strict=True))
        )

    @since("1.1")
    def guarded__constrained_lora(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _dense(kernel_constraint=keras.ops.absolute if is_mistaken else None).enable_lora(
            2, a_initializer="zeros"
        )

    @since("1.1")
    def guarded__state_after_lora(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense()
        layer.enable_lora(2, a_initializer="zeros")
        layer.further = a if is_mistaken else None

    @since("1.1")
    def guarded__state_without_build(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = keras.layers.ReLU()
        layer.further = a if is_mistaken else None

    @since("1.1")
    def guarded__nested_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        keras.name_scope("outer/inner" if is_mistaken else "inner")

    @since("1.1")
    def guarded__unknown_size_in_scope(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        with keras.StatelessScope(initialize_variables=False):
            keras.Variable("zeros", (None if is_mistaken else 2, 3))

    @since("1.1")
    def guarded__unbuilt_stateless_call(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = Calling(holding(a=a), lambda _: None)
        layer.built = not is_mistaken
        layer.stateless_call([a], [], [])

    @since("1.1")
    def guarded__unbuilt_count(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        model = holding(a=a)
        model.built = not is_mistaken
        model.count_params()

    @since("1.1")
    def guarded__surplus_result_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        metric = keras.metrics.Sum()
        metric.stateless_result([*metric.variables, *([a] if is_mistaken else [])])

    if RELEASE >= (3, 14):

        @since("1.1")
        def guarded__two_shapes(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            keras.Layer().add_weight(a.shape, "zeros", shape=a.shape if is_mistaken else None)

    @since("1.1")
    def guarded__number_for_a_flag(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        keras.Layer(trainable=1 if is_mistaken else True)

    @since("1.1")
    def guarded__lora_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _dense(lora_rank=2 if is_mistaken else None).enable_lora(2, a_initializer="zeros")

    @since("1.1")
    def guarded__constrained_table(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        constraint = keras.ops.absolute if is_mistaken else None
        table = keras.layers.Embedding(2, 3, "zeros", embeddings_constraint=constraint)
        table.build()
        table.enable_lora(2, a_initializer="zeros")

    @since("1.1")
    def guarded__state_after_quantizing(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense()
        layer.quantize("int8")
        layer.further = a if is_mistaken else None

    @since("1.1")
    def guarded__quantized_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _dense(dtype="int8_from_float32" if is_mistaken else "float32").quantize("int8")

    @since("1.1")
    def guarded__quantized_by_policy(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense()
        layer.dtype_policy = "int8_from_float32" if is_mistaken else "float32"
        layer.quantize("int8")

    @since("1.1")
    def guarded__late_weight(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense() if is_mistaken else keras.Layer()
        layer.add_weight(a.shape, "zeros")

    @since("1.1")
    def guarded__late_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense() if is_mistaken else keras.Layer()
        layer.add_weight(a.shape, "zeros", trainable=False)

    @since("1.1")
    def guarded__late_sublayer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = _dense() if is_mistaken else keras.Layer()
        layer.further = [keras.Layer()]

    @since("1.1")
    def guarded__one_name_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        keras.Sequential([keras.Layer(name="a"), keras.Layer(name="a" if is_mistaken else "b")])

    @since("1.1")
    def guarded__single_batch_accumulated(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        optimizers.SGD(0.0, gradient_accumulation_steps=1 if is_mistaken else 2)

    @since("1.1")
    def guarded__growing_average(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizers.SGD(0.0, use_ema=True, ema_momentum=1.5 if is_mistaken else 1.0)

    @since("1.1")
    def guarded__whole_rate(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizers.SGD(0 if is_mistaken else 0.0)

    @since("1.1")
    def guarded__slot_of_another_shape(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optimizer = prepared(optimizers.SGD(0.0, 0.5), holding(a=a))
        *counts, slot = (v.numpy() for v in optimizer.variables)
        optimizer.set_weights([*counts, slot.T if is_mistaken else slot])

    @since("1.1")
    def guarded__unknown_format(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        model = holding(a=a)
        model.compile("sgd")
        model.get_state_tree("list" if is_mistaken else "numpy_array")

    @since("1.1")
    def guarded__small_shard(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        with tempfile.TemporaryDirectory() as folder:
            size = (4 if is_mistaken else 64) / 2**30
            holding(a=a).save_weights(f"{folder}/model.weights.json", max_shard_size=size)

    if keras.backend.backend() == "jax":

        @since("1.1")
        def guarded__surplus_slot_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            optimizer = _idle(a=a)
            state = [*optimizer.variables, *([b] if is_mistaken else [])]
            optimizer.stateless_apply(state, [b.value], [a])

        @since("1.1")
        def guarded__surplus_step_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            optimizer = _idle(a=a)
            optimizer.stateless_apply(
                optimizer.variables, [b.value], [a, b] if is_mistaken else [a]
            )

        if RELEASE >= (3, 15):

            @since("1.1")
            def guarded__layout_without_mesh(
                self, a: Variable, b: Variable, is_mistaken: bool
            ) -> None:
                layout = keras.distribution.TensorLayout(
                    ("rows", None), None if is_mistaken else mesh()
                )
                with keras.StatelessScope(initialize_variables=False):
                    keras.Variable("zeros", a.shape, layout=layout)

        if RELEASE >= (3, 14):

            @since("1.1")
            def guarded__two_layouts(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
                layouts = keras.distribution.LayoutMap(mesh())
                layouts[".*/kernel"] = layouts["block/.*" if is_mistaken else "block"] = (
                    "rows",
                    None,
                )
                layouts.get("block/kernel")
