"""How the matches of rules change the CRF's emissions."""

import numpy as np

from ...models.crf_kernels import path_spans, posteriors, viterbi
from ...models.kernels import kernel
from ...models.states import States
from ..emitters import Chain, Lattice
from .matching import covered, winners

HINT_BONUS = 6.0  # added to the log-odds of the matched span


def steer(lattice: Lattice, matches: np.ndarray, emitter: Chain) -> np.ndarray:
    """Apply the matches to the emissions, in place, and return those that won.

    To the CRF a forced or preferred entity is a gap, so that it can have any type and need not follow the tokens.
    """
    states = emitter.states
    tokens = np.stack(
        [lattice.ends.searchsorted(matches["start"], "right"), lattice.starts.searchsorted(matches["end"])], 1
    )
    type_numbers = {name: number for number, name in enumerate(states.types)}
    types = np.array([type_numbers.get(name, -1) for name in matches["type"]])

    standing = np.ones(len(matches), bool)
    if (judged := (matches["mode"] == "prefer") & (types >= 0)).any():
        likely = _log_probabilities(lattice, tokens[judged], types[judged], emitter) >= matches["least"][judged]
        standing[judged] = likely
    if (judged := judged & standing).any():
        standing[judged] = ~_inside_longer_entity(lattice, tokens[judged], emitter)
    standing[standing] = winners(matches[standing])
    matches, tokens, types = matches[standing], tokens[standing], types[standing]

    hints, blocks = matches["mode"] == "hint", matches["mode"] == "block"
    _forbid_entities(lattice, tokens[~hints & ~blocks])
    if hints.any():
        check_hint(matches["type"][hints][types[hints].argmin()], states.types)
        _raise_scores(lattice, tokens[hints], types[hints], states)
    if blocks.any():
        _forbid_entities(lattice, tokens[blocks][~_inside_longer_entity(lattice, tokens[blocks], emitter)])
    return matches


def check_hint(label: str, model_types: list[str]) -> None:
    if label not in model_types:
        known = ", ".join(model_types)
        raise ValueError(f"The dictionary hints at {label}, but the model only knows {known}. Use prefer or force.")


def _place_states(states: States) -> np.ndarray:
    """[types, 4]: the states of a span's first, middle, last and only token."""
    return np.array([[states.index[f"{prefix}-{label}"] for prefix in states.scheme] for label in states.types])


def _forbid_entities(lattice: Lattice, tokens: np.ndarray) -> None:
    """Leave only the state O in each range of `tokens` [ranges, 2]."""
    lattice.emissions[covered(tokens[:, 0], tokens[:, 1], len(lattice.emissions)), 1:] = -np.inf


def _raise_scores(lattice: Lattice, tokens: np.ndarray, types: np.ndarray, states: States) -> None:
    first, _, last, only = _place_states(states)[types].T
    single = tokens[:, 1] - tokens[:, 0] == 1
    lattice.emissions[tokens[:, 0], np.where(single, only, first)] += HINT_BONUS / 2
    lattice.emissions[tokens[:, 1] - 1, np.where(single, only, last)] += HINT_BONUS / 2


def _texts_with(lattice: Lattice, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The emissions and bounds of only those texts that hold a range of `tokens`, and the ranges there.

    Judging a match takes a pass of the CRF, which the other texts of the batch are spared.
    """
    lengths, owners = np.diff(lattice.bounds), lattice.bounds.searchsorted(tokens[:, 0], "right") - 1
    is_kept = np.bincount(owners, minlength=len(lengths)) > 0
    skipped = np.cumsum(lengths * ~is_kept)[owners, None]
    return lattice.emissions[is_kept.repeat(lengths)], np.append(0, lengths[is_kept].cumsum()), tokens - skipped


def _inside_longer_entity(lattice: Lattice, tokens: np.ndarray, emitter: Chain) -> np.ndarray:
    """Whether the best reading has a longer entity around each range of `tokens`."""
    emissions, bounds, tokens = _texts_with(lattice, tokens)
    spans = path_spans(viterbi(emissions, bounds, emitter.transitions), bounds, emitter.states.joins)
    firsts, ends = np.append(spans[:, 1], -1), np.append(spans[:, 2], -1)
    around = np.searchsorted(spans[:, 1], tokens[:, 0], "right") - 1
    return (ends[around] >= tokens[:, 1]) & (ends[around] - firsts[around] > tokens[:, 1] - tokens[:, 0])


def _log_probabilities(lattice: Lattice, tokens: np.ndarray, types: np.ndarray, emitter: Chain) -> np.ndarray:
    """Of each range of `tokens` being an entity of its type."""
    emissions, bounds, tokens = _texts_with(lattice, tokens)
    _, marginals, _, alpha = posteriors(emissions, bounds, emitter.transitions)
    places = _place_states(emitter.states)[types]
    return _spell_spans(tokens, places, emissions, emitter.transitions, marginals, alpha)


@kernel
def _spell_spans(
    tokens: np.ndarray,
    places: np.ndarray,
    emissions: np.ndarray,
    transitions: np.ndarray,
    marginals: np.ndarray,
    alpha: np.ndarray,
) -> np.ndarray:
    """Unlike those of `span_probabilities`, these spans may overlap and lie on no one path."""
    results = np.full(len(tokens), -np.inf)
    for span in range(len(tokens)):
        first, last = tokens[span, 0], tokens[span, 1] - 1
        state = places[span, 3 if first == last else 0]
        score = alpha[first, state]
        for token in range(first + 1, last + 1):
            previous, state = state, places[span, 2 if token == last else 1]
            score += transitions[previous, state] + emissions[token, state]
        if score > -np.inf:
            results[span] = np.log(marginals[last, state]) + score - alpha[last, state]
    return results
