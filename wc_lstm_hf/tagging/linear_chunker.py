"""A trained chunker as numpy arrays, for L-BFGS training and for tagging without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..checkpoints import CONFIG_FILE, WEIGHTS_FILE, read_config, read_tensors
from ..models.checkpoint_format import CHUNKER_TYPE
from ..models.crf_kernels import path_spans, viterbi
from ..models.kernels import kernel
from ..models.pp_columns import Columns
from ..models.pp_features import FEATURES_FILE, Featurizer
from ..models.schemes import Span
from ..models.states import States


@dataclass(frozen=True)
class LinearChunker:
    featurizer: Featurizer
    states: States
    weights: np.ndarray  # [features, states]
    transitions: np.ndarray  # as the CRF kernels take them
    state_tags: list[str]  # how column files spell each state

    @classmethod
    def load(cls, folder: Path) -> "LinearChunker":
        config = read_config(folder)
        if config["model_type"] != CHUNKER_TYPE:
            raise ValueError(f"{folder} holds a {config['model_type']} model, which reads no columns.")
        featurizer, states = Featurizer.load(folder / FEATURES_FILE, folder / CONFIG_FILE), States.of_config(config)
        tensors = read_tensors(folder / WEIGHTS_FILE)
        weights, transitions = tensors.get("weights"), tensors.get("crf.transitions")
        if weights is None or transitions is None or weights.shape != (len(featurizer.index), len(states)):
            raise OSError(f"{folder}: {WEIGHTS_FILE} and {CONFIG_FILE} come from different checkpoints.")
        tags = [(config.get("state_tags") or {}).get(name, name) for name in states.names]
        transitions = np.where(states.legal, transitions.astype(np.float64), -np.inf)
        return cls(featurizer, states, weights.astype(np.float32), transitions, tags)

    def emissions(self, sentences: Sequence[Columns]) -> tuple[np.ndarray, np.ndarray]:
        """[words, states], and the bounds of each sentence's words."""
        rows, bounds = self.featurizer.rows(sentences)
        return sum_weights(self.weights, rows), bounds

    def spans(self, sentences: Sequence[Columns]) -> list[list[Span]]:
        """Each sentence's phrases, counted in words."""
        emissions, bounds = self.emissions(sentences)
        path = viterbi(emissions, bounds, self.transitions)
        found = path_spans(path, bounds, self.states.joins)
        types = self.states.type_ids[path[found[:, 1]]].tolist()
        found[:, 1:] -= bounds[found[:, :1]]
        spans: list[list[Span]] = [[] for _ in sentences]
        for (sentence, start, end), type_id in zip(found.tolist(), types, strict=True):
            spans[sentence].append(Span(start, end, self.states.types[type_id]))
        return spans


@kernel
def sum_weights(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The [words, states] emissions of [words, templates] rows."""
    emissions = np.empty((len(rows), weights.shape[1]))
    for word in range(len(rows)):
        for state in range(weights.shape[1]):
            total = np.float32(0)
            for template in range(rows.shape[1]):
                total += weights[np.uint32(rows[word, template]), state]
            emissions[word, state] = total
    return emissions
