"""How well the Tagger's scores match the share of its entities that are right.

python -m benchmarks.calibration [FILE]

Without a file, on our own test set. Only the types that the data marks are counted.
"""

from pathlib import Path
from typing import Any

import click
import numpy as np

from scripts.own_corpus import held_out_set
from wc_lstm_hf.cli.corpus_options import corpus_options
from wc_lstm_hf.cli.tagger_options import tagger_options
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.evaluation import evaluate_tagger

BINS = 10
THRESHOLDS = (0, 0.5, 0.7, 0.9, 0.99)


@click.command(help=__doc__)
@click.argument("file", required=False)
@click.option("--data", type=click.Path(path_type=Path), default="../shared/data")
@corpus_options
@tagger_options
def main(file: str | None, data: Path, reading: dict[str, Any], tagger: Any) -> None:
    result = evaluate_tagger(tagger, read_corpus(file, **reading) if file else held_out_set(data, "test"))
    scores = np.array([score for _, _, found in result.texts for score in found.values()])
    right = np.array([span in gold for _, gold, found in result.texts for span in found])

    print("| Score | Entities | Mean score | Share right |\n| --- | ---: | ---: | ---: |")
    bins, error = np.minimum((scores * BINS).astype(int), BINS - 1), 0.0
    for index in np.unique(bins):
        inside = bins == index
        confidence, accuracy = scores[inside].mean(), right[inside].mean()
        error += inside.mean() * abs(confidence - accuracy)
        title = f"{index / BINS:.1f} to {(index + 1) / BINS:.1f}"
        print(f"| {title} | {inside.sum():,} | {confidence:.3f} | {accuracy:.3f} |")
    print(f"\nExpected calibration error over {BINS} bins of equal width and {len(scores):,} entities: {error:.4f}\n")

    print("| Threshold | Precision | Recall |\n| --- | ---: | ---: |")
    for threshold in THRESHOLDS:
        if (kept := right[scores >= threshold]).size:
            print(f"| {threshold} | {100 * kept.mean():.2f} | {100 * kept.sum() / result.scores.gold:.2f} |")


if __name__ == "__main__":
    main()
