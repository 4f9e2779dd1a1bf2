"""A whole distillation: teacher, model-labelled text, student, and the two side by side."""

import hashlib
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...checkpoints import CONFIG_FILE, WORK_FOLDER, check_output, quiet_transformers
from ...corpora.example import Example
from ...corpora.loading import Corpus, read_corpus
from ...models.schemes import Span
from ...models.states import States
from ...tagging.batching import chunk_stream
from ...tagging.tagger import Tagger
from ..encoding import Pieces, cut_examples
from ..evaluation import is_nested, types_in
from ..model_card import Source
from ..recipes import RECIPES, Recipe
from ..run_folder import check_free
from ..scores import Scores, score_spans
from ..soft_labels import SoftLabels, unlabelled
from ..start import Start, resolve_start
from ..train import paths_among, read_splits, train_from
from .cache import start_version
from .ensemble import FrozenTeacher
from .teacher import Classifier, Teacher

logger = logging.getLogger(__name__)

REMEMBERED_TEXTS = 1 << 23  # in 64 MB. A repeat is missed only if another text has taken its place since
LABELLED_SHARE, MOST_COPIES = 0.3, 3  # scarce labelled data is repeated, towards this share of the raw text
TIMED_CHARACTERS = {"teacher": 5000, "student": 200_000}  # of the dev set, at most


class Result(NamedTuple):
    scores: Scores
    characters_per_second: float


def distill(
    corpus: Corpus,
    dev: "Corpus | None",
    texts: Iterable[str],
    teacher: Teacher,
    output: Path,
    *,
    cache: Path | None = None,
    recipe: Recipe = RECIPES["student"],
    start: str | Path | None = None,
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
    sources: Sequence[Source] = (),
    **starting: Any,
) -> dict[str, Result]:
    """Save the student in `output`, and return the dev results of "teacher" and "student".

    The student first learns from `texts` as the teacher labels them, mixed with `corpus`, and then from `corpus` alone.

    Args:
        texts: Read once. They need not fit in memory.
        cache: Keeps the trained teacher, its labels and the first stage. By default beside `output`.
        starting: `revision`, `keep_types`, `lexicon` and `char_vectors`, as for `train`.
    """
    cache = cache or output.resolve().with_name(f"{output.resolve().name}-cache")
    if cache.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"The cache {cache} must lie outside the model's folder.")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ValueError("Distillation runs in one process. Start it without a launcher.")
    origin = resolve_start(start, recipe, **starting)
    check_output(output, overwrite, paths_among(corpus, dev, teacher.name, origin.folder, *starting.values(), *sources))
    if not any(cache.glob(f"student-*/{CONFIG_FILE}")):  # then no run in `output` can be the second stage of this one
        check_free(output / WORK_FOLDER, overwrite)
    corpus = read_corpus(corpus)
    examples, dev = read_splits(corpus, dev)
    if is_nested([*examples, *dev]):
        raise ValueError("A teacher labels one level of entities. Distil without --nested all, then train --from that.")
    # What is labelled leaves only after the teacher has read it, so that more labels do not move the cached shards.
    raw, is_new = Pieces(distinct_pieces(texts)), absent_from([*corpus, *dev])
    if not (characters := sum(len(piece.text) for piece in filter(is_new, raw))):
        raise ValueError("There is no unlabelled text to learn from.")

    tagger = teacher.prepare(examples, dev, cache, device, origin if start else None, raw, recipe.bfloat16)
    results = {"teacher": Result(teacher_scores(tagger, dev), _speed(tagger, dev, TIMED_CHARACTERS["teacher"]))}
    logger.info(f"The teacher's dev F1 is {results['teacher'].scores.f1:.2%}.")
    student = tagger.cache.depending_on(
        raw.checksum, examples, dev, recipe, seed, teacher.soft_labels, *start_version(origin)
    )
    if not ((first_stage := student.path("student")) / CONFIG_FILE).exists():
        logger.info(f"Labelling the raw text. {characters:,} of its characters are not in the labelled data.")
        copies = np.clip(round(LABELLED_SHARE * characters / sum(len(each.text) for each in examples)), 1, MOST_COPIES)
        options: dict[str, Any] = {"seed": seed, "device": device, "soft": teacher.soft_labels}
        teach(origin, tagger, raw, is_new, examples * copies, dev, first_stage, recipe, **options)

    frozen = {name: value for name, value in recipe.config.items() if name.startswith("freeze_")}
    last = replace(RECIPES["finish"], bfloat16=recipe.bfloat16, config=frozen)
    halfway = replace(resolve_start(first_stage, last), source=origin.source)
    use = f"teacher: labelled {characters:,} characters for a first stage. The settings here are the second's"
    credit = Source(teacher.name + (f"@{teacher.revision}" if teacher.revision else ""), use, "see its card")
    train_from(halfway, examples, dev, output, last, seed, device, overwrite, [*sources, credit])
    predict = Tagger.from_pretrained(output, device=device).spans
    scores = _scores(dev, predict([example.text for example in dev]))
    return results | {"student": Result(scores, _speed(predict, dev, TIMED_CHARACTERS["student"]))}


