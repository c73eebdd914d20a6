"""Prints the CPU seconds of one Hypothesis `arrays()` example in a test that does nothing."""

import time

from hypothesis import HealthCheck, given, seed, settings
from hypothesis.extra.numpy import array_shapes, arrays

drawn = []


@seed(0)
@settings(max_examples=2000, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(arrays("float32", array_shapes()))
def draw(array):
    drawn.append(None)


start = time.process_time()
draw()
print((time.process_time() - start) / len(drawn))
