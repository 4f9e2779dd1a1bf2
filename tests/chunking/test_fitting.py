import random

import numpy as np
import pytest

from wc_lstm_hf.chunking.crfpp import Table
from wc_lstm_hf.chunking.evaluation import cross_validate
from wc_lstm_hf.chunking.fitting import Options, fit
from wc_lstm_hf.chunking.inputs import table_item, treebank_items
from wc_lstm_hf.chunking.treebanks import ParsedSentence
from wc_lstm_hf.models.pp_templates import Templates, hash_strings
from wc_lstm_hf.models.schemes import Span, spans_to_tags


def noisy_tables():
    generator, tables = random.Random(0), []
    for _ in range(40):
        words = generator.choices("abcdefg", k=7)
        start = generator.randrange(3)
        words[start] = generator.choice("ppa")
        tables.append(Table([words], [Span(start, start + generator.randint(1, 4), "PP")]))
    return tables


@pytest.mark.parametrize("cost", [0.3, 4.0])
def test_reaches_the_optimum_of_crfsuite(cost, tmp_path):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    tables = noisy_tables()
    everything = {"feature.possible_states": True, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(
        params={"c2": 1 / (2 * cost), "epsilon": 1e-9, "delta": 1e-12, **everything}, verbose=False
    )
    for (words,), spans, _ in tables:
        features = [[f"U0:{word}", f"U1:{before}"] for word, before in zip(words, ["_B-1", *words], strict=False)]
        trainer.append(features, spans_to_tags(spans, len(words), "bieo"))
    trainer.train(str(tmp_path / "model"))
    peer = pycrfsuite.Tagger()
    peer.open(str(tmp_path / "model"))
    info = peer.info()

    templates = Templates(["U0:%x[0,0]", "U1:%x[-1,0]", "B"])
    ours = fit(tables, templates, "columns", Options(cost=cost, eta=1e-10, constrained=False))
    state, row = ours.states.index, lambda name: ours.featurizer.index.rows(hash_strings([name])[:, 0])[0]
    assert len(info.state_features) == ours.weights[1:].size and len(info.transitions) == 16
    for (name, tag), weight in info.state_features.items():
        assert ours.weights[row(name), state[tag]] == pytest.approx(weight, abs=3e-3)
    for (source, target), weight in info.transitions.items():
        assert ours.transitions[state[source], state[target]] == pytest.approx(weight, abs=3e-3)


def test_without_a_b_template_no_transition_is_learned():
    chunker = fit(noisy_tables(), Templates(["U0:%x[0,0]"]), "columns", Options(freq=30))
    assert set(np.unique(chunker.transitions)) == {0, -np.inf}
    assert chunker.weights[1:].any() and not chunker.weights[0].any()


def test_each_sentence_is_tested_once_and_never_by_a_model_that_saw_it():
    items = [table_item(Table([[str(number)]], [Span(0, 1, "PP")])) for number in range(13)]
    tested = []

    def learn(tables):
        def predict(sentences):
            assert len(tables) + len(sentences) == 13 and not any(table.columns in sentences for table in tables)
            tested.extend(int(columns[0][0]) for columns in sentences)
            return [[] for _ in sentences]

        return predict

    assert len(list(cross_validate(items, learn))) == 5
    assert sorted(tested) == list(range(13))


@pytest.mark.parametrize(("setting", "leaks"), [("marked", True), ("words", False), ("text", False)])
def test_only_the_marked_setting_reads_the_labels(setting, leaks):
    words, pos = ("在", "家", "门口", "等"), ("ADP", "NOUN", "NOUN", "VERB")
    sentences = [ParsedSentence(words, pos, (Span(0, end, "PP"),), "".join(words)) for end in (2, 3)]
    first, second = treebank_items(sentences, setting)
    assert (first.table.columns != second.table.columns) == leaks


def test_a_margin_finds_more_phrases_and_is_only_a_default_without_marks():
    tables, templates = noisy_tables(), Templates(["U0:%x[1,0]"])

    def found(setting, **options):
        chunker = fit(tables, templates, setting, Options(**options))
        return sum(map(len, chunker.spans([table.columns for table in tables])))

    assert found("words") > found("words", margin=0) == found("marked") == found("columns")
