"""`wc-lstm train`, whose options `wc-lstm distill` takes too."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..models.checkpoint_format import STRATEGIES
from ..training.recipes import RECIPES
from .common import CORPUS, FILE, POSITIVE, output_option, overwrite_option, revision_option, stacked, table_by_type
from .corpus_options import corpus_options

# The command passes their values to `read_training_options`.
training_options = stacked(
    click.option(
        "--train", "files", type=CORPUS, required=True, multiple=True, help="A labelled corpus. May be repeated."
    ),
    click.option("--dev", type=CORPUS, help="Chooses the best epoch. By default, a tenth of the training data."),
    output_option,
    overwrite_option,
    click.option("--from", "start", metavar="MODEL", help="Go on from a checkpoint: ner, a folder or a Hub id."),
    revision_option,
    click.option(
        "--drop-types", is_flag=True, help="Forget that checkpoint's types and nesting if the data lacks them."
    ),
    click.option("--lexicon", type=FILE, help="A word list to add to the lexicon, or word vectors to replace it."),
    click.option("--char-vectors", type=FILE, help="Character vectors to start from."),
    click.option("--lexicon-encoding", metavar="NAME", help="Of those two files, if it differs from --encoding."),
    click.option("--epochs", type=click.IntRange(min=1)),
    click.option("--batch-size", type=click.IntRange(min=1)),
    click.option("--learning-rate", type=POSITIVE),
    click.option("--adversarial", type=click.FloatRange(0), help="The size of adversarial changes. 0 is off."),
    click.option("--strategy", type=click.Choice(STRATEGIES)),
    click.option("--hidden-size", type=click.IntRange(min=1)),
    click.option("--dropout", type=click.FloatRange(0, 0.9)),
    click.option("--freeze-chars/--train-chars", "freeze_char_embeddings", default=None, help="The character vectors."),
    click.option("--freeze-words/--train-words", "freeze_word_embeddings", default=None, help="The word vectors."),
    click.option("--bfloat16/--float32", default=None, help="By default, bfloat16 on a CPU that has it."),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0),
    click.option("--device", default="cpu", help="cpu or cuda."),
    corpus_options,
)
CONFIG_OPTIONS = ("strategy", "hidden_size", "dropout", "freeze_char_embeddings", "freeze_word_embeddings")
RECIPE_OPTIONS = ("epochs", "batch_size", "learning_rate", "adversarial", "bfloat16")


def read_training_options(
    recipe: str,
    files: tuple[Path, ...],
    dev: Path | None,
    drop_types: bool,
    lexicon: Path | None,
    char_vectors: Path | None,
    lexicon_encoding: str | None,
    reading: dict[str, Any],
    **options: Any,
) -> dict[str, Any]:
    """The arguments of `train`. Files are checked and read here, so that their problems do not wait for torch."""
    from ..checkpoints import check_output
    from ..corpora.loading import read_corpus
    from ..corpora.vectors import read_lexicon, read_vectors
    from ..training.model_card import Source

    def given(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    others = {"choosing the epoch": dev, "lexicon": lexicon, "character vectors": char_vectors}
    check_output(options["output"], options["overwrite"], [*files, *others.values(), options["start"]])
    chosen = replace(RECIPES[recipe], config=RECIPES[recipe].config | given(CONFIG_OPTIONS), **given(RECIPE_OPTIONS))
    corpora = {file: read_corpus(file, **reading) for file in files}
    sources = [Source(file, f"training: {len(examples):,} texts") for file, examples in corpora.items()]
    encoding = lexicon_encoding or reading["encoding"]
    return options | {
        "corpus": [example for examples in corpora.values() for example in examples],
        "dev": read_corpus(dev, **reading) if dev else None,
        "recipe": chosen,
        "keep_types": not drop_types,
        "lexicon": read_lexicon(lexicon, encoding) if lexicon else None,
        "char_vectors": read_vectors(char_vectors, encoding) if char_vectors else None,
        "sources": sources + [Source(file, use) for use, file in others.items() if file],
    }


@click.command()
@click.option("--recipe", type=click.Choice(list(RECIPES)), default="default", help="Other options override it.")
@training_options
def train(**options: Any) -> None:
    """Train a tagger, and print its scores on the dev set. Repeat the command to resume a run that was killed."""
    arguments = read_training_options(**options)

    from ..training.train import train as run

    click.echo(table_by_type(run(**arguments)))
