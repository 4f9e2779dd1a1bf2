"""The feature chunker's scores for raw text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..models.pp_columns import build_columns, segment
from ..models.vocabulary import bounds_of
from .linear_chunker import LinearChunker
from .scorer import Lattice


class ChunkerScorer:
    uses_all_cores = True  # building columns holds the GIL, so threads would only take turns
    batch_characters = 20_000

    def __init__(self, chunker: LinearChunker) -> None:
        chunker.featurizer.require("text")
        self.chunker, self.states, self.transitions = chunker, chunker.states, chunker.transitions

    def __call__(self, texts: Sequence[str]) -> Lattice:
        segmented = [segment(text) for text in texts]
        emissions, bounds = self.chunker.emissions([build_columns(words, pos) for words, pos, _ in segmented])
        offsets = np.array([offset for each in segmented for offset in each.offsets], np.int64).reshape(-1, 2)
        starts, ends = offsets.T + np.repeat(bounds_of(texts)[:-1], np.diff(bounds))
        return Lattice(emissions, bounds, starts, ends)

    def save(self, folder: Path) -> None:
        """Nothing changes after loading."""
