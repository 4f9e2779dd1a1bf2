"""Rebuild everything that ships, in miniature and outside the repository."""

import random
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from huggingface_hub import ModelCard
from miniature import PLACES, Miniature, modules_of, run, save_bert
from safetensors.numpy import load_file

from scripts import (
    augmenting,
    bundling,
    calibrating,
    held_out,
    ner_mending,
    ner_news,
    ner_partner,
    own_corpus,
    picture,
    pp,
    pruning,
    raw_text,
    teacher,
)
from scripts.materials import Materials
from scripts.ner import round_texts
from wc_lstm_hf import Tagger, WCLSTMModel, WCLSTMTokenizer, pretrained, pretrained_path, train
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.tagging.engines.cache import BUNDLED_GRAPHS
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.recipes import Recipe
from wc_lstm_hf.training.start import VECTORS_FILE, bundled_vectors

# The modules that are no commands, each with a command that runs it.
PARTS = dict.fromkeys(["msra", "open_corpora", "own_corpus", "raw_text", "word_features", "word_lists"], "materials")
PARTS |= dict.fromkeys(["augmenting", "imitating", "mixing", "optimising", "teacher"], "start")
PARTS |= {"general_tests": "ner_card", "pp_recombining": "pp_data"}
SMALL = {"imitating.BATCH_CHARACTERS": 300, "imitating.SORTED_TEXTS": 200, "start.STEPS": 2}
SMALL |= {"teacher.EPOCHS": 2, "teacher.IMITATED_LAYER": 1, "teacher.BATCH_CHARACTERS": 300}
SMALL |= {"pp.TAUGHT": replace(pp.TAUGHT, epochs=2, batch_size=16), "pp.FINISH": replace(pp.FINISH, epochs=1)}
SMALL |= {"calibrating.FACTORS": np.array([1.0])}
SENTENCE = "王小明在杭州参观了华为公司的工厂。"


