"""Scale a checkpoint's scores, so that they say how often its entities are right."""

import copy
from pathlib import Path

import numpy as np

from wc_lstm_hf import Tagger, WCLSTMForTokenClassification, WCLSTMTokenizer
from wc_lstm_hf.corpora.example import Example

FACTORS = np.arange(0.6, 1.5, 0.025)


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


def calibrate(folder: Path, dev: list[Example]) -> None:
    model, tokenizer = (kind.from_pretrained(folder) for kind in (WCLSTMForTokenClassification, WCLSTMTokenizer))
    factor = min(FACTORS.tolist(), key=lambda each: brier_score(Tagger.from_model(scaled(model, each), tokenizer), dev))
    print(f"Scaling the scores by {factor:.3f}.")
    scaled(model, factor).save_pretrained(folder)
