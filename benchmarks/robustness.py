"""F1 of the bundled tagger and the peers away from MSRA's news, and on other spellings of it, in one run.

python -m benchmarks.robustness

Weibo counts its named entities only, with GPE as LOC. No system has seen UNER's or Weibo's labels. The kinds
of chatter in `recipes/chatter.py` follow from errors on Weibo dev.
"""

import unicodedata
from dataclasses import replace

import opencc

from recipes.msra import msra_test
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.scores import score_spans

from . import systems
from .common import parser, print_header, print_row

WEIBO_TYPES = {f"{kind}.NOM": "O" for kind in ("PER", "LOC", "ORG", "GPE")}
WEIBO_TYPES |= {"PER.NAM": "PER", "LOC.NAM": "LOC", "GPE.NAM": "LOC", "ORG.NAM": "ORG"}


def respelled(examples, convert):
    texts = [convert(example.text) for example in examples]
    assert list(map(len, texts)) == [len(example.text) for example in examples]
    return [replace(example, text=text) for example, text in zip(examples, texts, strict=True)]


def half_width(text):
    return "".join(unicodedata.normalize("NFKC", c) if c.isalnum() and "０" <= c <= "ｚ" else c for c in text)


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    msra = msra_test(data)
    corpora = {
        "MSRA test, half-width": respelled(msra, half_width),
        "MSRA test, traditional": respelled(msra, opencc.OpenCC("s2t").convert),
        "UNER test": read_corpus(data / "uner" / "zh_gsdsimp-ud-test.iob2"),
        "Weibo test": read_corpus(data / "weibo" / "test.char.bmes", label_map=WEIBO_TYPES),
    }
    print_header("System", *corpora)
    for name, load in {"Tagger": systems.tagger, "LAC": systems.lac, "spaCy": systems.spacy}.items():
        tag = load()
        scores = (score_spans(gold, tag([example.text for example in gold])) for gold in corpora.values())
        print_row(name, *(f"{100 * result.f1:.2f}" for result in scores))
