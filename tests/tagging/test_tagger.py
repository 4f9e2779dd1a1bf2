import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import datasets
import pandas
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from wc_lstm_hf import Tagger, pretrained_path
from wc_lstm_hf.corpora.loading import read_corpus

SENTENCE = "王小明在杭州的浙江大学读书。"
PIECES = st.sampled_from(["王小明", "北京", "在", "清华大学", " ", "\n", "😀", "[PAD]", "\ud800", "Ａ", "7", "。"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


def spans(entities):
    return [(entity["start"], entity["end"], entity["entity_group"]) for entity in entities]


@pytest.fixture(scope="module")
def texts(toy_data):
    return [example.text for example in read_corpus(toy_data / "train.bio")]


def test_the_bundled_tagger_finds_names(tagger):
    found = [(entity["word"], entity["entity_group"]) for entity in tagger(SENTENCE)]
    assert found == [("王小明", "PER"), ("杭州", "LOC"), ("浙江大学", "ORG")]
    assert spans(tagger("王小明在杭州的浙江大學讀書。")) == spans(tagger(SENTENCE))
    assert tagger.spans([SENTENCE]) == [
        {(e["start"], e["end"], e["entity_group"]): e["score"] for e in tagger(SENTENCE)}
    ]
    assert "<mark" in tagger(SENTENCE)._repr_html_()


@given(batch=st.lists(TEXTS, max_size=8))
def test_entities_are_slices_of_their_text_whatever_its_neighbours(tagger, batch):
    for text, entities in zip(batch, tagger(batch), strict=True):
        alone = tagger(text)
        assert spans(entities) == spans(alone)
        assert [entity["score"] for entity in entities] == pytest.approx([e["score"] for e in alone], abs=1e-4)
        assert all(
            entity["word"] == text[entity["start"] : entity["end"]] == entity["word"].strip() for entity in alone
        )


def test_the_float_engines_agree_with_the_pipeline(texts):
    expected = [spans(found) for found in pipeline("ner", pretrained_path(), aggregation_strategy="simple")(texts)]
    for engine in ("float32", "torch"):
        assert [spans(found) for found in Tagger.from_pretrained(engine=engine)(texts)] == expected


def test_a_score_is_the_share_of_the_readings_that_hold_the_entity(tagger):
    readings = tagger.n_best("长安汽车", 1000)
    probabilities = [reading["probability"] for reading in readings]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)
    assert readings[0]["entities"] == [pytest.approx(entity, abs=2e-4) for entity in tagger("长安汽车")]
    for entity in readings[1]["entities"] + readings[2]["entities"]:
        holding = [reading["probability"] for reading in readings if spans([entity])[0] in spans(reading["entities"])]
        assert entity["score"] == pytest.approx(sum(holding))


def test_leaving_out_negligible_states_keeps_the_entities_and_nearly_their_scores(tagger, texts):
    for text in texts[:30]:
        (exact,) = tagger.n_best(text, 1)
        assert exact["entities"] == [pytest.approx(entity, abs=3e-4) for entity in tagger(text)]


def test_the_threshold_drops_the_unsure(tagger):
    lowest, second, _ = sorted(entity["score"] for entity in tagger(SENTENCE))
    assert len(tagger(SENTENCE, threshold=(lowest + second) / 2)) == 2
    with pytest.raises(ValueError, match="from 0 to 1"):
        tagger(SENTENCE, threshold=90)


def test_streams_threads_and_processes_agree(tagger, texts):
    expected = [spans(found) for found in tagger(texts)]
    assert [spans(found) for found in tagger.stream(iter(texts), characters=100)] == expected
    with ThreadPoolExecutor(4) as threads:
        assert [spans(found) for found in threads.map(tagger, texts)] == expected
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert [spans(found) for found in processes.submit(tagger, texts).result()] == expected


@pytest.mark.parametrize("name", ["lexicon.txt", "vocabulary.json", "config.json", "model.safetensors"])
def test_a_damaged_checkpoint_names_the_file(name, tmp_path):
    file = shutil.copytree(pretrained_path(), tmp_path / "copy") / name
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(OSError, match=name):
        Tagger.from_pretrained(file.parent)
    file.unlink()
    with pytest.raises(OSError, match=name):
        Tagger.from_pretrained(file.parent)


def test_bad_arguments_are_named(tagger, tmp_path):
    with pytest.raises(TypeError, match="text 1 is a NoneType"):
        tagger(["北京", None])
    with pytest.raises(TypeError, match=r"no keyword 'treshold'.* threshold"):
        Tagger.from_pretrained(treshold=0.5)
    with pytest.raises(TypeError, match="got one str"):
        tagger.stream(SENTENCE)
    columns = {"text": [SENTENCE]}
    for table in (columns, pandas.DataFrame(columns), datasets.Dataset.from_dict(columns)):
        for call in (tagger, tagger.stream, tagger.spans):
            with pytest.raises(TypeError, match="Pass the column"):
                call(table)
        assert tagger(table["text"]) == [tagger(SENTENCE)]
    with pytest.raises(FileNotFoundError, match="not a folder"):
        Tagger.from_pretrained(str(tmp_path / "absent"))
    with pytest.raises(ValueError, match="not a trained"):
        Tagger.from_pretrained("start")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("engine", ["torch", "bfloat16"])
def test_cuda_agrees(tagger, engine):
    assert spans(Tagger.from_pretrained(device="cuda", engine=engine)(SENTENCE)) == spans(tagger(SENTENCE))
