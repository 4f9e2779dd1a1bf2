"""`compute_metrics` for the stock Trainer: seqeval's strict mode, with no download from the Hub."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import datasets
import evaluate
import numpy as np
from seqeval.metrics.v1 import precision_recall_fscore_support
from seqeval.scheme import IOB2

from ..models.modeling_crf import UNKNOWN_LABEL
from ..models.schemes import OUTSIDE, spans_to_tags, tags_to_spans


class StrictSeqeval(evaluate.Metric):
    """What `evaluate.load("seqeval")` gives with `mode="strict", scheme="IOB2"`, but offline."""

    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.List(datasets.Value("string"))
        features = datasets.Features({"predictions": tags, "references": tags})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[list[str]], references: list[list[str]]) -> dict[str, float]:
        precision, recall, f1, _ = precision_recall_fscore_support(
            references, predictions, average="micro", scheme=IOB2, zero_division=0
        )
        return {"precision": float(precision), "recall": float(recall), "f1": float(f1)}


def known_tags(
    predicted_ids: Iterable[int], gold_ids: Iterable[int], id2label: Mapping[int, str]
) -> tuple[list[str], list[str]]:
    """One sentence's predicted and gold tags, less the positions whose gold label is unknown."""
    predicted: list[str] = []
    gold: list[str] = []
    hidden_start = False
    for predicted_id, gold_id in zip(predicted_ids, gold_ids, strict=True):
        tag = id2label.get(predicted_id, OUTSIDE)  # the Trainer pads predictions with -100 too
        if gold_id == UNKNOWN_LABEL:
            hidden_start = hidden_start or tag.startswith("B")
            continue
        gold_tag = id2label[gold_id]
        if hidden_start and tag.startswith("I"):
            # This prediction began at an unknown position. Without its first tag, seqeval would overlook it.
            predicted.append("B" + tag[1:])
            gold.append(gold_tag if gold_tag.startswith("I") else OUTSIDE)
        hidden_start = False
        predicted.append(tag)
        gold.append(gold_tag)
    return predicted, spans_to_tags(tags_to_spans(gold), len(gold))  # a gold span may have lost its first tag too


def tag_rows(output: Any, id2label: Mapping[int, str]) -> tuple[list[list[str]], list[list[str]]]:
    """The predicted and the gold tags of each sentence in the Trainer's (predictions, label ids)."""
    predictions, labels = np.asarray(output[0]), np.asarray(output[1])
    if predictions.ndim == 3:
        predictions = predictions.argmax(-1)
    rows = [known_tags(row, gold, id2label) for row, gold in zip(predictions.tolist(), labels.tolist(), strict=True)]
    return [predicted for predicted, _ in rows], [gold for _, gold in rows]


def seqeval_metrics(id2label: Mapping[int, str]) -> Callable[[Any], dict[str, float]]:
    """A `compute_metrics` that takes logits (batch, length, labels) or label ids (batch, length)."""
    metric = StrictSeqeval(keep_in_memory=True)

    def compute_metrics(output: Any) -> dict[str, float]:
        predicted, gold = tag_rows(output, id2label)
        return metric.compute(predictions=predicted, references=gold)

    return compute_metrics
