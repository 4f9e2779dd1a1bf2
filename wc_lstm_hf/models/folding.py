"""Folding of width, case, digits, white space and script, one code point for one, so that offsets never move."""

import sys
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

CODE_POINTS = sys.maxunicode + 1


def to_codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def to_text(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


class Folding:
    """Replaces each character of `sources` by the one at the same place in `targets`."""

    def __init__(self, sources: str = "", targets: str = "") -> None:
        self.sources, self.targets = sources, targets

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Folding, (self.sources, self.targets)

    @cached_property
    def table(self) -> np.ndarray:
        table = np.arange(CODE_POINTS, dtype=np.uint32)
        table[to_codes(self.sources)] = to_codes(self.targets)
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
