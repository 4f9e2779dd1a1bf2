"""How a dictionary's matches change the CRF's scores."""

from collections.abc import Sequence

import numpy as np

from ...models.crf_kernels import path_spans, viterbi
from ...models.states import States
from ..emitters import Emitter, Lattice
from .dictionary import Dictionary

HINT_BONUS = 6.0  # added to the log-odds of the matched span


def _forbid_entities(emissions: np.ndarray, tokens: np.ndarray) -> None:
    """Leave only the state O in each range of `tokens` [ranges, 2]."""
    depth = np.bincount(tokens[:, 0], minlength=len(emissions) + 1) - np.bincount(
        tokens[:, 1], minlength=len(emissions) + 1
    )
    emissions[depth.cumsum()[:-1] > 0, 1:] = -np.inf


def _raise_scores(emissions: np.ndarray, tokens: np.ndarray, kind: str, states: States) -> None:
    first, _, last, only = (states.index[f"{prefix}-{kind}"] for prefix in states.scheme)
    single = tokens[:, 1] - tokens[:, 0] == 1
    emissions[tokens[:, 0], np.where(single, only, first)] += HINT_BONUS / 2
    emissions[tokens[:, 1] - 1, np.where(single, only, last)] += HINT_BONUS / 2


def _block(lattice: Lattice, tokens: np.ndarray, emitter: Emitter) -> None:
    """No entity may be a blocked match or a part of one. A longer entity may contain it, so decode to find out."""
    spans = path_spans(
        viterbi(lattice.emissions, lattice.bounds, emitter.transitions), lattice.bounds, emitter.states.joins
    )
    firsts, ends = np.append(spans[:, 1], -1), np.append(spans[:, 2], -1)
    around = np.searchsorted(spans[:, 1], tokens[:, 0], "right") - 1
    contained = (ends[around] >= tokens[:, 1]) & (ends[around] - firsts[around] > tokens[:, 1] - tokens[:, 0])
    _forbid_entities(lattice.emissions, tokens[~contained])


def steer(
    lattice: Lattice, texts: Sequence[str], dictionary: Dictionary, emitter: Emitter
) -> list[tuple[int, int, str]]:
    """Apply `dictionary` to the emissions, in place, and return its forced (start, end, type) entities.

    To the CRF a forced entity is a gap, so that it can have any type and need not follow the model's tokens.
    """
    matches, rules = dictionary.match(texts)
    if unknown := {rule.type for rule in rules if rule.mode == "hint"}.difference(emitter.states.types):
        known = ", ".join(emitter.states.types)
        raise ValueError(f"The dictionary hints at {min(unknown)}, but the model only knows {known}. Use force.")
    if not len(matches):
        return []
    tokens = np.stack(
        [lattice.ends.searchsorted(matches[:, 0], "right"), lattice.starts.searchsorted(matches[:, 1])], 1
    )
    modes = np.array([rule.mode for rule in rules])[matches[:, 2]]
    _forbid_entities(lattice.emissions, tokens[modes == "force"])
    for number in np.unique(matches[modes == "hint", 2]):
        _raise_scores(lattice.emissions, tokens[matches[:, 2] == number], rules[number].type, emitter.states)
    if (modes == "block").any():
        _block(lattice, tokens[modes == "block"], emitter)
    return [(start, end, rules[number].type) for start, end, number in matches[modes == "force"].tolist()]
