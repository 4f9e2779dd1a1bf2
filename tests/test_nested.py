"""Nested entities, from the reader to every engine."""

import json
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForTokenClassification, AutoTokenizer, DataCollatorForTokenClassification, pipeline

from wc_lstm_hf import Tagger, build_model, encode_dataset, evaluate_tagger, load_corpus, train
from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.writers import write_corpus
from wc_lstm_hf.models.crf_kernels import n_best
from wc_lstm_hf.models.schemes import Span, by_level, outer_first, outermost, tags_to_spans
from wc_lstm_hf.models.states import LEADING, InnerStates
from wc_lstm_hf.tagging.engines import tracing
from wc_lstm_hf.tagging.engines.export import export_checkpoint
from wc_lstm_hf.training.encoding import collate, cut_example, encode_examples
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.start import resolve_start

PLACES, PEOPLE = ["北京", "上海", "南京", "武汉", "成都", "天津"], ["王芳", "李伟", "张敏", "刘洋"]
FORMS = [
    "{{{{PER:{1}}}}}在{{{{ORG:{{{{ORG:{{{{LOC:{0}}}}}大学}}}}附属医院}}}}工作。",
    "{{{{ORG:{{{{LOC:{0}}}}}银行}}}}聘请了{{{{PER:{1}}}}}。",
    "{{{{PER:{1}}}}}从{{{{LOC:{0}}}}}去了{{{{ORG:教育部}}}}。",
]
TEXT = "王芳在北京大学附属医院工作。"
OUTER = [(0, 2, "PER"), (3, 11, "ORG")]
EVERY = [*OUTER, (3, 7, "ORG"), (3, 5, "LOC")]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def spans_of(entities):
    return [(entity["start"], entity["end"], entity["entity_group"]) for entity in entities]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("nested") / "corpus.txt"
    path.write_text("\n".join(form.format(*words) for form, *words in product(FORMS, PLACES, PEOPLE)), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def folder(file):
    output = file.with_name("model")
    result = run("train", "--train", file, "--nested", "all", "--output", output, "--epochs", 10, "--batch-size", 8)
    assert result.exit_code == 0, result.output
    return output


@pytest.fixture(scope="module")
def nested(folder):
    return Tagger.from_pretrained(folder)


@st.composite
def nestings(draw, length):
    """Spans that never cross or share a place."""
    spans = []
    for edges in draw(st.lists(st.sets(st.integers(0, length), min_size=2, max_size=2), max_size=8)):
        start, end = sorted(edges)
        if not any((a, b) == (start, end) or a < start < b < end or start < a < end < b for a, b, _ in spans):
            spans.append(Span(start, end, draw(st.sampled_from("AB"))))
    return tuple(sorted(spans, key=outer_first))


@given(nestings(12))
def test_a_level_counts_the_spans_around(spans):
    depths = {span: depth for depth, level in enumerate(by_level(spans)) for span in level}
    assert depths == {span: sum(a <= span.start and span.end <= b for a, b, _ in spans) - 1 for span in spans}
    assert by_level(spans)[0] == outermost(spans)


@given(nestings(30))
def test_pieces_keep_every_level(spans):
    found, offset = [], 0
    for piece in cut_example(Example("字" * 30, spans), 4):
        assert all(span.end <= len(piece.text) for span in piece.spans)
        found += [(start + offset, end + offset, label) for start, end, label in piece.spans]
        offset += len(piece.text)
    assert tuple(found) == spans


@pytest.mark.parametrize(("format_", "name"), [("jsonl", "a.jsonl"), ("dataset", "a"), ("label-studio", "a.json")])
def test_converting_keeps_every_level(file, tmp_path, format_, name):
    assert run("convert", file, tmp_path / name, "--format", format_, "--nested", "all").exit_code == 0
    examples = read_corpus(tmp_path / name, nested="all")
    assert examples == read_corpus(file, nested="all")
    assert examples[0] == Example(TEXT, tuple(EVERY))


def test_a_column_file_cannot_hold_them(file, tmp_path):
    assert "cannot hold the nested spans" in run("convert", file, tmp_path / "a.bio", "--nested", "all").stderr
    assert not (tmp_path / "a.bio").exists()


def test_a_loaded_corpus_stays_nested(file):
    dataset = load_corpus(file, nested="all").select([0])
    assert read_corpus(dataset)[0].spans == tuple(EVERY)
    assert read_corpus(dataset, nested="outermost")[0].spans == read_corpus(file)[0].spans == tuple(OUTER)
    with pytest.raises(ValueError, match="not to a list of examples"):
        read_corpus(read_corpus(dataset), nested="outermost")


@pytest.mark.parametrize(("rival", "fault", "end"), [([1, 3, "LOC"], "crosses", 3), ([0, 2, "PER"], "is also", 2)])
def test_spans_that_clash_are_an_error_or_unlabelled(tmp_path, rival, fault, end):
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps({"text": "北京大学", "label": [[0, 4, "ORG"], [0, 2, "LOC"], rival]}))
    with pytest.raises(ValueError, match=fault):
        read_corpus(path, nested="all")
    examples = read_corpus(path, nested="all", skip_bad_spans=True)
    assert examples == [Example("北京大学", ((0, 4, "ORG"),), ((0, end),))]
    write_corpus(examples, tmp_path / "a.bio", "conll")
    assert read_corpus(tmp_path / "a.bio")[0].spans == ((0, 4, "ORG"),)
    with pytest.raises(ValueError, match="not a shorter span inside"):
        list(cut_example(Example("北京大学", (Span(0, 2, "LOC"), Span(*rival)))))


