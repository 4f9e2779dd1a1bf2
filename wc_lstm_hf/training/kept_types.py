"""Keeping a checkpoint's types while it learns from a corpus that does not mark them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..corpora.example import Example
from ..tagging.tagger import Tagger

KEEPING_SHARE = 0.1  # of the learning rate for the encoder, which would otherwise drift away from the kept types


def mark_kept_types(examples: Sequence[Example], tagger: Tagger, kept: Collection[str]) -> list[Example]:
    """Add the entities of the `kept` types that `tagger` finds outside the corpus's own spans.

    Training would otherwise take each of them for an O, and unlearn the type.
    """
    marked = []
    for example, predicted in zip(examples, tagger.spans([example.text for example in examples]), strict=True):
        taken = {position for span in example.spans for position in range(span.start, span.end)}
        found = [span for span in predicted if span.label in kept]
        spans = [*example.spans, *(span for span in found if taken.isdisjoint(range(span.start, span.end)))]
        unlabelled = tuple(name for name in example.unlabelled_types if name not in kept)
        marked.append(replace(example, spans=tuple(sorted(spans)), unlabelled_types=unlabelled))
    return marked
