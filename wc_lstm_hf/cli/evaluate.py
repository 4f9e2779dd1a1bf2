"""`wc-lstm evaluate`"""

import json
from pathlib import Path
from typing import Any

import click

from ..corpora.example import Example
from ..corpora.loading import read_corpus
from .common import CORPUS, html_option, json_option, table_by_type, write_errors
from .corpus_options import corpus_options, split_names
from .tagger_options import tagger_options


def read_gold(file: Path, tagger: Any, reading: dict[str, Any]) -> list[Example]:
    """A treebank gives a chunker its phrases. For any other model, CoNLL-U is a corpus with entities."""
    from ..chunking.treebanks import is_treebank, read_treebank
    from ..models.pp_columns import PHRASE

    if reading["nested"] == "innermost" and tagger.emitter.inner:
        raise click.UsageError("A nested model is scored on its outermost level, or with --nested all on every one.")
    if not (is_treebank(file) and (PHRASE in tagger.types or ".parsed" in file.name.lower())):
        return read_corpus(file, **reading)
    if reading["nested"] == "innermost":
        raise click.UsageError("A treebank is scored on its outermost phrases, or with --nested all on every one.")
    sentences, nested = read_treebank(file, reading["encoding"]), reading["nested"] == "all"
    examples = [Example(each.text, tuple(each.text_phrases())) if nested else each.example() for each in sentences]
    return read_corpus(examples, **reading)  # which refuses the options that it cannot apply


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
    """Score a model on the labelled corpus FILE: strict span precision, recall and F1.

    For a chunker, FILE may be a treebank.
    """
    from ..training.evaluation import evaluate_tagger

    gold = read_gold(file, tagger, reading)
    seen = read_gold(train, tagger, reading) if train else None
    result = evaluate_tagger(tagger, gold, seen, types)
    scores = result.scores
    if as_json:
        unshared = {"only_in_gold": result.only_in_gold, "only_in_model": result.only_in_model}
        click.echo(json.dumps(scores.to_dict() | unshared, ensure_ascii=False))
    else:
        click.echo(table_by_type(scores))
    if html:
        write_errors(html, result.texts, file.name, scores)
