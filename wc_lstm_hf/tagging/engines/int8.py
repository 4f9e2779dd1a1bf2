"""The fastest engine: a traced graph gives the LSTMs' inputs, and a kernel runs the layers from there in 8 bits.

The kernel reads each text to its own end, so nothing is padded.
"""

import threading
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from ..emitters import Arrays
from .int8_kernels import ByteMatrix, Direction, Room, add_scores
from .onnx import DIRECTIONS, OnnxEngine

LSTM_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def is_kernel_weight(name: str) -> bool:
    return name.startswith(("classifier.", *(f"wc_lstm.{way}_lstm." for way in DIRECTIONS)))


def _direction(weights: Arrays, name: str, width: int, classifier: ByteMatrix) -> Direction:
    """The kernel checks no index, so the shapes must fit."""
    from_input, from_state, *biases = parts = [weights[f"wc_lstm.{name}_lstm.{part}_l0"] for part in LSTM_PARTS]
    gates = 4 * (units := len(classifier.importance))
    if [part.shape for part in parts] != [(gates, width), (gates, units), (gates,), (gates,)]:
        raise ValueError("the graph and the weights come from different checkpoints")
    return Direction(ByteMatrix.of(from_input, np.add(*biases)), ByteMatrix.of(from_state), classifier)


class _ThreadsRoom(threading.local):
    """Making a room for each call would add a twentieth to the time of a sentence."""

    def __init__(self, width: int, units: int) -> None:
        self.room = Room.of(width, units)


class Int8Engine(OnnxEngine):
    batch_characters, is_whole = 3072, False

    def __init__(self, graph: bytes, constants: Arrays, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(graph, constants, weights, config)
        self.kept |= {name: value for name, value in weights.items() if is_kernel_weight(name)}
        (first, second), biases = np.hsplit(weights["classifier.weight"], 2), weights["classifier.bias"]
        halves, self.columns = (ByteMatrix.of(first, biases), ByteMatrix.of(second)), len(biases)
        width = self.session.get_outputs()[0].shape[1]
        self.forward, self.backward = (_direction(weights, way, width, halves[at]) for at, way in enumerate(DIRECTIONS))
        self.own = _ThreadsRoom(width, first.shape[1])

    def __call__(self, inputs: Arrays, lengths: tuple[int, ...]) -> np.ndarray:
        read = self.outputs(inputs)  # one array, if both directions read the same
        bounds, room = np.array([0, *accumulate(lengths)]), self.own.room
        scores = np.empty((len(read[0]), len(self.forward.classifier.scales)), np.float32)
        add_scores(self.forward, read[0], bounds, False, scores, room)
        add_scores(self.backward, read[-1], bounds, True, scores, room)
        return scores[:, : self.columns]
