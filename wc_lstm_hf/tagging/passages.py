"""Texts as people have them, into the passages that the model reads: sentences, without the gaps that layout left."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ..models.folding import GAPS, to_codes, to_text
from .rules.matching import Matcher, covered, winners

SHORT = 128  # a line up to this long is read whole: the sentences of a message help each other
CORE, MARGIN = 1024, 64  # a longer sentence is read a core at a time, with a margin of context on both sides

GAP = "\u200b"  # stands for each character that the model will not see
LINE_END = re.compile("(?P<end>[\n\v\f\r\x85\u2028\u2029])")
TITLE = "《[^《》]{0,50}》"  # which may hold what would end a sentence
SENTENCE_END = re.compile(f"{TITLE}|(?P<end>(?:[。！？]|(?<=[一-鿿])[!?])[。！？!?”’」』）]*)")

# What tells a wrapped line from an item of a list, a row of a table or a headline.
MIN_WRAPPED, FULL_SHARE, LONGER_THAN_NAMES = 8, 0.7, 25
STOP, PUNCTUATION = re.compile("[。！？；!?]"), re.compile("[，。！？；：,!?]|、.*、")
LATIN_LETTERS = re.compile("[A-Za-z]{2}")


class Passage(NamedTuple):
    text: str
    owner: int  # which text it is from
    positions: Sequence[int]  # where each of its characters is there
    core: range  # it reports the entities that start at these of its characters


def cut_passages(texts: Sequence[str], matcher: Matcher | None = None, core: int = CORE) -> Iterator[Passage]:
    """In order, and none blank. What `matcher` matches is neither changed nor cut."""
    for owner, text in enumerate(texts):
        positions: Sequence[int] = range(len(text))
        if 0 < len(text) <= SHORT and " " not in text and text.isprintable():
            yield Passage(text, owner, positions, range(len(text)))
            continue
        if GAP in (marked := GAPS.sub(GAP, _unwrapped(text))) or marked != text:
            matched = _inside_matches(text, matcher)[:-1]
            codes = np.where(matched, to_codes(text), to_codes(marked))
            kept = np.flatnonzero(matched | (codes != ord(GAP)))
            text, positions = to_text(codes[kept]), array("q", kept.astype(np.int64).tobytes())
        uncut = _inside_matches(text, matcher)
        for start, end in _sentences(text, uncut):
            first = start
            while first < end:
                stop = min(first + core, end)
                while stop < end and uncut[stop]:
                    stop += 1
                left, right = max(first - MARGIN, start), min(stop + MARGIN, end)
                if not text[left:right].isspace():
                    yield Passage(text[left:right], owner, positions[left:right], range(first - left, stop - left))
                first = stop


def _inside_matches(text: str, matcher: Matcher | None) -> np.ndarray:
    """[characters + 1]: whether a cut before each character would divide a match."""
    if matcher is None or not len(matches := matcher([text])):
        return np.zeros(len(text) + 1, bool)
    matches = matches[winners(matches)]
    return covered(matches["start"] + 1, matches["end"], len(text) + 1)


def _sentences(text: str, uncut: np.ndarray) -> Iterator[tuple[int, int]]:
    """The bounds of each short line and of each sentence of a long one, without the white space around them."""

    def split(ending: re.Pattern[str], start: int, end: int) -> Iterator[tuple[int, int]]:
        cuts = [each.end() for each in ending.finditer(text, start, end) if each["end"] and not uncut[each.end()]]
        for first, stop in pairwise([start, *cuts, end]):
            if piece := text[first:stop].lstrip():
                yield stop - len(piece), stop - len(piece) + len(piece.rstrip())

    for start, end in split(LINE_END, 0, len(text)):
        yield from split(SENTENCE_END, start, end) if end - start > SHORT else [(start, end)]


def _unwrapped(text: str) -> str:
    """With a GAP for each line break that only the width of a page put there, and for the spaces around it."""
    spaced = text.splitlines(keepends=True)
    lines = [line.strip() for line in spaced]
    for index in _wrapped_lines(lines):
        blank = " " if LATIN_LETTERS.match(lines[index][-1] + lines[index + 1][0]) else ""
        before, after = spaced[index : index + 2]
        spaced[index] = (before.rstrip() + blank).ljust(len(before), GAP)
        spaced[index + 1] = after.lstrip().rjust(len(after), GAP)
    return "".join(spaced)


def _wrapped_lines(lines: Sequence[str]) -> Iterator[int]:
    """Those that go on in the next: full lines of prose that lead to a sentence's end, and those of an even block."""
    for _, group in groupby(range(len(lines)), lambda index: bool(lines[index])):
        *indices, last = group  # of a paragraph
        widths = {len(lines[index]) for index in indices}
        is_block = len(widths) == 1 and min(widths) >= max(LONGER_THAN_NAMES, len(lines[last]) + 1)
        reaches_stop = False
        for index in reversed(indices):
            line, following = lines[index : index + 2]
            neighbour = max(len(following), len(lines[index - 1]) if index else 0)
            is_full = len(line) >= max(MIN_WRAPPED, FULL_SHARE * neighbour)
            reaches_stop = is_full and (reaches_stop or bool(STOP.search(line[:-1] + following)))
            is_prose = len(line) >= LONGER_THAN_NAMES or PUNCTUATION.search(line + following[:-1])
            if (is_block or (reaches_stop and is_prose)) and not STOP.match(line[-1]):
                yield index
