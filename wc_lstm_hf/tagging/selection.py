"""The texts most worth labelling next: those that settle the most doubt for their length.

Doubt belongs to pairs of neighbouring characters. It counts once, and for more if the pair is in doubt in other texts.
"""

import heapq
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..corpora.loading import corpus_texts
from ..corpora.text_files import FilePath, plain_suffix
from ..models import crf_kernels
from ..models.folding import to_codes
from ..models.vocabulary import bounds_of
from .batching import chunk_arrivals, map_batches
from .passages import cut_passages
from .tagger import Tagger, checked_texts

logger = logging.getLogger(__name__)

OVERHEAD = 50  # what opening a text costs an annotator, in characters of reading
LEAST_DOUBT = 0.001  # so that texts differ from each other even where the model is sure of them all
MOST_SHARED = 25  # beyond this much doubt in all, a pair gains no weight: one form letter must not outweigh the rest
SHORTLIST, LEAST_SHORTLIST = 3, 1000  # for each text wanted, and in all
PAIR_BITS = 22
DIGIT = re.compile(r"\d")  # two order numbers are alike

Item = TypeVar("Item")


class Candidate(NamedTuple):
    item: Any
    text: str
    pairs: np.ndarray  # a hash for each distinct pair of neighbouring characters
    doubts: np.ndarray  # and the highest doubt at that pair


def doubts(tagger: Tagger, texts: Sequence[str]) -> list[np.ndarray]:
    """For each character, the probability that its likeliest tag is wrong. Types that are left out count as outside."""
    emitter, passages = tagger.emitter, list(cut_passages(texts))
    wanted = np.isin(emitter.states.type_ids, np.flatnonzero(np.isin(emitter.states.types, tagger.types)))

    def of_batch(batch: list[int]) -> list[np.ndarray]:
        pieces = [passages[index].text for index in batch]
        lattice, bounds = emitter(pieces), bounds_of(pieces)
        inside = crf_kernels.posteriors(lattice.emissions, lattice.bounds, emitter.transitions)[1][:, wanted]
        found = np.zeros(bounds[-1], np.float32)
        found[lattice.starts] = 1 - np.maximum(1 - inside.sum(1), inside.max(1, initial=0))
        return np.split(found, bounds[1:-1])

    lengths, threads = [len(each.text) for each in passages], 1 if emitter.uses_all_cores else tagger.threads
    results = [np.zeros(len(text), np.float32) for text in texts]
    for passage, found in zip(passages, map_batches(of_batch, lengths, emitter.batch_characters, threads), strict=True):
        core = slice(passage.core.start, passage.core.stop)
        results[passage.owner][np.asarray(passage.positions[core])] = found[core]
    return results


def pick(tagger: Tagger, items: Iterable[Any], count: int, text_of: Callable[[Any], str] | None = None) -> list[Any]:
    """Up to `count` of the texts, or of records whose `text_of` is one, best first. None is blank or a repeat.

    The shortlist is thinned by the same rule as makes the final choice, so a flood of look-alikes cannot fill it.
    """
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}.")
    if text_of is None:
        items, text_of = checked_texts(items), str
    size = max(SHORTLIST * count, LEAST_SHORTLIST)
    arriving, shortlist = _candidates(tagger, items, text_of), list[Candidate]()
    shared = np.zeros(2**PAIR_BITS, np.float32)
    while more := list(islice(arriving, size)):
        for candidate in more:
            shared[candidate.pairs] += candidate.doubts
        shortlist = _best(shortlist + more, size, shared)
    return [candidate.item for candidate in shortlist[:count]]


def selected(
    tagger: Tagger,
    items: Iterable[Item],
    text_of: Callable[[Any], str] = str,
    count: int | None = None,
    exclude: Sequence[FilePath] = (),
    encoding: str = "utf-8",
) -> Iterable[Item]:
    """The items less the texts of the corpora `exclude`, of which JSON is UTF-8. With a `count`, a `pick` of them."""
    if exclude:
        files = {path: "utf-8" if plain_suffix(path) in (".json", ".jsonl") else encoding for path in exclude}
        items = _without(items, text_of, {_identity(text) for file in files.items() for text in corpus_texts(*file)})
    return items if count is None else pick(tagger, items, count, text_of)


def _identity(text: str) -> str:
    """Column files do not keep every space."""
    return "".join(text.split())


def _without(items: Iterable[Item], text_of: Callable[[Any], str], known: set[str]) -> Iterator[Item]:
    left_out = 0
    for item in items:
        if _identity(text_of(item)) in known:
            left_out += 1
        else:
            yield item
    logger.info(f"Excluded {left_out:,} texts.")


def _candidates(tagger: Tagger, items: Iterable[Item], text_of: Callable[[Any], str]) -> Iterator[Candidate]:
    filled = (item for item in items if text_of(item).strip())
    # A record's other fields take memory too, so a short text counts for more than its characters.
    for chunk in chunk_arrivals(filled, length=lambda item: len(text_of(item)) + OVERHEAD):
        texts = list(map(text_of, chunk))
        for item, text, doubt in zip(chunk, texts, doubts(tagger, texts), strict=True):
            codes = to_codes(DIGIT.sub("0", f" {text} ")).astype(np.uint64)
            pairs = (codes[:-1] << 21 | codes[1:]) * 0x9E3779B97F4A7C15 >> 64 - PAIR_BITS  # Fibonacci hashing
            means = np.convolve(doubt, [0.5, 0.5]) + LEAST_DOUBT
            order = np.argsort(-means)
            distinct, first = np.unique(pairs[order], return_index=True)
            yield Candidate(item, text, distinct.astype(np.int32), means[order[first]].astype(np.float32))


def _best(candidates: list[Candidate], count: int, shared: np.ndarray) -> list[Candidate]:
    """Greedily, by the doubt that no earlier choice settles. That only shrinks, so few need working out again."""
    settled = np.zeros(2**PAIR_BITS, np.float32)
    weights = [np.sqrt(each.doubts * np.minimum(shared[each.pairs], MOST_SHARED)) for each in candidates]

    def ranked(index: int) -> tuple[float, int]:
        _, text, pairs, _ = candidates[index]
        return -float(np.maximum(weights[index] - settled[pairs], 0).sum()) / (len(text) + OVERHEAD), index

    queue = sorted(map(ranked, range(len(candidates))))
    chosen: dict[str, Candidate] = {}
    while queue and len(chosen) < count:
        _, index = rank = ranked(heapq.heappop(queue)[1])
        if queue and rank > queue[0]:
            heapq.heappush(queue, rank)
        else:
            _, text, pairs, _ = candidate = candidates[index]
            chosen.setdefault(_identity(text), candidate)
            settled[pairs] = np.maximum(settled[pairs], weights[index])
    return list(chosen.values())
