"""Openly licensed corpora with entity labels, each to conventions of its own."""

import random
import re
from pathlib import Path

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.text_files import numbered_lines
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.encoding import cut_example

from .raw_text import LONGEST

AISHELL_MARK = re.compile(r"\[(?P<PER>.+?)\]|\((?P<LOC>.+?)\)|<(?P<ORG>.+?)>|(?P<plain>.)")


def aishell(data: Path, split: str) -> list[Example]:
    examples = []
    for _, line in numbered_lines(data / "aishell" / f"{split}.txt.gz"):
        text, spans = "", []
        for match in AISHELL_MARK.finditer(line.split(" ", 1)[1].strip()):
            kind = str(match.lastgroup)
            spans += [Span(len(text), len(text + match[kind]), kind)] * (kind != "plain")
            text += match[kind]
        examples.append(Example(text, tuple(spans)))
    return examples


def cmner(data: Path, split: str) -> list[Example]:
    """Without MISC, which matches none of our types."""
    return read_corpus(data / "cmner" / f"{split}.txt.gz", label_map={"MISC": "O"})


def uner(data: Path, split: str) -> list[Example]:
    return list(read_corpus(data / "uner" / f"zh_gsdsimp-ud-{split}.iob2"))


def finre_texts(data: Path) -> list[str]:
    """It marks only two companies a sentence, so it serves as text. Its masked numbers get made-up digits."""

    def with_digits(text: str) -> str:
        choose = random.Random(text)
        ranges = {"年": (1998, 2016), "月": (1, 12), "日": (1, 28), "季": (1, 4)}
        return re.sub("<N>(?=(.?))", lambda match: str(choose.randint(*ranges.get(match[1], (1, 99)))), text)

    sentences = {line.split("\t")[3].strip() for _, line in numbered_lines(data / "finre" / "train.txt.gz") if line}
    return [text for text in map(with_digits, sorted(sentences)) if len(text) <= LONGEST]


def training_corpora(data: Path) -> dict[str, list[Example]]:
    corpora = {"cmner": cmner(data, "train"), "uner": uner(data, "train"), "aishell": aishell(data, "dev")}
    return {
        name: [piece for each in corpus for piece in cut_example(each, LONGEST)] for name, corpus in corpora.items()
    }


def corpus_texts(data: Path) -> dict[str, list[str]]:
    texts = {name: [example.text for example in corpus] for name, corpus in training_corpora(data).items()}
    return texts | {"finre": finre_texts(data)}