def readings(length, types="AB", start=0):
    """Every set of spans that do not overlap."""
    if start == length:
        return [[]]
    firsts = product(range(start + 1, length + 1), types)
    begun = [[Span(start, end, kind), *rest] for end, kind in firsts for rest in readings(length, types, end)]
    return begun + readings(length, types, start + 1)


@pytest.mark.parametrize("scheme", ["bmes", "bieo"])
@pytest.mark.parametrize("length", [1, 2, 4])
def test_the_inner_states_spell_each_reading_once_but_the_whole(scheme, length):
    states = InnerStates(["A", "B"], scheme)
    emissions = np.where(states.forbidden(np.array([0, length])), -np.inf, 0)
    paths, _ = n_best(emissions, np.where(states.legal, 0, -np.inf), 1000)
    spelt = [tags_to_spans(states.names[state].removesuffix(LEADING) for state in path) for path in paths]
    assert sorted(spelt) == sorted(each for each in readings(length) if [span[:2] for span in each] != [(0, length)])


def tiny(texts):
    torch.manual_seed(0)
    model, tokenizer = build_model(texts, ["A", "B"], lexicon=["甲乙"], hidden_size=4)
    model.nest(["A"])
    for parameter in (model.classifier.weight, model.crf.transitions):
        torch.nn.init.normal_(parameter)
    return model.eval(), tokenizer


def loss_of(model, tokenizer, *examples):
    return model(**collate(encode_examples(examples, tokenizer.vocabulary, model.labels, nested=True))).loss


def trees(start, end, is_inside=False):
    """Every nesting in which only A holds other spans."""
    for level in readings(end, start=start):
        if not (is_inside and [span[:2] for span in level] == [(start, end)]):
            insides = (list(trees(a, b, True)) for a, b, label in level if label == "A")
            yield from (tuple(sum(chosen, tuple(level))) for chosen in product(*insides))


def test_the_loss_is_a_distribution_over_nestings_and_a_score_is_its_probability():
    model, tokenizer = tiny([text := "甲乙丙"])
    with torch.no_grad():
        model.classifier.bias[[model.crf.states.index[name] for name in ("B-A", "M-A", "E-A")]] += 3
        chances = {tree: loss_of(model, tokenizer, Example(text, tree)).neg().exp().item() for tree in trees(0, 3)}
    assert sum(chances.values()) == pytest.approx(1, abs=1e-4)
    (found,) = Tagger.from_model(model, tokenizer).spans([text], nested=True)
    assert len(by_level(found)) > 1
    for span, score in found.items():

        def around(spans, span=span):
            return {other for other in spans if other.start <= span.start and span.end <= other.end}

        assert score == pytest.approx(sum(p for tree, p in chances.items() if around(tree) == around(found)), abs=1e-4)


