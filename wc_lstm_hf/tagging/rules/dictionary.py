"""A typed dictionary: words that are, may be, or never are entities, applied without retraining."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...corpora.dictionaries import MODES, read_dictionary, write_dictionary
from ...corpora.text_files import FilePath
from ...models.folding import standard_folding, to_codes
from ...models.kernels import kernel
from ...models.lexicon import Lexicon, check_lengths
from ...models.vocabulary import bounds_of


class Rule(NamedTuple):
    type: str
    mode: str


@kernel
def _is_latin(code: int) -> bool:
    """A folded letter or digit."""
    return 97 <= code <= 122 or 48 <= code <= 57 or (0xDF <= code <= 0x24F and code != 0xF7)


@kernel
def _choose(matches: np.ndarray, codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The matches that cut no Latin word. Of those that overlap the longest wins, and then the leftmost."""
    inside_word = np.zeros(len(codes) + 1, np.bool_)
    for position in range(1, len(codes)):
        inside_word[position] = _is_latin(codes[position - 1]) and _is_latin(codes[position])
    for bound in bounds:
        inside_word[bound] = False
    taken, chosen = np.zeros(len(codes), np.bool_), np.zeros(len(matches), np.bool_)
    for match in np.argsort(matches[:, 0] - matches[:, 1], kind="mergesort"):
        start, end = matches[match, 0], matches[match, 1]
        # What is taken is no shorter than this match, so it can only overlap it at one of its ends.
        if not (inside_word[start] or inside_word[end] or taken[start] or taken[end - 1]):
            taken[start:end] = chosen[match] = True
    return chosen


class Dictionary:
    """Words with a type and a mode. Width and letter case are ignored; digits and script are not.

    force: a match is that entity. hint: a match raises that type's score. block: a match is never an entity.
    """

    def __init__(self, source: Any = (), **options: Any) -> None:
        """Takes what `update` takes."""
        self._folding = standard_folding(digits=False)
        self._entries: dict[str, tuple[str, Rule]] = {}  # by folded word
        self._compiled: tuple[Lexicon, list[Rule]] | None = None
        self.update(source, **options)

    def update(
        self,
        source: "FilePath | Dictionary | Mapping[str, str | list[str]] | Iterable[tuple[str, ...]]",
        *,
        mode: str = "force",
        **reading: Any,
    ) -> None:
        """Merge in a file, another dictionary, {word: type}, {type: [words]}, or (word, type[, mode]) entries.

        They replace earlier entries for the same words. `reading` is `type`, `column` and `encoding`, for a file.
        """
        if isinstance(source, str | os.PathLike):
            entries = read_dictionary(source, mode=mode, **reading)
        elif reading:
            raise TypeError(f"{', '.join(reading)} only applies to a dictionary file.")
        elif isinstance(source, Mapping):
            pairs = ([(w, key) for w in v] if isinstance(v, list) else [(key, v)] for key, v in source.items())
            entries = [(word, kind, mode) for group in pairs for word, kind in group]
        else:
            rows = ((entry, "") if isinstance(entry, str) else entry for entry in source)
            entries = [(word, kind, own_mode[0] if own_mode else mode) for word, kind, *own_mode in rows]
        rules = {pair: _checked_rule(*pair) for pair in {entry[1:] for entry in entries}}
        words = [word.strip() for word, _, _ in entries]
        origin = source if isinstance(source, str | os.PathLike) else "The dictionary"
        added: dict[str, tuple[str, Rule]] = {}
        for folded, word, entry in zip(self._folding.fold_all(words), words, entries, strict=True):
            other, rule = added.setdefault(folded, (word, rules[entry[1:]]))
            if rule != rules[entry[1:]]:
                raise ValueError(
                    f"{origin} gives {other!r} as {' '.join(rule)} and {word!r} as {' '.join(entry[1:])}. "
                    "They match the same text, since width and case are ignored: keep one."
                )
        if "" in added:
            raise ValueError("A dictionary word is empty.")
        check_lengths(added)
        self._entries.update(added)
        self._compiled = None

    def add(self, word: str, type: str = "", mode: str = "force") -> None:
        self.update([(word, type, mode)])

    def remove(self, word: str) -> None:
        if word not in self:
            raise KeyError(word)
        del self._entries[self._folding(word.strip())]
        self._compiled = None

    def save(self, path: FilePath) -> None:
        write_dictionary(path, list(self))

    def __contains__(self, word: str) -> bool:
        return self._folding(word.strip()) in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        return ((word, rule.type, rule.mode) for word, rule in self._entries.values())

    def compile(self) -> tuple[Lexicon, list[Rule]]:
        """A lexicon that numbers the words by their rule, and the rules. Kept until the next change."""
        if self._compiled is None:
            rules = list(dict.fromkeys(rule for _, rule in self._entries.values()))
            numbers = {rule: number for number, rule in enumerate(rules)}
            pairs = ((folded, numbers[rule]) for folded, (_, rule) in self._entries.items())
            self._compiled = Lexicon.from_pairs(pairs, len(rules)), rules
        return self._compiled

    def match(self, texts: Sequence[str]) -> tuple[np.ndarray, list[Rule]]:
        """[matches, 3]: start and end in the concatenated texts, and a number in the list of rules."""
        lexicon, rules = self.compile()
        codes, bounds = self._folding.table[to_codes("".join(texts))], bounds_of(texts)
        matches = lexicon.find(codes, bounds)
        chosen = _choose(matches, codes, bounds)
        if {"hint", "block"} <= {rule.mode for rule in rules}:  # a hint may be overruled, so it displaces no block
            modes = np.array([rule.mode for rule in rules])[matches[:, 2]]
            firm = modes != "hint"
            chosen[firm] |= _choose(matches[firm], codes, bounds) & (modes[firm] == "block")
        return matches[chosen], rules

    def blocked(self, text: str) -> list[tuple[int, int]]:
        matches, rules = self.match([text])
        return [(start, end) for start, end, number in matches.tolist() if rules[number].mode == "block"]


def _checked_rule(kind: str, mode: str) -> Rule:
    if mode not in MODES:
        raise ValueError(f"A dictionary's mode is one of {', '.join(MODES)}, not {mode!r}.")
    if mode != "block" and not (isinstance(kind, str) and kind.strip()):
        raise ValueError(f"A {mode} entry of a dictionary needs a type, and got {kind!r}.")
    return Rule("" if mode == "block" else kind.strip(), mode)
