"""`wc-lstm distill`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..training.recipes import FINE_TUNING_RECIPE
from .common import FILE, FOLDER, POSITIVE, score_table
from .corpus_options import OPTIONS as CORPUS_OPTIONS
from .train import read_training_options, training_options

TEACHER_LABEL_MAP: dict[str, Any] = CORPUS_OPTIONS["label_map"] | {"help": "Rename the teacher's types. O drops one."}


@click.command()
@click.option("--teacher", required=True, help="An encoder such as BERT, or a token classifier: a folder or a Hub id.")
@click.option(
    "--unlabelled",
    type=FILE,
    required=True,
    multiple=True,
    help="Raw text: a passage a line, or records in .jsonl, .csv, .tsv or .parquet. May be repeated.",
)
@click.option("--field", "fields", metavar="NAME", multiple=True, help="The raw records' text, if it is not `text`.")
@click.option("--unlabelled-encoding", metavar="NAME", help="Of the raw text, if it differs from --encoding.")
@click.option("--teacher-revision", help="Its branch, tag or commit on the Hub.")
@click.option("--teacher-label-map", **TEACHER_LABEL_MAP)
@click.option("--teacher-layer", type=click.IntRange(min=1), help="The encoder's last layer to run, such as 8 of 12.")
@click.option("--fine-tune-teacher", "teacher_fine_tune", is_flag=True, help="Train the encoder, not a head over it.")
@click.option("--teacher-epochs", type=click.IntRange(min=1), help="For fine-tuning, which it turns on.")
@click.option("--teacher-learning-rate", type=POSITIVE, help="For fine-tuning, which it turns on.")
@click.option("--cache", type=FOLDER, help="By default, OUTPUT-cache.")
@training_options
def distill(teacher: str, unlabelled: tuple[Path, ...], fields: tuple[str, ...], **options: Any) -> None:
    """Train a tagger on raw text that a larger model labels. Repeat the command to resume a run that was killed."""
    from ..corpora.text_records import texts_in
    from ..training.model_card import Source

    chosen = {name: options.pop(f"teacher_{name}") for name in ("revision", "label_map", "layer", "fine_tune")}
    if tuning := {name: value for name in ("epochs", "learning_rate") if (value := options.pop(f"teacher_{name}"))}:
        chosen |= {"fine_tune": True, "recipe": replace(FINE_TUNING_RECIPE, **tuning)}
    encoding = options.pop("unlabelled_encoding") or options["reading"]["encoding"]
    arguments = read_training_options("student", **options)
    arguments["sources"] += [Source(file, "model-labelled text") for file in unlabelled]
    texts = (text for file in unlabelled for text in texts_in(file, fields, encoding))

    from ..training.distillation.distill import distill as run
    from ..training.distillation.teacher import Teacher

    results = run(texts=texts, teacher=Teacher(teacher, **chosen), **arguments)
    rows = {name: scores.to_dict() | {"speed": speed} for name, (scores, speed) in results.items()}
    click.echo(score_table("Dev set", rows))
