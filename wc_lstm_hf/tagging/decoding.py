"""A batch of texts to scored spans."""

from bisect import bisect_right, insort
from collections.abc import Sequence

import numpy as np

from ..models import crf_kernels
from ..models.vocabulary import bounds_of
from .rules.dictionary import Dictionary
from .rules.steering import steer
from .scorer import Scorer

ScoredSpan = tuple[int, int, str, float]  # start, end, type, probability


class Decoding:
    """The CRF's distribution over the entities of `texts`, none of which is blank."""

    def __init__(self, texts: Sequence[str], scorer: Scorer, dictionary: Dictionary) -> None:
        self.states, self.transitions = scorer.states, scorer.transitions
        self.offsets = bounds_of(texts).tolist()
        self.lattice = scorer(texts)
        self.forced = steer(self.lattice, texts, dictionary, scorer) if dictionary else []
        self.chain = self.lattice.emissions, self.lattice.bounds, self.transitions
        self.log_z, self.marginals, _, self.alpha = crf_kernels.posteriors(*self.chain)

    def best(self) -> list[list[ScoredSpan]]:
        return self._spans(crf_kernels.viterbi(*self.chain))

    def n_best(self, count: int) -> list[tuple[float, list[ScoredSpan]]]:
        """The likeliest readings of a batch of one text, each with its probability."""
        paths, scores = crf_kernels.n_best(self.lattice.emissions, self.transitions, count)
        probabilities = np.exp(np.minimum(scores - self.log_z[0], 0)).tolist()
        return [(probability, self._spans(path)[0]) for probability, path in zip(probabilities, paths, strict=True)]

    def _spans(self, path: np.ndarray) -> list[list[ScoredSpan]]:
        lattice, offsets, joins, types = self.lattice, self.offsets, self.states.joins, self.states.types
        spans = crf_kernels.path_spans(path, lattice.bounds, joins)
        found: list[list[ScoredSpan]] = [[] for _ in offsets[1:]]
        if len(spans):
            scores = crf_kernels.span_probabilities(spans, path, *self.chain, joins, self.marginals, self.alpha)
            owners, firsts, ends = spans.T
            columns = owners, lattice.starts[firsts], lattice.ends[ends - 1], self.states.type_ids[path[firsts]], scores
            for owner, start, end, kind, score in zip(*(column.tolist() for column in columns), strict=True):
                found[owner].append((start - offsets[owner], end - offsets[owner], types[kind], score))
        for start, end, kind in self.forced:
            owner = bisect_right(offsets, start) - 1
            insort(found[owner], (start - offsets[owner], end - offsets[owner], kind, 1.0))
        return found
