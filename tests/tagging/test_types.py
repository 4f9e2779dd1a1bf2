import json

import pytest
from click.testing import CliRunner

from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main

TEXT = "王小明在杭州工作，他毕业于北京大学。"


def words(entities):
    return [entity["word"] for entity in entities]


def test_types_filter_the_result_and_uncover_nothing(tagger):
    person, place, school = tagger(TEXT)
    assert words([person, place, school]) == ["王小明", "杭州", "北京大学"]
    assert tagger(TEXT, types=["LOC"]) == tagger(TEXT, types="LOC") == [place]
    assert tagger([TEXT, ""], types={"ORG", "PER"}) == [[person, school], []]
    assert tagger.spans([TEXT], types=["PER"]) == [{(0, 3, "PER"): person["score"]}]
    assert list(tagger.stream([TEXT] * 3, 1, types=iter(["LOC"]))) == [[place]] * 3


def test_a_call_overrides_the_taggers_own_choice():
    tagger = Tagger.from_pretrained(dictionary={"毕业": "EVENT_WORD"}, types=["EVENT_WORD"])
    assert (tagger.types, words(tagger(TEXT))) == (["EVENT_WORD"], ["毕业"])
    assert words(tagger(TEXT, types=["PER"])) == ["王小明"]
    tagger.types = None
    assert {"王小明", "毕业"} <= set(words(tagger(TEXT)))


@pytest.mark.parametrize(("types", "message"), [(["PER", "person"], "no type 'person'"), ([], "is empty")])
def test_a_wrong_choice_lists_the_known_types_at_once(tagger, types, message):
    for call in (tagger, tagger.spans, tagger.stream, lambda _, types: Tagger.from_pretrained(types=types)):
        with pytest.raises(ValueError, match=f"{message}. Choose from: {', '.join(tagger.types)}$"):
            call([], types=types)


def test_the_command_takes_types():
    result = CliRunner().invoke(main, ["tag", TEXT, "--types", "PER, LOC"])
    assert words(json.loads(result.stdout)["entities"]) == ["王小明", "杭州"]
    result = CliRunner().invoke(main, ["tag", TEXT, "--types", "PLACE", "--format", "html"])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no type 'PLACE'" in result.stderr
