"""Train a tagger on our corpus alone. It labels beside the teacher of `scripts.ner`, and the student starts from it.

python -m scripts.ner_partner wc_lstm_hf/pretrained/start runs/untaught
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

from wc_lstm_hf import train
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.training.recipes import RECIPES

from .augmenting import Augmenter
from .calibrating import calibrate
from .materials import Materials

FROZEN = {"freeze_word_embeddings": True}  # trained words suit one domain, and cost a point in the others
CONFIG = FROZEN | {"dropout": 0.1}
RECIPE = replace(RECIPES["default"], epochs=2, batch_size=48, learning_rate=0.003, encoder_share=0.5, config=CONFIG)


def labelled_examples(materials: Materials) -> list[Example]:
    return [example for name in ("own", "own aishell", "written") for example in materials.labelled[name]]


def with_copies(materials: Materials, seed: int) -> list[Example]:
    """Our corpus, and a copy with other names and noise."""
    examples = labelled_examples(materials)
    augmenter, choose = Augmenter(materials, examples), random.Random(seed)
    return examples + [augmenter.keeping_labels(example, choose) for example in examples if example.spans]


def main(start: Path, output: Path) -> None:
    materials = Materials()
    dev = materials.labelled["own dev"]
    train(with_copies(materials, 0), dev, output, recipe=RECIPE, start=start)
    calibrate(output, dev)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=Path)
    parser.add_argument("output", type=Path)
    main(**vars(parser.parse_args()))
