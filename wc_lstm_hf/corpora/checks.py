"""From a draft to an example: offsets checked, types renamed, overlaps resolved."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..models.schemes import OUTSIDE, Span, outer_first
from .example import UNLABELLED, Draft, Example, RawSpan
from .offsets import Counting, locate
from .problems import Problems

SURROGATE = re.compile("[\ud800-\udfff]")
MAX_OVERLAP = 100


def check(draft: Draft, counting: Counting, label_map: Mapping[str, str], nested: str, problems: Problems) -> Example:
    if SURROGATE.search(draft.text):
        problems.error("texts with half of an emoji or rare character", f"{draft.place}: a lone UTF-16 surrogate")
    located = locate(draft, counting)
    renamed = {Span(start, end, label_map.get(label, label)) for start, end, label in filter(None, located)}
    missed = [raw for raw, span in zip(draft.spans, located, strict=True) if not span]
    entities = [span for span in renamed if span.label not in (OUTSIDE, UNLABELLED)]
    ordered = sorted(set(_trimmed(entities, draft, problems)), key=outer_first)
    clashing = _clashing(ordered, draft, problems)
    spans = tuple(span for span in ordered if span not in clashing)
    spans = spans if nested == "all" else _flatten(spans, draft, nested, problems)
    regions = [*clashing, *_missed(missed, draft, problems), *(span for span in renamed if span.label == UNLABELLED)]
    types = {label_map.get(name, name) for name in draft.unlabelled_types} - {OUTSIDE, UNLABELLED}
    known = () if nested == "all" else spans  # a marked entity may hold unmarked ones
    return Example(draft.text, spans, _uncovered(regions, known, len(draft.text)), tuple(sorted(types)))


def _missed(missed: Sequence[RawSpan], draft: Draft, problems: Problems) -> Iterator[Span]:
    """Report the spans that miss their text, and yield where their entities may be, which is not to be learned as O."""
    for start, end, label, quote, place in missed:
        if quote is not None:
            fault = f"quotes {quote[:80]!r}, but the text there is {draft.text[start:end][:80]!r}"
        elif start == end:
            fault = "is empty, unless the file needs --ends inclusive"
        else:
            fault = f"splits a character or lies outside the text of {len(draft.text)} characters"
        problems.bad_span(f"{place or draft.place}: {label} at {start}-{end} {fault}")
        if not (quote and quote in draft.text):
            yield Span(*((start, end) if 0 <= start < end <= len(draft.text) else (0, len(draft.text))), UNLABELLED)
    for quote in {raw.quote for raw in missed if raw.quote}:
        yield from (Span(*match.span(), UNLABELLED) for match in re.finditer(re.escape(quote), draft.text))


def _trimmed(spans: Iterable[Span], draft: Draft, problems: Problems) -> Iterator[Span]:
    """A mouse easily selects a space too, and no model here lets an entity start or end with one."""
    for start, end, label in sorted(spans):
        word = draft.text[start:end]
        if word != word.strip():
            problems.repair("spans with white space at an edge", "trimmed", f"{draft.place}: {label} {word[:40]!r}")
        if word.strip():
            yield Span(end - len(word.lstrip()), start + len(word.rstrip()), label)


def _show(span: Span, draft: Draft) -> str:
    return f"{span.label} {draft.text[span.start : span.end][:40]!r}"


def _clashing(ordered: Iterable[Span], draft: Draft, problems: Problems) -> set[Span]:
    """The spans that cross another or share its place. Nothing says which of them is right."""
    clashing: set[Span] = set()
    enclosing: list[Span] = []
    for span in ordered:
        enclosing = [other for other in enclosing if other.end > span.start]
        if len(enclosing) >= MAX_OVERLAP:
            raise ValueError(f"{draft.place}: more than {MAX_OVERLAP} spans overlap at {_show(span, draft)}")
        if rivals := [other for other in enclosing if other.end < span.end or other[:2] == span[:2]]:
            verb = "is also" if rivals[0][:2] == span[:2] else "crosses"
            problems.bad_span(f"{draft.place}: {_show(rivals[0], draft)} {verb} {_show(span, draft)}")
            clashing.update([span, *rivals])
        enclosing.append(span)
    return clashing


def _flatten(ordered: Iterable[Span], draft: Draft, nested: str, problems: Problems) -> tuple[Span, ...]:
    kept: list[Span] = []
    for span in ordered:
        if kept and span.start < kept[-1].end:
            place = f"{draft.place}: {_show(span, draft)} in {_show(kept[-1], draft)}"
            problems.repair("nested spans", f"flattened to the {nested} (--nested all keeps them)", place)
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
