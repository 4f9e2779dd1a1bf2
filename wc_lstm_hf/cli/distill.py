"""`wc-lstm distill`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..training.recipes import TEACHER_RECIPE
from .common import score_table
from .corpus_options import OPTIONS as CORPUS_OPTIONS
from .train import read_training_options, training_options

TEACHER_LABEL_MAP: dict[str, Any] = CORPUS_OPTIONS["label_map"] | {"help": "Rename the teacher's types. O drops one."}


@click.command()
@click.option("--teacher", required=True, help="A token classifier, or an encoder to fine-tune: a folder or a Hub id.")
@click.option(
    "--unlabelled",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    multiple=True,
    help="Raw text, one passage a line. May be repeated.",
)
@click.option("--teacher-label-map", **TEACHER_LABEL_MAP)
@click.option("--teacher-epochs", type=click.IntRange(min=1), default=TEACHER_RECIPE.epochs, help="For an encoder.")
@click.option("--teacher-learning-rate", type=click.FloatRange(0, min_open=True), default=TEACHER_RECIPE.learning_rate)
@click.option("--cache", type=click.Path(file_okay=False, path_type=Path), help="By default, OUTPUT-cache.")
@training_options
def distill(unlabelled: tuple[Path, ...], teacher_epochs: int, teacher_learning_rate: float, **options: Any) -> None:
    """Train a tagger on raw text that a larger model labels. Repeat the command to resume a run that was killed."""
    from ..corpora.text_files import numbered_lines
    from ..training.model_card import Source

    arguments = read_training_options("student", **options)
    arguments["sources"] += [Source(file, "model-labelled text") for file in unlabelled]
    texts = [line for file in unlabelled for _, line in numbered_lines(file, options["reading"]["encoding"])]

    from ..training.distillation.distill import distill as run

    teacher_recipe = replace(TEACHER_RECIPE, epochs=teacher_epochs, learning_rate=teacher_learning_rate)
    results = run(texts=texts, teacher_recipe=teacher_recipe, **arguments)
    rows = {name: scores.to_dict() | {"speed": speed} for name, (scores, speed) in results.items()}
    click.echo(score_table("Dev set", rows))
