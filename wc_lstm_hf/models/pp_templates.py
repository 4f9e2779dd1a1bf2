"""CRF++ feature templates, the built-in ones among them, expanded without building a string.

A feature is known by a 64-bit polynomial hash of the string that CRF++ would build, such as "U01:通过/prep". The hash
of a concatenation follows from the hashes of its parts, so each cell is read once however many templates use it.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .folding import to_codes
from .kernels import kernel
from .pp_columns import COLUMNS, PAPER_COLUMNS, Columns

MACRO = re.compile(r"%x\[(-?\d+),(\d+)\]")
MAX_ROW_OFFSET = 100
BASE = np.uint64(0x9E3779B97F4A7C15)  # odd, and with its bits well mixed

# The built-in templates, in shorthand: "left pos@-1" joins `left` with the previous word's `pos`.
WINDOW = range(-2, 3)
# The paper gives the window and the two kinds of template, but does not list its composite ones.
PAPER = [
    *(f"{column}@{row}" for column in PAPER_COLUMNS for row in WINDOW),
    *(f"{column}@{row} {column}@{row + 1}" for column in ("word", "pos") for row in WINDOW[:-1]),
    *("word pos", "word left", "pos left", "pos@1 left", "left right", "left after", "pos right", "right after"),
]
# Without a person's marks, the end of a phrase has to be inferred from what lies before and after it.
CONTEXT = [
    *(f"{column}@{row}" for column in ("word", "pos") for row in WINDOW),
    *("pos@-1 pos", "pos pos@1", "word@-1 word", "word word@1", "word pos", "word pos@1", "word pos@-1"),
    *("class@-1 class class@1", "class class@1 class@2", "first", "last", "first@1", "last@-1"),
    *("right", "after", "opener right", "right class class@1", "opener distance", "class distance"),
    *("opener word", "opener word@1", "opener pos", "opener pos@1", "opener last", "opener class class@1"),
    *("opener behind", "opener ahead", "opener verb", "opener closer", "opener class closer"),
    *("behind", "ahead", "behind class@1", "class ahead", "behind ahead", "class closer"),
    *("word ahead", "word closer", "outer opener class", "outer word", "outer class class@1"),
    *("opener_pos", "opener_pos class class@1", "opener_pos before class", "opener final", "opener before final class"),
    *("opener_pos behind", "opener_pos ahead", "opener_pos right", "opener_pos pos@1", "opener_pos class closer"),
    *("class", "class@1", "class class@1", "class@-1 class"),
]
DEFAULT_TEMPLATES = {"paper": PAPER, "context": CONTEXT}


class Template(NamedTuple):
    """`literals` has the text before each macro, and after the last one."""

    literals: list[str]
    macros: list[tuple[int, int]]  # (row relative to the word, column)


def parse_template(line: str) -> Template:
    if line.startswith("B") and "%" in line:
        raise ValueError(f"{line!r}: a B template cannot have macros here; use a plain B, and U for the macros")
    literals = MACRO.split(line)[::3]
    if not line.startswith(("U", "B")) or any("%" in literal for literal in literals):
        raise ValueError(f"{line!r} is not a template such as U01:%x[-1,0]/%x[0,1] or B")
    macros = [(int(row), int(column)) for row, column in MACRO.findall(line)]
    if any(abs(row) > MAX_ROW_OFFSET for row, _ in macros):
        raise ValueError(f"{line!r}: a macro can look at most {MAX_ROW_OFFSET} rows away")
    return Template(literals, macros)


class Templates:
    """The lines of a template file, without its comments."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(lines)
        parsed = [parse_template(line) for line in self.lines]
        self.unigrams = [template for template in parsed if template.literals[0].startswith("U")]
        if not self.unigrams:
            raise ValueError("There is no unigram template, such as U01:%x[0,0].")
        self.transitions = len(self.unigrams) < len(parsed)
        self._macros = np.array([macro for t in self.unigrams for macro in t.macros], np.int64).reshape(-1, 2)
        self._macro_bounds = np.cumsum([0, *(len(template.macros) for template in self.unigrams)])
        self._literals = hash_strings([literal for template in self.unigrams for literal in template.literals])
        self.width = int(self._macros[:, 1].max(initial=0)) + 1  # the number of columns that a sentence needs
        reach = int(np.abs(self._macros[:, 0]).max(initial=0))
        self._margins = hash_strings([f"_B{offset:+}" for offset in range(-reach, reach + 1)])

    def keys(self, sentences: Sequence[Columns]) -> tuple[np.ndarray, np.ndarray]:
        """The features as [words, templates] hashes, and the [sentences + 1] bounds of each sentence's words."""
        for columns in sentences:
            if len(columns) < self.width or len(set(map(len, columns))) > 1:
                lengths = [len(column) for column in columns]
                raise ValueError(f"The templates need {self.width} columns of equal length, but got lengths {lengths}.")
        bounds = np.cumsum([0, *(len(columns[0]) for columns in sentences)])
        cells = hash_strings(list(chain.from_iterable(s[column] for column in range(self.width) for s in sentences)))
        cells = cells.reshape(self.width, bounds[-1], 2)
        return _expand(cells, bounds, self._macros, self._macro_bounds, self._literals, self._margins), bounds


def default_templates(name: str) -> Templates:
    lines = []
    for number, shorthand in enumerate(DEFAULT_TEMPLATES[name]):
        cells = (cell.partition("@") for cell in shorthand.split())
        macros = (f"%x[{row or 0},{COLUMNS.index(column)}]" for column, _, row in cells)
        lines.append(f"U{number:02}:{'/'.join(macros)}")
    return Templates([*lines, "B"])


def hash_strings(strings: list[str]) -> np.ndarray:
    """[strings, 2]: each string's hash, and the factor by which appending it multiplies a hash."""
    return _hash_runs(to_codes("".join(strings)), np.fromiter(map(len, strings), np.int64, len(strings)))


@kernel
def _hash_runs(points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    hashes = np.empty((len(lengths), 2), np.uint64)
    start = 0
    for index, length in enumerate(lengths):
        value, factor = np.uint64(0), np.uint64(1)
        for position in range(start, start + length):
            value = (value + np.uint64(points[position] + 1)) * BASE
            factor *= BASE
        hashes[index, 0], hashes[index, 1] = value, factor
        start += length
    return hashes


@kernel
def _expand(
    cells: np.ndarray,
    bounds: np.ndarray,
    macros: np.ndarray,
    macro_bounds: np.ndarray,
    literals: np.ndarray,
    margins: np.ndarray,
) -> np.ndarray:
    keys = np.empty((bounds[-1], len(macro_bounds) - 1), np.uint64)
    for sentence in range(len(bounds) - 1):
        first, last = bounds[sentence], bounds[sentence + 1] - 1
        for word in range(first, last + 1):
            for template in range(keys.shape[1]):
                key = literals[macro_bounds[template] + template, 0]
                for macro in range(macro_bounds[template], macro_bounds[template + 1]):
                    row, column = word + macros[macro, 0], macros[macro, 1]
                    overshoot = row - min(max(row, first), last)
                    if overshoot:
                        margin = len(margins) // 2 + overshoot
                        key = key * margins[margin, 1] + margins[margin, 0]
                    else:
                        key = key * cells[column, row, 1] + cells[column, row, 0]
                    key = key * literals[macro + template + 1, 1] + literals[macro + template + 1, 0]
                keys[word, template] = key
    return keys
