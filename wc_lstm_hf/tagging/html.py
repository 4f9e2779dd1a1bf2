"""Tagged text as self-contained HTML: a page of results, a notebook cell, and a page of errors."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2

from ..models.schemes import Span
from .mistakes import find_mistakes

Entity = Mapping[str, Any]  # as the Tagger gives it: entity_group, start, end and, optionally, score
FIXED_HUES = {"PER": 45, "LOC": 140, "ORG": 215}


@dataclass
class Mark:
    """A highlighted span. Its children are plain text and the marks nested in it."""

    span: Span
    score: float | None = None
    children: list["str | Mark"] = field(default_factory=list)


def nest(text: str, entities: Iterable[Entity]) -> list[str | Mark]:
    """Cut `text` into plain pieces and marks."""
    marks = [Mark(Span(item["start"], item["end"], item["entity_group"]), item.get("score")) for item in entities]
    whole = Mark(Span(0, len(text), ""))
    enclosing, position = [whole], 0

    def advance(end: int) -> None:
        nonlocal position
        enclosing[-1].children.append(text[position:end])
        position = end

    def close() -> None:
        advance(enclosing[-1].span.end)
        enclosing.pop()

    for mark in sorted(marks, key=lambda mark: (mark.span.start, -mark.span.end)):
        while enclosing[-1] is not whole and enclosing[-1].span.end <= mark.span.start:
            close()
        if not 0 <= mark.span.start < mark.span.end <= enclosing[-1].span.end:
            raise ValueError(f"{mark.span} is empty, leaves its text or crosses another span, so it cannot be shown.")
        advance(mark.span.start)
        enclosing[-1].children.append(mark)
        enclosing.append(mark)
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


def render_fragment(text: str, entities: Iterable[Entity]) -> str:
    """One text with its own styles, for `_repr_html_`."""
    return TEMPLATES.get_template("fragment.html").render(text=text, entities=entities)


def render_page(results: Iterable[tuple[str, Iterable[Entity]]]) -> Iterator[str]:
    """A page of (text, entities), in pieces as `results` yields them: `file.writelines(render_page(results))`."""
    return TEMPLATES.get_template("results.html").generate(results=results)


def render_errors(results: Iterable[tuple[str, Sequence[Span], Sequence[Entity]]], summary: str) -> Iterator[str]:
    """A page, in pieces, of each (text, gold spans, predicted entities) that has a mistake."""
    rows, kinds, types = [], Counter[str](), Counter[str]()
    for number, (text, gold, entities) in enumerate(results, 1):
        predicted = [Span(item["start"], item["end"], item["entity_group"]) for item in entities]
        if mistakes := find_mistakes(gold, predicted):
            gold_entities = [{"start": start, "end": end, "entity_group": label} for start, end, label in gold]
            rows.append((number, text, gold_entities, entities, set(gold) & set(predicted), mistakes))
            kinds.update(mistake.kind for mistake in mistakes)
            types.update(label for mistake in mistakes for label in mistake.types)
    return TEMPLATES.get_template("errors.html").generate(rows=rows, kinds=kinds, types=types, summary=summary)
