"""The label files of scripts/labels, and the filter that keeps dev and test sentences out of training."""

from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from scripts import held_out, own_corpus, pp_data
from scripts.own_corpus import LABELS, TYPES, text_hash
from wc_lstm_hf.corpora.loading import read_corpus

HELD_OUT = ["华为公司于2019年在深圳发布了新款Mate手机。", "今天下雨。", "明天会是一个晴朗的好天气吗"]


def rows(pattern):
    return [line.split("\t") for file in LABELS.glob(pattern) for line in file.read_text(encoding="utf-8").splitlines()]


def keys(pattern):
    return {key for key, *_ in rows(pattern)}


@pytest.fixture(scope="module")
def written():
    return [example for file in LABELS.glob("written/*.txt") for example in read_corpus(file)]


@pytest.mark.parametrize(
    ("text", "is_usable"),
    [
        (HELD_OUT[0], False),
        (f"据报道，{HELD_OUT[0][3:15]}等地", False),  # 12 characters in common
        (f"据报道，{HELD_OUT[0][3:14]}等地", True),
        ("在深圳發佈了新款ＭＡＴＥ 手機", False),  # script, width, case and spaces do not count
        ("华为公司于2021年在深圳开会", True),  # digits do
        ("今天下雨。", False),  # a short text counts whole
        ("今天下雨。我们不出门了，在家看书。", True),
        ("", True),
    ],
)
def test_the_filter(monkeypatch, text, is_usable):
    monkeypatch.setattr(held_out, "_held_out_runs", lambda data: np.unique(held_out._runs(HELD_OUT)[0]))
    assert held_out.is_usable(Path(), ["无关的话", text, HELD_OUT[2]]).tolist() == [True, is_usable, False]


def test_a_run_across_two_texts_does_not_count(monkeypatch):
    monkeypatch.setattr(held_out, "_held_out_runs", lambda data: np.unique(held_out._runs(HELD_OUT)[0]))
    texts = ["他在电话里很担心地问我，明天会是一个晴", "朗的好天气吗，我说我也不太清楚。"]
    assert held_out.usable(Path(), texts) == texts
    assert held_out.usable(Path(), ["".join(texts)]) == held_out.usable(Path(), []) == []


def test_the_spans_are_in_order_and_of_our_types():
    for key, _, *cells in rows("*.tsv"):
        spans = [cell.split() for cell in cells]
        assert len(key) == 12 and all(int(start) < int(end) and kind in TYPES for start, end, kind in spans), key
        assert all(int(first[1]) <= int(second[0]) for first, second in pairwise(spans)), key


def test_the_written_sentences_parse(written):
    assert {span.label for example in written for span in example.spans} == set(TYPES)
    assert not [example.text for example in written if "{{" in example.text or "}}" in example.text]
    for kind in ("technical", "spoken"):
        assert sum(len(phrases) for _, phrases in pp_data.written(kind)) > 50


def test_dev_and_test_are_disjoint_from_training_and_each_other(written):
    training = keys("train_*.tsv") | {text_hash(example.text) for example in written}
    dev, test = keys("dev.tsv"), keys("test.tsv")
    assert (len(dev), len(test)) == (500, 1000)
    assert not any(first & second for first, second in combinations([training, dev, test], 2))
    assert keys("relabelled.tsv") <= dev | test
    phrases = pp_data.written("technical") + pp_data.written("spoken")
    real = {key for name in pp_data.REAL for key in keys(f"pp/{name}.tsv")}
    assert keys("pp/*_dev.tsv").isdisjoint(real | {text_hash(text) for text, _ in phrases})


def test_each_held_out_line_finds_its_passage(shared_data):
    for split in ("dev", "test"):
        examples = own_corpus.held_out_set(shared_data, split)
        assert {example.text for example in examples} == set(own_corpus.held_out_passages(shared_data, split))
        assert all(span.end <= len(example.text) for example in examples for span in example.spans)
    for name in pp_data.DEV_SOURCES:
        assert all(span.end <= len(text) for text, spans in pp_data.own_dev(shared_data, name) for span in spans)
