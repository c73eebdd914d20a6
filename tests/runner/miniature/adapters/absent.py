"""A framework that no one has.

Install: pip install absent-framework
"""

import absent_framework

from .reference import Toy


class Absent(Toy):
    framework_version = absent_framework.__version__
