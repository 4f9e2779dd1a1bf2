"""Gather the chunker's labelled sentences and dev sets as pp.json, beside the other materials.

python -m scripts.pp_data

A file labels/pp/*.txt holds model-written sentences, with their phrases in brackets. A file labels/pp/*.tsv has a line
for each model-labelled passage of the raw text: a hash of the passage, and its phrases. Those of *_dev.tsv come from
the reserved blocks. All follow the conventions in docs/pp-chunking.md.
"""

import dataclasses
import random
from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import click

from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.formats.tagged_tokens import join_tokens
from wc_lstm_hf.corpora.text_files import blocks, numbered_lines
from wc_lstm_hf.models.pp_columns import PHRASE
from wc_lstm_hf.models.schemes import Span, outermost

from .held_out import is_usable
from .materials import Materials
from .open_corpora import corpus_texts
from .own_corpus import text_hash
from .pp_recombining import Labelled, objects_of, read_brackets, swapped, varied
from .raw_text import passages, reserved_blocks, sources

LABELS = Path(__file__).parent / "labels" / "pp"
HELD_OUT = {
    "GSDSimp dev": "pp/zh_gsdsimp-ud-dev.conllu",
    "GSDSimp test": "pp/zh_gsdsimp-ud-test.conllu",
    "PatentChar": "pp/zh_patentchar-ud-test.conllu",
}
DEV_SOURCES = {"patents": ["unlicensed/patent_text"], "dialogs": ["open/dialog_crosswoz", "open/dialog_kdconv"]}
LABELLED = ("gsd", "real", "technical", "spoken")
REAL = ("encyclopedia", "law", "spoken")
COPIES = 4  # of the patent-style sentences, as no real patent may be trained on


def gsd_train(data: Path) -> list[Labelled]:
    """GSD's training trees, with the simplified words that Universal NER has for the same sentences."""
    trees = read_treebank(data / "pp/zh_gsd-udv1-train.conllu.gz")
    uner = blocks(numbered_lines(data / "uner/zh_gsdsimp-ud-train.iob2"))
    simplified = [tuple(line.split("\t")[1] for _, line in block if not line.startswith("#")) for block in uner]
    sentences = [
        dataclasses.replace(tree, words=words, text=join_tokens(words, word_level=True)[0])
        for tree, words in zip(trees, simplified, strict=True)
        if len(words) == len(tree.words)
    ]
    return [(sentence.text, sentence.text_phrases()) for sentence in sentences]


def written(kind: str) -> list[Labelled]:
    lines = (line for file in sorted(LABELS.glob(f"{kind}*.txt")) for _, line in numbered_lines(file))
    return [read_brackets(line) for line in lines if not line.startswith("#")]


def _labelled(names: Iterable[str], texts: Iterable[str]) -> list[Labelled]:
    by_hash = {text_hash(text): text for text in texts}
    rows = (line.split("\t") for name in names for _, line in numbered_lines(LABELS / f"{name}.tsv"))
    return [(by_hash[key], [Span(*map(int, span.split()), PHRASE) for span in spans]) for key, *spans in rows]


def own_dev(data: Path, name: str) -> list[Labelled]:
    texts = (text for source in DEV_SOURCES[name] for block in reserved_blocks(data, source) for text in block)
    return _labelled([f"{name}_dev"], texts)


def real(data: Path) -> list[Labelled]:
    pools = [*(passages(data, source) for source in sources(data, "open")), corpus_texts(data)["cmner"]]
    return _labelled(REAL, (text for pool in pools for text in pool))


def _usable(data: Path, pairs: list[Labelled]) -> list[Labelled]:
    return list(compress(pairs, is_usable(data, [text for text, _ in pairs])))


def labelled_sets(data: Path) -> dict[str, list[Labelled]]:
    sets = gsd_train(data), real(data), written("technical"), written("spoken")
    return {name: _usable(data, pairs) for name, pairs in zip(LABELLED, sets, strict=True)}


def derived_sets(data: Path, sets: dict[str, list[Labelled]]) -> dict[str, list[Labelled]]:
    """Objects teach `nested=True`. Most hold no phrase, and few of those are needed."""
    choose = random.Random(0)
    objects = (each for pairs in sets.values() for pair in pairs for each in objects_of(*pair))
    general = [pair for name in ("gsd", "real", "spoken") for pair in sets[name] if pair[1]]
    return {
        "objects": [(text, inner) for text, inner in objects if text.strip() and (inner or choose.random() < 0.1)],
        "swapped": _usable(data, swapped(general, choose)),
        "varied": _usable(data, list(varied(sets["technical"], COPIES, choose))),
    }


def gathered(materials: Materials) -> dict[str, list[Example]]:
    """The sets in pp.json with their outermost phrases, by name. The dev sets' names end in "dev"."""
    sets = materials.read("pp").items()
    return {name: flat([(text, list(map(Span._make, spans))) for text, spans in rows]) for name, rows in sets}


def flat(pairs: Sequence[Labelled]) -> list[Example]:
    return [Example(text, tuple(outermost(phrases))) for text, phrases in pairs]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
def main(data: Path) -> None:
    corpora = labelled_sets(data)
    corpora |= derived_sets(data, corpora)
    corpora["GSDSimp dev"] = [(row.text, row.text_phrases()) for row in read_treebank(data / HELD_OUT["GSDSimp dev"])]
    corpora |= {f"{name} dev": own_dev(data, name) for name in DEV_SOURCES}
    Materials.folder.mkdir(parents=True, exist_ok=True)
    Materials().write("pp", corpora)
    for name, rows in corpora.items():
        click.echo(f"{name}: {len(rows):,} sentences, {sum(len(phrases) for _, phrases in rows):,} phrases")


if __name__ == "__main__":
    main()
