"""`wc-lstm train`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..training.recipes import RECIPES
from .corpus_options import corpus_options
from .evaluate import CORPUS, score_table

CONFIG_OPTIONS = ("strategy", "hidden_size", "dropout", "freeze_word_embeddings")


def given(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := options.pop(name)) is not None}


@click.command()
@click.option("--train", "files", type=CORPUS, required=True, multiple=True, help="A labelled corpus. May be repeated.")
@click.option("--dev", type=CORPUS, help="Chooses the best epoch. By default, a tenth of the training data.")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="The model's folder.")
@click.option("--overwrite", is_flag=True, help="Replace a model that is in that folder.")
@click.option("--from", "start", metavar="MODEL", help="Go on from a checkpoint: ner, a folder or a Hub id.")
@click.option("--drop-types", is_flag=True, help="Forget that checkpoint's types where the data never marks them.")
@click.option("--lexicon", metavar="FILE", help="A word list to add to the lexicon, or word vectors to replace it.")
@click.option("--char-vectors", metavar="FILE", help="Character vectors to start from.")
@click.option("--recipe", type=click.Choice(list(RECIPES)), default="default", help="The options below override it.")
@click.option("--epochs", type=click.IntRange(min=1))
@click.option("--batch-size", type=click.IntRange(min=1))
@click.option("--learning-rate", type=click.FloatRange(0, min_open=True))
@click.option("--strategy", type=click.Choice(["shortest", "longest", "average", "attention", "none"]))
@click.option("--hidden-size", type=click.IntRange(min=1))
@click.option("--dropout", type=click.FloatRange(0, 0.9))
@click.option("--freeze-words/--train-words", "freeze_word_embeddings", default=None, help="The word vectors.")
@click.option("--bfloat16/--float32", default=None, help="By default, bfloat16 where the hardware has it.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@click.option("--device", default="cpu", help="cpu or cuda.")
@corpus_options
def train(
    files: tuple[Path, ...],
    dev: Path | None,
    output: Path,
    drop_types: bool,
    lexicon: str | None,
    char_vectors: str | None,
    recipe: str,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Train a tagger, and print its scores on the dev set. Repeat the command to resume a run that was killed."""
    from ..corpora.loading import read_corpus
    from ..corpora.vectors import read_lexicon, read_vectors

    # Read first: problems in the files should not wait for torch's import.
    corpora = {file: read_corpus(file, **reading) for file in files}
    dev_examples = read_corpus(dev, **reading) if dev else None
    words = read_lexicon(lexicon, reading["encoding"]) if lexicon else None
    characters = read_vectors(char_vectors, reading["encoding"]) if char_vectors else None

    from ..training.model_card import Source
    from ..training.train import train as run

    sources = [Source(file, f"training: {len(examples):,} texts") for file, examples in corpora.items()]
    others = {"choosing the epoch": dev, "lexicon": lexicon, "character vectors": char_vectors}
    sources += [Source(Path(file), use) for use, file in others.items() if file]
    config = RECIPES[recipe].config | given(options, CONFIG_OPTIONS)
    settings = given(options, ("epochs", "batch_size", "learning_rate", "bfloat16"))
    scores = run(
        [example for examples in corpora.values() for example in examples],
        dev_examples,
        output,
        recipe=replace(RECIPES[recipe], config=config, **settings),
        keep_types=not drop_types,
        lexicon=words,
        char_vectors=characters,
        sources=sources,
        **options,
    )
    click.echo(score_table(scores))
