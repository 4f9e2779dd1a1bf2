"""WC-LSTM's scores, from whichever engine runs the network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ..models.checkpoint_format import BLANK_ROW
from ..models.folding import to_codes
from ..models.states import States
from ..models.vocabulary import Vocabulary, bounds_of
from .scorer import Lattice


class Engine(Protocol):
    states: States
    transitions: np.ndarray
    uses_all_cores: bool
    batch_characters: int

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """Emissions [batch, length, states] for the arguments of `WCLSTMModel.encode`."""


class CharacterScorer:
    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        self.engine, self.vocabulary = engine, vocabulary
        self.states, self.transitions = engine.states, engine.transitions
        self.uses_all_cores, self.batch_characters = engine.uses_all_cores, engine.batch_characters

    def __call__(self, texts: Sequence[str]) -> Lattice:
        bounds, codes = bounds_of(texts), to_codes("".join(texts))
        lengths = bounds[1:] - bounds[:-1]
        characters, words = self.vocabulary.character_rows[codes], self.vocabulary.word_rows(codes, bounds)
        # Padding repeats whatever follows a text. Neither direction of the LSTM reads it before the text.
        columns = np.arange(max(map(len, texts)))
        padded = np.minimum(bounds[:-1, None] + columns, len(codes) - 1)
        emissions = self.engine(characters.take(padded).astype(np.int64), *words.take(padded, 1), lengths)
        emissions = emissions[columns < lengths[:, None]].astype(np.float64)
        self.states.keep_edges_off(emissions, characters == BLANK_ROW)
        positions = np.arange(len(codes) + 1)
        return Lattice(emissions, bounds, positions[:-1], positions[1:])

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
