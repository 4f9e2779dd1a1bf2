"""The options of every command that trains a WC-LSTM."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..training.recipes import RECIPES
from .corpus_options import corpus_options
from .evaluate import CORPUS

OPTIONS = [
    click.option(
        "--train", "files", type=CORPUS, required=True, multiple=True, help="A labelled corpus. May be repeated."
    ),
    click.option("--dev", type=CORPUS, help="Chooses the best epoch. By default, a tenth of the training data."),
    click.option(
        "--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="The model's folder."
    ),
    click.option("--overwrite", is_flag=True, help="Replace a model that is in that folder."),
    click.option("--from", "start", metavar="MODEL", help="Go on from a checkpoint: ner, a folder or a Hub id."),
    click.option("--drop-types", is_flag=True, help="Forget that checkpoint's types where the data never marks them."),
    click.option("--lexicon", metavar="FILE", help="A word list to add to the lexicon, or word vectors to replace it."),
    click.option("--char-vectors", metavar="FILE", help="Character vectors to start from."),
    click.option("--epochs", type=click.IntRange(min=1)),
    click.option("--batch-size", type=click.IntRange(min=1)),
    click.option("--learning-rate", type=click.FloatRange(0, min_open=True)),
    click.option("--adversarial", type=click.FloatRange(0), help="The size of adversarial changes. 0 is off."),
    click.option("--strategy", type=click.Choice(["shortest", "longest", "average", "attention", "none"])),
    click.option("--hidden-size", type=click.IntRange(min=1)),
    click.option("--dropout", type=click.FloatRange(0, 0.9)),
    click.option("--freeze-chars/--train-chars", "freeze_char_embeddings", default=None, help="The character vectors."),
    click.option("--freeze-words/--train-words", "freeze_word_embeddings", default=None, help="The word vectors."),
    click.option("--bfloat16/--float32", default=None, help="By default, bfloat16 where the hardware has it."),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0),
    click.option("--device", default="cpu", help="cpu or cuda."),
]
CONFIG_OPTIONS = ("strategy", "hidden_size", "dropout", "freeze_char_embeddings", "freeze_word_embeddings")
RECIPE_OPTIONS = ("epochs", "batch_size", "learning_rate", "adversarial", "bfloat16")


def training_options(command: Any) -> Any:
    """Add the options. The command passes their values to `read_training_options`."""
    command = corpus_options(command)
    for option in reversed(OPTIONS):
        option(command)
    return command


def read_training_options(
    recipe: str,
    files: tuple[Path, ...],
    dev: Path | None,
    drop_types: bool,
    lexicon: str | None,
    char_vectors: str | None,
    reading: dict[str, Any],
    **options: Any,
) -> dict[str, Any]:
    """The arguments of `train`. Files are read here, so that their problems do not wait for torch's import."""
    from ..corpora.loading import read_corpus
    from ..corpora.vectors import read_lexicon, read_vectors
    from ..training.model_card import Source

    def given(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    chosen = replace(RECIPES[recipe], config=RECIPES[recipe].config | given(CONFIG_OPTIONS), **given(RECIPE_OPTIONS))
    corpora = {file: read_corpus(file, **reading) for file in files}
    sources = [Source(file, f"training: {len(examples):,} texts") for file, examples in corpora.items()]
    others = {"choosing the epoch": dev, "lexicon": lexicon, "character vectors": char_vectors}
    return options | {
        "examples": [example for examples in corpora.values() for example in examples],
        "dev": read_corpus(dev, **reading) if dev else None,
        "recipe": chosen,
        "keep_types": not drop_types,
        "lexicon": read_lexicon(lexicon, reading["encoding"]) if lexicon else None,
        "char_vectors": read_vectors(char_vectors, reading["encoding"]) if char_vectors else None,
        "sources": sources + [Source(Path(file), use) for use, file in others.items() if file],
    }
