"""Build the bundled `ner`: train a checkpoint on the labelled passages, and calibrate its scores on our dev set.

python -m scripts.ner_finish wc_lstm_hf/pretrained/start runs/ner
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
from .own_corpus import NAME_TYPES, TYPES

FROZEN = {"freeze_word_embeddings": True}  # trained words suit one domain, and cost a point in the others
RECIPE = replace(RECIPES["default"], epochs=2, batch_size=48, learning_rate=0.003, encoder_share=0.5, config=FROZEN)
COPIES = 2
FACTORS = np.arange(0.6, 1.5, 0.025)


def own_examples(materials: Materials) -> list[Example]:
    return [example for name in ("own", "own aishell", "written") for example in materials.labelled[name]]


def labelled_examples(materials: Materials) -> list[Example]:
    """AISHELL, whose names mostly follow our guidelines, and our corpus."""
    own, unmarked = own_examples(materials), tuple(kind for kind in TYPES if kind not in NAME_TYPES)
    texts = {example.text for example in own}
    return [replace(e, unlabelled_types=unmarked) for e in materials.labelled["aishell"] if e.text not in texts] + own


def with_copies(materials: Materials, copies: int) -> list[Example]:
    """The copies of our corpus have other names, and noise."""
    own = own_examples(materials)
    augmenter, choose = Augmenter(materials, own), random.Random(0)
    return labelled_examples(materials) + [augmenter.keeping_labels(e, choose) for e in own * copies if e.spans]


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


def main(checkpoint: Path, output: Path) -> None:
    materials = Materials()
    dev = materials.labelled["own dev"]
    train(with_copies(materials, COPIES), dev, output, recipe=RECIPE, start=checkpoint)
    model, tokenizer = (kind.from_pretrained(output) for kind in (WCLSTMForTokenClassification, WCLSTMTokenizer))
    factor = min(FACTORS.tolist(), key=lambda each: brier_score(Tagger.from_model(scaled(model, each), tokenizer), dev))
    print(f"Scaling the scores by {factor:.3f}.")
    scaled(model, factor).save_pretrained(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output", type=Path)
    main(**vars(parser.parse_args()))
