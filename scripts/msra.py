"""MSRA has no dev set. This fixes the one holdout that every MSRA run chooses on."""

import random

from wc_lstm_hf.corpora.loading import read_corpus

HOLDOUT_SEED = 2019
BLOCK, HELD_OUT_BLOCKS = 50, 45  # runs of sentences, as neighbours share their names and would flatter the score
TEST_TYPES = {"NR": "PER", "NS": "LOC", "NT": "ORG"}


def msra_test(data):
    return read_corpus(data / "msra" / "test.char.bmes", label_map=TEST_TYPES)


def msra_splits(data):
    """Train, dev and test examples."""
    examples = read_corpus(data / "msra" / "train.bio.gz")
    held_out = set(random.Random(HOLDOUT_SEED).sample(range(len(examples) // BLOCK), HELD_OUT_BLOCKS))
    train = [example for index, example in enumerate(examples) if index // BLOCK not in held_out]
    dev = [example for index, example in enumerate(examples) if index // BLOCK in held_out]
    return train, dev, msra_test(data)
