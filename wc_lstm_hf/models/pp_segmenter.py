"""Raw text to words and parts of speech, by jieba."""

import re
from functools import lru_cache
from typing import NamedTuple

from .pp_columns import PREPOSITIONS, fold

PAPER_TAGS = {"p": "prep", "c": "conj", "nz": "n"}
# Words of jieba's that a phrase starts or ends inside, with the parts of speech of their two halves.
SPLITS = (
    (
        re.compile(r"(?!终于|至于|鉴于)(.+)(于)|(来|源|出|取|选)(自)|(.+)(向|往)(?<=[走转迁飞前开送运通流投推]\w)"),
        "v",
        "prep",
    ),
    (re.compile(r"(?!正在|现在|存在|所在|实在|自在|潜在|内在|外在|旨在)(\w+)(在)"), "v", "prep"),
    (re.compile(r"([在对为与于以由从向将被])(此|其|之|这|该|他|我|人)"), "prep", "r"),
)
UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")


class Words(NamedTuple):
    """White space is no word."""

    words: list[str]  # folded
    pos: list[str]
    offsets: list[tuple[int, int]]


def segment(text: str) -> Words:
    import rjieba  # it loads its dictionary on import, which users of other models should not wait for

    result, start = Words([], [], []), 0
    for piece in rjieba.tag(UNPAIRED_SURROGATE.sub("\ufffd", fold(text))):
        for word, tag in _refine(*piece):
            if not word.isspace():
                result.words.append(word)
                result.pos.append(tag)
                result.offsets.append((start, start + len(word)))
            start += len(word)
    return result


def tag_word(word: str) -> str:
    """The part of speech of a word that somebody else segmented: that of its last part."""
    return ["punc", *segment(word).pos][-1]


@lru_cache(maxsize=1 << 16)
def _refine(word: str, tag: str) -> tuple[tuple[str, str], ...]:
    if word not in PREPOSITIONS:
        for pattern, *tags in SPLITS:
            if match := pattern.fullmatch(word):
                return tuple(zip(filter(None, match.groups()), tags, strict=True))
    return ((word, "punc" if tag == "x" and not word.isalnum() else PAPER_TAGS.get(tag, tag)),)
