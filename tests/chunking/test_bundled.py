import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from transformers import pipeline

from wc_lstm_hf import Tagger, pretrained_path
from wc_lstm_hf.cli import main
from wc_lstm_hf.tagging.decoding import MAX_DEPTH, nested_phrases

EXAMPLE = "本发明通过采用先进技术而提高生产力。"
VACUUM_TOOL = "该真空工具通过在控制器中连接这些网络环片段为实验装置提供一个低温泵。"


def words_of(entities):
    return [entity["word"] for entity in entities]


def run(*arguments):
    return json.loads(CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout)


def test_the_papers_example():
    ner = pipeline("ner", model=pretrained_path("pp"), aggregation_strategy="simple")
    assert words_of(ner(EXAMPLE)) == words_of(run("tag", "--model", "pp", EXAMPLE)["entities"]) == ["通过采用先进技术"]


def test_the_papers_nested_phrases():
    tagger = Tagger.from_pretrained("pp")
    outer, inner, second = "通过在控制器中连接这些网络环片段", "在控制器中", "为实验装置"
    assert words_of(tagger(VACUUM_TOOL)) == [outer, second]
    assert list(map(words_of, tagger(["", VACUUM_TOOL], nested=True))) == [[], [outer, inner, second]]


def test_nesting_has_a_limit():
    (spans,) = nested_phrases(lambda texts: [{(0, len(text), "PP"): 1.0} for text in texts], ["在" * 100])
    assert [span[:2] for span in spans] == [(depth, 100) for depth in range(MAX_DEPTH)]


def test_it_scores_what_its_card_says(shared_data):
    from huggingface_hub import ModelCard

    card = ModelCard.load(Path(pretrained_path("pp"), "README.md"))
    stated = {(result.dataset_name, result.metric_type): result.metric_value for result in card.data.eval_results}
    measured = run("pp", "evaluate", shared_data / "pp/zh_gsdsimp-ud-dev.conllu", "--nested", "--json")
    assert measured["f1"] == pytest.approx(stated["GSDSimp dev", "f1"], abs=0.01)  # engines round differently
    assert measured["all"]["gold"] == measured["gold"] + measured["nested"]["gold"]
