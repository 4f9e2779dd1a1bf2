"""What `Tagger` needs of a model family: the CRF's emissions for texts."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..checkpoints import load_vocabulary
from ..models.checkpoint_format import BLANK_ROW
from ..models.pp_columns import PHRASE, build_columns, segment
from ..models.states import InnerStates, States
from ..models.vocabulary import Vocabulary, bounds_of
from .linear_chunker import LinearChunker

Arrays = dict[str, np.ndarray]

# A space between Chinese characters nearly always parts two names, which a model that never saw one would join.
# One beside a Latin word, as in Apple 公司, does so only in a list, which shows in several spaces of the first kind.
HAN = r"\u2e80-\u2fdf\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
LATIN = "A-Za-zＡ-Ｚａ-ｚ"
SPACES_BETWEEN_HAN = re.compile(rf"(?<=[{HAN}”》）])\s+(?=[{HAN}“《])")
SPACES_BESIDE_LATIN = re.compile(rf"(?<=[{HAN}”》）])\s+(?=[{LATIN}])|(?<=[{LATIN}])\s+(?=[{HAN}“《])")
JOINING_COST = 8.0  # in log-odds: little enough for a model that has learned such names to pay


class Lattice(NamedTuple):
    """The tokens of a batch of texts, end to end."""

    emissions: np.ndarray  # [tokens, states], float64
    bounds: np.ndarray  # [texts + 1]: where each text's tokens start
    starts: np.ndarray  # [tokens]: where each token starts and ends in the concatenated texts
    ends: np.ndarray
    inner: np.ndarray | None = None  # a nested model's inner emissions, in the shape of the outer ones

    @classmethod
    def of_characters(cls, emissions: np.ndarray, bounds: np.ndarray, inner: np.ndarray | None = None) -> "Lattice":
        places = np.arange(len(emissions) + 1)
        return cls(emissions, bounds, places[:-1], places[1:], inner)


class Chain(Protocol):
    """A CRF, less its emissions."""

    @property
    def states(self) -> States: ...
    @property
    def transitions(self) -> np.ndarray: ...  # as the kernels take them


class InnerHead(NamedTuple):
    """The CRF that tags the inside of each entity of the `enclosing_types`."""

    states: InnerStates
    transitions: np.ndarray
    enclosing_types: frozenset[str]


class Runnable(Chain, Protocol):
    """What decoding and batching need to know of a model."""

    inner: InnerHead | None
    uses_all_cores: bool  # so batches gain nothing from running side by side
    batch_characters: int


class Emitter(Runnable, Protocol):
    def __call__(self, texts: Sequence[str]) -> Lattice: ...

    def save(self, folder: Path) -> None:
        """Write over a copy of the checkpoint whatever has changed since it was loaded."""


class Engine(Runnable, Protocol):
    def __call__(self, inputs: Arrays, lengths: tuple[int, ...]) -> np.ndarray:
        """Emissions [characters, states] for the arrays of `Vocabulary.encode`, from texts of these `lengths`."""


def through_padding(
    network: Callable[[Arrays, np.ndarray], np.ndarray], inputs: Arrays, lengths: np.ndarray
) -> np.ndarray:
    """Like an `Engine`, for a `network` that takes and gives one row a text, padded on the right."""
    columns = np.arange(lengths.max())
    # Padding repeats whatever follows a text. Neither direction of the LSTM reads it before the text.
    padded = (lengths.cumsum() - lengths)[:, None] + columns
    scores = network({name: rows.take(padded, 0, mode="clip") for name, rows in inputs.items()}, lengths)
    return scores[columns < lengths[:, None]]


def decoding_crf(config: Mapping[str, Any], transitions: np.ndarray) -> tuple[States, np.ndarray, InnerHead | None]:
    """The states, and the transitions with -inf for illegal ones and into states that no public label spells."""
    states = States.of_config(config)
    is_spelt = np.append(states.of_labels(list(config["id2label"].values())).any(0), True)
    transitions = np.where(states.legal & is_spelt, transitions.astype(np.float64), -np.inf)
    if transitions.ndim == 2:
        return states, transitions, None
    inner = InnerStates(states.types, config["tag_scheme"])
    inner_transitions = np.where(inner.legal, transitions[1][np.ix_(inner.sources, inner.sources)], -np.inf)
    return states, transitions[0], InnerHead(inner, inner_transitions, frozenset(config["enclosing_types"]))


def _spaces_between_names(texts: Sequence[str], bounds: np.ndarray) -> Iterator[int]:
    for text, start in zip(texts, bounds.tolist(), strict=False):
        spaces = list(SPACES_BETWEEN_HAN.finditer(text))
        if len(spaces) > 1:
            spaces += SPACES_BESIDE_LATIN.finditer(text)
        yield from (start + space.start() for space in spaces)


class CharacterEmitter:
    """WC-LSTM, on whichever engine runs its network."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        self.engine, self.vocabulary = engine, vocabulary
        self.states, self.transitions, self.inner = engine.states, engine.transitions, engine.inner
        self.uses_all_cores, self.batch_characters = engine.uses_all_cores, engine.batch_characters

    def __call__(self, texts: Sequence[str]) -> Lattice:
        inputs, bounds = self.vocabulary.encode(texts), bounds_of(texts)
        scores, size = self.engine(inputs, tuple(map(len, texts))), len(self.states)
        emissions = scores[:, :size].astype(np.float64)
        if np.count_nonzero(blank := inputs["input_ids"] == BLANK_ROW):
            self.states.keep_edges_off(emissions, blank)
            if PHRASE not in self.states.types:  # a phrase holds several words
                emissions[list(_spaces_between_names(texts, bounds)), 1:] -= JOINING_COST
        return Lattice.of_characters(emissions, bounds, emissions + scores[:, size:] if self.inner else None)

    def save(self, folder: Path) -> None:
        if load_vocabulary(folder).identity != self.vocabulary.identity:
            raise OSError("another model has replaced the one that this tagger was loaded from.")
        self.vocabulary.save(folder)


class ChunkerEmitter:
    """The feature CRF, on the words that jieba finds."""

    uses_all_cores = True  # building columns holds the GIL, so threads would only take turns
    batch_characters = 20_000
    inner: InnerHead | None = None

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
