"""What `Tagger` needs of a model family: CRF scores for texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..models.states import States


class Lattice(NamedTuple):
    """The tokens of a batch of texts, end to end."""

    emissions: np.ndarray  # [tokens, states], float64
    bounds: np.ndarray  # [texts + 1]: where each text's tokens start
    starts: np.ndarray  # [tokens]: where each token starts and ends in the concatenated texts
    ends: np.ndarray


class Scorer(Protocol):
    states: States
    transitions: np.ndarray  # as the CRF kernels take them
    uses_all_cores: bool  # so batches gain nothing from running side by side
    batch_characters: int

    def __call__(self, texts: Sequence[str]) -> Lattice: ...

    def save(self, folder: Path) -> None:
        """Write over a copy of the checkpoint whatever has changed since it was loaded."""
