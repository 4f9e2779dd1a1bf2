"""Labelled sentences as the columns that a chunker sees, in each of the settings."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from ..corpora.example import Example
from ..models.pp_columns import build_columns, segment
from ..models.schemes import Span
from .crfpp import Table
from .treebanks import Sentence, outermost


@dataclass(frozen=True)
class Item:
    """A table to train on or to tag, and what to score its predictions against."""

    table: Table
    gold: Example
    offsets: Sequence[tuple[int, int]] | None = None  # of each word in `gold.text`, if `gold` counts characters

    def locate(self, spans: Sequence[Span]) -> Sequence[Span]:
        """Spans counted in words, as `gold` counts them."""
        offsets = self.offsets
        return (
            [Span(offsets[start][0], offsets[end - 1][1], label) for start, end, label in spans] if offsets else spans
        )


def table_item(table: Table) -> Item:
    return Item(table, Example("", tuple(table.spans)))


def text_item(example: Example) -> Item:
    """For training, a phrase that ends inside a word grows to hold it. It is still scored as it was labelled."""
    words, pos, offsets = segment(example.text)
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    spans = [Span(bisect_right(ends, start), bisect_left(starts, end), label) for start, end, label in example.spans]
    table = Table(build_columns(words, pos), outermost([span for span in spans if span.start < span.end]))
    return Item(table, example, offsets)


def treebank_items(sentences: Sequence[Sentence], setting: str) -> list[Item]:
    """As in the paper, only the sentences that hold a phrase, except in the raw-text setting."""
    if setting == "text":
        return [text_item(sentence.example()) for sentence in sentences]
    items = []
    for sentence in sentences:
        if spans := outermost(sentence.phrases):
            marks = [span.end - 1 for span in spans] if setting == "marked" else None
            items.append(table_item(Table(build_columns(sentence.words, sentence.pos, marks), spans)))
    return items
