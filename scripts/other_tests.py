"""The test sets on which the bundled tagger is scored away from MSRA as it is spelled."""

import unicodedata
from dataclasses import replace

import opencc

from wc_lstm_hf.corpora.loading import read_corpus

from .msra import msra_test

WEIBO_TYPES = {f"{kind}.NOM": "O" for kind in ("PER", "LOC", "ORG", "GPE")}
WEIBO_TYPES |= {"PER.NAM": "PER", "LOC.NAM": "LOC", "GPE.NAM": "LOC", "ORG.NAM": "ORG"}


def respelled(examples, convert):
    texts = [convert(example.text) for example in examples]
    assert list(map(len, texts)) == [len(example.text) for example in examples]
    return [replace(example, text=text) for example, text in zip(examples, texts, strict=True)]


def half_width(text):
    return "".join(unicodedata.normalize("NFKC", c) if c.isalnum() and "０" <= c <= "ｚ" else c for c in text)


def other_tests(data):
    msra = msra_test(data)
    return {
        "MSRA test, half-width": respelled(msra, half_width),
        "MSRA test, traditional": respelled(msra, opencc.OpenCC("s2t").convert),
        "UNER test": read_corpus(data / "uner" / "zh_gsdsimp-ud-test.iob2"),
        "Weibo test": read_corpus(data / "weibo" / "test.char.bmes", label_map=WEIBO_TYPES),
    }
