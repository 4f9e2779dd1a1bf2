"""What every source of rules gives the decoder, and the one rule for matches that overlap."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ...models.folding import standard_folding
from ...models.kernels import kernel

MATCH = np.dtype(
    [
        ("start", np.int64),  # in the concatenated texts
        ("end", np.int64),
        ("type", object),
        ("mode", "U6"),
        ("least", np.float64),  # the lowest log probability that the model may give a preferred match
        ("score", np.float64),  # of the entity that it becomes
    ]
)
NO_MATCHES = np.empty(0, MATCH)
LATIN = np.array([bool(re.match("[0-9a-zß-öø-ɏ]", chr(code))) for code in range(0x251)])  # folded letters and digits

# An array of every MATCH in some texts, overlapping or not.
Matcher = Callable[[Sequence[str]], np.ndarray]


def combined(matchers: Sequence[Matcher]) -> Matcher | None:
    """Where two of them match the same characters, the earlier one wins."""

    def match(texts: Sequence[str]) -> np.ndarray:
        found = [matches for matcher in matchers if len(matches := matcher(texts))]
        return np.concatenate(found) if len(found) > 1 else found[0] if found else NO_MATCHES

    return match if len(matchers) > 1 else next(iter(matchers), None)


def cuts_a_word(ranges: np.ndarray, codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Whether each of `ranges` [ranges, 2] starts or ends inside a run of Latin letters and digits."""
    is_latin = LATIN.take(standard_folding(digits=False).table[codes], mode="clip")
    inside_word = np.zeros(len(codes) + 1, bool)
    inside_word[1:-1] = is_latin[:-1] & is_latin[1:]
    inside_word[bounds] = False
    return inside_word[ranges].any(1)


@kernel
def _choose(starts: np.ndarray, ends: np.ndarray, order: np.ndarray) -> np.ndarray:
    taken, chosen = np.zeros(ends.max(), np.bool_), np.zeros(len(order), np.bool_)
    for match in order:
        # What is taken is no shorter than this match, so it can only overlap it at one of its ends.
        if not (taken[starts[match]] or taken[ends[match] - 1]):
            taken[starts[match] : ends[match]] = chosen[match] = True
    return chosen


def winners(matches: np.ndarray) -> np.ndarray:
    """Which matches apply. Of those that overlap the longest wins, and then the leftmost."""
    if len(matches) < 2:
        return np.ones(len(matches), bool)
    starts, ends = matches["start"].copy(), matches["end"].copy()
    chosen = _choose(starts, ends, np.lexsort((starts, starts - ends)))
    firm, blocks = matches["mode"] != "hint", matches["mode"] == "block"
    if blocks.any() and not firm.all():  # a hint may be overruled, so it displaces no block
        chosen[firm] |= winners(matches[firm]) & blocks[firm]
    return chosen


def covered(starts: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """[length]: whether each place lies in one of the ranges."""
    return (np.bincount(starts, minlength=length + 1) - np.bincount(ends, minlength=length + 1)).cumsum()[:-1] > 0
