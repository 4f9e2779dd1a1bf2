"""The fast interface: strings in, scored entities out."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict, overload

from ..checkpoints import DICTIONARY_FILE, check_output, checkpoint_files, locate, writing
from ..models.schemes import Span
from .batching import CORE, chunk_stream, cut_passages, group_by_length
from .decoding import Decoding, ScoredSpans, nested_phrases
from .emitters import CharacterEmitter, Emitter
from .engines.loading import load_emitter
from .rules.dictionary import Dictionary

STREAM_CHARACTERS = 200_000
MAX_READINGS = 1000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
        self.emitter, self.threshold, self.threads = emitter, _checked(threshold), threads
        self.dictionary = dictionary
        self.folder: Path | None = None

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = "ner",
        *,
        dictionary: Any = None,
        threshold: float = 0.0,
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
            threads: By default, one for each core.
            engine: "int8" or "float32" on ONNX Runtime, or "torch" or "bfloat16" on torch. "auto" is the fastest here.
            device: "cpu" or "cuda".
            hub_options: Such as `revision` and `token`.
        """
        folder = locate(model, **hub_options)
        tagger = cls(load_emitter(folder, engine, device), dictionary, threshold, threads)
        tagger.folder = folder
        if (folder / DICTIONARY_FILE).exists():
            saved = Dictionary(folder / DICTIONARY_FILE)
            saved.update(tagger.dictionary)
            tagger.dictionary = saved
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
        self._dictionary = source if isinstance(source, Dictionary) else Dictionary(() if source is None else source)

    @property
    def types(self) -> list[str]:
        """Every type that can come out: the model's, and those that the dictionary forces."""
        forced = [rule.type for rule in self.dictionary.compile()[1] if rule.mode == "force"]
        return list(dict.fromkeys([*self.emitter.states.types, *forced]))

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, texts: str, threshold: float | None = None, *, nested: bool = False
    ) -> Entities: ...
    @overload
    def __call__(
        self, texts: Iterable[str], threshold: float | None = None, *, nested: bool = False
    ) -> list[Entities]: ...
    def __call__(
        self, texts: str | Iterable[str], threshold: float | None = None, *, nested: bool = False
    ) -> Entities | list[Entities]:
        """The entities of a text, or of each of many. A `score` is the probability of that exact span and type.

        With `nested`, each prepositional phrase is followed by those inside it.
        """
        batch = [texts] if isinstance(texts, str) else list(texts)
        results = list(map(Entities.of, batch, self.spans(batch, threshold, nested=nested)))
        return results[0] if isinstance(texts, str) else results

    def spans(self, texts: Iterable[str], threshold: float | None = None, *, nested: bool = False) -> list[ScoredSpans]:
        """Like calling the tagger on many texts, but each gives `{Span(start, end, label): score}`, in order."""
        threshold = self.threshold if threshold is None else _checked(threshold)
        batch = list(texts)
        for index, text in enumerate(batch):
            if not isinstance(text, str):
                raise TypeError(f"Expected strings, but text {index} is a {type(text).__name__}.")
        found = nested_phrases(self._spans, batch) if nested else self._spans(batch)
        if threshold:
            return [{span: score for span, score in spans.items() if score >= threshold} for spans in found]
        return found

    def stream(self, texts: Iterable[str], characters: int = STREAM_CHARACTERS) -> Iterator[Entities]:
        """Like calling the tagger, but holding only about `characters` of the texts at a time."""
        for chunk in chunk_stream(texts, characters):
            yield from self(chunk)

    def n_best(self, text: str, count: int = 5) -> list[Reading]:
        """The `count` likeliest ways to tag a sentence or paragraph, best first, less any that a block rules out."""
        if not 1 <= count <= MAX_READINGS or len(text) > CORE:
            raise ValueError(f"n_best gives 1 to {MAX_READINGS} readings of a text of up to {CORE} characters.")
        readings = Decoding([text], self.emitter, self.dictionary).n_best(count) if text.strip() else [(1.0, {})]
        # Inside a longer entity, a blocked word is still open to the lesser readings.
        blocked = self.dictionary.blocked(text) if self.dictionary else []
        return [
            {"probability": probability, "entities": Entities.of(text, spans)}
            for probability, spans in readings
            if not any(first <= start and end <= last for start, end, *_ in spans for first, last in blocked)
        ]

    def add_words(self, words: Iterable[str]) -> None:
        """Add untyped words to the model's lexicon. They tell it where words end, and force nothing."""
        if not isinstance(self.emitter, CharacterEmitter):
            raise ValueError("This model has no lexicon.")
        self.emitter.vocabulary = self.emitter.vocabulary.with_words(words)

    def save_pretrained(self, folder: str | Path) -> None:
        """Save the checkpoint with the dictionary and the added words, in its own folder or an empty one."""
        if self.folder is None:
            raise ValueError("Save the model and its tokenizer with save_pretrained, and load the tagger from there.")
        folder = Path(folder)
        if folder.resolve() != self.folder.resolve():
            check_output(folder, overwrite=False)
        with writing(folder) as staged:
            for file in checkpoint_files(self.folder):
                if file.name != DICTIONARY_FILE:
                    shutil.copyfile(file, staged / file.name)
            self.emitter.save(staged)
            if self.dictionary:
                self.dictionary.save(staged / DICTIONARY_FILE)
        self.folder = folder

    def _spans(self, texts: Sequence[str]) -> list[ScoredSpans]:
        passages = cut_passages(texts)
        batches = group_by_length([len(passage.text) for passage in passages], self.emitter.batch_characters)

        def decode(batch: list[int]) -> Iterable[tuple[int, ScoredSpans]]:
            decoding = Decoding([passages[index].text for index in batch], self.emitter, self.dictionary)
            return zip(batch, decoding.best(), strict=True)

        if len(batches) < 2 or self.emitter.uses_all_cores or self.threads == 1:
            decoded = dict(pair for batch in batches for pair in decode(batch))
        else:
            with ThreadPoolExecutor(self.threads or usable_cores()) as pool:
                decoded = dict(pair for pairs in pool.map(decode, batches) for pair in pairs)

        results: list[ScoredSpans] = [{} for _ in texts]
        for index, (_, owner, offset, core) in enumerate(passages):
            spans = results[owner]
            free = (
                next(reversed(spans)).end if spans else 0
            )  # an entity from the passage before may reach into this core
            for (start, end, label), score in decoded[index].items():
                if max(core, free) <= start + offset < core + CORE:
                    spans[Span(start + offset, end + offset, label)] = score
        return results


def _checked(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability from 0 to 1, not {threshold}.")
    return threshold
