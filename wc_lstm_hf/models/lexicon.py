"""Words mapped to numbers, many to one, and the search for all of them in a text."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from .folding import to_codes
from .kernels import lean_kernel, lean_kernel_part

MAX_WORD_LENGTH = 256  # bounds the work that one character can cause
TAB, NEWLINE = 9, 10
ROOT, NO_WORD = -1, -1

# The trie is one open-addressed hash table of (parent, character), and a node is its own slot in that table.
# A million words build in a tenth of a second, so no compiled form is saved.


@lean_kernel_part
def _edge(parent: int, code: int) -> int:
    return (parent + 2) << 21 | code


@lean_kernel_part
def _slot(edges: np.ndarray, edge: int) -> int:
    """Where `edge` is, or the free slot where it belongs."""
    last = len(edges) - 1
    slot = (edge * -7046029254386353131 >> 32) & last  # Fibonacci hashing
    while edges[slot] != 0 and edges[slot] != edge:
        slot = (slot + 1) & last
    return slot


@lean_kernel
def _fill_trie(codes: np.ndarray, edges: np.ndarray, numbers: np.ndarray) -> None:
    node, line = ROOT, 0
    for code in codes:
        if TAB <= code <= NEWLINE:
            if node != ROOT:
                numbers[node] = line
            node, line = ROOT, line + (code == NEWLINE)
        else:
            edge = _edge(node, code)
            node = _slot(edges, edge)
            edges[node] = edge


@lean_kernel
def _find(codes: np.ndarray, bounds: np.ndarray, edges: np.ndarray, numbers: np.ndarray, found: np.ndarray) -> int:
    """Fill `found` as far as it goes, and return the number of matches."""
    count = 0
    for text in range(len(bounds) - 1):
        for start in range(bounds[text], bounds[text + 1]):
            node = ROOT
            for last in range(start, bounds[text + 1]):
                node = _slot(edges, _edge(node, codes[last]))
                if edges[node] == 0:
                    break
                if numbers[node] != NO_WORD:
                    if count < len(found):
                        found[count, 0], found[count, 1], found[count, 2] = start, last + 1, numbers[node]
                    count += 1
    return count


def check_lengths(words: Iterable[str]) -> None:
    if len(longest := max(words, key=len, default="")) > MAX_WORD_LENGTH:
        raise ValueError(f"A word may have {MAX_WORD_LENGTH} characters; {longest[:20]!r}… has {len(longest)}.")


class Lexicon:
    """Line n of `text` holds the words of number n, separated by tabs.

    One string, because `datasets` fingerprints and copies that hundreds of times faster than a dict.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Lexicon, (self.text,)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, int]], size: int) -> "Lexicon":
        """`pairs` are distinct folded words that pass `check_lengths`, with their numbers, which are below `size`."""
        lines: list[list[str]] = [[] for _ in range(size)]
        for word, number in pairs:
            lines[number].append(word)
        return cls("".join("\t".join(words) + "\n" for words in lines))

    def pairs(self) -> dict[str, int]:
        lines = self.text.split("\n")
        return {word: number for number, line in enumerate(lines) if line for word in line.split("\t")}

    @cached_property
    def size(self) -> int:
        """How many numbers there are, used or not."""
        return self.text.count("\n")

    @cached_property
    def _trie(self) -> tuple[np.ndarray, np.ndarray]:
        slots = 1 << len(self.text).bit_length()  # separators take no slot, so some always stay free
        edges, numbers = np.zeros(slots, np.int64), np.full(slots, NO_WORD, np.int32)
        _fill_trie(to_codes(self.text), edges, numbers)
        return edges, numbers

    def find(self, codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """[matches, 3]: start, end and number of every word within a text `codes[bounds[i]:bounds[i + 1]]`, sorted."""
        room = len(codes)
        while (count := _find(codes, bounds, *self._trie, found := np.empty((room, 3), np.int64))) > room:
            room = count
        return found[:count]
