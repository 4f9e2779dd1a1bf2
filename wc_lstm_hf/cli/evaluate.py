"""`wc-lstm evaluate`"""

import json
from pathlib import Path
from typing import Any

import click

from .common import CORPUS, html_option, json_option, table_by_type, write_errors
from .corpus_options import corpus_options, split_names
from .tagger_options import tagger_options


@click.command()
@click.argument("file", type=CORPUS)
@json_option
@click.option("--train", type=CORPUS, help="The training corpus. Adds recall on the entities that it lacks.")
@click.option("--types", metavar="A,B,...", multiple=True, callback=split_names, help="By default, those in FILE.")
@html_option
@corpus_options
@tagger_options
def evaluate(
    file: Path,
    as_json: bool,
    train: Path | None,
    types: tuple[str, ...],
    html: Path | None,
    reading: dict[str, Any],
    tagger: Any,
) -> None:
    """Score a model on the labelled corpus FILE: strict span precision, recall and F1."""
    from ..corpora.loading import read_corpus
    from ..training.evaluation import evaluate_tagger

    gold = read_corpus(file, **reading)
    seen = read_corpus(train, **reading) if train else None
    result = evaluate_tagger(tagger, gold, seen, types)
    scores = result.scores
    if as_json:
        unshared = {"only_in_gold": result.only_in_gold, "only_in_model": result.only_in_model}
        click.echo(json.dumps(scores.to_dict() | unshared, ensure_ascii=False))
    else:
        click.echo(table_by_type(scores))
    if html:
        write_errors(html, result.texts, file.name, scores)
