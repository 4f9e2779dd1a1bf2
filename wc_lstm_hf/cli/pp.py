"""`wc-lstm pp`"""

import json
from pathlib import Path
from typing import Any

import click

from .common import (
    CORPUS,
    FILE,
    POSITIVE,
    html_option,
    interval_line,
    json_option,
    output_option,
    overwrite_option,
    revision_option,
    score_table,
    stacked,
    write_errors,
)

READING = ("setting", "template", "transitions", "encoding")

encoding_option = click.option("--encoding", default="utf-8", help="Encoding of the files, such as gb18030.")
setting_option = click.option(
    "--setting",
    type=click.Choice(["text", "words", "marked", "columns"]),
    help="What the chunker is given: raw text; a treebank's words and parts of speech; those with the right "
    "boundaries marked, as in the paper; or a CRF++ file's columns.  [default: text for treebanks, JSON and "
    "datasets, otherwise columns]",
)

learning_options = stacked(
    click.argument("files", nargs=-1, required=True, type=CORPUS),
    setting_option,
    click.option("--template", help="A CRF++ template file, or paper or context.  [default: by the setting]"),
    click.option("--transitions/--no-transitions", default=None, help="Add or drop the B template."),
    click.option("--constraints/--no-constraints", "constrained", default=True, help="Forbid illegal tag pairs."),
    click.option("-f", "--freq", default=1, type=click.IntRange(min=1), help="Drop features that are rarer."),
    click.option("-c", "--cost", default=1.0, type=POSITIVE, help="C of the L2 penalty. Larger fits closer."),
    click.option("-e", "--eta", default=1e-4, type=POSITIVE, help="Stop at this relative change of the loss."),
    click.option("-m", "--maxiter", default=10_000, type=click.IntRange(min=1), help="Most L-BFGS iterations."),
    click.option("-p", "--thread", type=int, expose_value=False, help="Taken as by crf_learn; one core is used."),
    click.option(
        "--margin",
        type=click.FloatRange(0, 100),
        help="Softmax margin at the ends of phrases.  [default: up to 2 for small text and words data, else 0]",
    ),
    encoding_option,
)


@click.group()
def pp() -> None:
    """Train and test prepositional-phrase chunkers. To tag text, use `wc-lstm tag --model pp`."""


@pp.command()
@learning_options
@output_option
@overwrite_option
@click.option("--dev", type=CORPUS, help="Score the chunker on this file, for its card.")
def train(files: tuple[Path, ...], output: Path, overwrite: bool, dev: Path | None, **options: Any) -> None:
    """Train a feature CRF on FILES, like crf_learn."""
    from ..chunking.fitting import Options
    from ..chunking.train import train_chunker

    reading = {name: options.pop(name) for name in READING}
    if scores := train_chunker(files, dev, output, Options(**options), overwrite, **reading):
        click.echo(score_table("Dev set", {name: result.to_dict() for name, result in scores.items()}))
        click.echo("\n" + "\n".join(map(interval_line, scores.values())))


@pp.command("cross-validate")
@learning_options
@click.option("--folds", default=5, type=click.IntRange(min=2))
@click.option("--seed", default=0, help="Decides the folds.")
@click.option("--rules", is_flag=True, help="Score the rule-based baseline, which reads no marks, instead.")
@json_option
@html_option
def cross_validate(
    files: tuple[Path, ...], folds: int, seed: int, rules: bool, as_json: bool, html: Path | None, **options: Any
) -> None:
    """Cross-validate a feature CRF on the sentences of FILES: each fold's scores, and their means."""
    from ..chunking import evaluation
    from ..chunking.fitting import Options
    from ..chunking.inputs import read_inputs
    from ..models.pp_features import SETTINGS

    items, _, setting = inputs = read_inputs(files, **{name: options.pop(name) for name in READING})
    learn = evaluation.learner(inputs, None if rules else Options(**options))
    tagged = list(evaluation.tag_folds(items, learn, folds, seed))
    scores = [evaluation.score_fold(items, fold) for fold in tagged]
    if html:
        found = {index: spans for fold in tagged for index, spans in fold.items()}
        texts = (evaluation.in_characters(item, found[index]) for index, item in enumerate(items))
        write_errors(html, texts, "All folds together", evaluation.score_fold(items, found))
    results, means = [fold.to_dict() for fold in scores], evaluation.mean_scores(scores)
    if as_json:
        click.echo(json.dumps({"setting": setting, "sentences": len(items), **means, "folds": results}))
        return
    click.echo(f"{len(items):,} sentences, given as {SETTINGS[setting]}")
    click.echo(score_table("Fold", {f"Test{n}": result for n, result in enumerate(results, 1)} | {"Average": means}))
    if setting == "marked" and not rules:
        click.echo("The marks come from the labels, so these are not the scores on new text.")


