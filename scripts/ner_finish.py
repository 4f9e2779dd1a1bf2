"""Build the bundled `ner`: train a checkpoint on the labelled passages, and calibrate its scores on our dev set.

python -m scripts.ner_finish wc_lstm_hf/pretrained/start runs/untaught
python -m scripts.ner_finish runs/taught runs/ner --partner runs/untaught

The first makes the teacher's partner, from which `scripts.ner` goes on, and the second finishes what that gives.
"""

import argparse
import copy
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from wc_lstm_hf import Tagger, WCLSTMForTokenClassification, WCLSTMTokenizer, train
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.training.recipes import RECIPES

from .augmenting import Augmenter
from .materials import Materials

FROZEN = {"freeze_word_embeddings": True}  # trained words suit one domain, and cost a point in the others
CONFIG = FROZEN | {"dropout": 0.1}
PARTNER = replace(RECIPES["default"], epochs=2, batch_size=48, learning_rate=0.003, encoder_share=0.5, config=CONFIG)
LAST_STAGE = replace(PARTNER, epochs=1, learning_rate=0.001)  # gentle, so that what the teacher taught stays
PARTNERS_SHARE = 0.25  # of the final weights. It wins back some of what the rounds lose on microblogs
FACTORS = np.arange(0.6, 1.5, 0.025)


def labelled_examples(materials: Materials) -> list[Example]:
    return [example for name in ("own", "own aishell", "written") for example in materials.labelled[name]]


def with_copies(materials: Materials, seed: int) -> list[Example]:
    """Our corpus, and a copy with other names and noise."""
    examples = labelled_examples(materials)
    augmenter, choose = Augmenter(materials, examples), random.Random(seed)
    return examples + [augmenter.keeping_labels(example, choose) for example in examples if example.spans]


def scaled(model: WCLSTMForTokenClassification, factor: float) -> WCLSTMForTokenClassification:
    """Every path's score changes alike, so the entities stay as they are."""
    model = copy.deepcopy(model)
    for parameter in [*model.classifier.parameters(), model.crf.transitions]:
        parameter.data *= factor
    return model


def brier_score(tagger: Tagger, dev: list[Example]) -> float:
    found = zip(dev, tagger.spans([example.text for example in dev]), strict=True)
    return float(
        np.mean([(score - (span in gold.spans)) ** 2 for gold, spans in found for span, score in spans.items()])
    )


def blend(model: WCLSTMForTokenClassification, partner: Path) -> None:
    """Towards the weights from which it started. Characters that it has learned since come last, and stay."""
    for name, earlier in WCLSTMForTokenClassification.from_pretrained(partner).named_parameters():
        model.get_parameter(name).data[: len(earlier)].lerp_(earlier.data, PARTNERS_SHARE)


def save_finished(folder: Path, partner: Path | None, dev: list[Example]) -> None:
    model, tokenizer = (kind.from_pretrained(folder) for kind in (WCLSTMForTokenClassification, WCLSTMTokenizer))
    if partner:
        blend(model, partner)
    factor = min(FACTORS.tolist(), key=lambda each: brier_score(Tagger.from_model(scaled(model, each), tokenizer), dev))
    print(f"Scaling the scores by {factor:.3f}.")
    scaled(model, factor).save_pretrained(folder)


def main(checkpoint: Path, output: Path, partner: Path | None) -> None:
    materials = Materials()
    dev = materials.labelled["own dev"]
    train(with_copies(materials, 0), dev, output, recipe=LAST_STAGE if partner else PARTNER, start=checkpoint)
    save_finished(output, partner, dev)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--partner", type=Path, help="the checkpoint from which the rounds started")
    main(**vars(parser.parse_args()))
