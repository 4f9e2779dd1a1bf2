"""Spans, the one internal form of a label, and the tag schemes that spell them one token at a time."""

from collections.abc import Iterable
from typing import NamedTuple

OUTSIDE = "O"


class Span(NamedTuple):
    """`label` covers the positions from `start` up to, but not including, `end`."""

    start: int
    end: int
    label: str


class Scheme(NamedTuple):
    """The tag prefix of each place in a span."""

    first: str
    middle: str
    last: str
    only: str


SCHEMES = {
    "bio": Scheme("B", "I", "I", "B"),
    "bmes": Scheme("B", "M", "E", "S"),
    "bioes": Scheme("B", "I", "E", "S"),
    "bilou": Scheme("B", "I", "L", "U"),
    "bieo": Scheme("B", "I", "E", "B"),
}
CONTINUING_PREFIXES = frozenset("IMEL")
CLOSING_PREFIXES = frozenset("ELSU")


def outer_first(span: Span) -> tuple[int, int, str]:
    """The order of spans: by their start, and each before those inside it."""
    return span[0], -span[1], span[2]


def lies_inside(inner: Span, outer: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and inner[:2] != outer[:2]


def outermost(spans: Iterable[Span]) -> list[Span]:
    """The spans that flat tags hold: those that do not start inside another."""
    kept: list[Span] = []
    for span in sorted(spans, key=outer_first):
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept


def by_level(spans: Iterable[Span]) -> list[list[Span]]:
    """The outermost spans, then those directly inside them, and so on. Without spans there is one empty level."""
    levels: list[list[Span]] = [[]]
    enclosing: list[Span] = []
    for span in sorted(spans, key=outer_first):
        while enclosing and enclosing[-1].end <= span.start:
            enclosing.pop()
        if enclosing and not lies_inside(span, enclosing[-1]):
            raise ValueError(f"{span} overlaps {enclosing[-1]}, and is not a shorter span inside it.")
        if len(enclosing) == len(levels):
            levels.append([])
        levels[len(enclosing)].append(span)
        enclosing.append(span)
    return levels


def split_tag(tag: str) -> tuple[str, str]:
    """The prefix and the type of a tag: ("B", "PER") for "B-PER", ("O", "") for "O"."""
    return tag[:1], tag[2:]


def spans_to_tags(spans: Iterable[Span], length: int, scheme: str = "bio") -> list[str]:
    """Spell spans that do not overlap as `length` tags."""
    first, middle, last, only = SCHEMES[scheme]
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        prefixes = [only] if end - start == 1 else [first, *[middle] * (end - start - 2), last]
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def tags_to_spans(tags: Iterable[str]) -> list[Span]:
    """Read tags of any scheme as conlleval does: a continuation with nothing to continue starts a span."""
    spans: list[Span] = []
    open_label = None
    for position, tag in enumerate(tags):
        prefix, label = split_tag(tag)
        if prefix in CONTINUING_PREFIXES and label == open_label:
            spans[-1] = Span(spans[-1].start, position + 1, label)
        elif prefix != OUTSIDE:
            spans.append(Span(position, position + 1, label))
        open_label = None if prefix == OUTSIDE or prefix in CLOSING_PREFIXES else label
    return spans


def bio_labels(types: Iterable[str]) -> list[str]:
    """The public labels of a model that tags `types`."""
    return [OUTSIDE, *(f"{prefix}-{name}" for name in types for prefix in "BI")]
