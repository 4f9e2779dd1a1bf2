"""A frozen transformer's states, narrowed to their principal components and kept on disk at a byte each."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import torch

from ...corpora.example import Example
from ...models.vocabulary import bounds_of
from ...tagging.batching import chunk_stream
from .cache import Cache
from .reading import Reader

COMPONENTS, SAMPLE_CHARACTERS = 256, 16_000
STEPS_A_UNIT = 8  # the components have a mean square of 1, and hardly any lies beyond 16


class Components:
    """The axes come from the first full sample that the cache sees, so that new labels need no new reading."""

    def __init__(self, reader: Reader, examples: Sequence[Example], raw: Iterable[Example], cache: Cache) -> None:
        """The sample is of `examples`, filled up from `raw`."""
        self.reader, candidates = reader, chain(random.Random(0).sample(examples, len(examples)), raw)
        sample = next(chunks := chunk_stream((example.text for example in candidates), SAMPLE_CHARACTERS))
        trial = None if next(chunks, None) else sample  # the axes of so little text would serve real data badly
        axes = cache.depending_on(COMPONENTS, trial).array("axes", lambda: self._principal_axes(sample))
        self.axes, self.cache = torch.tensor(axes, device=reader.device), cache.depending_on(axes.tobytes())
        self.size = axes.shape[1]

    def read(self, texts: Sequence[str]) -> np.ndarray:
        """[characters, components] for the concatenated texts. Blank characters have only zeros."""
        matrix, offset, bounds = self.axes[:-1], self.axes[-1], bounds_of(texts).tolist()
        read = self.reader.read(texts, lambda output: _as_bytes(output.last_hidden_state.float() @ matrix + offset))
        states = np.zeros((bounds[-1], self.size), np.int8)
        for first, units in zip(bounds, read, strict=False):
            for start, end, vector in units:
                states[first + start : first + end] = vector
        return states

    def of_shard(self, texts: list[str]) -> list[np.ndarray]:
        """Each text's states, mapped from the shard's file."""
        return by_text(texts, self.cache.depending_on(texts).array("states", lambda: self.read(texts)))

    def of_corpus(self, examples: Sequence[Example]) -> Iterator[np.ndarray]:
        """The same for any number of shards, with a time estimate."""
        for texts, states in self.cache.shards("states", examples, self.read):
            yield from by_text(texts, states)

    def _principal_axes(self, texts: Sequence[str]) -> np.ndarray:
        """[width + 1, components]: a matrix and then an offset, which give components of mean 0 and mean square 1."""
        units = self.reader.read(texts, lambda output: output.last_hidden_state.float())
        vectors = np.array([vector for each in units for *_, vector in each], np.float64)
        variances, axes = np.linalg.eigh(np.cov(vectors.T))
        axes = axes[:, -COMPONENTS:] / np.sqrt(variances[-COMPONENTS:].mean())
        return np.vstack([axes, -vectors.mean(0) @ axes]).astype(np.float32)


def _as_bytes(components: torch.Tensor) -> torch.Tensor:
    return (components * STEPS_A_UNIT).round().clamp(-127, 127).to(torch.int8)


def by_text(texts: Sequence[str], states: np.ndarray) -> list[np.ndarray]:
    return np.split(np.asarray(states), bounds_of(texts)[1:-1])
