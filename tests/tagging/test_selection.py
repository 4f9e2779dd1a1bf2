import json
import weakref

import numpy as np
import pytest
from click.testing import CliRunner

from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main
from wc_lstm_hf.tagging import selection
from wc_lstm_hf.tagging.selection import doubts, pick

SURE, UNSURE = "今天天气很好。", "青禾小筑和云杉一号都在长安东"


@pytest.fixture
def capitals_in_doubt(monkeypatch):
    """In place of a model. The shortlist is short, so that it is thinned many times."""
    monkeypatch.setattr(selection, "LEAST_SHORTLIST", 1)
    monkeypatch.setattr(selection, "doubts", lambda _, texts: [np.array([c.isupper() / 2 for c in t]) for t in texts])


def run(*arguments, **options):
    return CliRunner().invoke(main, ["tag", *map(str, arguments)], catch_exceptions=False, **options)


def test_doubt_is_what_the_readings_disagree_on(tagger):
    text = "青禾小筑"
    tags = [{} for _ in text]
    for reading in tagger.n_best(text, 1000):
        for position, shares in enumerate(tags):
            around = [each for each in reading["entities"] if each["start"] <= position < each["end"]]
            tag = tuple((e["entity_group"], e["start"] == position, e["end"] == position + 1) for e in around)
            shares[tag] = shares.get(tag, 0) + reading["probability"]
    plain, spaced, empty = doubts(tagger, [text, f"\n青\u200b{text[1:]}", ""])
    assert plain == pytest.approx([1 - max(shares.values()) for shares in tags], abs=0.01) and plain.max() > 0.05
    assert spaced.tolist() == [0, plain[0], 0, *plain[1:]] and not len(empty)


def test_types_that_are_left_out_cause_no_doubt(tagger):
    assert doubts(Tagger.from_pretrained(types="MONEY"), [UNSURE])[0].sum() < 0.01 < doubts(tagger, [UNSURE])[0].sum()


def test_a_chunker_has_doubts_too():
    assert doubts(Tagger.from_pretrained("pp"), ["他对新来的经理的意见很多。"])[0].max() > 0


def test_a_flood_of_look_alikes_gives_one_pick(capitals_in_doubt):
    flood = [f"order {number} of ABCDEFGH" for number in range(500)]
    picked = pick(None, ["all is sure", "a XY here", *flood, "one Q there"], 3)
    assert picked[0] in flood and picked[1:] == ["a XY here", "one Q there"]


def test_length_counts_against_a_text_and_a_recurring_doubt_for_it(capitals_in_doubt):
    assert pick(None, ["ABC" + "x" * 200, "XY"], 1) == ["XY"]
    assert pick(None, ["AB x", "XY x", "XY yyyy", "XY zzzz"], 1)[0].startswith("XY")


def test_no_pick_is_blank_or_a_repeat(capitals_in_doubt):
    assert pick(None, ["AB", "", " ", "AB", "A B", "c"], 10) in (["AB", "c"], ["A B", "c"])
    assert pick(None, [], 3) == []
    with pytest.raises(ValueError, match="at least 1"):
        pick(None, ["a"], 0)


def test_only_a_shortlist_stays_in_memory(capitals_in_doubt):
    class Record:
        text = "A" * 2000

    alive, peaks = weakref.WeakSet(), []

    def records():
        for number in range(1000):
            alive.add(record := Record())
            record.text += str(number)
            peaks.append(len(alive))
            yield record

    assert len(pick(None, records(), 10, lambda record: record.text)) == 10 and max(peaks) < 500


def test_the_command_picks_records_and_keeps_their_fields(tmp_path):
    (tmp_path / "pool.csv").write_text(f"id,Body\n1,{SURE}\n2,\n3,{UNSURE}\n", encoding="gb18030")
    options = ["--input", tmp_path / "pool.csv", "--field", "body", "--encoding", "gb18030", "--pick", 1]
    batch = run(*options, "--format", "label-studio").stdout
    assert [task["data"] for task in json.loads(batch)] == [{"text": UNSURE, "id": "3"}]
    (tmp_path / "batch.json").write_text(batch, encoding="utf-8")
    result = run(*options, "--exclude", tmp_path / "batch.json")
    assert json.loads(result.stdout)["id"] == "1" and "Excluded 1 texts" in result.stderr


def test_the_command_takes_plain_texts_too(tmp_path):
    (tmp_path / "done.bio").write_text("".join(f"{character} O\n" for character in SURE), encoding="utf-8")
    result = run("--exclude", tmp_path / "done.bio", "--format", "doccano", input=f" {SURE}\n😀，王芳在杭州。\n")
    assert json.loads(result.stdout)["label"] == [[3, 5, "PER"], [6, 8, "LOC"]]
    assert json.loads(run(SURE, UNSURE, "--pick", 1).stdout)["text"] == UNSURE


@pytest.mark.parametrize("items", ["one text", {"text": ["a"]}, [{"text": "a"}], [None]])
def test_only_texts_are_picked_without_text_of(capitals_in_doubt, items):
    with pytest.raises(TypeError, match="Expected"):
        pick(None, items, 1)


def test_digits_of_either_width_are_alike(capitals_in_doubt):
    assert pick(None, ["X1Y1Z", "X２Y３Z", "a Q here"], 2)[1] == "a Q here"