@pp.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("-m", "--model", required=True, help="A folder or Hub id that `pp train` made.")
@revision_option
@click.option(
    "-v", "--verbose", default=0, type=click.IntRange(0, 2), help="1 adds probabilities; 2, those of all tags."
)
@click.option("-n", "--nbest", default=0, type=click.IntRange(0, 1000), help="Print this many readings of a sentence.")
@encoding_option
def test(files: tuple[str, ...], model: str, revision: str | None, verbose: int, nbest: int, encoding: str) -> None:
    """Add a column of predicted tags to the CRF++ column FILES, like crf_test.

    For a chunker that was trained on text or words, two columns will do: the word and its part of speech.
    """
    from ..checkpoints import locate
    from ..chunking.crfpp import crf_test
    from ..tagging.linear_chunker import LinearChunker

    chunker = LinearChunker.load(locate(model, revision=revision))
    for file in files:
        for block in crf_test(chunker, file, encoding, verbose, nbest):
            click.echo(block, nl=False)


@pp.command()
@click.argument("treebank", type=FILE)
@click.option("--model", default="pp", help="A bundled name, a folder or a Hub id.")
@revision_option
@click.option("--nested", is_flag=True, help="Also score the phrases inside phrases.")
@encoding_option
@json_option
@html_option
def evaluate(
    treebank: Path, model: str, revision: str | None, nested: bool, encoding: str, as_json: bool, html: Path | None
) -> None:
    """Score a model on the raw text of TREEBANK, sentences without a phrase included."""
    from ..chunking.evaluation import score_levels, tag_treebank
    from ..chunking.treebanks import read_treebank
    from ..tagging.tagger import Tagger

    sentences, tagger = read_treebank(treebank, encoding), Tagger.from_pretrained(model, revision=revision)
    levels = score_levels(texts := tag_treebank(tagger, sentences, nested), nested)
    rows = {name: scores.to_dict() for name, scores in levels.items()}
    if as_json:
        click.echo(json.dumps(rows.pop("outermost") | rows))
    else:
        intervals = (interval_line(scores, f"F1 ({name})") for name, scores in levels.items())
        click.echo("\n".join([score_table("Phrases", rows), "", *intervals]))
    if html:
        write_errors(html, texts, treebank.name, levels["all" if nested else "outermost"])


@pp.command()
@click.argument("file", type=CORPUS)
@click.option("--setting", type=click.Choice(["text", "words", "marked"]), default="text", help="As for `pp train`.")
@encoding_option
def columns(file: Path, setting: str, encoding: str) -> None:
    """Write a treebank or a corpus as CRF++ data: the columns that the setting's templates read, then the tag."""
    from ..chunking.crfpp import format_table
    from ..chunking.inputs import read_inputs

    items, templates, _ = read_inputs([file], setting, encoding=encoding)
    for item in items:
        click.echo(format_table(item.table, templates.width), nl=False)


@pp.command()
@click.argument("name", type=click.Choice(["paper", "context"]))
def templates(name: str) -> None:
    """Print built-in templates as a CRF++ template file."""
    from ..models.pp_templates import default_templates

    click.echo("\n".join(default_templates(name).lines))
