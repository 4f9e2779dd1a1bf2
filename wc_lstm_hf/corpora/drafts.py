"""From annotations as a file states them to an Example: offsets checked, types renamed, overlaps resolved."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..models.schemes import OUTSIDE, Span
from .example import Example
from .offsets import Mark, locate
from .problems import Problems

UNLABELLED = "?"  # as a tag or as a span's label: nothing is known about this stretch of text


class Draft(NamedTuple):
    """What every reader yields."""

    place: str  # "file:line"
    text: str
    marks: Sequence[Mark]
    unlabelled_types: Sequence[str] = ()
    units: Sequence[str] = ("code-points",)  # what the offsets may count, likeliest first


def finish(draft: Draft, label_map: Mapping[str, str], nested: str, problems: Problems) -> Example:
    if re.search("[\ud800-\udfff]", draft.text):
        raise ValueError(f"{draft.place}: the text holds half of an emoji or rare character (a lone UTF-16 surrogate)")
    located = locate(draft.text, draft.marks, draft.units, draft.place, problems)
    renamed = {Span(start, end, label_map.get(label, label)) for start, end, label in located}
    entities = [span for span in renamed if span.label not in (OUTSIDE, UNLABELLED)]
    spans = _flatten(set(_trimmed(entities, draft, problems)), draft, nested, problems)
    regions = [span for span in renamed if span.label == UNLABELLED]
    types = {label_map.get(name, name) for name in draft.unlabelled_types} - {OUTSIDE, UNLABELLED}
    return Example(draft.text, spans, _uncovered(regions, spans, len(draft.text)), tuple(sorted(types)))


def _trimmed(spans: Iterable[Span], draft: Draft, problems: Problems) -> Iterator[Span]:
    """A mouse easily selects a space too, and no model here lets an entity start or end with one."""
    for start, end, label in sorted(spans):
        word = draft.text[start:end]
        if word != word.strip():
            problems.repair("spans with white space at an edge", "trimmed", f"{draft.place}: {label} {word[:40]!r}")
        if word.strip():
            yield Span(end - len(word.lstrip()), start + len(word.rstrip()), label)


def _flatten(spans: Iterable[Span], draft: Draft, nested: str, problems: Problems) -> tuple[Span, ...]:
    def show(span: Span) -> str:
        return f"{span.label} {draft.text[span.start : span.end][:40]!r}"

    ordered = sorted(spans, key=lambda span: (span.start, -span.end, span.label))
    clashing: set[Span] = set()
    enclosing: list[Span] = []
    for span in ordered:
        enclosing = [other for other in enclosing if other.end > span.start]
        rivals = [other for other in enclosing if other.end < span.end or other[:2] == span[:2]]
        if rivals:
            verb = "is also" if rivals[0][:2] == span[:2] else "crosses"
            problems.bad_span(f"{draft.place}: {show(rivals[0])} {verb} {show(span)}")
            clashing.update([span, *rivals])  # nothing says which of them is right
        enclosing.append(span)

    kept: list[Span] = []
    for span in ordered:
        if span in clashing:
            continue
        if kept and span.start < kept[-1].end:
            problems.repair(
                "nested spans", f"flattened to the {nested}", f"{draft.place}: {show(span)} in {show(kept[-1])}"
            )
            if nested == "innermost":
                kept[-1] = span
        else:
            kept.append(span)
    return tuple(kept)


def _uncovered(regions: Sequence[Span], spans: Iterable[Span], length: int) -> tuple[tuple[int, int], ...]:
    """The regions merged, less the entities that are marked inside them."""
    if not regions:
        return ()
    unknown = bytearray(length)
    for flag, stretches in ((b"?", regions), (b" ", spans)):
        for start, end, _ in stretches:
            unknown[start:end] = flag * (end - start)
    return tuple(match.span() for match in re.finditer(rb"\?+", unknown))
