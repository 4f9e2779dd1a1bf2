"""Universal Dependencies' CoNLL-U, with any entity tags in its MISC column."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...models.schemes import OUTSIDE
from ..example import Draft
from ..problems import Problems
from ..text_files import blocks
from .tagged_tokens import TaggedTokens, find_tokens, join_tokens, normal_tag, read_tagged

WORD_LINE = re.compile(r"^1(\t[^\t\n]*){9}\t*$", re.MULTILINE)
NO_WORD = re.compile(r"\s*(#|\d+[-.]\d+\t|$)")  # comments, ranges and empty nodes
ENTITY_TAG = re.compile(r"(?:^|\|)(?:NER?|name|Entity)=([^|]*)", re.IGNORECASE)
FORM, MISC = 1, 9


class Block(NamedTuple):
    """One sentence."""

    lines: list[int]
    rows: list[list[str]]  # the ten cells of each word
    text: str  # the words in order, with the spaces between them


def conllu_blocks(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Block]:
    for block in blocks(lines):
        words = {number: line.strip().split("\t") for number, line in block if not NO_WORD.match(line)}
        for position, (number, cells) in enumerate(words.items(), 1):
            if len(cells) != 10:
                raise ValueError(f"{name}:{number}: expected 10 columns separated by tabs, found {len(cells)}")
            if cells[0] != str(position) or not cells[FORM]:
                raise ValueError(f"{name}:{number}: expected word {position} of a sentence")
        if rows := list(words.values()):
            text = next((line.partition("=")[2].strip() for _, line in block if re.match(r"# ?text ?=", line)), "")
            if find_tokens([row[FORM] for row in rows], text) is None:
                text = _spaced(rows)
            yield Block(list(words), rows, text)


def _spaced(rows: list[list[str]]) -> str:
    if any("SpaceAfter" in row[MISC] for row in rows):
        return "".join(row[FORM] + " " * ("SpaceAfter=No" not in row[MISC]) for row in rows).rstrip(" ")
    return join_tokens([row[FORM] for row in rows], word_level=True)[0]


def read_conllu(content: str, name: str, problems: Problems) -> Iterator[Draft]:
    sentences = []
    for lines, rows, text in conllu_blocks(enumerate(content.split("\n"), 1), name):
        tags = []
        for number, row in zip(lines, rows, strict=True):
            tag = normal_tag(match[1]) if (match := ENTITY_TAG.search(row[MISC])) else OUTSIDE
            if tag is None:
                problems.error("words whose entity is no tag such as B-PER", f"{name}:{number}: {row[MISC][:80]!r}")
            tags.append(tag or OUTSIDE)
        sentences.append(TaggedTokens(name, lines, [row[FORM] for row in rows], tags, text))
    return read_tagged(sentences, problems)
