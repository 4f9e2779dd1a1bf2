"""The fast interface: strings in, scored entities out."""

import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from inspect import signature
from itertools import starmap
from pathlib import Path
from typing import Any, TypedDict, overload

from ..checkpoints import DICTIONARY_FILE, check_output, checkpoint_files, is_export, locate, read_config, writing
from ..models.pp_columns import PHRASE
from ..models.schemes import Span
from .batching import STREAM_CHARACTERS, chunk_stream
from .decoding import ScoredSpans, best_readings, best_spans, nested_phrases
from .emitters import CharacterEmitter, Emitter
from .engines.loading import load_emitter
from .redaction import PERSON, THRESHOLD, Mention, find_mentions, generous_spans, replaced
from .rules.dictionary import Dictionary, cleaned, is_table
from .rules.identifiers import IDENTIFIERS, find_identifiers
from .rules.matching import Matcher, combined

Types = Iterable[str] | None  # one string is one type
Flag = bool | None  # None leaves it to the tagger's attribute
MAX_READINGS, MAX_READING_LENGTH = 1000, 4096
_CHANGING = threading.Lock()  # for adding words and for saving. One for all taggers, which can then be pickled


class Entity(TypedDict):
    entity_group: str
    word: str
    start: int
    end: int
    score: float


class Entities(list[Entity]):
    """A list of the entities in `text`, which a notebook shows highlighted."""

    __slots__ = ("text",)
    text: str

    @classmethod
    def of(cls, text: str, spans: ScoredSpans) -> "Entities":
        entities = cls(
            {"entity_group": label, "word": text[start:end], "start": start, "end": end, "score": score}
            for (start, end, label), score in spans.items()
        )
        entities.text = text
        return entities

    def _repr_html_(self) -> str:
        from .html import render_fragment

        spans = {Span(entity["start"], entity["end"], entity["entity_group"]): entity["score"] for entity in self}
        return render_fragment(self.text, spans)


class Reading(TypedDict):
    """One way to tag a whole text."""

    probability: float
    entities: Entities


