"""Texts with their labels inside them: {{PER:李雷}}, YEDDA's [@李雷#PER*], or 李雷/nr."""

import re
from collections.abc import Iterator, Mapping

from ...models.schemes import OUTSIDE
from ..example import UNLABELLED, Draft, RawSpan
from ..problems import Problems
from ..text_files import blocks
from .tagged_tokens import TaggedTokens, join_tokens, normal_tag, read_tagged

BRACES = re.compile(r"(?P<open>\{\{(?P<label>[^\s:{}]+):)|\}\}")
YEDDA = re.compile(r"(?P<open>\[[@$])|#(?P<label>[^#*\[\]\n]+)\*\]")
# The People's Daily corpus brackets the words of a compound, and starts a line with its id.
SLASHED = re.compile(r"(?P<open>\[)?(?P<word>.+)/(?P<tag>[A-Za-z][-.\w]*)(?:\]/?(?P<compound>\w+))?")
LINE_ID = re.compile(r"^\d{8}(-\d+){3}/m")
UNPAIRED = "lines whose marks do not pair up"

Words = list[re.Match[str]]


def find_markup(content: str) -> re.Pattern[str] | None:
    return next((each for each in (BRACES, YEDDA) if any(mark["label"] for mark in each.finditer(content))), None)


def read_marked_up(content: str, markup: re.Pattern[str], name: str, problems: Problems) -> Iterator[Draft]:
    for number, line in _lines(content):
        place = f"{name}:{number}"
        spans, opened, removed, stray = [], [], 0, False
        for mark in markup.finditer(line):
            position, removed = mark.start() - removed, removed + len(mark[0])
            if mark["open"]:
                opened.append((position, mark))
            elif opened:
                start, opening = opened.pop()
                # "[$" opens a suggestion of YEDDA's, which nobody has confirmed.
                label = UNLABELLED if opening[0] == "[$" else mark["label"] or opening["label"]
                spans.append(RawSpan(start, position, label))
            else:
                stray = True
        if opened or stray:
            problems.error(UNPAIRED, f"{place}: {line[:80]!r}")
        yield Draft(place, markup.sub("", line), spans)


def is_slashed(content: str) -> bool:
    sample = content[:5000].split()
    return sum(len(item) < 200 and bool(SLASHED.fullmatch(item)) for item in sample) > len(sample) / 2


def read_slashed(content: str, name: str, label_map: Mapping[str, str], problems: Problems) -> Iterator[Draft]:
    """The tags may be parts of speech, so a `label_map` that names any types picks those and drops the rest."""
    sentences = {}
    for number, line in _lines(content):
        items = LINE_ID.sub("", line).split()
        if untagged := [item for item in items if not SLASHED.fullmatch(item)]:
            problems.error("lines with a word that has no /tag", f"{name}:{number}: {untagged[0][:80]!r}")
        elif items:
            sentences[number] = list(filter(None, map(SLASHED.fullmatch, items)))
    sentences = _whole_texts(sentences, name)
    tags = {tag for words in sentences.values() for word in words for tag in (word["tag"], word["compound"]) if tag}
    if all(map(normal_tag, tags)):
        return read_tagged([_tagged_tokens(name, *sentence) for sentence in sentences.items()], problems)
    picked = set(label_map) if set(label_map.values()) - {OUTSIDE} else tags - {"o", OUTSIDE}
    if picked == tags and not label_map:
        raise ValueError(
            f"{name}: no word is tagged /o, so the tags may be parts of speech: {' '.join(sorted(tags)[:50])}. "
            "Pick the entity types, as in --label-map nr=PER,ns=LOC,nt=ORG"
        )
    for tag in sorted(tags - picked - {"o", OUTSIDE}):
        problems.note("tags that --label-map does not name, read as no entity", f"{name}: /{tag}")
    return (_draft(f"{name}:{number}", words, picked, problems) for number, words in sentences.items())


def _lines(content: str) -> Iterator[tuple[int, str]]:
    return ((number, line.rstrip()) for block in blocks(enumerate(content.split("\n"), 1)) for number, line in block)


def _whole_texts(lines: dict[int, Words], name: str) -> dict[int, Words]:
    """A text is a line or, where each word has a line as in a column file, the lines up to an empty one."""
    runs: dict[int, Words] = {}
    for number, words in lines.items():
        if number - 1 not in lines:
            run = runs[number] = []
        run += words
    longer = [number for number, words in lines.items() if len(words) > 1]
    if longer and 2 * len(longer) < len(lines) and 1 < len(runs) < len(lines):
        raise ValueError(
            f"{name}:{longer[0]}: most lines have one word/tag, but this has several. Give each word a line of its "
            "own or, if each line is a whole text, remove the empty lines"
        )
    return lines if longer else runs


def _tagged_tokens(name: str, line: int, words: Words) -> TaggedTokens:
    tokens, tags = [word["word"] for word in words], [normal_tag(word["tag"]) or "" for word in words]
    return TaggedTokens(name, [line] * len(words), tokens, tags)


def _draft(place: str, words: Words, picked: set[str], problems: Problems) -> Draft:
    text, starts = join_tokens([word["word"] for word in words], word_level=True)
    spans, opened = [], []
    for start, word in zip(starts, words, strict=False):
        opened += [start] if word["open"] else []
        spans.append(RawSpan(start, start + len(word["word"]), word["tag"]))
        if word["compound"] and opened:
            spans.append(RawSpan(opened.pop(), spans[-1].end, word["compound"]))
        elif word["compound"]:
            problems.error(UNPAIRED, f"{place}: {word[0][:80]!r}")
    if opened:
        problems.error(UNPAIRED, f"{place}: [{text[opened[0] :][:80]}")
    return Draft(place, text, [span for span in spans if span.label in picked])
