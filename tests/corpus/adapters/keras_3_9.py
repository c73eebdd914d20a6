"""Keras 3.9 and 3.10, where `add_weight` takes fewer settings."""

from keras import optimizers

from varspec.adapters import keras as bundled


class Keras(bundled.Keras):
    setting__synchronization = configured__synchronization = None

    def configured__overwrite_with_gradient(self, array, key, value):
        v = self.default_variable(array)
        v.overwrite_with_gradient = value
        return v

    def sgd__loss_scale(self, module, rate, momentum):
        # The wrapper does not yet override a factor that the inner optimizer has.
        optimizer = optimizers.LossScaleOptimizer(optimizers.SGD(rate, momentum), 8.0)
        optimizer.build(module.trainable_variables)
        return optimizer
