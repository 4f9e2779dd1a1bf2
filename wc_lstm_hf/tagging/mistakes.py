"""Pair each wrong prediction with the gold spans that it overlaps, and name the kind of error."""

from collections.abc import Iterable
from typing import NamedTuple

from ..models.schemes import Span


class Mistake(NamedTuple):
    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        if self.gold is None:
            return "spurious"
        if self.predicted is None:
            return "missed"
        if self.gold.label == self.predicted.label:
            return "wrong boundary"
        return "wrong type" if self.gold[:2] == self.predicted[:2] else "wrong boundary and type"

    @property
    def types(self) -> list[str]:
        return sorted({span.label for span in self if span})


def find_mistakes(gold: Iterable[Span], predicted: Iterable[Span]) -> list[Mistake]:
    """The mistakes in one text, from left to right. Gold spans do not overlap each other."""
    expected, found = set(gold), set(predicted)
    missed_at = {position: span for span in expected - found for position in range(span.start, span.end)}
    mistakes = []
    for span in found - expected:
        overlapped = {missed_at[position] for position in range(span.start, span.end) if position in missed_at}
        mistakes += [Mistake(other, span) for other in overlapped] or [Mistake(None, span)]
    mistakes += [Mistake(span, None) for span in expected - found - {mistake.gold for mistake in mistakes}]
    return sorted(mistakes, key=lambda mistake: sorted(span for span in mistake if span))