class Tagger:
    """Safe to call from several threads, and to send to worker processes."""

    def __init__(self, emitter: Emitter, dictionary: Any = None, threshold: float = 0.0, threads: int | None = None):
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}.")
        self.emitter, self.threshold, self.threads = emitter, _checked_threshold(threshold), threads
        self.dictionary = dictionary
        self.folder: Path | None = None
        self.identifiers: Sequence[str] = ()  # the types that the built-in patterns find
        self._kept: list[str] | None = None
        self.nested = False  # for each call that does not say

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = "ner",
        *,
        dictionary: Any = None,
        threshold: float = 0.0,
        types: Types = None,
        identifiers: bool | None = None,
        threads: int | None = None,
        engine: str = "auto",
        device: str = "cpu",
        **hub_options: Any,
    ) -> "Tagger":
        """
        Args:
            model: "ner", "pp", a checkpoint's or an export's folder, or a Hub id.
            dictionary: A file, a mapping of word to type or a `Dictionary`, merged over the checkpoint's own.
            threshold: Leave out entities with a lower score.
            types: Leave out entities of any other type.
            identifiers: Whether patterns find phone numbers and the like. By default, as the checkpoint says.
            threads: By default, one for each core that the process may use.
            engine: "int8" or "float32" on the CPU, or "torch" or "bfloat16" on torch. "auto" is the fastest here.
            device: "cpu" or "cuda".
            hub_options: Such as `revision` and `token`.
        """
        known = {*signature(cls.from_pretrained).parameters, *signature(locate).parameters} - {"hub_options"}
        if unknown := hub_options.keys() - known:
            raise TypeError(f"from_pretrained has no keyword {min(unknown)!r}. It takes {', '.join(sorted(known))}.")
        folder = locate(model, **hub_options)
        if (folder / DICTIONARY_FILE).exists():
            given, dictionary = dictionary, Dictionary.of_checkpoint(folder / DICTIONARY_FILE)
            dictionary.update(() if given is None else given)
        tagger = cls(load_emitter(folder, engine, str(device)), dictionary, threshold, threads)
        if identifiers is not False:
            asked = IDENTIFIERS if identifiers else read_config(folder).get("identifiers") or ()
            tagger.identifiers = [name for name in asked if name not in map(str.upper, tagger.emitter.states.types)]
        tagger.folder, tagger.types = folder.absolute(), types
        return tagger

    @classmethod
    def from_model(cls, model: Any, tokenizer: Any, **options: Any) -> "Tagger":
        """Tag with a WC-LSTM that is in memory, on torch. Make a new tagger after training it further."""
        from .engines.torch import TorchEngine

        return cls(CharacterEmitter(TorchEngine(model), tokenizer.vocabulary), **options)

    @property
    def dictionary(self) -> Dictionary:
        return self._dictionary

    @dictionary.setter
    def dictionary(self, source: Any) -> None:
        dictionary = source if isinstance(source, Dictionary) else Dictionary(() if source is None else source)
        dictionary.check_types(self.emitter.states.types)
        self._dictionary = dictionary

    @property
    def types(self) -> list[str]:
        """Every type that can come out: those set, or else the model's, the identifiers, the dictionary's."""
        return list(self._kept or self._known_types())

    @types.setter
    def types(self, types: Types) -> None:
        self._kept = self._checked_types(types)

    @property
    def finds_nested(self) -> bool:
        """Whether `nested=True` is possible: for a chunker, and for a model that was trained on every level."""
        return bool(self.emitter.inner) or PHRASE in self.emitter.states.types

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, texts: str, threshold: float | None = None, *, types: Types = None, nested: Flag = None
    ) -> Entities: ...
    @overload
    def __call__(
        self, texts: Iterable[str], threshold: float | None = None, *, types: Types = None, nested: Flag = None
    ) -> list[Entities]: ...
    def __call__(
        self, texts: str | Iterable[str], threshold: float | None = None, *, types: Types = None, nested: Flag = None
    ) -> Entities | list[Entities]:
        """The entities of a text, or of each of many. A `score` is the probability of that exact span and type.

        With `nested`, each entity or phrase is followed by those inside it.
        `types` filters the result: without `nested`, a place inside an entity that is left out does not appear.
        """
        batch = [texts] if isinstance(texts, str) else list(checked_texts(texts))
        results = list(map(Entities.of, batch, self.spans(batch, threshold, types=types, nested=nested)))
        return results[0] if isinstance(texts, str) else results

    def spans(
        self, texts: Iterable[str], threshold: float | None = None, *, types: Types = None, nested: Flag = None
    ) -> list[ScoredSpans]:
        """Like calling the tagger on many texts, but each gives `{Span(start, end, label): score}`, in order."""
        threshold = self.threshold if threshold is None else _checked_threshold(threshold)
        kept = self._checked_types(types) or self._kept
        batch, nested = list(checked_texts(texts)), self.nested if nested is None else nested
        if nested and not self.finds_nested:
            raise ValueError("This model is flat, and finds no nested entities. Train one with --nested all.")
        find = partial(best_spans, emitter=self.emitter, matcher=self._matcher(), threads=self.threads)
        found = nested_phrases(find, batch) if nested and not self.emitter.inner else find(batch, nested=nested)
        if kept:
            found = [{span: score for span, score in spans.items() if span.label in kept} for spans in found]
        if threshold:
            return [{span: score for span, score in spans.items() if score >= threshold} for spans in found]
        return found

    def stream(
        self, texts: Iterable[str], characters: int = STREAM_CHARACTERS, *, types: Types = None, nested: Flag = None
    ) -> Iterator[Entities]:
        """Like calling the tagger, but holding only about `characters` of the texts at a time."""
        chunks, types = chunk_stream(checked_texts(texts), characters), self._checked_types(types)
        return (entities for chunk in chunks for entities in self(chunk, types=types, nested=nested))

    def n_best(self, text: str, count: int = 5) -> list[Reading]:
        """The `count` likeliest ways to tag a sentence or paragraph, best first, less any that a block rules out."""
        if not isinstance(text, str):
            raise TypeError(f"n_best takes one string, not a {type(text).__name__}.")
        if not 1 <= count <= MAX_READINGS or len(text) > MAX_READING_LENGTH:
            raise ValueError(f"n_best gives 1 to {MAX_READINGS} readings of up to {MAX_READING_LENGTH} characters.")
        readings = best_readings(text, self.emitter, self._matcher(), count)
        return [{"probability": probability, "entities": Entities.of(text, spans)} for probability, spans in readings]

    @overload
    def redact(self, texts: str, threshold: float = THRESHOLD, *, types: Types = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def redact(self, texts: Iterable[str], threshold: float = THRESHOLD, *, types: Types = None) -> list[str]: ...
    def redact(self, texts: str | Iterable[str], threshold: float = THRESHOLD, *, types: Types = None) -> Any:
        """A text, or each of many, with placeholders such as [PER_1]. It is no guarantee: some names are missed.

        `types` are by default people and all identifiers, whatever the tagger's own `types` and `threshold` are.
        """
        records = [[texts]] if isinstance(texts, str) else [[text] for text in checked_texts(texts)]
        results = [text for (text,) in self.redact_records(records, threshold, types=types)]
        return results[0] if isinstance(texts, str) else results

    def redact_records(
        self, records: Iterable[Iterable[str]], threshold: float = THRESHOLD, *, types: Types = None
    ) -> list[list[str]]:
        """Like `redact`, but the texts of each record share their names and placeholders."""
        batch = [list(checked_texts(record)) for record in records]
        return list(replaced(batch, self.mentions_to_hide(batch, threshold, types)))

    def mentions_to_hide(self, records: Sequence[Sequence[str]], threshold: float, types: Types) -> list[list[Mention]]:
        """What `redact_records` replaces in each text."""
        if types is None and PERSON not in (known := self._known_types()):
            raise ValueError(f"This tagger has no type {PERSON}. Name the types to hide, from: {', '.join(known)}")
        hidden = self._checked_types(types, IDENTIFIERS) or [PERSON, *IDENTIFIERS]
        choose = partial(generous_spans, hidden, _checked_threshold(threshold))
        texts, matcher = [text for record in records for text in record], self._matcher(hidden)
        found = best_spans(texts, self.emitter, matcher, self.threads, nested=True, choose=choose)
        return find_mentions(records, found, hidden)

    def add_words(self, words: Iterable[str]) -> None:
        """Add untyped words to the model's lexicon. They tell it where words end, and force nothing."""
        if not isinstance(self.emitter, CharacterEmitter):
            raise ValueError("This model has no lexicon.")
        words = list(map(cleaned, checked_texts(words)))
        with _CHANGING:  # threads that tag meanwhile go on with the old vocabulary
            self.emitter.vocabulary = self.emitter.vocabulary.with_words(words)

    def save_pretrained(self, folder: str | Path, overwrite: bool = False) -> None:
        """Save the checkpoint with the dictionary and the added words, in its own folder or an empty one.

        With `overwrite`, it replaces a model in any folder, and leaves the other files there.
        """
        if self.folder is None:
            raise ValueError("Save the model and its tokenizer with save_pretrained, and load the tagger from there.")
        folder = Path(folder)
        if folder.resolve() != self.folder.resolve():
            check_output(folder, overwrite, exporting=is_export(self.folder))
        with _CHANGING, writing(folder) as staged:
            for file in checkpoint_files(self.folder):
                if file.name != DICTIONARY_FILE:
                    shutil.copyfile(file, staged / file.name)
            self.emitter.save(staged)
            if self.dictionary:
                self.dictionary.save(staged / DICTIONARY_FILE)
        self.folder = folder.absolute()

    def _known_types(self) -> list[str]:
        return list(dict.fromkeys([*self.emitter.states.types, *self.identifiers, *self.dictionary.types]))

    def _checked_types(self, types: Types, more: Sequence[str] = ()) -> list[str] | None:
        if types is None:
            return None
        chosen, known = [types] if isinstance(types, str) else list(dict.fromkeys(types)), self._known_types()
        if (unknown := [name for name in chosen if name not in (*known, *more)]) or not chosen:
            fault = f"This tagger has no type {unknown[0]!r}" if unknown else "The list of types is empty"
            raise ValueError(f"{fault}. Choose from: {', '.join(known)}")
        return chosen

    def _matcher(self, identifiers: Sequence[str] | None = None) -> Matcher | None:
        matchers: list[Matcher] = [self.dictionary.match] if self.dictionary else []
        if identifiers := identifiers or self.identifiers:
            matchers.append(partial(find_identifiers, types=identifiers))
        return combined(matchers)


def checked_texts(texts: Iterable[str]) -> Iterator[str]:
    """At once refuse what can be iterated but would not give its texts, and later each item that is no text."""
    name = type(texts).__name__
    if isinstance(texts, str | bytes):
        raise TypeError(f"Expected a list or another iterable of texts, but got one {name}.")
    if isinstance(texts, Mapping) or is_table(texts):
        raise TypeError(f'Expected texts, but got a {name}. Pass the column that holds them, such as data["text"].')
    return starmap(_checked_text, enumerate(texts))


def _checked_text(index: int, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Expected strings, but text {index} is a {type(text).__name__}.")
    return text


def _checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability from 0 to 1, not {threshold}.")
    return threshold
