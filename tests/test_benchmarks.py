"""Run each benchmark in miniature. Their tables are checked, and no time is."""

import json
import logging
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
import spacy
from miniature import PLACES, Miniature, modules_of, run, save_bert, write

from benchmarks import accuracy, common, encoders, peers, scale, systems, training
from wc_lstm_hf import Tagger, WCLSTMConfig
from wc_lstm_hf.corpora.vectors import Vectors
from wc_lstm_hf.training import trainer
from wc_lstm_hf.training.recipes import RECIPES, Recipe

# The modules that are no commands, each with a command that runs it.
PARTS = {**dict.fromkeys(["chart", "encoders", "systems"], "peers"), "starts": "accuracy", "pp_crfsuite": "pp_accuracy"}
# Like the stand-in for spaCy's pipeline, it finds the places alone: a third of the entities, for an F1 of 50.
LAC = f"""
import re

class LAC:
    def run(self, texts):
        cut = re.compile("({"|".join(PLACES)})").split
        return [[(word, "LOC" if word in {PLACES} else "n") for word in cut(text)] for text in texts]
"""


def in_this_process(function, *arguments):
    """A fresh process would import torch again, and have the full-size constants."""
    return function(*arguments)


def one_thread(*args, **kwargs):
    return ThreadPoolExecutor(1)


def spacy_places(name, enable):
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": place} for place in PLACES])
    return nlp


@pytest.fixture(scope="module")
def mini(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        mini = Miniature(tmp_path_factory.mktemp("benchmarks"), patch)
        (mini.root / "lac_onnx.py").write_text(LAC, encoding="utf-8")
        patch.syspath_prepend(mini.root)
        patch.setattr(spacy, "load", spacy_places)
        patch.setattr(systems, "BERT", save_bert(mini.root / "bert", 16))
        for module in ("peers", "scale", "training"):
            patch.setattr(f"benchmarks.{module}.in_fresh_process", in_this_process)
        for module in ("accuracy", "vectors"):
            patch.setattr(f"benchmarks.{module}.ProcessPoolExecutor", one_thread)
        yield mini


@pytest.fixture
def table(mini, capsys, monkeypatch):
    """Runs a benchmark with other constants, and returns the cells of each row that it prints."""

    def rows(name, *arguments, data=("--data", mini.data), **constants):
        for constant, value in constants.items():
            monkeypatch.setattr(f"benchmarks.{name}.{constant}", value)
        run(f"benchmarks.{name}", *data, *arguments)
        lines = capsys.readouterr().out.splitlines()
        return [line[2:-2].split(" | ") for line in lines if line.startswith("| ") and "---" not in line]

    logger = logging.getLogger("wc_lstm_hf")
    level = logger.level
    yield rows
    logger.setLevel(level)  # some benchmarks turn logging down
    logging.disable(logging.NOTSET)


@pytest.fixture
def few_vectors(monkeypatch):
    """In place of the bundled ones, whose lexicon takes seconds to build."""
    words, characters = (
        Vectors(entries, np.arange(len(entries)), np.random.default_rng(0).random((len(entries), 50), np.float32))
        for entries in (PLACES, sorted(set("".join(PLACES))))
    )
    for module in ("benchmarks.starts", "benchmarks.training", "wc_lstm_hf.training.start"):
        monkeypatch.setattr(f"{module}.bundled_vectors", lambda: (words, characters))


def by_name(rows):
    return {name: cells for name, *cells in rows}


def number(cell):
    return float(cell.split()[0].replace(",", "").rstrip("%"))


@pytest.mark.parametrize("module", modules_of("benchmarks"))
def test_each_module_has_a_smoke_run(module):
    assert f"test_{PARTS.get(module, module)}" in globals()


def test_common():
    assert common.in_fresh_process(os.getpid) != os.getpid()
    assert 10 < common.peak_megabytes() < 100_000


def test_accuracy(table, few_vectors):
    chosen = [accuracy.SUITES["defaults"][3], accuracy.SUITES["paper"][-1], accuracy.SUITES["paper-msra"][0]]
    chosen += [accuracy.SUITES["options"][3], accuracy.SUITES["skip-gram"][0]]
    suites = {"small": [row._replace(recipe=replace(row.recipe, epochs=1), seeds=1) for row in chosen]}
    rows = table("accuracy", "small", SUITES=suites)
    assert [row[:2] for row in rows[1:]] == [[row.corpus, row.name] for row in chosen]
    assert all(0 <= number(row[5]) <= 100 for row in rows[1:])
    assert table("accuracy", "small", train=None) == rows  # it resumes without training


@pytest.mark.parametrize("file", [[], ["data/msra/test.char.bmes", "--label-map", "NR=PER,NS=LOC,NT=ORG"]])
def test_calibration(table, file):
    precision, recall = map(number, by_name(table("calibration", *file))["0"])
    assert precision > 80 and recall > 80


def test_distillation(table, monkeypatch):
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=2, batch_size=8))
    rows = by_name(table("distillation", "Resume", "--characters", 400, "--seeds", 1, "--teacher", systems.BERT))
    _, _, teacher, _, student, _ = rows["Resume"]
    assert 0 <= number(teacher) <= 100 and number(student) > 30