def test_partial_labels_and_gaps():
    model, tokenizer = tiny(["甲乙丙"])
    outer = Span(0, 3, "A")
    alone = model(**tokenizer("甲乙丙", return_tensors="pt"), labels=torch.tensor([[1, 2, 2]])).loss
    for unknown in ({"unlabelled": ((0, 3),)}, {"unlabelled_types": ("A", "B")}):
        torch.testing.assert_close(loss_of(model, tokenizer, Example("甲乙丙", (outer,), **unknown)), alone)
    plain, spaced = (
        Example("甲乙丙", (outer, Span(1, 3, "B"))),
        Example("甲\u200b乙丙", (Span(0, 4, "A"), Span(2, 4, "B"))),
    )
    torch.testing.assert_close(loss_of(model, tokenizer, spaced), loss_of(model, tokenizer, plain))
    filled = Example("甲乙丙\u200b", (Span(0, 4, "A"), Span(0, 3, "B")))
    torch.testing.assert_close(loss_of(model, tokenizer, filled), alone)
    assert loss_of(model, tokenizer, Example("甲乙丙")) > 0


def test_the_stock_collator_gives_the_same_loss():
    model, tokenizer = tiny(["甲乙丙"])
    examples = [Example("甲乙丙", (Span(0, 3, "A"), Span(1, 3, "B"))), Example("甲乙", (Span(0, 2, "A"),))]
    batch = DataCollatorForTokenClassification(tokenizer)(list(encode_dataset(examples, tokenizer, model.labels)))
    torch.testing.assert_close(model(**batch).loss, sum(loss_of(model, tokenizer, each) for each in examples) / 2)
    model.nest([])
    with pytest.raises(ValueError, match=r"model\.nest"):
        model(**batch)


def test_both_heads_follow_the_labels():
    model, tokenizer = tiny(["甲乙丙"])
    example = Example("甲乙丙", (Span(0, 3, "A"), Span(1, 3, "B")))
    before = loss_of(model, tokenizer, example)
    model.relabel(["O", "B-B", "I-B", "B-A", "I-A"])
    model.config.id2label = dict(enumerate(["O", "B-B", "I-B", "B-C", "I-C"]))
    assert model.config.enclosing_types == ["C"]
    renamed = replace(example, spans=(Span(0, 3, "C"), example.spans[1]))
    torch.testing.assert_close(loss_of(model, tokenizer, renamed), before)
    model.relabel(["O", "B-B", "I-B"])
    assert (model.config.enclosing_types, model.classifier.out_features, model.crf.transitions.ndim) == (None, 5, 2)


@pytest.mark.parametrize("engine", ["int8", "float32", "torch", "bfloat16", "export"])
def test_every_engine(folder, tmp_path, monkeypatch, engine):
    monkeypatch.setattr(tracing, "trace", lambda *_: pytest.fail("the bundled graphs serve nested models too"))
    if engine == "export":
        export_checkpoint(folder, tmp_path)
        tagger = pickle.loads(pickle.dumps(Tagger.from_pretrained(tmp_path)))
    else:
        tagger = Tagger.from_pretrained(folder, engine=engine)
    every = tagger(TEXT, nested=True)
    assert (spans_of(every), tagger(TEXT)) == (EVERY, every[:2])
    assert every[1]["score"] >= every[2]["score"] >= every[3]["score"] > 0.5
    assert spans_of(tagger.n_best(TEXT)[0]["entities"]) == OUTER


def test_the_checkpoint_says_where_it_looks(folder):
    assert json.loads((folder / "config.json").read_bytes())["enclosing_types"] == ["ORG"]
    assert "also finds the entities inside ORG." in (folder / "README.md").read_text(encoding="utf-8")


def test_types_streams_and_odd_texts(nested):
    assert spans_of(nested(TEXT, types="LOC", nested=True)) == EVERY[3:]
    assert nested(TEXT, types="LOC") == []
    assert list(map(spans_of, nested.stream(["", "。", TEXT], nested=True))) == [[], [], EVERY]


@pytest.mark.parametrize("end", ["。", "，", "。\u200b"])
def test_a_long_text(nested, end):
    unit = TEXT[:-1] + end
    expected = [(a + at, b + at, label) for at in range(0, 200 * len(unit), len(unit)) for a, b, label in EVERY]
    assert spans_of(nested(unit * 200, nested=True)) == expected


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([("北京", "LOC", "block")], EVERY[:3]),
        ([("北京", "LOC", "prefer")], EVERY),
        ([("大学", "ORG", "hint")], EVERY),
        ([("北京大学附属医院", "ORG", "force")], EVERY),
        ([("北京大学附属医院", "CLINIC", "force")], [EVERY[0], (3, 11, "CLINIC")]),
        ([("北京大学附属医院", "ORG", "force"), ("北京大学", "SCHOOL", "force")], [*OUTER, (3, 7, "SCHOOL")]),
        ([("北京大学附属医院", "ORG", "force"), ("医院", "SITE", "force")], [*EVERY, (9, 11, "SITE")]),
    ],
)
def test_a_dictionary_applies_at_every_level(folder, entries, expected):
    tagger = Tagger.from_pretrained(folder)
    for word, label, mode in entries:
        tagger.dictionary.add(word, label, mode=mode)
    assert spans_of(tagger(TEXT, nested=True)) == expected


