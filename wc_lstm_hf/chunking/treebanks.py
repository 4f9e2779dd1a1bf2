"""Sentences with their prepositional phrases, read from the Sinica treebank or from Universal Dependencies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..corpora.example import Example
from ..corpora.formats.conllu import conllu_blocks
from ..corpora.text_files import numbered_lines
from ..models.pp_columns import PHRASE
from ..models.schemes import Span, outermost
from .treebanks_ud import Node, dependency_phrases

SINICA_LINE = re.compile(r"#[^\s[]*\[\d+\]\s*(?P<tree>.*\))#\s*(?P<mark>[^\s(]*)(?:\(\w+\))?")
SINICA_PIECE = re.compile(r"(?P<node>[^|()]+)\(|(?P<leaf>[^|()]+)|\)")


@dataclass(frozen=True, slots=True)
class ParsedSentence:
    """Words, their parts of speech and every phrase, nested ones too, counted in words."""

    words: tuple[str, ...]
    pos: tuple[str, ...]
    phrases: tuple[Span, ...]
    text: str  # the words in order, with any spaces between them

    def text_phrases(self) -> list[Span]:
        """Every phrase, counted in the characters of `text`."""
        starts, ends = [], [0]
        for word in self.words:
            starts.append(self.text.index(word, ends[-1]))
            ends.append(starts[-1] + len(word))
        return [Span(starts[start], ends[end], label) for start, end, label in self.phrases]

    def example(self) -> Example:
        return Example(self.text, tuple(outermost(self.text_phrases())))


def is_treebank(path: str | Path) -> bool:
    return bool({".conllu", ".parsed"} & {suffix.lower() for suffix in Path(path).suffixes})


def read_treebank(path: str | Path, encoding: str = "utf-8") -> list[ParsedSentence]:
    """Read Sinica trees from a `.parsed` file, or Universal Dependencies from a `.conllu` file."""
    if not is_treebank(path):
        raise ValueError(f"{path}: expected a treebank named *.conllu (Universal Dependencies) or *.parsed (Sinica)")
    read = _read_conllu if ".conllu" in Path(path).name.lower() else _read_sinica
    sentences = list(read(path, encoding))
    if not sentences:
        raise ValueError(f"{path}: no sentences")
    return sentences


def _read_sinica(path: str | Path, encoding: str) -> Iterator[ParsedSentence]:
    """Every PP node is a phrase. The mark after the tree is the sentence's last word."""
    for number, line in numbered_lines(path, encoding):
        if not line.strip():
            continue
        match = SINICA_LINE.fullmatch(line.strip())
        if not match or match["tree"].count("(") != match["tree"].count(")"):
            raise ValueError(f"{path}:{number}: expected a Sinica tree such as #1:1.[7] NP(Head:Nab:书)#。")
        words: list[str] = []
        pos, phrases, open_nodes = [], [], []
        for piece in SINICA_PIECE.finditer(match["tree"]):
            if piece["node"]:
                open_nodes.append((piece["node"].rpartition(":")[2], len(words)))
            elif piece["leaf"] and piece["leaf"].count(":") >= 2:
                *_, tag, word = piece["leaf"].split(":")
                words.append(word)
                pos.append(tag)
            elif piece["leaf"] or not open_nodes:
                raise ValueError(f"{path}:{number}: expected role:tag:word, found {piece[0]!r}")
            elif (node := open_nodes.pop())[0] == "PP":
                phrases.append(Span(node[1], len(words), PHRASE))
        if match["mark"]:
            words.append(match["mark"])
            pos.append("punc")
        yield ParsedSentence(tuple(words), tuple(pos), tuple(sorted(set(phrases))), "".join(words))


def _read_conllu(path: str | Path, encoding: str) -> Iterator[ParsedSentence]:
    """The parts of speech are the universal ones. `treebanks_ud` says what counts as a phrase."""
    for lines, rows, text in conllu_blocks(numbered_lines(path, encoding), str(path)):
        for number, cells in zip(lines, rows, strict=True):
            if not cells[6].isdecimal() or int(cells[6]) > len(rows):
                raise ValueError(f"{path}:{number}: expected word {cells[0]} with a head from 0 to {len(rows)}")
        if all(cells[3] == "_" for cells in rows):
            raise ValueError(f"{path}:{lines[0]}: phrases are found by the universal part of speech, in column 4")
        nodes = [Node(cells[1], cells[3].upper(), int(cells[6]) - 1, cells[7].lower()) for cells in rows]
        try:
            phrases = dependency_phrases(nodes)
        except ValueError as error:
            raise ValueError(f"{path}:{lines[0]}: {error}") from error
        yield ParsedSentence(tuple(node.word for node in nodes), tuple(node.pos for node in nodes), phrases, text)
