"""A typed dictionary: words and patterns that are, may be, or never are entities, applied without retraining."""

import os
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, count
from math import log
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...checkpoints import replacing
from ...corpora.dictionaries import INVISIBLE, Entry, Meaning, Word, read_dictionary, typed_words, write_dictionary
from ...corpora.example import DEFAULT_MODE, MODES
from ...corpora.text_files import FilePath
from ...models.folding import Folding, default_folding, standard_folding, to_codes
from ...models.lexicon import Lexicon, check_lengths
from ...models.schemes import OUTSIDE
from ...models.vocabulary import bounds_of
from .matching import MATCH, cuts_a_word
from .patterns import Patterns, check_linear, with_inline_flags
from .steering import check_hint

# The model may veto a preferred match that it finds too unlikely. Each character makes a match by chance rarer, and
# each further word of that type and length makes it commoner. In log probabilities, chosen on dev sets:
TRUST_PER_CHARACTER, DOUBT_PER_LOG_WORDS, NEVER_VETOED = 7.0, 2.0, log(0.2)
MAX_RECENT = 1000  # changed words that are searched on their own, so that a change need not rebuild the whole index
_LOCK = threading.RLock()  # for all dictionaries, which can then be pickled. Matching takes it only after a change


class Rule(NamedTuple):
    """What a word means. Words share it, as there may be millions."""

    type: str
    mode: str
    length: int  # 0 for a pattern


class Layer(NamedTuple):
    """Words numbered by their rules. A later layer overrides an earlier one's match of the same characters."""

    folding: Folding
    lexicon: Lexicon


class Index(NamedTuple):
    """It never changes, so threads can go on with an older one."""

    layers: list[Layer]
    rules: np.ndarray  # a MATCH for each rule
    patterns: Patterns | None


Forms = list[tuple[Any, int]]  # words as they were listed, each with the number of its rule
REMOVED = Rule("", "", 0)


