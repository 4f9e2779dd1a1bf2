"""format_1.zip was written by commit 3a55ec4, and format_1.json holds what that commit found. Never rebuild them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wc_lstm_hf import Tagger, load_corpus

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "format_1.json").read_bytes())


@pytest.fixture
def saved(tmp_path):
    shutil.unpack_archive(HERE / "format_1.zip", tmp_path)
    return tmp_path


def assert_finds(tagger, expected, tolerance=1e-3):
    for text, entities in expected.items():
        found = tagger(text)
        assert [[each["word"], each["entity_group"], each["start"]] for each in found] == [e[:3] for e in entities]
        assert [each["score"] for each in found] == pytest.approx([e[3] for e in entities], abs=tolerance)


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("checkpoint", "float32"),
        ("checkpoint", "int8"),
        ("checkpoint", "torch"),
        ("export", "float32"),
        ("export", "int8"),
    ],
)
def test_a_tagger_and_its_dictionary_give_the_same_entities(saved, name, engine):
    tagger = Tagger.from_pretrained(saved / name, engine=engine)
    assert_finds(tagger, EXPECTED["checkpoint"], 0.05 if engine == "int8" else 1e-3)


@pytest.mark.parametrize("name", ["checkpoint", "export"])
def test_a_tagger_survives_being_saved_again(saved, name):
    Tagger.from_pretrained(saved / name, engine="float32").save_pretrained(saved / "again")
    assert_finds(Tagger.from_pretrained(saved / "again", engine="float32"), EXPECTED["checkpoint"])


def test_a_chunker_gives_the_same_phrases(saved):
    assert_finds(Tagger.from_pretrained(saved / "chunker"), EXPECTED["chunker"])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [("checkpoint", "蓝杉医院招聘了50名员工。", ["蓝杉医院"]), ("chunker", "他从北京提出意见。", ["从北京"])],
)
def test_the_stock_pipeline_opens_them(saved, name, text, words):
    from transformers import pipeline

    tag = pipeline("ner", str(saved / name), aggregation_strategy="simple")
    assert [entity["word"] for entity in tag(text)] == words


WITH_THEIR_OWN_CODE = """
from transformers import pipeline

def ends(name, text):
    tag = pipeline("ner", name, trust_remote_code=True, aggregation_strategy="simple")
    return [(entity["start"], entity["end"]) for entity in tag(text)]

for _ in "before the package is imported", "and after":
    assert ends("checkpoint", "蓝杉医院招聘了50名员工。") == [(0, 4)]
    assert ends("chunker", "他从北京提出意见。") == [(1, 4)]
    import wc_lstm_hf
"""


def test_their_own_copies_of_the_code_still_run(saved):
    environment = os.environ | {"HF_MODULES_CACHE": str(saved / "modules")}
    subprocess.run([sys.executable, "-c", WITH_THEIR_OWN_CODE], cwd=saved, env=environment, check=True)


def test_a_checkpoint_can_be_trained_further(saved, toy_data):
    from wc_lstm_hf.corpora.loading import read_corpus
    from wc_lstm_hf.training.recipes import Recipe
    from wc_lstm_hf.training.train import train

    examples, dev = (read_corpus(toy_data / name) for name in ("train.bio", "dev.bio"))
    assert train(examples, dev, saved / "further", recipe=Recipe(epochs=1), start=saved / "checkpoint").f1 > 0.8
    assert "阿莫西林" in Tagger.from_pretrained(saved / "further", engine="torch").dictionary


def test_a_dataset_reads_whole(saved):
    dataset = load_corpus(saved / "dataset")
    assert len(dataset) == 16
    assert dataset[0] == {"text": "他在图书馆里学习。", "spans": [{"start": 1, "end": 6, "label": "PP"}]}


def test_a_chunker_knows_its_tag_set(saved):
    from click.testing import CliRunner

    from wc_lstm_hf.cli import main

    def pp_test(words):
        return CliRunner().invoke(main, ["pp", "test", "-", "-m", str(saved / "chunker")], input=words)

    assert pp_test("他 r\n从 prep\n北京 ns\n学习 v\n").stdout.split()[2::3] == list("OBEO")
    assert "never saw, such as Nhaa, P19" in pp_test("他 Nhaa\n从 P19\n北京 Nca\n学习 VC2\n").stderr
