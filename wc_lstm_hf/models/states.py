"""The states of a CRF, the transitions that are legal between them, and their public BIO labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .schemes import CLOSING_PREFIXES, CONTINUING_PREFIXES, OUTSIDE, SCHEMES, bio_labels, split_tag

LEADING = " (leading)"  # after a type, for `InnerStates`


def types_of(labels: Iterable[str]) -> list[str]:
    """The entity types of a list of BIO labels, in order of appearance."""
    labels = list(labels)
    types = list(dict.fromkeys(label[2:] for label in labels if label != OUTSIDE))
    expected = set(bio_labels(types))
    beginnings = {label for label in expected if not label.startswith("I-")}
    if "" in types or OUTSIDE in types or len(set(labels)) < len(labels) or not beginnings <= set(labels) <= expected:
        raise ValueError(
            f"id2label must hold BIO labels, once each: O, and B-X and I-X for each type X. Got {labels}. "
            "Pass id2label=dict(enumerate(['O', 'B-PER', 'I-PER', ...])); the CRF derives its BMES states from them."
        )
    return types


class States:
    """Index `len(states)` stands for the edge of the text: its row starts a sequence and its column ends one."""

    def __init__(self, types: Sequence[str], scheme: str = "bmes", constrained: bool = True) -> None:
        first, middle, last, only = self.scheme = SCHEMES[scheme]
        self.types = list(types)
        # In this order a state's successors are neighbours, which lets the kernels skip the rest.
        self.names = [OUTSIDE, *(f"{prefix}-{name}" for prefix in dict.fromkeys([first, only]) for name in types)]
        self.names += [f"{prefix}-{name}" for name in types for prefix in dict.fromkeys([middle, last])]
        self.index = {name: state for state, name in enumerate(self.names)}

        prefixes = np.array([name[0] for name in self.names] + [OUTSIDE])
        type_ids = np.array([-1, *(self.types.index(name[2:]) for name in self.names[1:]), -1])
        continuing = np.isin(prefixes, list(CONTINUING_PREFIXES))
        unfinished = ~np.isin(prefixes, [OUTSIDE, *CLOSING_PREFIXES])
        self.type_ids = type_ids[:-1]
        self.joins = unfinished[:, None] & continuing & (type_ids[:, None] == type_ids)  # [i, j]: j extends i's span
        self.legal = self.joins | (np.isin(prefixes, [OUTSIDE, last, only])[:, None] & ~continuing) | (not constrained)
        self.at_span_edge = np.isin(prefixes[:-1], [first, last, only])

    @classmethod
    def of_config(cls, config: Mapping[str, Any]) -> "States":
        return cls(config["head_types"], config["tag_scheme"], config["constrained"])

    def __len__(self) -> int:
        return len(self.names)

    def of_labels(self, labels: Sequence[str]) -> np.ndarray:
        """[labels, states]: which states spell each BIO label."""
        public = [
            name if prefix == OUTSIDE else f"{'I' if prefix in CONTINUING_PREFIXES else 'B'}-{kind}"
            for name, (prefix, kind) in zip(self.names, map(split_tag, self.names), strict=True)
        ]
        return np.array(labels)[:, None] == np.array(public)

    def keep_edges_off(self, emissions: np.ndarray, blank: np.ndarray) -> None:
        """Forbid, in place, spans that start or end where `blank` is true."""
        if blank.any():
            emissions[np.ix_(blank, self.at_span_edge)] = -np.inf


class InnerStates(States):
    """For the spans directly inside an entity, whose tokens are a sequence of their own.

    One head serves every depth, so it likes the entity itself best, and that reading must be ruled out. A chain
    cannot remember where a span began, so each type has a second set of states, for a span that leads the sequence.
    """

    def __init__(self, types: Sequence[str], scheme: str = "bmes") -> None:
        super().__init__([*types, *(name + LEADING for name in types)], scheme)
        index = States(types, scheme).index
        # For each state, and for the edge, the one of the head's own whose scores it takes.
        self.sources = np.array([*(index[name.removesuffix(LEADING)] for name in self.names), len(index)])
        self.leading = self.type_ids >= len(types)
        self.opening = (self.type_ids >= 0) & ~self.joins.any(0)[:-1]

    def forbidden(self, bounds: np.ndarray) -> np.ndarray:
        """[tokens, states], for entities whose tokens start at `bounds`."""
        forbidden = np.tile(self.opening & self.leading, (bounds[-1], 1))
        forbidden[bounds[:-1]] = self.opening & ~self.leading
        forbidden[bounds[1:] - 1] |= self.leading
        return forbidden
