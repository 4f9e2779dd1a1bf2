"""The sets on which the bundled tagger is scored, with their types named as ours."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import opencc

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.scores import Scores, score_spans

from .msra import msra_test
from .open_corpora import aishell, cmner, uner
from .own_corpus import NAME_TYPES, held_out_set

WEIBO_TYPES = {f"{kind}.NOM": "O" for kind in ("PER", "LOC", "ORG", "GPE")}
WEIBO_TYPES |= {"PER.NAM": "PER", "LOC.NAM": "LOC", "GPE.NAM": "LOC", "ORG.NAM": "ORG"}


def traditional(examples: Sequence[Example]) -> list[Example]:
    convert = opencc.OpenCC("s2t").convert
    converted = [replace(example, text=convert(example.text)) for example in examples]
    assert [len(example.text) for example in converted] == [len(example.text) for example in examples]
    return converted


def weibo_test(data: Path) -> list[Example]:
    return read_corpus(data / "weibo" / "test.char.bmes", label_map=WEIBO_TYPES)


def general_tests(data: Path) -> dict[str, list[Example]]:
    own = held_out_set(data, "test")
    return {
        "Our test set": own,
        "Our test set, traditional": traditional(own),
        "AISHELL test": aishell(data, "test"),
        "CMNER test": cmner(data, "test"),
        "UNER test": uner(data, "test"),
        "Weibo test": weibo_test(data),
        "MSRA test": msra_test(data),
    }


def score_types(
    gold: Sequence[Example], found: Iterable[Iterable[Sequence]], types: Collection[str] = NAME_TYPES
) -> Scores:
    """Of the spans `found` in each text, with other types left out on both sides."""

    def chosen(spans: Iterable[Sequence]) -> tuple[Span, ...]:
        return tuple(Span(*span) for span in spans if span[2] in types)

    return score_spans([replace(example, spans=chosen(example.spans)) for example in gold], list(map(chosen, found)))
