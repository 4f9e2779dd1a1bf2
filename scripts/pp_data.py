"""The text behind the bundled chunker. None of it shares a run of 12 characters with a dev or test set."""

import dataclasses
import json
import random
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from wc_lstm_hf.chunking.treebanks import ParsedSentence, outermost, read_treebank
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.formats.tagged_tokens import join_tokens
from wc_lstm_hf.corpora.text_files import blocks, numbered_lines
from wc_lstm_hf.models.pp_columns import PHRASE, fold, object_start
from wc_lstm_hf.models.schemes import Span

from .held_out import overlap_filter

Labelled = tuple[str, list[Span]]  # a text and all its phrases, nested ones too

HELD_OUT = {
    "GSDSimp dev": "pp/zh_gsdsimp-ud-dev.conllu",
    "GSDSimp test": "pp/zh_gsdsimp-ud-test.conllu",
    "PatentChar": "pp/zh_patentchar-ud-test.conllu",
}


def unseen_filter(data: Path) -> Callable[[str], bool]:
    return overlap_filter([s.text for name in HELD_OUT.values() for s in read_treebank(data / name)], fold)


def gsd_train(data: Path) -> list[ParsedSentence]:
    """GSD's training trees, with the simplified words that Universal NER has for the same sentences."""
    trees = read_treebank(data / "pp/zh_gsd-udv1-train.conllu.gz")
    uner = blocks(numbered_lines(data / "uner/zh_gsdsimp-ud-train.iob2"))
    simplified = [tuple(line.split("\t")[1] for _, line in block if not line.startswith("#")) for block in uner]
    return [
        dataclasses.replace(tree, words=words, text=join_tokens(words, word_level=True)[0])
        for tree, words in zip(trees, simplified, strict=True)
        if len(words) == len(tree.words)
    ]


def read_brackets(line: str) -> Labelled:
    text, starts, phrases = "", [], []
    for character in line:
        if character == "[":
            starts.append(len(text))
        elif character == "]":
            phrases.append(Span(starts.pop(), len(text), PHRASE))
        else:
            text += character
    return text, sorted(phrases)


def labelled_text(data: Path) -> tuple[list[Labelled], list[Labelled]]:
    """GSD train, and the model-labelled sentences in the style of patents."""
    is_unseen = unseen_filter(data)
    lines = (line for _, line in numbered_lines(Path(__file__).with_name("pp_technical.txt")))
    technical = [read_brackets(line) for line in lines if not line.startswith("#")]
    gsd = [(sentence.text, sentence.text_phrases()) for sentence in gsd_train(data)]
    return [pair for pair in gsd if is_unseen(pair[0])], [pair for pair in technical if is_unseen(pair[0])]


def raw_sentences(data: Path, name: str) -> list[str]:
    is_unseen = unseen_filter(data)
    lines = (line for _, line in numbered_lines(data / f"raw/{name}.txt.gz"))
    sentences = dict.fromkeys(part.strip() for line in lines for part in re.split("(?<=[。！？；])", line))
    return [sentence for sentence in sentences if 8 <= len(sentence) <= 90 and is_unseen(sentence)]


def objects_of(text: str, phrases: list[Span]) -> list[Labelled]:
    """The object of each phrase as a text of its own, which is what `nested=True` asks the model to tag."""
    objects = []
    for start, end, _ in phrases:
        start += object_start(text[start:end])
        inside = [Span(i - start, j - start, label) for i, j, label in phrases if start <= i and j <= end]
        objects.append((text[start:end], inside))
    return objects


def swapped(pairs: list[Labelled], generator: random.Random) -> list[Labelled]:
    """New sentences, each with its outermost phrases replaced by others that open with the same preposition."""
    pool = defaultdict(list)
    for text, phrases in pairs:
        for start, end, _ in outermost(phrases):
            pool[text[start : start + object_start(text[start:end])]].append(text[start:end])
    made = []
    for text, phrases in pairs:
        new, spans, done = "", [], 0
        for start, end, label in outermost(phrases):
            phrase = generator.choice(pool[text[start : start + object_start(text[start:end])]])
            new += text[done:start] + phrase
            spans.append(Span(len(new) - len(phrase), len(new), label))
            done = end
        if spans:
            made.append((new + text[done:], spans))
    return made


def training_examples(data: Path, silver: Path | None, augment: bool = False) -> list[Example]:
    """With the teacher's `silver` sentences, the others are repeated so that they keep their weight."""
    gsd, technical = labelled_text(data)
    pairs = gsd + technical
    if silver:
        records = (json.loads(line) for _, line in numbered_lines(silver))
        pairs += gsd + 3 * technical + [(each["text"], list(map(Span._make, each["phrases"]))) for each in records]
    if augment:
        objects = [each for pair in pairs for each in objects_of(*pair)]
        pairs += swapped(pairs, random.Random(0))
        pairs += [pair for number, pair in enumerate(objects) if pair[1] or (pair[0] and number % 6 == 0)]
    return [Example(text, tuple(outermost(phrases))) for text, phrases in pairs]
