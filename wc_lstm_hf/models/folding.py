"""How a text is read, with offsets that never move: the gaps to skip, and the folding of one code point to another."""

import re
import sys
import unicodedata
from functools import cache, cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

CODE_POINTS = sys.maxunicode + 1
SIMPLIFIED_FILE = Path(__file__).with_name("simplified.txt")
# The radicals that stand for a whole character, and that NFKC leaves alone or turns into a rare variant.
RADICALS = (
    "⺁⺄⺈⺊⺌⺍⺎⺒⺓⺜⺝⺟⺠⺧⺩⺫⺬⺶⺻⺼⻁⻄⻅⻆⻉⻋⻏⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻬⻮⻰⻱⻳⼾⾭",
    "厂乙刀卜小小兀巳幺日月母民牛王目示羊聿肉虎西见角贝车邑長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齿龙龜龟户青",
)

INVISIBLE = r"\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"  # with joiners and marks of direction
VISIBLE = rf"[^\s{INVISIBLE}]"
# What WC-LSTM skips: an invisible character, or the one space between two lone characters, as in 王 小 明.
# The conditions come after the character, so that the search runs quickly over all other text.
GAPS = re.compile(
    rf"[{INVISIBLE} \xa0\u3000](?:(?<!\s)|(?<={VISIBLE}.)(?<!{VISIBLE}{VISIBLE}.)(?={VISIBLE}(?!{VISIBLE})))"
)


def to_codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def to_text(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


@cache
def look_alikes() -> dict[str, str]:
    """The radicals and compatibility ideographs that PDFs put for the characters that look the same."""
    blocks = map(chr, chain(range(0x2F00, 0x2FD6), range(0xF900, 0xFB00), range(0x2F800, 0x2FA1E)))
    unified = {source: target for source in blocks if (target := unicodedata.normalize("NFKC", source)) != source}
    return unified | dict(zip(*RADICALS, strict=True))


class Folding:
    """Replaces each character of `sources` by the one at the same place in `targets`, and look-alikes before that."""

    def __init__(self, sources: str = "", targets: str = "") -> None:
        self.sources, self.targets = sources, targets

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Folding, (self.sources, self.targets)

    @cached_property
    def table(self) -> np.ndarray:
        table = np.arange(CODE_POINTS, dtype=np.uint32)
        table[to_codes(self.sources)] = to_codes(self.targets)
        table[list(map(ord, look_alikes()))] = table[list(map(ord, look_alikes().values()))]
        return table

    def __call__(self, text: str) -> str:
        return to_text(self.table[to_codes(text)])

    def fold_all(self, words: list[str]) -> list[str]:
        """Fold many words in one pass. Where white space is folded, no word keeps a tab or a line break."""
        folded, ends = self("".join(words)), np.cumsum([0, *map(len, words)]).tolist()
        return [folded[start:end] for start, end in pairwise(ends)]


@cache
def standard_folding(digits: bool = True, variants: tuple[str, str] = ("", "")) -> Folding:
    """Half width, lower case, one kind of space, 0 for each digit if `digits`, and `variants` (sources, targets)."""
    pairs = dict(zip(*variants, strict=True))
    for source in map(chr, range(0x10000)):
        narrow = chr(ord(source) - 0xFEE0) if "！" <= source <= "～" else source
        target = " " if narrow.isspace() else "0" if digits and "0" <= narrow <= "9" else narrow.lower()
        if target != source and len(target) == 1:
            pairs[source] = target
    return Folding("".join(pairs), "".join(pairs.values()))


@cache
def default_folding(digits: bool = True) -> Folding:
    """The standard folding, and each traditional character to its simplified form."""
    _, traditional, simplified = SIMPLIFIED_FILE.read_text(encoding="utf-8").splitlines()
    return standard_folding(digits, (traditional, simplified))
