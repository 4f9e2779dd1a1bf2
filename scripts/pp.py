"""Train the bundled `pp` on the teacher's labels: a WC-LSTM on B-I-E-O states.

python -m scripts.pp --silver runs/pp_silver.jsonl --start runs/start --output runs/pp
"""

import json
import random
from dataclasses import replace
from pathlib import Path

import click

from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.text_files import numbered_lines
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.recipes import PLAIN
from wc_lstm_hf.training.train import train

from .materials import Materials
from .pp_data import Labelled, flat, gathered
from .pp_recombining import objects_of, swapped

CONFIG = {"tag_scheme": "bieo", "dropout": 0.15, "freeze_char_embeddings": False, "freeze_word_embeddings": True}
EPOCHS, BATCH_SIZE = 2, 96
RECIPE = replace(PLAIN, learning_rate=5e-3, config=CONFIG)
REPEATS = {"gsd": 2, "technical": 3, "spoken": 3}  # so that they keep their weight beside the teacher's sentences


def read_silver(file: Path) -> list[Labelled]:
    records = (json.loads(line) for _, line in numbered_lines(file))
    return [(record["text"], list(map(Span._make, record["phrases"]))) for record in records]


def training_examples(corpora: dict[str, list[Labelled]], silver: list[Labelled]) -> list[Example]:
    choose = random.Random(0)
    pairs = silver + [pair for name, corpus in corpora.items() for pair in REPEATS[name] * corpus]
    objects = (each for pair in pairs for each in objects_of(*pair))
    objects = [(text, inner) for text, inner in objects if text.strip() and choose.random() < (0.5 if inner else 0.08)]
    return flat(pairs + objects + swapped(corpora["gsd"], choose))


def balanced(dev_sets: dict[str, list[Example]]) -> list[Example]:
    """Each set repeated to about as many phrases as the largest, so that their joint F1 is near the mean of theirs."""
    phrases = {name: sum(len(example.spans) for example in dev) for name, dev in dev_sets.items()}
    return [each for name, dev in dev_sets.items() for each in dev * round(max(phrases.values()) / phrases[name])]


@click.command(help=__doc__)
@click.option("--silver", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--start", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--output", type=click.Path(path_type=Path), required=True)
@click.option("--device", default="cpu")
@click.option("--epochs", default=EPOCHS)
@click.option("--batch-size", default=BATCH_SIZE)
def main(silver: Path, start: Path, output: Path, device: str, epochs: int, batch_size: int) -> None:
    corpora, dev_sets = gathered(Materials())
    examples, recipe = (
        training_examples(corpora, read_silver(silver)),
        replace(RECIPE, epochs=epochs, batch_size=batch_size),
    )
    train(examples, balanced(dev_sets), output, recipe=recipe, start=start, keep_types=False, device=device)
    tagger = Tagger.from_pretrained(output)
    for name, dev in dev_sets.items():
        click.echo(f"The student's F1 on {name}: {100 * score(tagger, dev).f1:.2f}")


if __name__ == "__main__":
    main()
