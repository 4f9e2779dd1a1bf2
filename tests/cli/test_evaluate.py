"""A stand-in tagger with known answers checks the figures. test_examples.py runs the command on real models."""

import json
import re

import pytest
from click.testing import CliRunner

from wc_lstm_hf.cli import main
from wc_lstm_hf.models.schemes import Span, spans_to_tags
from wc_lstm_hf.tagging.tagger import Tagger

TEXT = "王芳在杭州市见李明和蓝杉公司的人"
GOLD = {"王芳": "PER", "杭州市": "LOC", "李明": "PER", "蓝杉公司": "ORG"}
PREDICTED = {"王芳": "PER", "杭州": "LOC", "蓝杉公司": "ORG"}


def spans(words, text=TEXT):
    return [Span(*match.span(), label) for word, label in words.items() for match in re.finditer(word, text)]


class KnownAnswers:
    def __init__(self, words):
        self.words, self.types = words, list(words.values())

    def spans(self, texts, nested):
        return [dict.fromkeys(spans(self.words, text), 1.0) for text in texts]


@pytest.fixture
def corpus(tmp_path):
    def write(words, name):
        tags = spans_to_tags(spans(words), len(TEXT))
        (tmp_path / name).write_text("".join(map("{} {}\n".format, TEXT, tags)), encoding="utf-8")
        return str(tmp_path / name)

    return write


@pytest.fixture
def evaluate(corpus, monkeypatch):
    def run(*options, gold=GOLD, predicted=PREDICTED):
        monkeypatch.setattr(Tagger, "from_pretrained", lambda *_, **__: KnownAnswers(predicted))
        return CliRunner().invoke(main, ["evaluate", corpus(gold, "gold.bio"), *options], catch_exceptions=False)

    return run


def counts(result):
    return [json.loads(result.stdout)[name] for name in ("gold", "predicted", "correct")]


def kinds_on(page):
    data = re.search('"application/json">(.*?)</script>', page.read_text(encoding="utf-8"))[1]
    return [error[1] for error in json.loads(data)["errors"]]


def test_table(evaluate, corpus):
    result = evaluate("--train", corpus({"王芳": "PER"}, "train.bio"))
    assert result.stdout.splitlines() == [
        "Type     Precision  Recall      F1     Gold  Predicted  Correct",
        "LOC           0.00    0.00    0.00        1          1        0",
        "ORG         100.00  100.00  100.00        1          1        1",
        "PER         100.00   50.00   66.67        2          1        1",
        "Overall      66.67   50.00   57.14        4          3        2",
        "",
        "95% interval of F1: 21.05 to 86.96",
        "Recall on entities unseen in training: 33.33 (1 of 3)",
    ]


def test_json(evaluate):
    result = json.loads(evaluate("--json").stdout)
    assert [result["precision"], result["recall"], result["f1"]] == pytest.approx([2 / 3, 1 / 2, 4 / 7])
    assert result["f1_interval"] == pytest.approx([0.2105, 0.8696], abs=1e-4)


def test_named_and_nominal_rows(evaluate):
    lines = evaluate(gold={"王芳": "PER.NAM", "人": "PER.NOM"}, predicted={"王芳": "PER.NAM", "的人": "PER.NOM"}).stdout
    assert [line.split()[::3][:2] for line in lines.splitlines()[-5:-3]] == [["NE", "100.00"], ["NM", "0.00"]]


def test_other_type_names_stop_until_mapped(evaluate):
    gold = {"王芳": "NR", "杭州市": "NS", "李明": "NR", "蓝杉公司": "NT"}
    result = evaluate("--json", gold=gold)
    assert (result.exit_code, result.stdout) == (1, "")
    assert all(part in result.stderr for part in ("NR, NS, NT", "LOC, ORG, PER", "--label-map"))
    assert evaluate("--types", "NR,PER", gold=gold).exit_code == 1
    assert counts(evaluate("--json", "--label-map", "NR=PER,NS=LOC,NT=ORG", gold=gold)) == [4, 3, 2]


def test_one_renamed_type_stops_too(evaluate):
    gold = GOLD | {"杭州市": "GPE"}
    result = evaluate(gold=gold)
    assert result.exit_code == 1 and "--types ORG,PER" in result.stderr and "--label-map GPE=LOC" in result.stderr
    assert counts(evaluate("--json", "--types", "ORG,PER", gold=gold)) == [3, 2, 2]
    assert counts(evaluate("--json", "--types", "ORG,PER,GPE,LOC", gold=gold)) == [4, 3, 2]


def test_unrelated_types_on_both_sides_do_not_stop_it(evaluate):
    result = evaluate("--json", gold={"王芳": "PER", "人": "ROLE"})
    assert counts(result) == [2, 1, 1] and "cannot produce ROLE" in result.stderr


def test_the_bundled_tagger_is_scored_on_a_corpus_with_a_type_of_its_own(corpus):
    result = CliRunner().invoke(main, ["evaluate", corpus({"王芳": "PER", "人": "ROLE"}, "gold.bio"), "--json"])
    assert json.loads(result.stdout)["only_in_gold"] == ["ROLE"] and counts(result)[::2] == [2, 1]


def test_a_type_that_the_model_lacks_is_counted_and_reported(evaluate):
    result = evaluate("--json", predicted={"王芳": "PER", "李明": "PER"})
    assert counts(result) == [4, 2, 2] and json.loads(result.stdout)["only_in_gold"] == ["LOC", "ORG"]
    assert "cannot produce LOC, ORG" in result.stderr and "--types PER, F1 is 100.00" in result.stderr


def test_a_type_that_the_gold_lacks_is_reported_and_counts_only_when_named(evaluate):
    result = evaluate("--json", gold={"王芳": "PER"})
    assert counts(result) == [1, 1, 1] and json.loads(result.stdout)["only_in_model"] == ["LOC", "ORG"]
    assert "never marks LOC, ORG: each such prediction is left out" in result.stderr
    result = evaluate("--json", "--types", "PER,LOC,ORG", gold={"王芳": "PER"})
    assert counts(result) == [1, 3, 1] and "never marks LOC, ORG" in result.stderr
    assert "--types PER, F1 is 100.00" in result.stderr
    result = evaluate("--json", "--unlabelled-types", "LOC,ORG", gold={"王芳": "PER"})
    assert counts(result) == [1, 1, 1] and not result.stderr


def test_nothing_to_score(evaluate):
    assert "marks no entity" in evaluate(gold={}).stderr
    assert "PERSON, which neither side has" in evaluate("--types", "PER,PERSON").stderr


def test_error_page_shows_what_was_scored(evaluate, tmp_path):
    page = tmp_path / "errors.html"
    evaluate("--html", str(page))
    assert kinds_on(page) == ["wrong boundary", "missed"] and "21.05 to 86.96" in page.read_text(encoding="utf-8")
    evaluate("--html", str(page), "--label-map", "LOC=?")
    assert kinds_on(page) == ["missed"]
    assert "would overwrite" in evaluate("--html", str(tmp_path / "gold.bio")).stderr
    (mine := tmp_path / "index.html").write_text("<!doctype html><p>mine")
    assert "would overwrite" in evaluate("--html", str(mine)).stderr and mine.read_text().endswith("mine")
