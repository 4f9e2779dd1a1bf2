"""A whole distillation: teacher, model-labelled text, student, and the two side by side."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm
from transformers import AutoConfig

from ...checkpoints import CONFIG_FILE, quiet_transformers
from ...corpora.example import Example
from ...models.schemes import OUTSIDE, Span
from ...tagging.batching import chunk_stream
from ...tagging.tagger import Tagger
from .. import run_folder
from ..evaluation import listed, types_in
from ..model_card import Source
from ..recipes import RECIPES, TEACHER_RECIPE, Recipe
from ..scores import Scores, score_spans
from ..start import resolve_start
from ..train import read_splits, train_from
from .fine_tuning import fine_tune
from .teacher import Teacher

logger = logging.getLogger(__name__)

SHARD_CHARACTERS = 50_000  # an interrupted run loses at most this much labelling
Predictor = Callable[[Sequence[str]], list[list[Span]]]


class Result(NamedTuple):
    scores: Scores
    characters_per_second: float


def measure(predict: Predictor, dev: Sequence[Example]) -> Result:
    texts = [example.text for example in dev]
    predict(texts[:8])  # the first call loads kernels
    started = time.perf_counter()
    predicted = predict(texts)
    speed = sum(map(len, texts)) / (time.perf_counter() - started)
    return Result(score_spans(dev, predicted), speed)


def teacher_identity(teacher: str) -> list[object]:
    """Changes when a teacher on disk does, so that its old labels are not reused."""
    files = sorted(Path(teacher).glob("*.*"))
    return [teacher, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)]


def label_texts(teacher: Predictor, identity: object, texts: Sequence[str], cache: Path) -> list[list[Span]]:
    labelled: list[list[Span]] = []
    with tqdm(total=sum(map(len, texts)), desc="Labelling", unit="char", unit_scale=True) as progress:
        for shard in chunk_stream(texts, SHARD_CHARACTERS):
            file = cache / f"labels-{run_folder.fingerprint([identity, shard])[:24]}.json"
            if not file.exists():
                file.with_suffix(".part").write_text(json.dumps(teacher(shard)))
                file.with_suffix(".part").replace(file)
            labelled += [[Span(*span) for span in spans] for spans in json.loads(file.read_text())]
            progress.update(sum(map(len, shard)))
    return labelled


def type_names(teacher: Teacher, types: Sequence[str], label_map: Mapping[str, str]) -> dict[str, str]:
    """The corpus's name for each of the teacher's types that it has."""
    names = {name: label_map.get(name, name) for name in teacher.types}
    shared = {name: ours for name, ours in names.items() if ours in types}
    spare, lacking = set(names.values()) - {*types, OUTSIDE}, set(types) - set(shared.values())
    if not shared or (spare and lacking):
        raise ValueError(
            f"The teacher's types are {listed(teacher.types)}, and the data's {listed(types)}. "
            "Rename the teacher's with --teacher-label-map TEACHER=DATA,...; O drops a type."
        )
    if spare or lacking:
        logger.info(f"Only {listed(set(shared.values()))} are learned from the teacher, as both sides have those.")
    return shared


@quiet_transformers()
def distill(
    corpus: Sequence[Example],
    dev: Sequence[Example] | None,
    texts: Sequence[str],
    teacher: str,
    output: Path,
    *,
    cache: Path | None = None,
    teacher_label_map: Mapping[str, str] | None = None,
    teacher_recipe: Recipe = TEACHER_RECIPE,
    recipe: Recipe = RECIPES["student"],
    start: str | None = None,
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
    sources: Sequence[Source] = (),
    **training: Any,
) -> dict[str, Result]:
    """Save the student in `output`, and return the dev results of "teacher" and "student".

    The student first learns from `texts` as the teacher labels them, mixed with `examples`, and then from `examples`
    alone. `cache`, by default beside `output`, keeps the fine-tuned teacher, its labels and the first stage.
    """
    origin = resolve_start(start, recipe, **training)
    cache = cache or output.resolve().with_name(f"{output.resolve().name}-cache")
    cache.mkdir(parents=True, exist_ok=True)
    examples, dev = read_splits(corpus, dev)
    labelled = {example.text for example in [*corpus, *examples, *dev]}
    types = types_in(examples)
    usable = [text for text in dict.fromkeys(texts) if text.strip() and text not in labelled]
    logger.info(f"Using {len(usable):,} of {len(texts):,} texts; the rest are blank, repeats or in the labelled data.")
    if not usable:
        raise ValueError("There is no unlabelled text to learn from.")

    name = teacher
    if not any(
        kind.endswith("ForTokenClassification") for kind in AutoConfig.from_pretrained(name).architectures or ()
    ):
        tuned = cache / f"teacher-{run_folder.fingerprint([teacher_identity(name), examples, teacher_recipe])[:24]}"
        if not (tuned / CONFIG_FILE).exists():
            logger.info(f"Fine-tuning {name} as the teacher.")
            fine_tune(name, examples, types, tuned, teacher_recipe, seed, device)
        name = str(tuned)
    model = Teacher(name, device)
    names = type_names(model, types, teacher_label_map or {})

    def renamed(found: list[list[Span]]) -> list[list[Span]]:
        return [[span._replace(label=names[span.label]) for span in spans if span.label in names] for spans in found]

    results = {"teacher": measure(lambda batch: renamed(model(batch)), dev)}
    logger.info(f"The teacher's dev F1 is {results['teacher'].scores.f1:.2%}.")
    unknown = tuple(kind for kind in types if kind not in names.values())
    spans = renamed(label_texts(model, teacher_identity(name), usable, cache))
    silver = [Example(text, tuple(found), (), unknown) for text, found in zip(usable, spans, strict=True)]

    run = [silver, examples, dev, recipe, start and teacher_identity(start), seed, training]
    first_stage = cache / f"student-{run_folder.fingerprint(run)[:24]}"
    if not (first_stage / CONFIG_FILE).exists():
        train_from(origin, [*silver, *examples], dev, first_stage, recipe, seed, device, overwrite=True)
    credit = Source(
        teacher, f"teacher: labelled {len(silver):,} texts for a first stage of {recipe.epochs} epochs", "see its card"
    )
    last = replace(RECIPES["finish"], bfloat16=recipe.bfloat16)
    halfway = replace(resolve_start(first_stage, last), source=origin.source)
    train_from(halfway, examples, dev, output, last, seed, device, overwrite, [*sources, credit])

    student = Tagger.from_pretrained(output, device=device)
    results["student"] = measure(lambda batch: list(map(list, student.spans(batch))), dev)
    return results
