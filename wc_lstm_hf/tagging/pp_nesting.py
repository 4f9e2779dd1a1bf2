"""Phrases inside phrases, which flat tags cannot hold: tag the object of each phrase as a text of its own."""

from collections.abc import Callable, Sequence

from ..models.pp_columns import PHRASE, object_start
from .decoding import ScoredSpan

MAX_DEPTH = 8

FindSpans = Callable[[Sequence[str]], list[list[ScoredSpan]]]


def nested_spans(find: FindSpans, texts: Sequence[str], depth: int = MAX_DEPTH) -> list[list[ScoredSpan]]:
    """Each text's spans in order of their starts, so that a phrase comes before those inside it."""
    found = find(texts)
    objects = [
        (owner, start + object_start(texts[owner][start:end]), end)
        for owner, spans in enumerate(found)
        for start, end, kind, _ in spans
        if kind == PHRASE
    ]
    if objects and depth > 1:
        inner = nested_spans(find, [texts[owner][start:end] for owner, start, end in objects], depth - 1)
        for (owner, offset, _), spans in zip(objects, inner, strict=True):
            found[owner] += [(offset + start, offset + end, kind, score) for start, end, kind, score in spans]
    return [sorted(spans) for spans in found]
