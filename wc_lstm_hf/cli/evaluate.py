"""`wc-lstm evaluate`"""

import json
import unicodedata
from pathlib import Path
from typing import Any

import click

from ..training.evaluation import evaluate_tagger
from ..training.scores import Scores
from .corpus_options import corpus_options, split_names
from .tagger_options import tagger_options

CORPUS = click.Path(exists=True, path_type=Path)


def screen_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def score_table(scores: Scores) -> str:
    rows = [("Type", "Precision  Recall      F1     Gold  Predicted  Correct")]
    for name, counts in [*scores.types.items(), *scores.groups.items(), ("Overall", scores)]:
        shares = f"{100 * counts.precision:9.2f} {100 * counts.recall:7.2f} {100 * counts.f1:7.2f}"
        rows.append((name, f"{shares} {counts.gold:8} {counts.predicted:10} {counts.correct:8}"))
    width = max(screen_width(name) for name, _ in rows) + 2
    lines = [name + " " * (width - screen_width(name)) + figures for name, figures in rows]
    if unseen := scores.unseen:
        recall = f"{100 * unseen.recall:.2f} ({unseen.correct} of {unseen.gold})" if unseen.gold else "there are none"
        lines.append(f"\nRecall on entities unseen in training: {recall}")
    return "\n".join(lines)


@click.command()
@click.argument("file", type=CORPUS)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
@click.option("--train", type=CORPUS, help="The training corpus. Adds recall on the entities that it lacks.")
@click.option("--types", metavar="A,B,...", multiple=True, callback=split_names, help="Score only these types.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a page of the errors here.")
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

    if html and html.exists() and any(html.samefile(corpus) for corpus in (file, train) if corpus):
        raise click.UsageError(f"--html would overwrite the corpus {html}.")
    if html and not html.parent.is_dir():
        raise click.UsageError(f"--html: there is no folder {html.parent}.")
    gold = list(read_corpus(file, **reading))
    seen = read_corpus(train, **reading) if train else None
    result = evaluate_tagger(tagger, gold, seen, types=list(types))
    scores = result.scores
    if as_json:
        unshared = {"only_in_gold": result.only_in_gold, "only_in_model": result.only_in_model}
        click.echo(json.dumps(scores.to_dict() | unshared, ensure_ascii=False))
    else:
        click.echo(score_table(scores))
    if html:
        summary = f"{file.name}: precision {scores.precision:.2%}, recall {scores.recall:.2%}, F1 {scores.f1:.2%}."
        html.write_text("".join(render_errors(result.texts, summary)), encoding="utf-8")
