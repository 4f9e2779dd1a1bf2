"""Offsets as annotation tools count them, turned into code points. Quotes or an option decide, and never a guess."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..models.schemes import Span
from .example import UNLABELLED, Draft, RawSpan
from .formats.tagged_tokens import find_tokens

UNITS = ("code-points", "utf-16", "graphemes")
CODE_POINTS, UTF_16 = UNITS[:1], UNITS[1:2]
OFFSETS = (*UNITS, "tokens")
ENDS = ("exclusive", "inclusive")

# Ends are suspect if, of a sample, this many more and this share more cut a word than would as inclusive ends.
# On public corpora that share is below -0.2, and above 0.7 once their ends are made inclusive.
SAMPLE_SPANS, MANY_CUTS, MANY_CUTS_SHARE = 300, 3, 0.2
MANY_BEYOND_TOKENS_SHARE = 0.1  # more than slips would explain


class Counting(NamedTuple):
    unit: str = "code-points"
    shift: tuple[int, int] = (0, 0)  # added to a start and to an end


# What quotes are tried against. Ends may be inclusive, and brat counts the byte-order mark that `open_text` removes.
COUNTINGS = [
    Counting(unit, shift)
    for unit in [*UNITS, "code-points, CRLF as one", "utf-16, CRLF as one", "tokens"]
    for shift in [(0, 0), (0, 1), (-1, -1)]
]


def choose_counting(drafts: Sequence[Draft], offsets: str | None, ends: str | None) -> Counting:
    """How a file counts where it states offsets without quoting its spans."""
    unquoted = [draft for draft in drafts if draft.units not in ((), UTF_16) and draft.spans and not draft.is_quoted]
    shift = (0, int(ends == "inclusive"))
    if offsets is None:
        _refuse_token_offsets([draft for draft in unquoted if draft.tokens], shift)
    elif offsets == "tokens" and (bare := next((draft for draft in unquoted if not _token_starts(draft)), None)):
        raise ValueError(f'{bare.place}: --offsets tokens needs "tokens" that spell the text, apart from white space')
    unit = offsets or _only_unit([draft for draft in unquoted if len(draft.units) > 1], shift)
    if ends is None and (doubt := doubt_about_ends(unquoted, unit)):
        raise ValueError(f"{doubt}. Say which is right with --ends inclusive or --ends exclusive")
    return Counting(unit, shift)


def locate(draft: Draft, counting: Counting = COUNTINGS[0]) -> list[Span | None]:
    """Each span in code points, or None if it misses its text. Quotes overrule `counting`."""
    if draft.units == UTF_16:  # we wrote it for doccano, where only a project's setting makes it count otherwise
        counting = Counting("graphemes" if counting.unit == "graphemes" else "utf-16")
    spans = _measure(draft, counting if draft.units else Counting())
    if None in spans and draft.is_quoted:
        for other in COUNTINGS:
            if None not in (spans := min(spans, _measure(draft, other), key=lambda reading: reading.count(None))):
                break
    return spans


def _measure(draft: Draft, counting: Counting) -> list[Span | None]:
    starts: Sequence[int | None]
    ends: Sequence[int | None]
    if counting.unit == "tokens":
        found = _token_starts(draft)
        starts, ends = found, [None, *(start + len(token) for start, token in zip(found, draft.tokens, strict=False))]
    else:
        starts = ends = _positions(draft.text, counting.unit)

    def to_span(raw: RawSpan) -> Span | None:
        first, last = raw.start + counting.shift[0], raw.end + counting.shift[1]
        if not 0 <= first < last < len(ends):
            return None
        start, end = starts[first], ends[last]
        if start is None or end is None or not (raw.quote is None or _ink(raw.quote) == _ink(draft.text[start:end])):
            return None
        return Span(start, end, raw.label)

    return [to_span(raw) for raw in draft.spans]


def _token_starts(draft: Draft) -> Sequence[int]:
    return find_tokens(list(draft.tokens), draft.text) or []


def _positions(text: str, unit: str) -> Sequence[int | None]:
    """The code point at each offset; None in the middle of a character."""
    if unit == "code-points":
        return range(len(text) + 1)
    if unit == "graphemes":
        import regex

        return list(accumulate(map(len, regex.findall(r"\X", text)), initial=0))
    utf16, short_crlf = unit.startswith("utf-16"), "CRLF" in unit
    positions: list[int | None] = []
    for index, character in enumerate(text):
        if not (short_crlf and character == "\n" and text[index - 1 : index] == "\r"):
            positions += (index, None) if utf16 and character > "\uffff" else (index,)
    return [*positions, len(text)]


def _ink(text: str) -> str:
    """Tools trim quotes and write their line breaks as spaces or as backslash-n."""
    return "".join(text.replace("\\n", "").split())


def _only_unit(drafts: Sequence[Draft], shift: tuple[int, int]) -> str:
    """A unit is ruled out if it splits a character or leaves the text where another does not. The rest must agree."""
    disputed = [
        (draft, dict(zip(UNITS, readings, strict=True)))
        for draft in drafts
        for readings in zip(*(_measure(draft, Counting(unit, shift)) for unit in UNITS), strict=True)
        if len(set(readings)) > 1
    ]
    possible = [unit for unit in UNITS if all(spans[unit] for _, spans in disputed)] or UNITS
    for draft, spans in disputed:
        if len({spans[unit] for unit in possible}) > 1:
            words = {unit: draft.text[span.start : span.end] if (span := spans[unit]) else "" for unit in possible}
            choices = ", ".join(f"{word[:40]!r} with --offsets {unit}" for unit, word in words.items())
            raise ValueError(
                f"{draft.place}: after an emoji, a rare character or a CRLF, a span is {choices}. Choose one: "
                "doccano counts utf-16 unless its project counts grapheme clusters, and scripts count code-points"
            )
    return possible[0]


def _refuse_token_offsets(drafts: Sequence[Draft], shift: tuple[int, int]) -> None:
    """Beside tokens, offsets are taken for characters only if that changes nothing or many run past the last token."""
    spans = [(draft, span.start, span.end + shift[1]) for draft in drafts for span in draft.spans]
    if sum(end > len(draft.tokens) for draft, _, end in spans) > MANY_BEYOND_TOKENS_SHARE * len(spans):
        return
    for draft, start, end in spans:
        if _ink(characters := draft.text[start:end]) != _ink(words := "".join(draft.tokens[start:end])):
            raise ValueError(
                f"{draft.place}: the record has a text and tokens, so a span is {characters[:40]!r} with "
                f"--offsets code-points, but {words[:40]!r} with --offsets tokens. Choose one"
            )


def doubt_about_ends(drafts: Iterable[Draft], unit: str = "code-points") -> str | None:
    """Names end where words do, so ends that cut words throughout are probably the index of the last character."""
    cuts: list[str] = []
    surplus, total, needed = 0, 0, MANY_CUTS
    for draft in drafts:
        word_ends, listed_ends = _word_ends(draft.text, guessing=True), _word_ends(draft.text, guessing=False)
        for start, end, _ in (span for span in _measure(draft, Counting(unit)) if span and span.label != UNLABELLED):
            total, surplus = total + 1, surplus + (end + 1 in word_ends) - (end in word_ends)
            if end + 1 in word_ends and end not in word_ends:
                cuts.append(f"{draft.place}: {draft.text[start:end]!r} would be {draft.text[start : end + 1]!r}")
                needed = needed if end in listed_ends else 1  # jieba's guesses, such as 马云来, count only in numbers
        if total >= SAMPLE_SPANS:
            break
    if surplus < max(needed, MANY_CUTS_SHARE * total):
        return None
    return f"{cuts[0]} if ends were inclusive, and {len(cuts)} of the first {total} spans stop short of a word's end"


def _word_ends(text: str, guessing: bool) -> set[int]:
    import rjieba

    return set(accumulate(map(len, rjieba.cut(text.encode(errors="replace").decode(), guessing))))
