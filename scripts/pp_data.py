"""Gather the chunker's labelled sentences and dev sets as pp.json, beside the other materials.

python -m scripts.pp_data

A file labels/pp/*.txt holds model-written sentences, with their phrases in brackets. A file labels/pp/*_dev.tsv has
a line for each model-labelled passage of the reserved blocks: a hash of the passage, and its phrases.
"""

import dataclasses
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import click

from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.formats.tagged_tokens import join_tokens
from wc_lstm_hf.corpora.text_files import blocks, numbered_lines
from wc_lstm_hf.models.pp_columns import PHRASE
from wc_lstm_hf.models.schemes import Span, outermost

from .materials import Materials
from .raw_text import reserved_blocks

Labelled = tuple[str, list[Span]]  # a text and all its phrases, nested ones too

LABELS = Path(__file__).parent / "labels" / "pp"
HELD_OUT = {
    "GSDSimp dev": "pp/zh_gsdsimp-ud-dev.conllu",
    "GSDSimp test": "pp/zh_gsdsimp-ud-test.conllu",
    "PatentChar": "pp/zh_patentchar-ud-test.conllu",
}
DEV_SOURCES = {"patents": ["unlicensed/patent_text"], "dialogs": ["open/dialog_crosswoz", "open/dialog_kdconv"]}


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


def read_brackets(line: str) -> Labelled:
    text, starts, phrases = "", [], []
    for character in line:
        if character == "[":
            starts.append(len(text))
        elif character == "]" and starts:
            phrases.append(Span(starts.pop(), len(text), PHRASE))
        else:
            text += character
    if starts or "]" in text:
        raise ValueError(f"The brackets do not pair up in {line}")
    return text, sorted(phrases)


def written(kind: str) -> list[Labelled]:
    lines = (line for file in sorted(LABELS.glob(f"{kind}*.txt")) for _, line in numbered_lines(file))
    return [read_brackets(line) for line in lines if not line.startswith("#")]


def own_dev(data: Path, name: str) -> list[Labelled]:
    from .own_corpus import text_hash

    blocks = (block for source in DEV_SOURCES[name] for block in reserved_blocks(data, source))
    texts = {text_hash(text): text for block in blocks for text in block}
    rows = (line.split("\t") for _, line in numbered_lines(LABELS / f"{name}_dev.tsv"))
    return [(texts[key], [Span(*map(int, span.split()), PHRASE) for span in spans]) for key, *spans in rows]


def gather(data: Path) -> dict[str, list[Labelled]]:
    from .held_out import is_usable

    training = {"gsd": gsd_train(data), "technical": written("technical"), "spoken": written("spoken")}
    corpora = {name: list(compress(rows, is_usable(data, [t for t, _ in rows]))) for name, rows in training.items()}
    corpora["GSDSimp dev"] = [
        (each.text, each.text_phrases()) for each in read_treebank(data / HELD_OUT["GSDSimp dev"])
    ]
    return corpora | {f"{name} dev": own_dev(data, name) for name in DEV_SOURCES}


def gathered(materials: Materials) -> tuple[dict[str, list[Labelled]], dict[str, list[Example]]]:
    """The training sets and the dev sets in pp.json, by name."""
    corpora = {
        name: [(text, list(map(Span._make, spans))) for text, spans in rows]
        for name, rows in materials.read("pp").items()
    }
    dev = {name: flat(corpora.pop(name)) for name in list(corpora) if name.endswith("dev")}
    return corpora, dev


def flat(pairs: Sequence[Labelled]) -> list[Example]:
    return [Example(text, tuple(outermost(phrases))) for text, phrases in pairs]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
def main(data: Path) -> None:
    corpora = gather(data)
    Materials.folder.mkdir(parents=True, exist_ok=True)
    Materials().write("pp", corpora)
    for name, rows in corpora.items():
        click.echo(f"{name}: {len(rows):,} sentences, {sum(len(phrases) for _, phrases in rows):,} phrases")


if __name__ == "__main__":
    main()
