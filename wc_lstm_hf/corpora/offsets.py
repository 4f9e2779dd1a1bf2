"""Offsets as annotation tools count them, turned into code points and checked against the quoted text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..models.schemes import Span
from .problems import Problems

# Browsers count an emoji or a rare character as two, and some tools count a CRLF as one.
ANY_UNIT = ("code-points", "utf-16", "code-points, CRLF as one", "utf-16, CRLF as one")
DOUBLE_WIDTH = re.compile("[\U00010000-\U0010ffff]")


class Mark(NamedTuple):
    """A span as its file states it, with an exclusive end."""

    start: int
    end: int
    label: str
    quote: str | None = None
    place: str | None = None  # if it has a line of its own


def locate(text: str, marks: Sequence[Mark], units: Sequence[str], place: str, problems: Problems) -> list[Span]:
    """The marks as spans, counted in the first of `units` that fits the most of them."""
    spans = measure(text, marks, units[0])
    if None in spans:
        spans = min((measure(text, marks, unit) for unit in units), key=lambda reading: reading.count(None))
    for mark, span in zip(marks, spans, strict=True):
        if span is None:
            if mark.quote is not None:
                fault = f"quotes {mark.quote!r}, but the text there is {text[mark.start : mark.end][:80]!r}"
            else:
                fault = f"is empty, splits a character or lies outside the text of {len(text)} characters"
            problems.bad_span(f"{mark.place or place}: {mark.label} at {mark.start}-{mark.end} {fault}")
    return [span for span in spans if span is not None]


def measure(text: str, marks: Sequence[Mark], unit: str) -> list[Span | None]:
    """Each mark in code points, or None if it misses its text when counted in `unit`."""
    positions = _positions(text, unit)

    def to_span(mark: Mark) -> Span | None:
        if not 0 <= mark.start < mark.end < len(positions):
            return None
        start, end = positions[mark.start], positions[mark.end]
        if start is None or end is None or not (mark.quote is None or _ink(mark.quote) == _ink(text[start:end])):
            return None
        return Span(start, end, mark.label)

    return [to_span(mark) for mark in marks]


def _positions(text: str, unit: str) -> Sequence[int | None]:
    """The code point at each offset; None in the middle of a character."""
    if unit == "code-points":
        return range(len(text) + 1)
    utf16, short_crlf = unit.startswith("utf-16"), "CRLF" in unit
    positions: list[int | None] = []
    for index, character in enumerate(text):
        if not (short_crlf and character == "\n" and text[index - 1 : index] == "\r"):
            positions += (index, None) if utf16 and character > "\uffff" else (index,)
    return [*positions, len(text)]


def _ink(text: str) -> str:
    """Tools trim quotes and write their line breaks as spaces or as backslash-n."""
    return "".join(text.replace("\\n", "").split())
