"""Train a lazily initialised MLP to separate two interleaved spirals, on any device.

python examples/train_mlp.py --device strict:1
"""

import argparse
import sys

import numpy as np

import varref
from varref.initializers import HeNormal

TARGET_LOSS = 0.01
LEARNING_RATE = 0.2
MOMENTUM = 0.9


class MLP(varref.Module):
    """No layer is told its number of inputs: the first batch settles that."""

    def __init__(self, seed: int) -> None:
        self.layers = [
            varref.Linear(width, initializer=HeNormal(seed=3 * seed + index))
            for index, width in enumerate((32, 32, 1))
        ]

    def __call__(self, x: varref.Variable) -> varref.Variable:
        *hidden, last = self.layers
        for layer in hidden:
            x = layer(x).tanh()
        logits: varref.Variable = last(x)
        return logits.sigmoid()


def spirals(device: varref.Device, size: int = 100) -> tuple[varref.Variable, varref.Variable]:
    radius = np.linspace(0.2, 2.0, size)
    arm = np.stack([radius * np.cos(4 * radius), radius * np.sin(4 * radius)], axis=1)
    labels = np.repeat([[0.0], [1.0]], size, axis=0)
    return (
        varref.constant(np.concatenate([arm, -arm]), dtype="float32", device=device),
        varref.constant(labels, dtype="float32", device=device),
    )


def train(model: MLP, points: varref.Variable, labels: varref.Variable, max_steps: int) -> bool:
    """Gradient descent with momentum. True once the loss is below the target."""
    velocity: dict[varref.Parameter, varref.Variable | float] = {}
    for step in range(max_steps):
        loss = ((model(points) - labels) ** 2).mean()
        converged = float(loss) < TARGET_LOSS
        if converged or step % 50 == 0:
            print(f"step {step:4}  loss {float(loss):.4f}")
        if converged:
            return True
        model.clear_grads()
        loss.backward()
        for parameter in model.parameters():
            gradient = varref.constant(parameter.grad)
            velocity[parameter] = MOMENTUM * velocity.get(parameter, 0.0) + gradient
            parameter -= LEARNING_RATE * velocity[parameter]
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, strict:1, strict:2 or cuda:N")
    parser.add_argument("--max-steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    try:
        device = varref.device(arguments.device)
        model = MLP(arguments.seed).move(device)  # Nothing is allocated yet.
    except varref.VarrefError as error:
        parser.error(str(error))

    points, labels = spirals(device)
    if not train(model, points, labels, arguments.max_steps):
        print(f"not converged in {arguments.max_steps} steps; raise --max-steps", file=sys.stderr)
        return 1
    with varref.no_grad():
        accuracy = (model(points) > 0.5).equal(labels > 0.5).mean()
    print(f"converged on {accuracy.device}, training accuracy {float(accuracy):.0%}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
