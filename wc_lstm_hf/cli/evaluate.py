"""`wc-lstm evaluate`"""

import json
from pathlib import Path
from typing import Any

import click

from .common import CORPUS, json_option, table_by_type
from .corpus_options import corpus_options, split_names
from .tagger_options import tagger_options

PAGE_MARK = b"body > .wc-lstm"  # in the styles at the top of each of our pages


def page_path(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """A place for the page that costs the user nothing. No corpus, dictionary or model looks like such a page."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    if path and path.is_file():
        with path.open("rb") as file:
            if (top := file.read(2000)) and not (top.lstrip().startswith(b"<!doctype html>") and PAGE_MARK in top):
                raise click.BadParameter(f"this would overwrite {path}, which is not a page that wc-lstm wrote.")
    return path


@click.command()
@click.argument("file", type=CORPUS)
@json_option
@click.option("--train", type=CORPUS, help="The training corpus. Adds recall on the entities that it lacks.")
@click.option("--types", metavar="A,B,...", multiple=True, callback=split_names, help="By default, those in FILE.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=page_path,
    help="Write a page of the errors here.",
)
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
    from ..tagging.html import render_errors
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
        summary = f"{file.name}: precision {scores.precision:.2%}, recall {scores.recall:.2%}, F1 {scores.f1:.2%}."
        html.write_text("".join(render_errors(result.texts, summary)), encoding="utf-8")
