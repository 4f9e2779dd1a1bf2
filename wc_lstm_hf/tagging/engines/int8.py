"""The fastest engine: a traced graph gives the LSTMs' inputs, and a kernel runs the layers from there in 8 bits.

The kernel reads one text at a time, so nothing is padded, and a lone sentence costs no more than one of a batch.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...models.kernels import lean_kernel, lean_kernel_part
from ..emitters import Arrays
from .byte_products import ByteMatrix, add_product
from .onnx import DIRECTIONS, OnnxEngine

HALF, ONE = np.float32(0.5), np.float32(1)
# Lambert's continued fraction for tanh, which stays within 0.0001 of it up to where it reaches 1.
NUMERATOR = tuple(map(np.float32, (135135, 17325, 378, 1)))
DENOMINATOR = tuple(map(np.float32, (135135, 62370, 3150, 28)))
SATURATED = np.float32(4.97)


def is_kernel_weight(name: str) -> bool:
    return name.startswith(("classifier.", *(f"wc_lstm.{way}_lstm." for way in DIRECTIONS)))


class Direction(NamedTuple):
    """One LSTM, and the half of the classifier that reads it."""

    from_input: ByteMatrix
    from_state: ByteMatrix
    biases: np.ndarray  # of torch's gates: input, forget, content and output
    classifier: ByteMatrix

    @classmethod
    def of(cls, weights: Arrays, name: str, classifier: np.ndarray) -> "Direction":
        parts = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        from_input, from_state, *biases = (weights[f"wc_lstm.{name}_lstm.{part}_l0"] for part in parts)
        return cls(ByteMatrix.of(from_input), ByteMatrix.of(from_state), np.add(*biases), ByteMatrix.of(classifier))


@lean_kernel_part
def _tanh(x: Any) -> Any:
    """Unlike the library's, it vectorises."""
    x = min(max(x, -SATURATED), SATURATED)
    square, (a, b, c, d), (e, f, g, h) = x * x, NUMERATOR, DENOMINATOR
    return x * (a + square * (b + square * (c + square * d))) / (e + square * (f + square * (g + square * h)))


@lean_kernel_part
def _sigmoid(x: Any) -> Any:
    return HALF + HALF * _tanh(HALF * x)


@lean_kernel
def _add_scores(
    layers: Direction,
    inputs: np.ndarray,
    lengths: np.ndarray,
    backwards: bool,
    scores: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    """Add one direction's share to the `scores` of texts that lie end to end."""
    gates, state, cell, room, sums = scratch
    units, end = len(state), 0
    for length in lengths:
        end += length
        for unit in range(units):
            cell[unit] = 0
        for step in range(length):
            character = end - 1 - step if backwards else end - length + step
            for gate in range(4 * units):
                gates[gate] = layers.biases[gate]
            add_product(layers.from_input, inputs[character], gates, room, sums)
            if step:
                add_product(layers.from_state, state, gates, room, sums)
            for unit in range(units):
                content = _sigmoid(gates[unit]) * _tanh(gates[2 * units + unit])
                cell[unit] = _sigmoid(gates[units + unit]) * cell[unit] + content
            for unit in range(units):
                state[unit] = _sigmoid(gates[3 * units + unit]) * _tanh(cell[unit])
            add_product(layers.classifier, state, scores[character], room, sums)


class Int8Engine(OnnxEngine):
    batch_characters = 3072

    def __init__(self, graph: bytes, constants: Arrays, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(graph, constants, weights, config)
        self.kept |= {name: value for name, value in weights.items() if is_kernel_weight(name)}
        halves, self.biases = np.hsplit(weights["classifier.weight"], 2), weights["classifier.bias"]
        self.forward, self.backward = map(partial(Direction.of, weights), DIRECTIONS, halves)

    def __call__(self, inputs: Arrays, lengths: tuple[int, ...]) -> np.ndarray:
        read, sizes = self.outputs(inputs), np.array(lengths)  # one array, if both directions read the same
        (characters, width), units = read[0].shape, len(self.forward.biases) // 4
        gates, columns = len(self.forward.from_input.scales), len(self.forward.classifier.scales)
        floats = (np.zeros(size, np.float32) for size in (gates, units, units))
        scratch = *floats, np.zeros(width + gates, np.uint8), np.zeros(gates + columns, np.int32)
        scores = np.zeros((characters, columns), np.float32)
        _add_scores(self.forward, read[0], sizes, False, scores, scratch)
        _add_scores(self.backward, read[-1], sizes, True, scores, scratch)
        return scores[:, : len(self.biases)] + self.biases
