"""Measure what unlicensed news would add to `ner`. The results may not be shipped.

python -m scripts.ner_news runs/ner runs/with-news --partner runs/untaught

It goes on from the result of `scripts.ner` twice, on the same amount of text: `news` has news and open text in equal
parts, and `open` has only open text. `benchmarks.general --model` scores each.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from wc_lstm_hf.tagging.batching import chunk_stream

from . import ner
from .held_out import unlicensed_text
from .materials import Materials
from .raw_text import NEWS

RECIPE = replace(ner.RECIPE, epochs=2, learning_rate=3e-3)
MIXES = ("open", "news")


def mixed_texts(mix: str, taught: list[str], data: Path, characters: int) -> list[str]:
    """The open text is the start of what was `taught`, which the teacher has read."""
    if mix == "open":
        return next(chunk_stream(taught, 2 * characters))
    return next(chunk_stream(taught, characters)) + unlicensed_text(data, NEWS, characters)


def main(taught: Path, output: Path, partner: Path, mixes: list[str], characters: int, data: Path, cache: Path) -> None:
    materials, first_round = Materials(), ner.round_texts(1, cache)
    for mix in mixes:
        texts = mixed_texts(mix, first_round, data, characters)
        ner.teach_on(texts, materials, taught, partner, RECIPE, output / mix, cache, seed=0)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taught", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--partner", type=Path, required=True)
    parser.add_argument("--mixes", nargs="+", choices=MIXES, default=MIXES)
    parser.add_argument("--characters", type=int, default=5_000_000, help="of news")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cache", type=Path, default=ner.CACHE)
    main(**vars(parser.parse_args()))
