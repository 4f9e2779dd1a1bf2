"""Raw text to the columns that the chunker's templates read.

jieba finds the words and their parts of speech. The paper's five columns come first, then more that describe the way
from the preposition.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .folding import standard_folding

Columns = Sequence[Sequence[str]]  # one sentence: each column holds a value for every word

PHRASE = "PP"
NONE, YES = "N", "Y"
PAPER_COLUMNS = ("word", "pos", "left", "right", "after")
BEHIND_COLUMNS = ("opener", "opener_pos", "before", "outer", "distance", "behind")
AHEAD_COLUMNS = ("ahead", "verb", "closer", "final")
COLUMNS = (*PAPER_COLUMNS, "class", "first", "last", *BEHIND_COLUMNS, *AHEAD_COLUMNS)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PREPOSITIONS = word_set(
    "在 于 由 以 从 自 随 对 向 往 除 替 沿 按 依 据 经 被 把 将 为 与 和 同 跟 比 因 当 给 像 "
    "朝 距 离 凭 继 通过 透过 经过 经由 凭借 根据 依据 按照 依照 针对 对于 关于 有关 由于 因为 为了 除了 "
    "随着 沿着 直到 直至 自从"
)
POSTPOSITIONS = word_set(
    "上 下 中 内 外 里 前 后 间 时 起 旁 末 初 底 之上 之下 之中 之内 之外 之前 之后 之间 之时 之际 "
    "之初 以上 以下 以内 以外 以前 以后 以来 期间 当中 里面 在内 左右 时候 为止"
)
# One letter for each class of word, from the tags of the paper, jieba, Sinica and Universal Dependencies.
CLASS_OF_TAG = {
    "P": r"prep|p|P\d*|P\d+\[.*|ADP",
    "V": r"v|vd|vg|vi|V[A-L_].*|VERB",
    "A": r"d|dg|ad|D[a-k].*|ADV|AUX|SCONJ",
    "C": r"conj|c|C[ab].*|CC?ONJ",
    "J": r"a|b|z|A|ADJ",
    "L": r"f|Ng|Ncd.*",
    "M": r"m|q|mq|DM|Ne.*|Nf.*|NUM|DET",
    "R": r"r|Nh.*|PRON",
    "x": r"punc|PUNCT",
}
CLASS_OF_WORD = (
    dict.fromkeys(POSTPOSITIONS, "L")
    | dict.fromkeys("的之", "D")
    | dict.fromkeys(",:", ",")
    | dict.fromkeys("。;!?", ".")
    | {"、": "C"}
)
BREAKS = ",."
RULE = re.compile(r"P[^P,.L]*L|P[^P,.](?:[^P,.]*D)?[^P,.VA]*")
PATTERN_LENGTH = 4
DISTANCES = "012345667788889999999"
# The traditional characters of the function words that this package names, and their simplified forms.
VARIANTS = (
    "於從隨對據經過憑藉將為爲與當給離繼針關著裡裏後間時際內來雖則儘縱無論僅單",
    "于从随对据经过凭借将为为与当给离继针关着里里后间时际内来虽则尽纵无论仅单",
)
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


def fold(text: str) -> str:
    return standard_folding(variants=VARIANTS)(text)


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


@lru_cache(maxsize=1 << 16)
def classify(word: str, pos: str) -> tuple[str, str]:
    """The folded word, and its class: N for anything that is not listed."""
    word = fold(word)
    by_tag = next((name for name, pattern in CLASS_OF_TAG.items() if re.fullmatch(pattern, pos)), "N")
    return word, CLASS_OF_WORD.get(word, by_tag)


def object_start(phrase: str) -> int:
    """How many characters the preposition takes."""
    return 2 if fold(phrase[:2]) in PREPOSITIONS else 1


def rule_phrases(classes: Sequence[str]) -> list[tuple[int, int]]:
    """The rule-based baseline: (start, end) for each preposition.

    Before the next preposition, and within its clause, a phrase ends at the first postposition. Without one, it
    ends before the first verb or adverb that no 的 follows.
    """
    return [match.span() for match in RULE.finditer("".join(classes))]


def build_columns(
    words: Sequence[str], pos: Sequence[str], right_boundaries: Collection[int] | None = None
) -> list[Sequence[str]]:
    """One sentence's `COLUMNS`. Without the positions of `right_boundaries`, the rules propose them."""
    if len(words) != len(pos):
        raise ValueError(f"There are {len(words)} words but {len(pos)} parts of speech.")
    if not words:
        return [[] for _ in COLUMNS]
    folded, classes = zip(*map(classify, words, pos), strict=True)
    marks = {end - 1 for _, end in rule_phrases(classes)} if right_boundaries is None else set(right_boundaries)
    if not marks <= set(range(len(words))):
        raise ValueError(f"Right boundaries must be word positions below {len(words)}, not {sorted(marks)}.")
    right = [YES if position in marks else NONE for position in range(len(words))]
    left, nearest = [], NONE
    for word, word_class in zip(words, classes, strict=True):
        nearest = word if word_class == "P" else nearest
        left.append(nearest)
    return [
        words,
        pos,
        left,
        right,
        [NONE, *right][:-1],
        classes,
        [word[:1] for word in folded],
        [word[-1:] for word in folded],
        *zip(*_look_behind(folded, pos, classes), strict=True),
        *zip(*reversed(list(_look_ahead(folded, classes))), strict=True),
    ]


def _look_behind(words: Sequence[str], pos: Sequence[str], classes: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """`BEHIND_COLUMNS`. The opener is the last word that may be a preposition, whatever its tag says."""
    opener = opener_pos = before = outer = NONE
    start, pattern, crossed = 0, "", ""
    for position, (word, word_class) in enumerate(zip(words, classes, strict=True)):
        if word_class == "P" or (word in PREPOSITIONS and word_class != "C"):
            opener, opener_pos, outer = word, pos[position], NONE if crossed else opener
            before, start, pattern, crossed = classes[position - 1] if position else ",", position, "", ""
        elif word_class in BREAKS:
            pattern, crossed = "", ","
            if word_class == ".":
                opener = opener_pos = before = outer = NONE
        elif word_class != pattern[-1:]:
            pattern = pattern[1 - PATTERN_LENGTH :] + word_class
        distance = NONE if opener == NONE else DISTANCES[min(position - start, len(DISTANCES) - 1)]
        yield opener + crossed, opener_pos, before, outer + crossed, distance, "^" + pattern


def _look_ahead(words: Sequence[str], classes: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """`AHEAD_COLUMNS`, from the last word back. They describe the rest of the clause."""
    pattern, verb, closer, linker, final = ".", NONE, NONE, "", ""
    for word, word_class in zip(reversed(words), reversed(classes), strict=True):
        yield pattern, verb, closer + linker, final + "$"
        if word_class in BREAKS:
            pattern, verb, closer, linker, final = word_class, NONE, NONE, "", ""
            continue
        final = final or (word if word_class in "LD" else word_class)
        if word_class != pattern[0]:
            pattern = word_class + pattern[: PATTERN_LENGTH - 1]
        if word_class == "V":
            verb = word
        elif word_class == "L":
            closer, linker = word, ""
        elif word_class == "D":
            linker = word
