"""Long training texts cut into pieces, so that none is dropped and none makes a batch huge."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from ..corpora.example import Example
from ..models.schemes import Span

PIECE_LENGTH = 256
BREAKS = ("\n", "。！？!?", "；;，,、 ")  # from the best place to cut to the worst


def cut_example(example: Example, length: int = PIECE_LENGTH) -> Iterator[Example]:
    """Pieces of at most about `length`, cut after punctuation where there is any, and never inside a span."""
    text, spans = example.text, example.spans
    starts, regions = [span.start for span in spans], sorted(example.unlabelled)
    first = 0
    while first < len(text):
        end = min(first + length, len(text))
        if end < len(text):
            places = (max(text.rfind(mark, first + length // 4, end) for mark in marks) + 1 for marks in BREAKS)
            end = next(filter(None, places), end)
        inside = spans[bisect_left(starts, first) : bisect_left(starts, end)]
        end = max(end, inside[-1].end) if inside else end
        unlabelled = regions[
            bisect_right(regions, first, key=lambda region: region[1]) : bisect_left(regions, (end, 0))
        ]
        yield Example(
            text[first:end],
            tuple(Span(start - first, stop - first, label) for start, stop, label in inside),
            tuple((max(start, first) - first, min(stop, end) - first) for start, stop in unlabelled),
            example.unlabelled_types,
        )
        first = end
