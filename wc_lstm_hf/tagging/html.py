"""Tagged text as self-contained HTML: a page of results, a notebook cell, and a page of errors.

Spans that come as a mapping, as from `Tagger.spans`, are shown with their scores.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2

from ..models.schemes import Span

FIXED_HUES = {"PER": 45, "LOC": 140, "ORG": 215}


@dataclass
class Highlight:
    """A span with its children: plain text, and the highlights nested in it."""

    span: Span
    score: float | None = None
    children: list["str | Highlight"] = field(default_factory=list)


def nest(text: str, spans: Iterable[Span]) -> list[str | Highlight]:
    """Cut `text` into plain pieces and highlights."""
    highlights = [Highlight(span, spans[span] if isinstance(spans, Mapping) else None) for span in spans]
    whole = Highlight(Span(0, len(text), ""))
    enclosing, position = [whole], 0

    def advance(end: int) -> None:
        nonlocal position
        enclosing[-1].children.append(text[position:end])
        position = end

    def close() -> None:
        advance(enclosing[-1].span.end)
        enclosing.pop()

    for highlight in sorted(highlights, key=lambda highlight: (highlight.span.start, -highlight.span.end)):
        while enclosing[-1] is not whole and enclosing[-1].span.end <= highlight.span.start:
            close()
        if not 0 <= highlight.span.start < highlight.span.end <= enclosing[-1].span.end:
            raise ValueError(
                f"{highlight.span} is empty, leaves its text or crosses another span, so it cannot be shown."
            )
        advance(highlight.span.start)
        enclosing[-1].children.append(highlight)
        enclosing.append(highlight)
    while enclosing:
        close()
    return whole.children


def hue(label: str) -> int:
    """A type has the same colour on every page."""
    return FIXED_HUES.get(label, zlib.crc32(label.encode()) % 360)


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
TEMPLATES.globals.update(nest=nest, hue=hue)


def render_fragment(text: str, spans: Iterable[Span]) -> str:
    """One text with its own styles, for `_repr_html_`."""
    return TEMPLATES.get_template("fragment.html").render(text=text, spans=spans)


def render_page(results: Iterable[tuple[str, Iterable[Span]]]) -> Iterator[str]:
    """A page of (text, spans), in pieces as `results` yields them: `file.writelines(render_page(results))`."""
    return TEMPLATES.get_template("results.html").generate(results=results)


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


def render_errors(results: Iterable[tuple[str, Collection[Span], Collection[Span]]], summary: str) -> Iterator[str]:
    """A page, in pieces, of each (text, gold spans, predicted spans) that has a mistake."""
    rows, kinds, types = [], Counter[str](), Counter[str]()
    for number, (text, gold, predicted) in enumerate(results, 1):
        if mistakes := find_mistakes(gold, predicted):
            rows.append((number, text, gold, predicted, set(gold) & set(predicted), mistakes))
            kinds.update(mistake.kind for mistake in mistakes)
            types.update(label for mistake in mistakes for label in mistake.types)
    return TEMPLATES.get_template("errors.html").generate(rows=rows, kinds=kinds, types=types, summary=summary)