def test_general(table):
    rows = by_name(table("general"))
    assert rows["LAC"][-1] == rows["spaCy"][-1] == "50.00"
    assert len(rows["Tagger"]) == 7 and number(rows["Tagger"][-1]) > 80
    assert rows["MONEY"] == ["1", "100%", "100%"]
    assert rows["6 passages"] == ["100.00", "100.00"]


def test_hard_input(table):
    rows = by_name(table("hard_input"))
    assert number(rows["Plain sentences"][0]) > 80
    assert rows["Radicals for every character that has one"][1] == "0.00"
    assert number(rows["The gold names"][2]) <= 0


def test_nested(table, mini, monkeypatch):
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=3, batch_size=4))
    records = [
        {"text": f"他在{place}大学。", "label": [[2, 4, "LOC"], [2, 6, "ORG"]]} for place in PLACES if len(place) == 2
    ]
    for name in ("cnerta.valid.json.gz", "cnerta.test.json.gz", "CMeEE-V2_dev.json.gz"):
        write(mini.root / "levels" / "nested" / name, map(json.dumps, records * 6))
    arguments = "nested", "--data", mini.root / "levels", "--seeds", 1
    rows = table(*arguments, data=(), SPEED_CHARACTERS=1000)
    assert [row[1:6] for row in rows[1:]] == [["flat", "100.0", "0.0", "100.0", "66.7"], ["nested", *["100.0"] * 4]] * 2
    assert table(*arguments, data=(), train=None) == rows  # it resumes without training


def test_new_type(table, monkeypatch):
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=4, batch_size=4))
    rows = by_name(table("new_type", SEEDS=1, MARKED=8, PLAIN=4))
    old_types, new_type = map(number, rows["with position, seed 0"])
    assert number(rows["ner"][0]) > 80 and old_types > 70 and new_type > 0


def test_peers(table, mini, monkeypatch):
    monkeypatch.setitem(RECIPES, "paper-adamw", Recipe())  # the bundled shape, which needs no tracing
    monkeypatch.setattr("benchmarks.systems.lac_network", lambda: lambda texts: None)  # the stand-in has no network
    for name, shape in encoders.SHAPES.items():
        monkeypatch.setitem(encoders.SHAPES, name, encoders.Shape(2, 8, 2, 16, 4 if shape.embedding < 256 else 8))
    rows = table("peers", "--chart", "chart.svg", SECONDS=0)
    measured, best = by_name(rows[1:15]), by_name(rows[16:])
    assert measured["LAC"][5] == measured["spaCy"][5] == "50.00" and measured["BERT-base, int8, batched"][5:] == [
        "",
        "",
    ]
    for name in ("Tagger", "Tagger, torch", "Stock pipeline, batch 64"):
        assert all(number(f1) > 70 for f1 in measured[name][5:])
    chart = (mini.root / "chart.svg").read_text(encoding="utf-8")
    assert len(best) == 5 and all(name in chart for name in best) and chart.count("untrained") == 6
    network = onnx.load(mini.root / "runs" / "peers" / "BERT-base.onnx")
    operators = Counter(node.op_type for node in network.graph.node)
    assert (operators["QAttention"], operators["MatMulInteger"], operators["MatMul"]) == (2, 7, 0)


def test_a_sample_has_the_mean_length_of_the_whole():
    lengths = list(map(len, peers.sample(["字" * (number % 300) for number in range(4800)], 15)))
    assert len(lengths) == 320 and np.mean(lengths) == pytest.approx(150, abs=1)


def test_pp_accuracy(table):
    rows = table("pp_accuracy")
    assert len(rows) == 13
    assert all(number(cell) > 90 for name, *cells in rows if name in ("Chunker", "CRFsuite") for cell in cells)


def test_pp_patents(table, monkeypatch):
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=1, batch_size=8))
    rows = by_name(table("pp_patents", "--seeds", 1, "--teacher", systems.BERT)[1:])
    assert list(rows) == ["pp", "Distilled, seed 0"]
    assert all(number(cell) > 50 for cells in rows.values() for cell in cells)


