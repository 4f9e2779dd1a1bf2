"""A typed dictionary: words that are, may be, or never are entities, applied without retraining."""

import os
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import log
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...checkpoints import replacing
from ...corpora.dictionaries import (
    DEFAULT_MODE,
    INVISIBLE,
    MODES,
    Entry,
    read_dictionary,
    typed_words,
    write_dictionary,
)
from ...corpora.text_files import FilePath
from ...models.folding import Folding, default_folding, standard_folding, to_codes
from ...models.lexicon import Lexicon, check_lengths
from ...models.schemes import OUTSIDE
from ...models.vocabulary import bounds_of
from .matching import MATCH
from .steering import check_hint

# The model may veto a preferred match that it finds too unlikely. Each character makes a match by chance rarer, and
# each further word of that type and length makes it commoner. In log probabilities, chosen on dev sets:
TRUST_PER_CHARACTER, DOUBT_PER_LOG_WORDS, NEVER_VETOED = 7.0, 2.0, log(0.2)
MAX_RECENT = 1000  # changed words that are searched on their own, so that a change need not rebuild the whole index
LATIN = np.array([bool(re.match("[0-9a-zß-öø-ɏ]", chr(code))) for code in range(0x251)])  # folded letters and digits
_LOCK = threading.RLock()  # for all dictionaries, which can then be pickled. Matching takes it only after a change


class Rule(NamedTuple):
    """What a word means. Words share it, as there may be millions."""

    type: str
    mode: str
    length: int


class Layer(NamedTuple):
    """Words numbered by their rules. A later layer overrides an earlier one's match of the same characters."""

    folding: Folding
    lexicon: Lexicon


REMOVED = Rule("", "", 0)


