"""Texts to scored spans: passages through the model, the rules and the CRF, and back to their places."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import SimpleNamespace

import numpy as np

from ..models import crf_kernels
from ..models.pp_columns import PHRASE, object_start
from ..models.schemes import Span, outer_first
from ..models.states import LEADING, States
from ..models.vocabulary import bounds_of
from .batching import chunk_stream, map_batches
from .emitters import Chain, Emitter, InnerHead, Lattice
from .passages import Passage, cut_passages
from .rules.matching import Matcher
from .rules.steering import steer

ScoredSpans = dict[Span, float]  # the spans of one text, in order, each with its probability
MAX_DEPTH = 8  # of phrases
MAX_LEVELS = 100  # of entities: as many as a corpus may have
# In log-odds, for each inner entity while the best path is chosen. Rival spans share their probability, and "nothing"
# has no rival, so without it the best path finds too few.
INNER_BONUS = 1.0
# In log-odds. Scores leave out the states that lie on no path this close to the best, which is most of the CRF's work.
NEGLIGIBLE = 12.0


def best_spans(
    texts: Sequence[str],
    emitter: Emitter,
    matcher: Matcher | None,
    threads: int | None,
    nested: bool = False,
    choose: "Callable[[Decoding], list[ScoredSpans]] | None" = None,
) -> list[ScoredSpans]:
    """`nested` needs an emitter with an inner head. `choose` takes the place of `Decoding.best`."""
    passages = list(cut_passages(texts, matcher))

    def decode(batch: list[int]) -> list[ScoredSpans]:
        pieces = [passages[index].text for index in batch]
        lattice = emitter(pieces)
        found = (choose or Decoding.best)(Decoding(pieces, lattice, emitter, matcher))
        return _with_inner_spans(found, pieces, lattice, emitter.inner, matcher) if nested and emitter.inner else found

    lengths = [len(passage.text) for passage in passages]
    found = map_batches(decode, lengths, emitter.batch_characters, 1 if emitter.uses_all_cores else threads)
    return _placed(passages, found, len(texts))


def best_readings(text: str, emitter: Emitter, matcher: Matcher | None, count: int) -> list[tuple[float, ScoredSpans]]:
    """The likeliest ways to tag `text`, each with its probability."""
    passages = list(cut_passages([text], matcher, core=len(text)))
    if not passages:
        return [(1.0, {})]
    pieces = [passage.text for passage in passages]
    parts = [emitter([piece]) for piece in pieces]  # one batch would pad them all to the longest
    emissions, _, starts, ends = map(np.concatenate, zip(*(part[:4] for part in parts), strict=True))
    sizes = [len(part.emissions) for part in parts]
    offsets = np.repeat(bounds_of(pieces)[:-1], sizes)
    lattice = Lattice(emissions, np.cumsum([0, *sizes]), starts + offsets, ends + offsets)
    readings = Decoding(pieces, lattice, emitter, matcher, np.inf).n_best(count)
    return [(probability, _placed(passages, found, 1)[0]) for probability, found in readings]


def decoded_spans(
    texts: Sequence[str], emissions: np.ndarray, states: States, transitions: np.ndarray
) -> list[list[Span]]:
    """The best spans for a model of another kind, which gives `emissions` for the texts' characters, end to end."""
    chain, found, first = SimpleNamespace(states=states, transitions=transitions), list[list[Span]](), 0
    for chunk in chunk_stream(texts, 8192):  # decoding takes several copies of the emissions
        bounds = bounds_of(chunk)
        lattice = Lattice.of_characters(emissions[first : (first := first + bounds[-1])].astype(np.float64), bounds)
        found += map(list, Decoding(chunk, lattice, chain, None).best())
    return found


def _placed(passages: Iterable[Passage], found: Iterable[ScoredSpans], count: int) -> list[ScoredSpans]:
    """The passages' spans as those of the `count` texts that they come from."""
    results: list[ScoredSpans] = [{} for _ in range(count)]
    free = [0] * count  # an entity of the core before may reach into this one
    for (_, owner, positions, core), spans in zip(passages, found, strict=True):
        placed, kept_until, seen_until = results[owner], 0, 0
        if positions == core:  # as for most sentences, nothing has moved and nothing is margin
            placed.update(spans)
            continue
        for (start, end, label), score in spans.items():
            if start >= seen_until:  # it is outermost, and decides for the spans inside it
                seen_until = end
                if start in core and positions[start] >= free[owner]:
                    kept_until, free[owner] = end, positions[end - 1] + 1
            if start < kept_until:
                placed[Span(positions[start], positions[end - 1] + 1, label)] = score
    return results


