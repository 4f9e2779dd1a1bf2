"""Gather all that the bundled checkpoints learn from into one folder, filtered against every dev and test set.

python -m scripts.materials --synonyms synonyms-3.10.2/synonyms/data/words.vector

The lexicon is kept if it is there. The later steps read this folder alone.
"""

import argparse
import json
import random
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span

MOST_CHARACTERS = 2_500_000  # of one source, or Taiwan's official prose would be half of the text
NAME_POOLS = {
    "PER": ("people", "foreign_names", "titled people"),
    "LOC": ("places", "divisions", "townships", "towns", "countries"),
    "ORG": ("organisations", "companies"),
    "PRODUCT": ("titled products",),
    "WORK": ("titled works",),
    "EVENT": ("titled events",),
}
POOL_SIZE = 60_000
TEACHER_LIMIT = 500  # characters that BERT can read at once; a few of MSRA's dev sentences have more


@dataclass
class Materials:
    folder: Path = Path("runs/materials")

    def read(self, name: str) -> Any:
        return json.loads((self.folder / f"{name}.json").read_bytes())

    def write(self, name: str, value: Any) -> None:
        (self.folder / f"{name}.json").write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """Unlabelled passages, by source."""
        return self.read("texts") | {"written": [example.text for example in self.labelled["written"]]}

    @cached_property
    def labelled(self) -> dict[str, list[Example]]:
        """By name: training sets, and the dev sets, whose names end in "dev"."""
        corpora = self.read("labelled").items()
        return {name: [Example(text, tuple(map(Span._make, spans))) for text, spans in rows] for name, rows in corpora}

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        return load_file(self.folder / "features.safetensors")


def gather_text(data: Path, synonyms: Path, materials: Materials) -> None:
    from .held_out import usable
    from .open_corpora import corpus_texts
    from .raw_text import passages, sample, sources
    from .word_features import word_features
    from .word_lists import gazetteers, published_lists

    raw = {source: usable(data, passages(data, source)) for source in sources(data, "open")}
    texts = {source: sample(each, MOST_CHARACTERS) for source, each in raw.items()}
    materials.write("texts", texts | {name: usable(data, each) for name, each in corpus_texts(data).items()})
    lists = published_lists() | gazetteers(data)
    lists = {name: sorted({word for word in words if 2 <= len(word) <= 20}) for name, words in lists.items()}
    pools = {
        kind: [sorted(random.Random(0).sample(lists[name], min(len(lists[name]), POOL_SIZE))) for name in names]
        for kind, names in NAME_POOLS.items()
    }
    materials.write("names", pools)
    words, features = word_features(data, synonyms, [text for each in raw.values() for text in each])
    materials.write("words", words)
    save_file(features, materials.folder / "features.safetensors")


def gather_labels(data: Path, materials: Materials) -> None:
    from .held_out import is_usable
    from .msra import msra_splits
    from .open_corpora import cmner, training_corpora
    from .own_corpus import held_out_set, training_sets

    corpora = {
        name: list(compress(examples, is_usable(data, [example.text for example in examples])))
        for name, examples in (training_sets(data) | training_corpora(data)).items()
    }
    corpora |= {"own dev": held_out_set(data, "dev"), "cmner dev": cmner(data, "dev"), "msra dev": msra_splits(data)[1]}
    corpora = {name: [e for e in examples if len(e.text) <= TEACHER_LIMIT] for name, examples in corpora.items()}
    materials.write("labelled", {name: [astuple(each)[:2] for each in examples] for name, examples in corpora.items()})
    for name, examples in corpora.items():
        print(f"{name}: {len(examples):,} passages, {sum(len(example.spans) for example in examples):,} entities")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--synonyms", type=Path, help="words.vector, from the source archive of synonyms 3.10.2")
    parser.add_argument("--output", type=Path, default=Materials.folder)
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    if not (given.output / "features.safetensors").exists():
        gather_text(given.data, given.synonyms, Materials(given.output))
    gather_labels(given.data, Materials(given.output))