class Dictionary:
    """Words with a type and a mode. Width, letter case and script are ignored. Safe to change while threads tag.

    prefer: a match is that entity, unless the model knows the type and sees a longer name or an ordinary word.
    force: a match is that entity. hint: a match raises that type's score. block: a match is never an entity.
    """

    def __init__(self, source: Any = (), **options: Any) -> None:
        """Takes what `update` takes."""
        # By folded word: its spelling and its rule's number, and then those of its listed forms in another script.
        self._entries: dict[str, tuple[Any, ...]] = {}
        self._numbers = {REMOVED: 0}
        self._counts = Counter[int]()  # the entries of each rule
        self._model_types: list[str] | None = None
        self._unchecked: set[tuple[str, str]] = set()  # the types and modes that came with a checkpoint
        self._settled: list[Layer] = []
        self._recent: set[str] = set()  # folded words that changed after `_settled` was built
        self._index: tuple[list[Layer], np.ndarray] | None = None
        self.update(source, **options)

    @classmethod
    def of_checkpoint(cls, path: FilePath) -> "Dictionary":
        """Its types go unchecked, so that the checkpoint always opens."""
        entries, self = read_dictionary(path), cls()
        self._unchecked = {(label, mode) for _, label, mode in entries}
        self._add_entries(entries, str(path))
        return self

    def update(
        self,
        source: "FilePath | Dictionary | Mapping[str, str | Collection[str]] | Iterable[str | tuple[str, ...]]",
        *,
        mode: str = DEFAULT_MODE,
        type: str | None = None,
        **reading: Any,
    ) -> None:
        """Merge in a file, another dictionary, {word: type}, {type: words}, words, or (word, type[, mode]) entries.

        They replace earlier entries for the same words. `type` is for words that have none, and `reading` is `column`
        and `encoding`, for a file.
        """
        if isinstance(source, str | os.PathLike):
            self._add_entries(read_dictionary(source, mode=mode, type=type, **reading), str(source))
            return
        if reading:
            raise TypeError(f"Unexpected {', '.join(reading)}. Only a dictionary file takes column and encoding.")
        if is_table(source):
            raise TypeError('Expected entries, but got a table. Pass its columns: zip(data["word"], data["type"]).')
        rows: Iterable[Any] = typed_words(source.items()) if isinstance(source, Mapping) else source
        self._add_entries([_entry(row, type or "", mode) for row in rows], "The dictionary")

    def add(self, word: str, type: str = "", mode: str = DEFAULT_MODE) -> None:
        self.update([(word, type, mode)])

    def remove(self, word: str) -> None:
        with _LOCK:
            if word not in self:
                raise KeyError(word)
            self._counts.subtract(self._entries.pop(_folded(word))[1::2])
            self._note_changes([_folded(word)])

    def save(self, path: FilePath) -> None:
        with replacing(Path(path)) as staged:
            write_dictionary(staged, self)

    def __contains__(self, word: str) -> bool:
        return _folded(word) in self._entries

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __len__(self) -> int:
        with _LOCK:
            return self._counts.total()

    def __iter__(self) -> Iterator[Entry]:
        with _LOCK:
            entries, rules = list(self._entries.values()), list(self._numbers)
        return ((word, *rules[number][:2]) for entry in entries for word, number in _forms(entry))

    @property
    def types(self) -> list[str]:
        """Those that it gives to matches."""
        return list(dict.fromkeys(rule.type for rule in self._rules() if rule.mode in ("prefer", "force")))

    def check_types(self, model_types: list[str]) -> None:
        """Against those of the model that uses this dictionary, now and whenever words are added."""
        with _LOCK:
            for rule in self._rules():
                self._check_type(rule.type, rule.mode, model_types)
            self._model_types = model_types

    def match(self, texts: Sequence[str]) -> np.ndarray:
        """A `Matcher`. No match cuts a run of Latin letters and digits."""
        layers, rules = self._index or self._build_index()
        codes, bounds = to_codes("".join(texts)), bounds_of(texts)
        found = np.empty((0, 3), np.int64)
        for folding, lexicon in layers:
            if len(later := lexicon.find(folding.table[codes], bounds)):
                key = np.array([len(codes) + 1, 1, 0])  # one number for each start and end
                found = np.concatenate([found[~np.isin(found @ key, later @ key)], later]) if len(found) else later
        if len(found):
            is_latin = LATIN.take(standard_folding(digits=False).table[codes], mode="clip")
            inside_word = np.zeros(len(codes) + 1, bool)
            inside_word[1:-1] = is_latin[:-1] & is_latin[1:]
            inside_word[bounds] = False
            found = found[(found[:, 2] != 0) & ~inside_word[found[:, :2]].any(1)]
        matches = rules[found[:, 2]]
        matches["start"], matches["end"] = found[:, 0], found[:, 1]
        return matches

    def _rules(self) -> list[Rule]:
        with _LOCK:
            return [rule for rule, number in self._numbers.items() if self._counts[number]]

    def _check_type(self, label: str, mode: str, model_types: list[str] | None) -> None:
        if mode == "block" or (label, mode) in self._unchecked or label in (model_types or ()):
            return
        spellings = {known.casefold(): known for known in model_types or ()}
        if label.upper() == OUTSIDE:
            raise ValueError("O is a tag, not a dictionary type. For a word that is never an entity, use block.")
        if label[:2] in ("B-", "I-") or (re.match("(?i)[BIMESLU][-_]", label) and label[2:].casefold() in spellings):
            raise ValueError(f"{label} is a tag, not a dictionary type. Write {label[2:]}.")
        if label in MODES:
            raise ValueError(f'{label} is a mode, not a type. Write mode="{label}", or spell the type {label.upper()}.')
        if known := spellings.get(label.casefold()):
            raise ValueError(f"The dictionary has the type {label}, which the model spells {known}.")
        if mode == "hint" and model_types is not None:
            check_hint(label, model_types)

    def _add_entries(self, entries: Sequence[Entry], origin: str) -> None:
        """All of them or, after an error, none."""
        if not entries:
            return
        meanings = {pair: _checked_meaning(*pair) for pair in dict.fromkeys(entry[1:] for entry in entries)}
        for word, _, _ in entries:
            if not (isinstance(word, str) and word.strip()):
                raise ValueError(f"A dictionary word is empty or not a string: {word!r}.")
        words = [word.strip() for word, _, _ in entries]
        check_lengths(words)

        @cache
        def number_of(given: tuple[str, str], length: int) -> int:
            return self._numbers.setdefault(Rule(*meanings[given], length), len(self._numbers))

        with _LOCK:
            for label, mode in meanings.values():
                self._check_type(label, mode, self._model_types)
            added: dict[str, tuple[Any, ...]] = {}
            for folded, word, entry in zip(default_folding(digits=False).fold_all(words), words, entries, strict=True):
                number = number_of(entry[1:], len(word))
                if folded not in added:
                    added[folded] = word, number
                elif self._is_new_form(word, number, added[folded], origin):
                    added[folded] += word, number
            for folded in self._entries.keys() & added:
                self._counts.subtract(self._entries[folded][1::2])
            self._counts.update(number for entry in added.values() for number in entry[1::2])
            self._entries.update(added)
            self._note_changes(added)

    def _is_new_form(self, word: str, number: int, entry: tuple[Any, ...], origin: str) -> bool:
        """A source may give each script of a word its own meaning, but not each width or case."""
        fold = standard_folding(digits=False)
        for other, other_number in _forms(entry):
            if fold(other) == fold(word):
                if other_number != number:
                    first, second = (" ".join(list(self._numbers)[each][:2]) for each in (other_number, number))
                    raise ValueError(
                        f"{origin} gives {other!r} as {first} and {word!r} as {second}. "
                        "They match the same text, since width and case are ignored: keep one."
                    )
                return False
        return True

    def _note_changes(self, folded: Collection[str]) -> None:
        if self._settled and len(self._recent) + len(folded) <= MAX_RECENT:
            self._recent.update(folded)
        else:
            self._settled, self._recent = [], set()
        self._index = None

    def _build_index(self) -> tuple[list[Layer], np.ndarray]:
        """The layers, and a MATCH for each rule. Neither ever changes, so threads can go on with an older index."""
        with _LOCK:
            if self._index is None:
                self._settled = self._settled or self._layers(self._entries)
                recent = self._layers({folded: self._entries.get(folded, ("", 0)) for folded in self._recent})
                rules = [
                    (0, 0, rule.type, rule.mode, _least_log_probability(rule.length, self._counts[number] or 1))
                    for rule, number in self._numbers.items()
                ]
                self._index = self._settled + recent, np.array(rules, MATCH)
            return self._index

    def _layers(self, entries: Mapping[str, tuple[Any, ...]]) -> list[Layer]:
        """One that ignores script, and one that does not, for a word that is listed in several."""
        fold = standard_folding(digits=False)
        any_script = [(folded, entry[1]) for folded, entry in entries.items()]
        disputed = (entry for entry in entries.values() if len(entry) > 2 and len(set(entry[1::2])) > 1)
        own_script = [(fold(word), number) for entry in disputed for word, number in _forms(entry)]
        return [
            Layer(folding, Lexicon.from_pairs(pairs, len(self._numbers)))
            for folding, pairs in [(default_folding(digits=False), any_script), (fold, own_script)]
            if pairs
        ]