def _with_inner_spans(
    found: list[ScoredSpans], texts: Sequence[str], lattice: Lattice, head: InnerHead, matcher: Matcher | None
) -> list[ScoredSpans]:
    """Decode the inside of each entity as a text of its own, a level at a time, from the scores of its characters."""
    assert lattice.inner is not None
    matcher = matcher and partial(_inner_matches, matcher)
    level = [(owner, span) for owner, spans in enumerate(found) for span in spans]
    for _ in range(MAX_LEVELS):
        level = [(owner, span) for owner, span in level if span.label in head.enclosing_types and span[1] - span[0] > 1]
        if not level:
            break
        words = [texts[owner][start:end] for owner, (start, end, _) in level]
        bounds = bounds_of(words)
        shifts = lattice.bounds[[owner for owner, _ in level]] + [span.start for _, span in level] - bounds[:-1]
        rows = np.arange(bounds[-1]) + np.repeat(shifts, np.diff(bounds))
        emissions = lattice.inner[rows].take(head.states.sources[:-1], 1)
        emissions[head.states.forbidden(bounds)] = -np.inf
        insides = Decoding(words, Lattice.of_characters(emissions, bounds), head, matcher)
        enclosing, level = level, []
        for (owner, outer), spans in zip(enclosing, insides.best(INNER_BONUS * head.states.opening), strict=True):
            for (start, end, label), score in spans.items():
                span = Span(outer.start + start, outer.start + end, label.removesuffix(LEADING))
                found[owner][span] = score * found[owner][outer]
                level.append((owner, span))
    return [{span: spans[span] for span in sorted(spans, key=outer_first)} if spans else spans for spans in found]


def _inner_matches(matcher: Matcher, words: Sequence[str]) -> np.ndarray:
    """The matches that are shorter than their entity, with the types of `InnerStates`."""
    matches, bounds = matcher(words), bounds_of(words)
    leads = np.isin(matches["start"], bounds)
    matches["type"][leads & (matches["mode"] != "block")] += LEADING
    return matches[~(leads & np.isin(matches["end"], bounds))]


class Decoding:
    """The CRF's distribution over the entities of `texts`, none of which is blank."""

    def __init__(
        self,
        texts: Sequence[str],
        lattice: Lattice,
        emitter: Chain,
        matcher: Matcher | None,
        margin: float = NEGLIGIBLE,
    ) -> None:
        self.lattice, self.states, self.transitions = lattice, emitter.states, emitter.transitions
        self.texts, self.offsets = texts, bounds_of(texts).tolist()
        self.given: list[tuple[int, Span, float]] = []  # by the rules, with the number of the text and a score
        self.blocked: list[tuple[int, Span]] = []
        if matcher and len(matches := matcher(texts)):
            for start, end, label, mode, _, score in steer(lattice, matches, emitter).tolist():
                owner = bisect_right(self.offsets, start) - 1
                span = Span(start - self.offsets[owner], end - self.offsets[owner], label)
                if mode == "block":
                    self.blocked.append((owner, span))
                elif mode != "hint":
                    self.given.append((owner, span, score))
        self.path, self.nodes = crf_kernels.near_best(lattice.emissions, lattice.bounds, self.transitions, margin)
        self.chain = self.nodes, lattice.bounds, self.transitions
        self.log_z, self.marginals, _, self.alpha = crf_kernels.node_posteriors(*self.chain)

    def probabilities(self, *masks: np.ndarray) -> list[np.ndarray]:
        """For each mask of states, how likely each token is to have one of them."""
        tokens = np.repeat(np.arange(len(self.path)), np.diff(self.nodes.starts).astype(np.int64))
        return [np.bincount(tokens, self.marginals * mask[self.nodes.states], len(self.path)) for mask in masks]

    def best(self, bonus: np.ndarray | None = None) -> list[ScoredSpans]:
        """A `bonus` for each state sways the choice, and not the scores."""
        if bonus is None:
            return self._spans(self.path)
        return self._spans(crf_kernels.viterbi(self.lattice.emissions + bonus, self.lattice.bounds, self.transitions))

    def n_best(self, count: int) -> list[tuple[float, list[ScoredSpans]]]:
        """The likeliest readings of all the texts together, each with its probability."""
        # One chain, with a token between the texts whose only state stands for their edges.
        edge = len(self.states)
        emissions = np.pad(self.lattice.emissions, ((0, 0), (0, 1)), constant_values=-np.inf)
        emissions = np.insert(emissions, self.lattice.bounds[1:-1], np.append(np.full(edge, -np.inf), 0), axis=0)
        paths, scores = crf_kernels.n_best(emissions, np.pad(self.transitions, (0, 1), "edge"), count)
        probabilities = np.exp(np.minimum(scores - self.log_z.sum(), 0)).tolist()
        readings = zip(probabilities, (self._spans(path[path != edge]) for path in paths), strict=True)
        return [(probability, found) for probability, found in readings if not self._has_blocked(found)]

    def _has_blocked(self, found: list[ScoredSpans]) -> bool:
        """Inside a longer entity, a blocked word is still open to the lesser readings."""
        return any(
            word.start <= start and end <= word.end for owner, word in self.blocked for start, end, _ in found[owner]
        )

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
        for owner, span, score in self.given:
            found[owner][span] = score
        return [dict(sorted(spans.items())) for spans in found] if self.given else found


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