def distinct_pieces(texts: Iterable[str]) -> Iterator[Example]:
    """The pieces of `texts`, less those that are blank or repeats."""
    seen, used, total = np.zeros(REMEMBERED_TEXTS, np.uint64), 0, 0
    for piece in cut_examples(Example(text.strip()) for text in texts):
        total += len(piece.text)
        digest = int.from_bytes(hashlib.blake2b(piece.text.encode(errors="replace"), digest_size=8).digest())
        if not piece.text.isspace() and seen[digest % len(seen)] != digest:
            seen[digest % len(seen)], used = digest, used + len(piece.text)
            yield piece
    logger.info(f"Using {used:,} of {total:,} raw characters; the rest are blank or repeats.")


def absent_from(examples: Sequence[Example]) -> Callable[[Example], bool]:
    """Whether a piece of raw text is none of the `examples`' pieces, which may be cut elsewhere for a span's sake."""
    bare = (Example(example.text.strip()) for example in examples)
    known = {piece.text.strip() for piece in cut_examples(chain(examples, bare))}
    return lambda piece: piece.text.strip() not in known


def teach(
    origin: Start,
    teacher: FrozenTeacher | Classifier,
    raw: Pieces,
    is_wanted: Callable[[Example], bool],
    examples: Sequence[Example],
    dev: Sequence[Example],
    output: Path,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str = "cpu",
    soft: bool = True,
) -> None:
    """Train on `examples` and each piece of `raw` that `is_wanted`: softly, if the student has the teacher's states."""
    soft_labels = None
    if soft and isinstance(teacher, FrozenTeacher) and _leads_to(origin, teacher.states):
        soft_labels = SoftLabels(teacher.transitions, teacher.emissions(raw))
        taught: Iterable[Example] = (unlabelled(piece.text) for piece in raw)
    else:
        logger.info("The student learns from the teacher's best guess, and not from soft labels.")
        taught = labelled(raw, teacher, types_in(examples))
    mixed = chain(filter(is_wanted, taught), examples)
    train_from(origin, mixed, dev, output, recipe, seed, device, overwrite=True, soft_labels=soft_labels)


@quiet_transformers()
def _leads_to(origin: Start, states: States) -> bool:
    model = origin.build(Counter(), sorted(states.types))[0]
    return (
        model.heads == 1 and model.crf.states.names == states.names and (model.crf.states.legal == states.legal).all()
    )


def labelled(raw: Sequence[Example], tagger: FrozenTeacher | Classifier, types: Collection[str]) -> Iterator[Example]:
    """`raw` with the teacher's spans. Those of `types` that it cannot find are unlabelled."""
    unknown = tuple(kind for kind in types if kind not in tagger.types)
    return (Example(piece.text, tuple(spans), (), unknown) for piece, spans in zip(raw, tagger.spans(raw), strict=True))


def teacher_scores(tagger: FrozenTeacher | Classifier, examples: Sequence[Example]) -> Scores:
    """By way of the cache."""
    pieces = list(cut_examples(examples))
    return _scores(pieces, tagger.spans(pieces))


def _scores(dev: Sequence[Example], found: Iterable[Iterable[Span]]) -> Scores:
    """Like `evaluate_tagger`, it scores only the types that `dev` marks."""
    types = types_in(dev)
    return score_spans(dev, [[span for span in spans if span.label in types] for spans in found])


def _speed(predict: Callable[[list[str]], object], dev: Sequence[Example], characters: int) -> float:
    texts = next(chunk_stream((piece.text for piece in cut_examples(dev)), characters))
    predict([texts[0][:50]])  # the first call loads kernels
    started = time.perf_counter()
    predict(texts)
    return sum(map(len, texts)) / (time.perf_counter() - started)
