"""Text to the embedding rows of its characters and lexicon words. Needs neither torch nor transformers."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from .checkpoint_format import (
    FIRST_ROW,
    FORMAT_VERSION,
    SKIPPED,
    UNKNOWN_ROW,
    check_format_version,
    check_same_checkpoint,
)
from .folding import CODE_POINTS, GAPS, Folding, default_folding, look_alikes, to_codes
from .kernels import lean_kernel
from .lexicon import Lexicon, check_lengths

VOCABULARY_FILE, LEXICON_FILE = "vocabulary.json", "lexicon.txt"
WORD_INPUTS = ("forward_word_ids", "backward_word_ids")  # the words that end, and that start, at each character
NEVER_KNOWN = "\uffff"  # a noncharacter; it stands in for lone surrogates, which the Rust tokenizer rejects


def bounds_of(texts: Sequence[str]) -> np.ndarray:
    """Where each text starts in their concatenation, and where the last ends."""
    return np.array([0, *accumulate(map(len, texts))])


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _extended(characters: str, more: Iterable[str]) -> str:
    return characters + "".join(sorted(set(more) - {*characters, NEVER_KNOWN, *map(chr, range(0xD800, 0xE000))}))


@lean_kernel
def _fill_slots(matches: np.ndarray, words: np.ndarray) -> None:
    """`words` is [2, characters, slots]: those that end, and that start, at each character, shortest first."""
    for direction in range(2):
        for index in range(len(matches)):  # in this order each character meets its words from short to long
            match = index if direction else len(matches) - 1 - index
            position = matches[match, 0] if direction else matches[match, 1] - 1
            slot = 0
            while slot < words.shape[2] - 1 and words[direction, position, slot] != 0:
                slot += 1
            words[direction, position, slot] = matches[match, 2]  # the last slot goes to the longest


@dataclass(frozen=True)
class Vocabulary:
    characters: str = field(repr=False)  # folded, in the order of their rows from FIRST_ROW
    folding: Folding
    lexicon: Lexicon  # folded words to rows
    slots: int  # how many words a character can hold in each direction
    identity: str  # stays the same when words are added, as the weights still fit

    @classmethod
    def build(
        cls,
        texts: Iterable[str],
        words: Sequence[str] = (),
        rows: Sequence[int] | None = None,
        *,
        slots: int = 4,
        folding: Folding | None = None,
    ) -> "Vocabulary":
        """Know the characters of `texts`, and give `words[i]` the row `FIRST_ROW + rows[i]`, or one of its own.

        Of words that fold alike the first counts. Words of one character never match, as in the paper.
        """
        if slots < 2:
            raise ValueError(f"The shortest and the longest word need a slot each; got slots={slots}.")
        folding = folding or default_folding()
        characters = _extended(" ", folding("".join(texts)))
        pairs: dict[str, int] = {}
        for index, word in enumerate(folding.fold_all(list(words))):
            if len(word) > 1:
                pairs.setdefault(word, FIRST_ROW + (len(pairs) if rows is None else rows[index]))
        check_lengths(pairs)
        size = FIRST_ROW + (len(pairs) if rows is None else max(rows, default=-1) + 1)
        lexicon = Lexicon.from_pairs(pairs.items(), size)
        return cls(characters, folding, lexicon, slots, _checksum(characters + folding.sources + lexicon.text))

    def with_words(self, words: Iterable[str]) -> "Vocabulary":
        """New words share the row of a word without a vector, so the model needs no resizing."""
        if isinstance(words, str):
            raise TypeError("Expected a list of words, got one string.")
        added = {word: UNKNOWN_ROW for word in self.folding.fold_all(list(words)) if len(word) > 1}
        check_lengths(added)
        return replace(self, lexicon=Lexicon.from_pairs((added | self.lexicon.pairs()).items(), self.lexicon.size))

    def with_characters(self, folded: Iterable[str]) -> "Vocabulary":
        """New characters take rows after the others, so this is another model's vocabulary."""
        characters = _extended(self.characters, folded)
        return replace(self, characters=characters, identity=_checksum(self.identity + characters))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.characters, self.folding, self.lexicon, self.slots, self.identity)

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """The character that each look-alike is read as, unless the model has learned the look-alike itself."""
        known = set(self.characters)
        return {source: target for source, target in look_alikes().items() if source not in known}

    @cached_property
    def character_rows(self) -> np.ndarray:
        """The row of every code point."""
        rows = np.full(CODE_POINTS, UNKNOWN_ROW, np.int32)
        rows[to_codes(self.characters)] = FIRST_ROW + np.arange(len(self.characters))
        rows[to_codes(self.folding.sources)] = rows[to_codes(self.folding.targets)]
        rows[list(map(ord, self.stand_ins))] = rows[list(map(ord, self.stand_ins.values()))]
        return rows

    def encode(self, texts: Sequence[str], mark_gaps: bool = False) -> dict[str, np.ndarray]:
        """The model's inputs by name, each with one row for every character of the concatenated texts.

        With `mark_gaps`, for the model's `forward`, words match across gaps, whose own word ids are SKIPPED.
        """
        codes, bounds = to_codes("".join(texts)), bounds_of(texts)
        if mark_gaps and any(map(GAPS.search, texts)):
            gaps = [bounds[index] + gap.start() for index, text in enumerate(texts) for gap in GAPS.finditer(text)]
            words = self._words(np.delete(codes, gaps), bounds - np.searchsorted(gaps, bounds))
            words = np.insert(words, gaps - np.arange(len(gaps)), SKIPPED, axis=1)
        else:
            words = self._words(codes, bounds)
        return {"input_ids": self.character_rows[codes].astype(np.int64), **dict(zip(WORD_INPUTS, words, strict=True))}

    def _words(self, codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        words = np.zeros((2, len(codes), self.slots), np.int64)
        _fill_slots(self.lexicon.find(self.folding.table.take(codes), bounds), words)
        return words

    def save(self, folder: Path, prefix: str = "") -> tuple[Path, Path]:
        fields = {
            "format_version": FORMAT_VERSION,
            "identity": self.identity,
            "slots": self.slots,
            "lexicon_checksum": _checksum(self.lexicon.text),
            "characters": self.characters,
            "folding": [self.folding.sources, self.folding.targets],
        }
        vocabulary_file, lexicon_file = folder / (prefix + VOCABULARY_FILE), folder / (prefix + LEXICON_FILE)
        vocabulary_file.write_text(json.dumps(fields, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
        lexicon_file.write_text(self.lexicon.text, encoding="utf-8")
        return vocabulary_file, lexicon_file

    @classmethod
    def load(cls, vocabulary_file: Path, lexicon_file: Path, config_file: Path | None = None) -> "Vocabulary":
        """With a model's `config_file`, also check that this is the vocabulary of that model."""
        try:
            fields = json.loads(vocabulary_file.read_text(encoding="utf-8"))
            check_format_version(fields["format_version"])
            lexicon = Lexicon(lexicon_file.read_text(encoding="utf-8", errors="replace"))
            self = cls(fields["characters"], Folding(*fields["folding"]), lexicon, fields["slots"], fields["identity"])
            intact = _checksum(lexicon.text) == fields["lexicon_checksum"]
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise OSError(f"{vocabulary_file} is truncated or damaged ({error}).") from error
        if not intact:
            raise OSError(f"{lexicon_file} is truncated, edited or from another checkpoint; add_words extends it.")
        check_same_checkpoint(vocabulary_file, self.identity, config_file)
        return self
