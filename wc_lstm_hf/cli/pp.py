"""`wc-lstm pp`"""

import json
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from statistics import mean
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
CORPUS = click.Path(exists=True, path_type=Path)
METRICS = ("precision", "recall", "f1")
POSITIVE = click.FloatRange(min=0, min_open=True)

encoding_option = click.option("--encoding", default="utf-8", help="Encoding of the files, such as gb18030.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
setting_option = click.option(
    "--setting",
    type=click.Choice(["text", "words", "marked", "columns"]),
    help="What the chunker is given: raw text; a treebank's words and parts of speech; those with the right "
    "boundaries marked, as in the paper; or a CRF++ file's columns.  [default: text for treebanks, JSON and "
    "datasets, otherwise columns]",
)


def learning_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("files", nargs=-1, required=True, type=CORPUS),
        setting_option,
        click.option("--template", help="A CRF++ template file, or paper or context.  [default: by the setting]"),
        click.option("--transitions/--no-transitions", default=None, help="Add or drop the B template."),
        click.option("--constraints/--no-constraints", "constrained", default=True, help="Forbid illegal tag pairs."),
        click.option("-f", "--freq", default=1, type=click.IntRange(min=1), help="Drop features that are rarer."),
        click.option("-c", "--cost", default=1.0, type=POSITIVE, help="C of the L2 penalty. Larger fits closer."),
        click.option("-e", "--eta", default=1e-4, type=POSITIVE, help="Stop at this relative change of the loss."),
        click.option("-m", "--maxiter", default=10_000, type=click.IntRange(min=1), help="Most L-BFGS iterations."),
        click.option(
            "--margin",
            type=click.FloatRange(0, 100),
            help="Softmax margin at the ends of phrases.  [default: up to 2 for small text and words data, else 0]",
        ),
        encoding_option,
    ]
    return reduce(lambda decorated, option: option(decorated), reversed(options), command)


def score_table(rows: Mapping[str, Mapping[str, float]]) -> str:
    lines = [f"{name:10}" + "".join(f"{100 * row[key]:8.2f}" for key in METRICS) for name, row in rows.items()]
    return "\n".join([f"{'':10}{'P (%)':>8}{'R (%)':>8}{'F1 (%)':>8}", *lines])


@click.group()
def pp() -> None:
    """Train and test prepositional-phrase chunkers. To tag text, use `wc-lstm tag --model pp`."""


@pp.command()
@learning_options
@click.option("--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="An empty folder.")
@click.option("--dev", type=CORPUS, help="Score the chunker on this file, for its card.")
def train(
    files: tuple[Path, ...],
    output: Path,
    dev: Path | None,
    setting: str | None,
    template: str | None,
    transitions: bool | None,
    encoding: str,
    **options: Any,
) -> None:
    """Train a feature CRF on FILES, like crf_learn."""
    from ..chunking.cross_validation import score_items
    from ..chunking.fitting import Options, fit
    from ..chunking.inputs import read_inputs, read_items
    from ..chunking.saving import save_chunker
    from ..training.model_card import Source

    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"{output} is not empty.")
    items, templates, setting = read_inputs(files, setting, template, transitions, encoding)
    held_out = {dev.name: read_items(dev, setting, templates.width, encoding)} if dev else {}
    chosen = Options(**options).sized_for(len(items), setting)
    chunker = fit([item.table for item in items], templates, setting, chosen)
    scores = {name: score_items(chunker.spans, dev_items) for name, dev_items in held_out.items()}
    save_chunker(chunker, output, chosen, [Source(file, "training") for file in files], scores)
    click.echo(f"Saved {len(chunker.weights) - 1:,} features from {len(items):,} sentences in {output}", err=True)
    for result in scores.values():
        click.echo(score_table({"Dev": result.to_dict()}))


@pp.command("cross-validate")
@learning_options
@click.option("--folds", default=5, type=click.IntRange(min=2))
@click.option("--seed", default=0, help="Decides the folds.")
@click.option("--rules", is_flag=True, help="Score the rule-based baseline, which reads no marks, instead.")
@json_option
def cross_validate(
    files: tuple[Path, ...],
    setting: str | None,
    template: str | None,
    transitions: bool | None,
    encoding: str,
    folds: int,
    seed: int,
    rules: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Cross-validate a feature CRF on the sentences of FILES: each fold's scores, and their means."""
    from ..chunking import cross_validation
    from ..chunking.fitting import Options, fit
    from ..chunking.inputs import read_inputs
    from ..models.pp_features import SETTINGS

    items, templates, setting = read_inputs(files, setting, template, transitions, encoding)

    def learn(tables: Any) -> cross_validation.Predict:
        return cross_validation.by_rules if rules else fit(tables, templates, setting, Options(**options)).spans

    results = [scores.to_dict() for scores in cross_validation.cross_validate(items, learn, folds, seed)]
    means = {name: mean(result[name] for result in results) for name in METRICS}
    if as_json:
        click.echo(json.dumps({"setting": setting, "sentences": len(items), **means, "folds": results}))
        return
    click.echo(f"{len(items):,} sentences, given as {SETTINGS[setting]}")
    click.echo(score_table({f"Test{fold}": result for fold, result in enumerate(results, 1)} | {"Average": means}))
    if setting == "marked" and not rules:
        click.echo("The marks come from the labels, so these are not the scores on new text.")


@pp.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("-m", "--model", required=True, help="A folder or Hub id that `pp train` made.")
@click.option(
    "-v", "--verbose", default=0, type=click.IntRange(0, 2), help="1 adds probabilities; 2, those of all tags."
)
@click.option("-n", "--nbest", default=0, type=click.IntRange(0, 1000), help="Print this many readings of a sentence.")
@encoding_option
def test(files: tuple[str, ...], model: str, verbose: int, nbest: int, encoding: str) -> None:
    """Add a column of predicted tags to the CRF++ column FILES, like crf_test.

    For a chunker that was trained on text or words, two columns will do: the word and its part of speech.
    """
    from ..checkpoints import locate
    from ..chunking.column_tagging import crf_test
    from ..chunking.crfpp import read_columns
    from ..tagging.linear_chunker import LinearChunker

    chunker = LinearChunker.load(locate(model))
    width = 2 if chunker.featurizer.setting in ("text", "words") else chunker.featurizer.templates.width
    sentences = (columns for file in files for _, columns in read_columns(file, width, encoding))
    for block in crf_test(chunker, sentences, verbose, nbest):
        click.echo(block, nl=False)


@pp.command()
@click.argument("treebank", type=FILE)
@click.option("--model", default="pp", help="A bundled name, a folder or a Hub id.")
@click.option("--nested", is_flag=True, help="Also score the phrases inside phrases.")
@encoding_option
@json_option
def evaluate(treebank: Path, model: str, nested: bool, encoding: str, as_json: bool) -> None:
    """Score a model on the raw text of TREEBANK, sentences without a phrase included."""
    from ..chunking.evaluation import score_treebank
    from ..chunking.treebanks import read_treebank
    from ..tagging.tagger import Tagger

    sentences = read_treebank(treebank, encoding)
    rows = {name: s.to_dict() for name, s in score_treebank(Tagger.from_pretrained(model), sentences, nested).items()}
    click.echo(json.dumps(rows.pop("outermost") | rows) if as_json else score_table(rows))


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
