"""Teach a finished `ner` a few more files of written sentences, in minutes and without BERT.

python -m scripts.ner_mending drugs codes product_titles latin_names --output runs/mended

Part of our corpus, and the tagger's own soft labels on a mix of the open text, hold the rest of it in place.
"""

import argparse
import logging
import random
import re
import string
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.distillation.cache import Cache
from wc_lstm_hf.training.distillation.head import rows_in_batches
from wc_lstm_hf.training.soft_labels import SoftLabels, unlabelled
from wc_lstm_hf.training.start import resolve_start
from wc_lstm_hf.training.train import train_from

from . import ner
from .augmenting import Augmenter, joined, parts_of
from .calibrating import calibrate
from .materials import Materials
from .mixing import Mix
from .ner_partner import labelled_examples, with_copies
from .own_corpus import LABELS
from .pruning import forget_symbols

RECIPE = replace(ner.RECIPE, epochs=1, learning_rate=1e-3)
PASSAGES, LABELLED_SHARE, COPIES = 120_000, 0.08, 60  # of the mix, of our corpus, and of each written sentence
DRUGS = (LABELS / "drugs.txt").read_text(encoding="utf-8").split()
DRUG = re.compile("|".join(sorted(DRUGS, key=len, reverse=True)))
CODE = re.compile(r"[A-Z]+(-?[0-9]{5,})")


def with_other_look_alikes(example: Example, choose: random.Random) -> Example:
    """Other drugs and order numbers, which are no entities."""

    def drug(_: re.Match) -> str:
        first, second = choose.choices(DRUGS, k=2)
        return first[:2] + second[-2:] if choose.random() < 0.4 else first  # most drugs are in no lexicon

    def code(found: re.Match) -> str:
        letters = choose.choices(string.ascii_uppercase, k=choose.randint(1, 3))
        return "".join(letters) + found[1] + "0" * choose.randint(0, 3)  # the model reads all digits alike

    return joined(p if p.spans else Example(CODE.sub(code, DRUG.sub(drug, p.text))) for p in parts_of(example))


def own_scores(tagger: Tagger, raw: Sequence[Example], cache: Cache) -> SoftLabels:
    emitter = tagger.emitter

    def of_shard(texts: list[str]) -> np.ndarray:
        return rows_in_batches(lambda batch: emitter(batch).emissions, texts, len(emitter.states)).astype(np.float16)

    return SoftLabels(emitter.transitions, cache.shards("emissions", raw, of_shard))


def main(files: list[str], output: Path, start: str) -> None:
    materials, tagger, choose = Materials(), Tagger.from_pretrained(start), random.Random(0)
    known = {example.text for name in files for example in read_corpus(LABELS / "written" / f"{name}.txt")}
    written = [example for example in materials.labelled["written"] if example.text in known]  # as they are filtered
    if not written:
        raise ValueError("The materials hold none of these sentences. Run scripts.materials again.")
    augmenter, dev = Augmenter(materials, labelled_examples(materials)), materials.labelled["own dev"]
    copies = [with_other_look_alikes(example, choose) for example in written * COPIES]
    copies = [augmenter.keeping_labels(copy, choose) if choose.random() < 0.5 else copy for copy in copies]
    copies += [example for example in with_copies(materials, 0) if choose.random() < LABELLED_SHARE]

    # The tagger would repeat its errors on the written sentences, so they stay out of the mix.
    texts = {source: [text for text in each if text not in known] for source, each in materials.texts.items()}
    drawn = dict.fromkeys(Mix(texts, materials, tagger.spans).draw(PASSAGES, choose))
    raw = [unlabelled(text) for text in drawn if not DRUG.search(text)]
    with tempfile.TemporaryDirectory() as folder:
        origin, soft_labels = resolve_start(start, RECIPE), own_scores(tagger, raw, Cache(Path(folder)))
        train_from(origin, raw + copies, dev, output, RECIPE, 0, "cpu", overwrite=False, soft_labels=soft_labels)
    forget_symbols(output)
    calibrate(output, dev)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="names in scripts/labels/written, without .txt")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--start", default="ner")
    main(**vars(parser.parse_args()))