def test_pp_raw_text(table):
    rows = by_name(table("pp_raw_text", RECIPE=Recipe(2, 8, config={"tag_scheme": "bieo"}))[1:])
    assert list(rows) == ["Rules", "CRFsuite", "Feature CRF", "WC-LSTM", "Bundled"]
    assert all(number(cell) > 50 for name in list(rows)[1:] for cell in rows[name])


def test_pp_speed(table):
    rows = table("pp_speed")[1:]
    assert [row[:2] for row in rows] == [[s, name] for s in ("marked", "words") for name in ("crfsuite", "chunker")]
    assert all(row[2].endswith("F1 100.00") for row in rows)


def test_redaction(table):
    (_, *tagged), (_, *redacted) = table("redaction", data=())[1:]
    assert number(tagged[0]) < number(redacted[0]) >= 97
    assert number(redacted[1]) == 100 and number(redacted[3]) < 6


@pytest.mark.parametrize("case", scale.CASES)
def test_scale(table, case, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    monkeypatch.setattr("datasets.disable_progress_bars", lambda: None)
    sizes = {"ENTRIES": 100, "LONG_TEXTS": [2000], "FILE_BYTES": 5000, "MATRIX_SIZE": 64, "STARTS": 1, "ROUNDS": 3}
    rows = table("scale", case, **sizes)[1:]
    assert len(rows) == {"shapes": 4, "patterns": 3, "records": 3, "start_up": 4}.get(case, 1)
    assert all(number(result) >= 0 for _, result in rows)


def test_the_operations_cover_the_projection_the_lstms_and_the_head(tagger):
    config = WCLSTMConfig.from_pretrained(tagger.folder)
    inputs, hidden = config.char_embedding_size + 6 * config.word_embedding_size, config.hidden_size
    lstms, head = 2 * 4 * hidden * (config.projection_size + hidden), 2 * hidden * (1 + 4 * len(config.head_types))
    assert scale.operations_a_character(tagger.folder) == 2 * (inputs * config.projection_size + lstms + head)


def test_fifty_types_find_what_the_bundled_ones_do(tagger, tmp_path):
    scale.save_with_types(tmp_path, 50)
    wider, texts = Tagger.from_pretrained(tmp_path), ["2024年5月1日，王芳在杭州花300元买了《红楼梦》，便宜了15%。"]
    assert len(wider.emitter.states.types) == 50 and list(wider.spans(texts)[0]) == list(tagger.spans(texts)[0])


def test_selection(table, monkeypatch):
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=1, batch_size=4))
    rows = table("selection", "--seeds", 1, BATCH=4, ROUNDS=1)
    assert [row[:2] for row in rows[1:]] == [[name, size] for name in ("Random", "--pick") for size in ("4", "8")]
    assert rows[1][1:] == rows[3][1:] and number(rows[4][2]) > number(rows[3][2])
    assert table("selection", "--seeds", 1, train=None) == rows  # it resumes without training


def test_training(table, few_vectors, monkeypatch):
    monkeypatch.setattr(trainer, "Progress", trainer.Progress)  # which the benchmark replaces
    short = replace(training.PAPER_SIZE, epochs=2)
    runs = {"Plain": (training.plain_baseline,), "Command": (training.command, short, 100)}
    runs["Stock"] = (training.stock_trainer, 100, True)
    rows = table("training", RUNS=runs, EPOCHS=2, BASELINE_STEPS=2, BATCH_SIZE=8)[1:]
    assert [row[0] for row in rows] == list(runs) and all(number(row[1]) > 0 for row in rows)


def test_training_race(table, few_vectors, monkeypatch):
    monkeypatch.setattr(trainer, "Progress", trainer.Progress)
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=6, batch_size=4))
    _, baseline, ours = table("training", "--race", PATIENCE=2, BATCH_SIZE=4)
    assert 30 < number(baseline[1]) <= number(ours[1]) and int(ours[2]) < 6 and baseline[4] == "1.0"
    monkeypatch.setattr(training, "command_until", lambda *_: (0.1, 8, 1))
    assert table("training", "--race", Baseline=None)[1:] == [baseline, [ours[0], "10.00", "8", "1", "never"]]


def test_vectors(table):
    rows = by_name(table("vectors", data=(), WORDS=100, ENTRIES=100)[1:])
    assert list(rows) == ["text", "text.gz", "binary", "dictionary"]
    assert all(number(memory) > 10 for _, memory in rows.values())


def test_word_labels(table):
    rows = by_name(table("word_labels", "--epochs", 6)[1:])
    assert len(rows) == 3 and number(rows["Every token"][0]) > 50
