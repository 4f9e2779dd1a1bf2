"""Build the bundled `ner`: the bundled start, trained on MSRA, on CLUENER's names and on generated chatter.

python -m scripts.ner --data ../shared/data --output runs/ner

Each finished stage is kept in --output, so the command resumes.
"""

import argparse
import logging
from pathlib import Path

from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.train import train

from .bundling import bundle
from .chatter import with_chatter
from .held_out import held_out_filter
from .msra import msra_splits
from .swapping import with_swapped_names

# CLUENER marks whole addresses and few other places, so it is not trusted on LOC.
CLUENER_TYPES = (
    {"name": "PER", "position": "O"}
    | dict.fromkeys(["company", "government", "organization"], "ORG")
    | dict.fromkeys(["address", "scene", "book", "game", "movie"], "?")
)
# The word vectors stay frozen: trained, they learn the training set's names by heart, and dev F1 falls.
STAGES = {
    "main": Recipe(epochs=7, config={"dropout": 0.15}),
    "swapped": Recipe(
        epochs=3, learning_rate=2e-3, config={"dropout": 0.3, "word_dropout": 0.1, "freeze_char_embeddings": False}
    ),
    "ner": Recipe(epochs=1, learning_rate=7e-4, config={"freeze_char_embeddings": True}),
}


def recent_text(data, msra):
    """What news of the 1990s lacks."""
    cluener = read_corpus(data / "cluener" / "train.json", label_map=CLUENER_TYPES, unlabelled_types=["LOC"])
    is_usable = held_out_filter(data)
    return [example for example in cluener if is_usable(example.text)], with_chatter(msra, 4000)


def main(data, output):
    msra, dev, _ = msra_splits(data)
    cluener, chatter = recent_text(data, msra)
    corpora = {
        "main": [*msra, *cluener, *chatter],
        "swapped": [*msra, *with_swapped_names(msra), *cluener[::4], *chatter],
        "ner": [*msra, *cluener[::2], *chatter],  # the copies made names seem commoner than they are
    }
    start = None
    for name, recipe in STAGES.items():
        if not (output / name / "config.json").exists():
            scores = train(corpora[name], dev, output / name, recipe=recipe, start=start)
            print(f"{name}: dev F1 {scores.f1:.2%}", flush=True)
        start = output / name
    bundle(output / "ner", "ner")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--data", "--output"):
        parser.add_argument(name, type=Path, required=True)
    main(**vars(parser.parse_args()))