def test_a_flat_model_refuses(tagger):
    with pytest.raises(ValueError, match="This model is flat"):
        tagger(TEXT, nested=True)
    result = run("tag", TEXT, "--nested", "all", "--format", "label-studio")
    assert "This model is flat" in result.stderr and not result.stdout


def test_the_command_tags_every_level(folder):
    tag = partial(run, "tag", TEXT, "--model", folder)
    assert spans_of(json.loads(tag().stdout)["entities"]) == OUTER
    assert spans_of(json.loads(tag("--nested", "all").stdout)["entities"]) == EVERY
    marks = re.findall("</?mark", tag("--nested", "all", "--format", "html").stdout)
    assert marks == ["<mark", "</mark", *["<mark"] * 3, *["</mark"] * 3]
    assert "cannot hold the nested spans" in tag("--nested", "all", "--format", "conll").stderr


def test_evaluating(file, folder, nested, tagger, tmp_path, caplog):
    result = run("evaluate", file, "--model", folder, "--nested", "all", "--json", "--html", tmp_path / "page.html")
    assert [json.loads(result.stdout)[name] for name in ("gold", "predicted", "correct")] == [240] * 3
    scores = evaluate_tagger(nested, file).scores
    assert (scores.gold, scores.predicted, scores.correct) == (168, 168, 168)
    assert evaluate_tagger(nested, load_corpus(file, nested="all"), types=["LOC"]).scores.correct == 72
    assert evaluate_tagger(tagger, load_corpus(file, nested="all")).scores.recall < 0.8
    assert "only one level" in caplog.text
    assert "scored on its outermost level" in run("evaluate", file, "--model", folder, "--nested", "innermost").stderr


def test_the_stock_pipeline_gives_the_outermost(folder):
    model, tokenizer = AutoModelForTokenClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    assert spans_of(pipeline("ner", model=model, tokenizer=tokenizer, aggregation_strategy="simple")(TEXT)) == OUTER


def test_remote_code_gives_the_outermost_too(folder, tmp_path):
    script = """import json, sys
sys.modules["wc_lstm_hf"] = None  # any import of it now raises
from transformers import pipeline
tag = pipeline("ner", model=sys.argv[1], trust_remote_code=True, aggregation_strategy="simple")
print(json.dumps(tag(sys.argv[2]), default=float))
"""
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", script, folder, TEXT], env=environment, timeout=300)
    assert spans_of(json.loads(output)) == OUTER


@pytest.mark.parametrize("keep_types", [True, False])
def test_going_on_with_flat_data(file, folder, tmp_path, keep_types):
    examples = [*read_corpus(file)[::2], *[Example("他吃了阿司匹林。", (Span(3, 7, "DRUG"),))] * 8]
    train(examples, examples, tmp_path, start=folder, keep_types=keep_types, recipe=Recipe(epochs=4, batch_size=8))
    tagger = Tagger.from_pretrained(tmp_path)
    assert tagger.finds_nested == keep_types
    assert spans_of(tagger(TEXT, nested=keep_types)) == (EVERY if keep_types else OUTER)
    assert "DRUG" in tagger.types


def test_going_on_learns_no_type_of_the_starts_dictionary(folder, tmp_path):
    tagger = Tagger.from_pretrained(folder)
    tagger.dictionary.update({"北京大学附属医院": "ORG", "医院": "SITE"}, mode="force")
    tagger.save_pretrained(tmp_path)
    (marked,) = resolve_start(tmp_path, Recipe()).marking([], [Example(TEXT, tuple(map(Span._make, OUTER)))])
    assert list(marked.spans) == EVERY


def test_distilling_refuses(file, tmp_path):
    arguments = "--train", file, "--unlabelled", file, "--teacher", tmp_path / "absent", "--output", tmp_path / "model"
    assert "labels one level" in run("distill", *arguments, "--nested", "all").stderr
