"""Optimizers and their slots."""

from .variables import Variables


class Optimizers(Variables):
    pass
