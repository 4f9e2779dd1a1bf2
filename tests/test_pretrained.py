import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from wc_lstm_hf import Tagger, pretrained_path
from wc_lstm_hf.pretrained import PACKAGED

SENTENCE = "王芳在杭州工作。"


def words(model):
    return [entity["word"] for entity in Tagger.from_pretrained(model)(SENTENCE)]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WC_LSTM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_copy_of_a_bundled_tagger_is_complete(cache, tmp_path):
    copy = shutil.copytree(pretrained_path("ner"), tmp_path / "copy")
    shutil.rmtree(cache)
    assert words(copy) == ["王芳", "杭州"]


@pytest.mark.parametrize("name", ["ner", "pp"])
def test_the_package_holds_the_shared_files_once(name):
    assert sum(file.stat().st_size for file in (PACKAGED / name).iterdir()) < 3e6


@pytest.mark.parametrize("name", ["model.safetensors", "lexicon.txt", "config.json"])
def test_a_damaged_or_missing_file_in_the_cache_is_written_again(cache, name):
    file = Path(pretrained_path(), name)
    whole = file.read_bytes()
    file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert Path(pretrained_path(), name).read_bytes() == whole
    file.unlink()
    assert Path(pretrained_path(), name).read_bytes() == whole


def test_a_later_call_reads_only_the_taggers_own_small_files(cache, monkeypatch):
    first, opened, real_open = pretrained_path(), [], Path.open
    monkeypatch.setattr(Path, "open", lambda file, **options: opened.append(file) or real_open(file, **options))
    assert pretrained_path() == first
    assert 0 < sum(file.stat().st_size for file in opened) < 3e6


def test_an_upgrade_gets_a_folder_of_its_own(cache, tmp_path, monkeypatch):
    old = Path(pretrained_path(), "model.safetensors")
    weights = shutil.copytree(PACKAGED / "ner", tmp_path / "ner") / old.name
    (tmp_path / "start").symlink_to(PACKAGED / "start")
    save_file({name: np.zeros_like(value) for name, value in load_file(weights).items()}, weights, {"format": "pt"})
    shutil.copystat(PACKAGED / "ner" / old.name, weights)  # some installers give all files one date
    monkeypatch.setattr("wc_lstm_hf.pretrained.PACKAGED", tmp_path)
    assert not load_file(Path(pretrained_path(), old.name))["signature"].any()
    assert load_file(old)["signature"].any()


def test_many_workers_may_start_at_once(cache):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(words, ["ner"] * 4)) == [["王芳", "杭州"]] * 4


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file where the folder should be")
    assert words("ner") == ["王芳", "杭州"]


@pytest.mark.parametrize("name", ["ner", "pp", "start"])
def test_the_repository_shows_the_bundled_card(name):
    shown = Path(__file__).parents[1] / "model_cards" / f"{name}.md"
    assert shown.read_bytes() == (PACKAGED / name / "README.md").read_bytes()
    assert "research" not in shown.read_text(encoding="utf-8")
    assert json.loads((PACKAGED / name / "config.json").read_bytes())["freeze_word_embeddings"]


def test_drugs_and_order_numbers_that_it_never_saw_are_seldom_names(tagger):
    things = "阿洛西林", "乐卡地平", "格列喹酮", "卡格列净", "布南色林", "雷沙吉兰", "阿法替尼", "西那卡塞"
    texts = [frame.format(thing) for thing in things for frame in ("医生给我开了{}。", "{}一天吃几次", "他对{}过敏。")]
    texts += [f"订单号是{code}。" for code in ("DD204817", "YT88120034", "ORD-558812")]
    assert sum(map(bool, tagger.spans(texts))) < len(texts) / 5


def test_the_bundled_tagger_scores_what_its_card_says(tagger, shared_data):
    from scripts.general_tests import general_tests, score_types
    from scripts.own_corpus import NAME_TYPES, TYPES

    card = (PACKAGED / "ner" / "README.md").read_text(encoding="utf-8")
    for name, gold in general_tests(shared_data).items():
        stated = re.search(rf"### {name}\n.*?\*\*Overall\*\* \| \S+ \| \S+ \| (\S+)", card, re.DOTALL)[1]
        scores = score_types(gold, tagger.spans(e.text for e in gold), TYPES if name.startswith("Our") else NAME_TYPES)
        assert 100 * scores.f1 == pytest.approx(float(stated), abs=0.6), name  # int8 differs a little between CPUs
