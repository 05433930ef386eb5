"""Trains a two-layer network to read handwritten digits. One step is recorded as a graph, and training replays it.

    python digits.py [DATA.csv]

Every fifth row is held out for the final test. MAT_DEVICE chooses the device.
"""

import sys
import time
from pathlib import Path

import libmat as mat

PIXELS, HIDDEN, CLASSES, BATCH, STEPS = 64, 128, 10, 64, 1500


@mat.fuse
def momentum(weights, velocity, gradient, rate):
    velocity = 0.9 * velocity + gradient
    return weights - rate * velocity, velocity


class Layer:
    def __init__(self, rng, inputs, outputs, activation=None):
        bound = (6 / inputs) ** 0.5
        self.weights = rng.uniform(-bound, bound, (inputs, outputs), "float32")
        self.bias = mat.zeros_like(self.weights[0])
        self.velocities = mat.zeros_like(self.weights), mat.zeros_like(self.bias)
        self.activation = activation

    def __call__(self, x):
        return mat.linear(x, self.weights, self.bias, self.activation)

    def learn(self, x, output_grad):
        gradients = x.T @ output_grad, output_grad.sum(axis=0)
        for value, velocity, gradient in zip((self.weights, self.bias), self.velocities, gradients, strict=True):
            momentum(value, velocity, gradient, 0.1, out=(value, velocity))


def images_and_labels(table):
    return table[:, :PIXELS] / 16, table[:, PIXELS].astype("int64")


def step(first, second, images, labels, rng):
    """Learns from one random batch. Its locals are gone when it returns, so a graph may fuse them away."""
    picks = rng.integers(len(images), size=BATCH)
    x, targets = images[picks], labels[picks]
    hidden = first(x)
    logits = second(hidden)
    logits_grad = mat.cross_entropy_logits_grad(logits, targets)
    hidden_grad = mat.relu_grad(hidden, logits_grad @ second.weights.T)
    second.learn(hidden, logits_grad)
    first.learn(x, hidden_grad)
    return mat.cross_entropy_logits(logits, targets)


def main(path=Path(__file__).parent / "data" / "digits.csv"):
    device = mat.device("auto")
    table = mat.load(path, "float32", device=device)
    training = images_and_labels(table[[row for row in range(len(table)) if row % 5]])
    test_images, test_labels = images_and_labels(table[::5])

    rng = mat.random.default_rng(1, device=device)
    first, second = Layer(rng, PIXELS, HIDDEN, "relu"), Layer(rng, HIDDEN, CLASSES)
    with device.record() as graph:
        loss = step(first, second, *training, rng)

    start = time.perf_counter()
    for count in range(1, STEPS + 1):
        graph.launch()
        if count % (STEPS // 10) == 0:
            print(f"step {count:4}  loss {loss:.4f}")
    elapsed = time.perf_counter() - start

    accuracy = (second(first(test_images)).argmax(axis=1) == test_labels).mean()
    print(f"device: {device} ({device.description}), {device.stats().host_fallbacks} host fallbacks")
    print(f"time: {elapsed:.3f} s for {STEPS} steps")
    print(f"accuracy: {accuracy:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