def is_table(value: object) -> bool:
    """Such as a DataFrame or a Dataset, whose iteration gives its headings or its rows."""
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def cleaned(word: str) -> str:
    """As a file's reader would give it. No text would match the padding, or a byte-order mark."""
    return INVISIBLE.sub("", word).strip()


def _folded(word: str) -> str:
    return default_folding(digits=False)(cleaned(word))


def _entry(row: Any, label: str, mode: str) -> Entry:
    """`label` and `mode` serve a row that has none."""
    if isinstance(row, str):
        return cleaned(row), label, mode
    if isinstance(row, Mapping) or not (isinstance(row, Collection) and len(row) in (2, 3)):
        raise TypeError(f"A dictionary's entry is a word, (word, type) or (word, type, mode), not {row!r}.")
    word, own_label, mode, *_ = *row, mode
    return cleaned(word) if isinstance(word, str) else word, own_label or label, mode


def _forms(entry: tuple[Any, ...]) -> Iterator[tuple[str, int]]:
    return zip(entry[::2], entry[1::2], strict=True)


def _least_log_probability(length: int, words: int) -> float:
    return min(DOUBT_PER_LOG_WORDS * log(words) - TRUST_PER_CHARACTER * length, NEVER_VETOED)


def _checked_meaning(label: str, mode: str) -> tuple[str, str]:
    if mode not in MODES:
        raise ValueError(f"A dictionary's mode is one of {', '.join(MODES)}, not {mode!r}.")
    if mode != "block" and not (isinstance(label, str) and label.strip()):
        raise ValueError(f"A {mode} entry of a dictionary needs a type, and got {label!r}.")
    return "" if mode == "block" else label.strip(), mode
