"""Keras 3.6, whose variables take no `synchronization`."""

from varspec.adapters import keras as bundled


class Keras(bundled.Keras):
    setting__synchronization = configured__synchronization = None
