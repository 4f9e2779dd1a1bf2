"""One labelled text, as every reader yields it and every writer, trainer and scorer takes it."""

from dataclasses import dataclass

from ..models.schemes import Span


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    spans: tuple[Span, ...] = ()  # in code points, sorted, not overlapping
    unlabelled: tuple[tuple[int, int], ...] = ()  # (start, end) regions about which nothing is known
    unlabelled_types: tuple[str, ...] = ()  # types that may occur outside the spans without being marked
