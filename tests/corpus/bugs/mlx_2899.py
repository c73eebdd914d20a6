"""`mx.grad` leaves other array objects in the container that it differentiates."""

import mlx.core as mx

held = mx.array(2.0)
state = {"w": held}
mx.grad(lambda tree: 3 * tree["w"])(state)
assert state["w"] is held, "taking a gradient replaced the parameter"