class Dictionary:
    """Words with a type and a mode. Width, letter case and script are ignored. Safe to change while threads tag.

    prefer: a match is that entity, unless the model knows the type and sees a longer name or an ordinary word.
    force: a match is that entity. hint: a match raises that type's score. block: a match is never an entity.

    A compiled regular expression may stand wherever a word does.
    """

    def __init__(self, source: Any = (), **options: Any) -> None:
        """Takes what `update` takes."""
        self._entries: dict[Any, int] = {}  # the number of the rule for each key, a folded word or a pattern
        self._spellings: dict[Any, Forms] = {}  # for the few keys that were listed otherwise, or in several scripts
        self._patterns: dict[Any, None] = {}  # those of its keys that are patterns, in order
        self._numbers = {REMOVED: 0}
        self._counts = Counter[int]()  # the entries of each rule
        self._model_types: list[str] | None = None
        self._unchecked: set[tuple[str, str]] = set()  # the types and modes that came with a checkpoint
        self._settled: list[Layer] = []
        self._recent: set[Word] = set()  # keys that changed after `_settled` was built
        self._index: Index | None = None
        self.update(source, **options)

    @classmethod
    def of_checkpoint(cls, path: FilePath) -> "Dictionary":
        """Its types go unchecked, so that the checkpoint always opens."""
        (words, meanings, lines), self = read_dictionary(path), cls()
        self._unchecked = set(meanings)
        self._add_entries(words, meanings, lines, path)
        return self

    def update(
        self,
        source: "FilePath | Dictionary | Mapping[Any, Any] | Iterable[Word | tuple[Any, ...]]",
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
            self._add_entries(*read_dictionary(source, mode=mode, type=type, **reading), source)
            return
        if reading:
            raise TypeError(f"Unexpected {', '.join(reading)}. Only a dictionary file takes column and encoding.")
        if is_table(source):
            raise TypeError('Expected entries, but got a table. Pass its columns: zip(data["word"], data["type"]).')
        rows: Iterable[Any] = typed_words(source.items()) if isinstance(source, Mapping) else source
        entries = [_entry(row, type or "", mode) for row in rows]
        self._add_entries([entry[0] for entry in entries], [entry[1:] for entry in entries])

    def add(self, word: Word, type: str = "", mode: str = DEFAULT_MODE) -> None:
        self.update([(word, type, mode)])

    def remove(self, word: Word) -> None:
        with _LOCK:
            if word not in self:
                raise KeyError(word)
            self._forget(key := _key(word))
            del self._entries[key]
            self._note_changes([key])

    def save(self, path: FilePath) -> None:
        for pattern in list(self._patterns):
            check_linear(pattern, "The dictionary cannot be saved")
        with replacing(Path(path)) as staged:
            write_dictionary(staged, self)

    def __contains__(self, word: Word) -> bool:
        return _key(word) in self._entries

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __len__(self) -> int:
        with _LOCK:
            return self._counts.total()

    def __iter__(self) -> Iterator[Entry]:
        with _LOCK:
            entries, spellings, rules = self._entries.copy(), self._spellings.copy(), list(self._numbers)
        forms = (form for entry in entries.items() for form in spellings.get(entry[0], [entry]))
        return ((word, *rules[number][:2]) for word, number in forms)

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
        layers, rules, patterns = self._index or self._build_index()
        codes, bounds = to_codes("".join(texts)), bounds_of(texts)
        found = np.empty((0, 3), np.int64)
        for folding, lexicon in layers:
            if len(later := lexicon.find(folding.table[codes], bounds)):
                key = np.array([len(codes) + 1, 1, 0])  # one number for each start and end
                found = np.concatenate([found[~np.isin(found @ key, later @ key)], later]) if len(found) else later
        if patterns and (more := list(patterns.find(texts))):
            found = np.concatenate([found, more])
        if len(found):
            found = found[(found[:, 2] != 0) & ~cuts_a_word(found[:, :2], codes, bounds)]
        matches = rules[found[:, 2]]
        matches["start"], matches["end"] = found[:, 0], found[:, 1]
        if patterns:  # whose matches have no one length
            lengths, unknown = found[:, 1] - found[:, 0], np.isnan(matches["least"])
            matches["least"][unknown] = _least_log_probability(lengths[unknown], 1)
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

    def _add_entries(
        self, words: list[Any], stated: list[Meaning], lines: Sequence[int] = (), file: FilePath | None = None
    ) -> None:
        """All of them or, after an error, none. There may be millions, so as little as possible is done for each."""
        if not words:
            return
        meanings = {pair: _checked_meaning(*pair) for pair in dict.fromkeys(stated)}

        def place(index: int) -> str:
            return f"{file}:{lines[index]}" if file else "The dictionary"

        @cache
        def number_of(given: Meaning, length: int) -> int:
            return self._numbers.setdefault(Rule(*meanings[given], length), len(self._numbers))

        texts, patterns = words, {}
        if re.Pattern in set(map(type, words)):
            patterns = {at: with_inline_flags(word) for at, word in enumerate(words) if isinstance(word, re.Pattern)}
            texts = ["" if at in patterns else word for at, word in enumerate(words)]
        check_lengths(texts)
        keys: list[Any] = default_folding(digits=False)("\0".join(texts)).split("\0")  # a cleaned word holds no NUL
        for at, pattern in patterns.items():
            keys[at] = words[at] = pattern
            if file:
                check_linear(pattern, place(at))

        with _LOCK:
            for label, mode in meanings.values():
                self._check_type(label, mode, self._model_types)
            numbers = list(map(number_of, stated, map(len, texts)))
            added = dict(zip(keys, numbers, strict=True))
            unusual = set(compress(keys, map(ne, keys, words)))
            places = list(compress(count(), map(unusual.__contains__, keys))) if unusual else []
            if len(keys) - len(places) > len(added) - len(unusual):  # other words are repeated, and may disagree
                unusual.update(compress(keys, map(ne, map(added.get, keys), numbers)))
                places = list(compress(count(), map(unusual.__contains__, keys)))
            spellings: dict[Any, Forms] = {key: [] for key in unusual}
            for at in places:
                if not (forms := spellings[keys[at]]) or self._is_new_form(words[at], numbers[at], forms, place(at)):
                    forms.append((words[at], numbers[at]))
                    added[keys[at]] = forms[0][1]
            for key in self._entries.keys() & added.keys():
                self._forget(key)
            self._counts.update(added.values())
            self._counts.update(number for forms in spellings.values() for _, number in forms[1:])
            self._entries.update(added)
            self._spellings.update(spellings)
            self._patterns.update(dict.fromkeys(patterns.values()))
            self._note_changes(added)

    def _is_new_form(self, word: Word, number: int, forms: Forms, place: str) -> bool:
        """A source may give each script of a word its own meaning, but not each width or case."""
        fold = standard_folding(digits=False)
        for other, other_number in forms:
            if not isinstance(word, str) or fold(other) == fold(word):
                if other_number != number:
                    first, second = (" ".join(list(self._numbers)[each][:2]) for each in (other_number, number))
                    raise ValueError(
                        f"{place} gives {word!r} as {second}, after {other!r} as {first}. "
                        "They match the same text, whatever its width and case: keep one."
                    )
                return False
        return True

    def _forget(self, key: Word) -> None:
        """All but its place among the entries."""
        self._counts.subtract(number for _, number in self._spellings.pop(key, [(key, self._entries[key])]))
        self._patterns.pop(key, None)

    def _note_changes(self, folded: Collection[Word]) -> None:
        if self._settled and len(self._recent) + len(folded) <= MAX_RECENT:
            self._recent.update(folded)
        else:
            self._settled, self._recent = [], set()
        self._index = None

    def _build_index(self) -> Index:
        with _LOCK:
            if self._index is None:
                self._settled = self._settled or self._layers(self._entries)
                recent = self._layers({key: self._entries.get(key, 0) for key in self._recent if isinstance(key, str)})
                rules = [
                    (0, 0, label, mode, _least_log_probability(length or np.nan, self._counts[number] or 1), 1)
                    for (label, mode, length), number in self._numbers.items()
                ]
                patterns = Patterns({key: self._entries[key] for key in self._patterns}) if self._patterns else None
                self._index = Index(self._settled + recent, np.array(rules, MATCH), patterns)
            return self._index

    def _layers(self, entries: dict[Any, int]) -> list[Layer]:
        """One that ignores script, and one that does not, for a word that is listed in several."""
        if self._patterns:
            entries = {key: number for key, number in entries.items() if key not in self._patterns}
        fold = standard_folding(digits=False)
        listed = (self._spellings[key] for key in entries.keys() & self._spellings.keys())
        disputed = (forms for forms in listed if len(forms) > 1 and len({number for _, number in forms}) > 1)
        own_script = {fold(word): number for forms in disputed for word, number in forms}
        return [
            Layer(folding, Lexicon.from_pairs(numbers.items(), len(self._numbers)))
            for folding, numbers in [(default_folding(digits=False), entries), (fold, own_script)]
            if numbers
        ]


def is_table(value: object) -> bool:
    """Such as a DataFrame or a Dataset, whose iteration gives its headings or its rows."""
    return hasattr(type(value), "columns") or hasattr(type(value), "column_names")


def cleaned(word: str) -> str:
    """As a file's reader would give it. No text would match the padding, or a byte-order mark."""
    return INVISIBLE.sub("", word).strip()


def _key(word: Word) -> Word:
    return default_folding(digits=False)(cleaned(word)) if isinstance(word, str) else with_inline_flags(word)


def _entry(row: Any, label: str, mode: str) -> Entry:
    """`label` and `mode` serve a row that has none."""
    if isinstance(row, str | re.Pattern):
        row = row, label
    if isinstance(row, Mapping) or not (isinstance(row, Collection) and len(row) in (2, 3)):
        raise TypeError(f"A dictionary's entry is a word, (word, type) or (word, type, mode), not {row!r}.")
    word, own_label, mode, *_ = *row, mode
    text = word.pattern if isinstance(word, re.Pattern) else cleaned(word) if isinstance(word, str) else None
    if not (text and isinstance(text, str)):
        raise ValueError(f"A dictionary word is empty or not a string: {word!r}.")
    return text if isinstance(word, str) else word, own_label or label, mode


def _least_log_probability(length: Any, words: int) -> Any:
    return np.minimum(DOUBT_PER_LOG_WORDS * log(words) - TRUST_PER_CHARACTER * length, NEVER_VETOED)


def _checked_meaning(label: str, mode: str) -> tuple[str, str]:
    if mode not in MODES:
        raise ValueError(f"A dictionary's mode is one of {', '.join(MODES)}, not {mode!r}.")
    if mode != "block" and not (isinstance(label, str) and label.strip()):
        raise ValueError(f"A {mode} entry of a dictionary needs a type, and got {label!r}.")
    return "" if mode == "block" else label.strip(), mode
