"""What every source of rules gives the decoder, and the one rule for matches that overlap."""

from collections.abc import Callable, Sequence

import numpy as np

from ...models.kernels import kernel

MATCH = np.dtype(
    [
        ("start", np.int64),  # in the concatenated texts
        ("end", np.int64),
        ("type", object),
        ("mode", "U6"),
        ("least", np.float64),  # the lowest log probability that the model may give a preferred match
    ]
)

# An array of every MATCH in some texts, overlapping or not. Several matchers combine by concatenating their arrays.
Matcher = Callable[[Sequence[str]], np.ndarray]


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
