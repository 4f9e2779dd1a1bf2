"""A batch of texts to scored spans."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

import numpy as np

from ..models import crf_kernels
from ..models.pp_columns import PHRASE, object_start
from ..models.schemes import Span
from ..models.vocabulary import bounds_of
from .emitters import Emitter
from .rules.dictionary import Dictionary
from .rules.steering import steer

ScoredSpans = dict[Span, float]  # the spans of one text, in order, each with its probability
MAX_DEPTH = 8


class Decoding:
    """The CRF's distribution over the entities of `texts`, none of which is blank."""

    def __init__(self, texts: Sequence[str], emitter: Emitter, dictionary: Dictionary) -> None:
        self.states, self.transitions = emitter.states, emitter.transitions
        self.offsets = bounds_of(texts).tolist()
        self.lattice = emitter(texts)
        self.forced = steer(self.lattice, texts, dictionary, emitter) if dictionary else []
        self.chain = self.lattice.emissions, self.lattice.bounds, self.transitions
        self.log_z, self.marginals, _, self.alpha = crf_kernels.posteriors(*self.chain)

    def best(self) -> list[ScoredSpans]:
        return self._spans(crf_kernels.viterbi(*self.chain))

    def n_best(self, count: int) -> list[tuple[float, ScoredSpans]]:
        """The likeliest readings of a batch of one text, each with its probability."""
        paths, scores = crf_kernels.n_best(self.lattice.emissions, self.transitions, count)
        probabilities = np.exp(np.minimum(scores - self.log_z[0], 0)).tolist()
        return [(probability, self._spans(path)[0]) for probability, path in zip(probabilities, paths, strict=True)]

    def _spans(self, path: np.ndarray) -> list[ScoredSpans]:
        lattice, offsets, joins, types = self.lattice, self.offsets, self.states.joins, self.states.types
        spans = crf_kernels.path_spans(path, lattice.bounds, joins)
        found: list[ScoredSpans] = [{} for _ in offsets[1:]]
        if len(spans):
            scores = crf_kernels.span_probabilities(spans, path, *self.chain, joins, self.marginals, self.alpha)
            owners, firsts, ends = spans.T
            columns = owners, lattice.starts[firsts], lattice.ends[ends - 1], self.states.type_ids[path[firsts]], scores
            for owner, start, end, kind, score in zip(*(column.tolist() for column in columns), strict=True):
                found[owner][Span(start - offsets[owner], end - offsets[owner], types[kind])] = score
        for start, end, kind in self.forced:
            owner = bisect_right(offsets, start) - 1
            found[owner][Span(start - offsets[owner], end - offsets[owner], kind)] = 1.0
        return [dict(sorted(spans.items())) for spans in found] if self.forced else found


def nested_phrases(
    find: Callable[[Sequence[str]], list[ScoredSpans]], texts: Sequence[str], depth: int = MAX_DEPTH
) -> list[ScoredSpans]:
    """Flat tags cannot hold a phrase inside a phrase, so tag the object of each as a text of its own."""
    found = find(texts)
    objects = [
        (owner, start + object_start(texts[owner][start:end]), end)
        for owner, spans in enumerate(found)
        for start, end, label in spans
        if label == PHRASE
    ]
    if objects and depth > 1:
        inner = nested_phrases(find, [texts[owner][start:end] for owner, start, end in objects], depth - 1)
        for (owner, offset, _), spans in zip(objects, inner, strict=True):
            for (start, end, label), score in spans.items():
                found[owner].setdefault(Span(offset + start, offset + end, label), score)
    return [dict(sorted(spans.items())) for spans in found]
