"""Functions that promise to leave a module alone."""

import contextlib
import io

import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque

from .abstract import one_device
from .compiling import VALUES_ONLY
from .variables import RELEASE, Variables


def spoil(module: Module) -> None:
    """Change all that can be changed, in what should be a copy."""
    for _, v in nnx.to_flat_state(nnx.state(module)):
        v.set_raw_value(jax.numpy.zeros(v.shape, v.dtype))
        v.set_metadata(note="spoilt")


def doubled(path: Opaque, node: Opaque) -> Opaque:
    is_variable = isinstance(node, nnx.Variable)
    return node.replace(node[...] * 2, note="doubled") if is_variable else node


class Examining(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def examine__display(self, module: Module) -> None:
            with contextlib.redirect_stdout(io.StringIO()):
                nnx.display(module)

        @since("1.1")
        def examine__state(self, module: Module) -> None:
            nnx.state(module).clear()
            nnx.replace_by_pure_dict(
                state := nnx.state(module), nnx.to_pure_dict(state), lambda *_: None
            )

        @since("1.1")
        def examine__map(self, module: Module) -> None:
            nnx.map(doubled, module)
            nnx.map_state(doubled, nnx.state(module))

        @since("1.1")
        def examine__recursive_map(self, module: Module) -> None:
            nnx.recursive_map(doubled, module)

        @since("1.1")
        def examine__tree_mode(self, module: Module) -> None:
            nnx.recursive_map(doubled, module, graph=False)
            spoil(nnx.clone(module, graph=False))

        @since("1.1")
        def examine__views(self, module: Module) -> None:
            for graph in (True, False):
                nnx.with_attributes(module, deterministic=True, graph=graph)
            nnx.clone(module, variables=False).eval()

        @since("1.1")
        def examine__with_vars(self, module: Module) -> None:
            spoil(nnx.with_vars(nnx.with_vars(module, ref=True), ref=False))

        @since("1.1")
        def examine__partition_spec(self, module: Module) -> None:
            nnx.get_partition_spec(module)
            nnx.get_named_sharding(nnx.state(module), one_device())

        @since("1.1")
        def examine__abstract_model(self, module: Module) -> None:
            nnx.get_abstract_model(lambda: nnx.clone(module), one_device())

        @since("1.1")
        def examine__eval_shape(self, module: Module) -> None:
            nnx.eval_shape(spoil, module)
            nnx.eval_shape(spoil, module, graph=False)
            nnx.eval_shape(spoil, module, **VALUES_ONLY)

        @since("1.1")
        def examine__make_jaxpr(self, module: Module) -> None:
            nnx.make_jaxpr(spoil, **VALUES_ONLY)(module)
            nnx.make_jaxpr(graph=False, graph_updates=False)(spoil)(module)

        @since("1.1")
        def examine__staged(self, module: Module) -> None:
            for mode in ({}, VALUES_ONLY, {"graph": False}):
                nnx.jit(spoil, **mode).eval_shape(module)
                nnx.jit(spoil, **mode).trace(module)

        @since("1.1")
        def examine__optimizer(self, module: Module) -> None:
            spoil(
                nnx.Optimizer(
                    module, optax.GradientTransformation(lambda params: params, None), wrt=nnx.Param
                )
            )

        @since("1.1")
        def examine__average(self, module: Module) -> None:
            spoil(nnx.EMA(module, 0.5).apply_to(module))

        @since("1.1")
        def examine__tabulate(self, module: Module) -> None:
            class Net(nnx.Dict):  # type: ignore[misc]
                def __call__(self) -> None:
                    self.inner.w[...] += 1

            nnx.tabulate(Net(inner=module))