@pytest.fixture(scope="module")
def mini(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        mini = Miniature(tmp_path_factory.mktemp("scripts"), patch)
        bert = save_bert(mini.root / "bert", 768)
        berts = {"teacher.BERT": bert, "plain_vectors.BERT": bert, "ner.TEACHER": Teacher(bert)}
        berts["pp.TEACHER"] = Teacher(bert, recipe=replace(pp.TEACHER.recipe, batch_size=8))
        for name, value in (SMALL | berts).items():
            patch.setattr(f"scripts.{name}", value)
        yield mini
    teacher._tokenizer.cache_clear()


@pytest.fixture(scope="module")
def materials(mini):
    run("scripts.materials", "--data", mini.data, "--synonyms", "words.vector")
    run("scripts.pp_data", "--data", mini.data)
    return Materials()


@pytest.fixture(scope="module")
def start(materials):
    run("scripts.start", "--output", "start", "--device", "cpu")
    return Path("start")


@pytest.fixture(scope="module")
def ner(start):
    run("scripts.ner", 1, "--start", start.resolve(), "--output", "taught", "--characters", 20_000)
    return Path("taught")


@pytest.fixture(scope="module")
def chunker(start):
    run("scripts.pp", "--start", start.resolve(), "--output", "chunker")
    return Path("chunker")


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Where the scripts write instead of the package and model_cards/."""
    for name in ("bundling.PACKAGED", "bundling.MODEL_CARDS", "ner_card.PACKAGED", "pp_card.PACKAGED"):
        monkeypatch.setattr(f"scripts.{name}", tmp_path)
    for name in ("ner", "pp"):
        (tmp_path / name).mkdir()
    return tmp_path


def found(model):
    return Tagger.from_pretrained(model).spans([SENTENCE])[0]


@pytest.mark.parametrize("module", modules_of("scripts"))
def test_each_module_has_a_smoke_run(module):
    assert f"test_{PARTS.get(module, module)}" in globals()


def test_held_out(mini):
    reserved = next(raw_text.reserved_blocks(mini.data, "unlicensed/weibo"))[0]
    assert held_out.usable(mini.data, [reserved, "今天下雨。"]) == ["今天下雨。"]


def test_materials(mini, materials):
    words, labelled = materials.read("words"), materials.labelled
    assert {"杭州", "洛阳", "里昂", "转塘街道", "巴黎"} <= set(words) and "小山村" not in words
    assert materials.features["counts"].shape[1] == len(words)
    assert materials.read("names")["WORK"] == [["远山"]]
    assert all(labelled[name] for name in ("written", "own", "cmner", "uner", "aishell", "own dev", "msra dev"))
    assert not any(source.startswith("unlicensed") for source in materials.texts)
    training = {text for texts in materials.texts.values() for text in texts}
    assert training.isdisjoint(e.text for split in ("dev", "test") for e in own_corpus.held_out_set(mini.data, split))


def test_start(start, materials):
    encoder = WCLSTMModel.from_pretrained(start)
    assert encoder.config.word_vocab_size == len(materials.read("words")) + 2
    table = load_file(start / "model.safetensors")[pretrained.SHARED_WEIGHT]
    assert table.dtype == np.int8 and abs(table).max() == 15


def test_ner(ner):
    assert set(Tagger.from_pretrained(ner).types) == set(own_corpus.NAME_TYPES)
    assert (4, 6, "LOC") in found(ner)


def test_ner_partner(start, monkeypatch):
    monkeypatch.setattr("scripts.ner_partner.RECIPE", Recipe(epochs=4, config=ner_partner.CONFIG))
    run("scripts.ner_partner", start, "untaught")
    assert (4, 6, "LOC") in found("untaught")


def test_pruning(tmp_path):
    symbol, rare = chr(augmenting.UNKNOWN_SYMBOLS[0]), "\U000307d8"
    texts = [SENTENCE, f"{rare}{symbol}在杭州。"]
    corpus = [Example(text, (Span(text.index("杭"), text.index("杭") + 2, "LOC"),)) for text in texts * 2]
    train(corpus, corpus, tmp_path, recipe=Recipe(epochs=8, batch_size=1))
    before, characters = found(tmp_path), WCLSTMTokenizer.from_pretrained(tmp_path).vocabulary.characters
    pruning.forget_symbols(tmp_path)
    assert set(characters) - set(WCLSTMTokenizer.from_pretrained(tmp_path).vocabulary.characters) == {symbol}
    assert before and found(tmp_path) == before


def test_calibrating(ner, materials, monkeypatch):
    monkeypatch.setattr("scripts.calibrating.FACTORS", np.array([0.5]))
    calibrating.calibrate(shutil.copytree(ner, Path("doubtful")), materials.labelled["own dev"])
    before, after = found(ner), found("doubtful")
    assert before and list(after) == list(before) and all(after[span] < before[span] for span in before)


def test_ner_mending(ner, monkeypatch, tmp_path):
    lines = next((own_corpus.LABELS / "written").iterdir()).read_text("utf-8").splitlines()
    (tmp_path / "written").mkdir()
    (tmp_path / "written" / "more.txt").write_text("\n".join(lines[:3]), "utf-8")
    monkeypatch.setattr("scripts.ner_mending.LABELS", tmp_path)
    monkeypatch.setattr("scripts.ner_mending.PASSAGES", 200)
    run("scripts.ner_mending", "more", "--start", ner.resolve(), "--output", "mended")
    assert list(found("mended")) == list(found(ner)) != []


def test_other_look_alikes_keep_the_entities():
    example = Example("华法林是华法林买的，单号DD123456", (Span(4, 7, "PER"),))
    copies = [ner_mending.with_other_look_alikes(example, random.Random(seed)) for seed in range(20)]
    assert {copy.text[start:end] for copy in copies for start, end, _ in copy.spans} == {"华法林"}
    assert len({copy.text.split("是")[0] for copy in copies}) > 10 < len({copy.text.split("号")[1] for copy in copies})


def test_ner_news(mini, ner, monkeypatch):
    monkeypatch.setattr("scripts.ner_news.RECIPE", replace(ner_news.RECIPE, epochs=1))
    options = "--partner", ner, "--data", mini.data, "--characters", 500, "--mixes", "news"
    run("scripts.ner_news", ner, "trial", *options)
    assert (4, 6, "LOC") in found("trial/news")
    taught = round_texts(1, Path("runs/ner-cache"))
    without, with_news = (ner_news.mixed_texts(mix, taught, mini.data, 500) for mix in ner_news.MIXES)
    news = {text for name in raw_text.NEWS for text in raw_text.passages(mini.data, f"unlicensed/{name}")}
    assert news.isdisjoint(without) and with_news[-1] in news and with_news[0] == without[0]


def test_bundling(start, ner, package, monkeypatch):
    (package / "start.md").write_text("Its card")
    run("scripts.bundling", start, "start")
    assert (package / "start" / "README.md").read_text() == "Its card"
    run("scripts.bundling", ner, "ner")
    assert not (package / "ner" / "lexicon.txt").exists()
    with pytest.raises(ValueError, match="does not have the bundled start's lexicon"):
        bundling.bundle(Path(pretrained_path("pp")), "pp")
    monkeypatch.setattr(pretrained, "PACKAGED", package)
    assert found("ner") == pytest.approx(found(ner), abs=0.02)


def test_ner_card(mini, package):
    run("scripts.ner_card", "--data", mini.data)
    card = ModelCard.load(package / "ner.md")
    assert "### MSRA test" in card.text and "### Our test set: law" in card.text
    assert (package / "ner.md").read_bytes() == (package / "ner" / "README.md").read_bytes()


def test_pp_data(materials):
    corpora = materials.read("pp")
    assert list(corpora)[:7] == ["gsd", "real", "technical", "spoken", "objects", "swapped", "varied"]
    assert {text for text, _ in corpora.pop("objects")} <= set(PLACES)
    for rows in corpora.values():
        assert rows and {text[i:j] for text, spans in rows for i, j, _ in spans} <= {f"在{place}" for place in PLACES}


def test_pp(chunker, materials):
    assert list(found(chunker)) == [(3, 6, "PP")]
    taught = pp.texts_to_label(materials)
    assert taught and set(taught) <= {text for source in pp.CHARACTERS for text in materials.texts[f"open/{source}"]}


def test_pp_card(mini, chunker, package):
    run("scripts.pp_card", "--data", mini.data)
    card, taught = ModelCard.load(package / "pp.md"), pp.texts_to_label(Materials())
    assert "### Sinica" in card.text and f"labelled {len(''.join(taught)):,} characters" in card.text


def test_plain_vectors(mini, tmp_path, monkeypatch):
    for module in ("scripts.plain_vectors", "wc_lstm_hf.training.start"):
        monkeypatch.setattr(f"{module}.VECTORS_FILE", tmp_path / VECTORS_FILE.name)
    run("scripts.plain_vectors")
    words, characters = bundled_vectors()
    assert {"杭州", "洛阳"} <= set(words.words) and "杭" in characters.words
    assert words.table.shape[1] == characters.table.shape[1] == 50


def test_simplified(tmp_path, monkeypatch):
    monkeypatch.setattr("scripts.simplified.SIMPLIFIED_FILE", tmp_path / "table.txt")
    run("scripts.simplified")
    _, traditional, simplified = (tmp_path / "table.txt").read_text(encoding="utf-8").splitlines()
    assert len(traditional) == len(simplified) > 2000 and simplified[traditional.index("國")] == "国"


def test_graphs(tmp_path, monkeypatch):
    monkeypatch.setattr("scripts.graphs.BUNDLED_GRAPHS", tmp_path)
    monkeypatch.setattr("scripts.graphs.GRAPH_FILES", ["int8"])  # a trace takes seconds
    run("scripts.graphs")
    assert {file.name for file in tmp_path.iterdir()} == {file.name for file in BUNDLED_GRAPHS.glob("*.int8.zip")}


def test_picture(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr("scripts.picture.PICTURE_FILE", tmp_path / "tagged.svg")
    run("scripts.picture")
    svg = ElementTree.parse(tmp_path / "tagged.svg")
    assert "".join(text.text for text in svg.iterfind(".//{*}text") if not text.get("class")) == picture.PARAGRAPH
    drawn = [[text.text for text in mark.iterfind("{*}text")] for mark in svg.iterfind("{*}g")]
    assert drawn == [[entity["word"], entity["entity_group"]] for entity in tagger(picture.PARAGRAPH)]
    assert len({label for _, label in drawn}) > 5
