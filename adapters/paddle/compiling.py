"""Compiled and stateless functions."""

from .variables import Variables


class Compiling(Variables):
    pass
