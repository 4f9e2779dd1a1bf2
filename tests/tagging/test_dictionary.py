import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.tagging.batching import CORE


@pytest.fixture
def found(tagger):
    def run(text, entries=()):
        entities = Tagger(tagger.emitter, dictionary=entries)(text)
        return [(entity["word"], entity["entity_group"]) for entity in entities]

    return run


def test_a_forced_type_need_not_be_known_and_the_rest_is_decoded(found):
    expected = [("王小明", "PER"), ("杭州", "LOC"), ("阿莫西林", "DRUG")]
    assert found("王小明在杭州买了阿莫西林。", {"阿莫西林": "DRUG"}) == expected
    assert found("王小明在杭州。", {"杭州": "CITY"}) == [("王小明", "PER"), ("杭州", "CITY")]


def test_latin_entries_match_whole_words_in_any_width_and_case(found):
    entries = {"AI": "TECH", "A1": "CODE"}
    matched = [
        word for word, kind in found("用ａｉ写mail，AIR不算，A2和A12不是A1", entries) if kind in entries.values()
    ]
    assert matched == ["ａｉ", "A1"]


@given(st.sets(st.text("甲乙", min_size=1, max_size=4)), st.lists(st.text("甲乙丙", max_size=12), max_size=3))
def test_the_longest_match_wins_then_the_leftmost(words, texts):
    expected, offset = [], 0
    for text in texts:
        matches = [(b, e) for b in range(len(text)) for e in range(b + 1, len(text) + 1) if text[b:e] in words]
        taken = set()
        for start, end in sorted(matches, key=lambda match: match[0] - match[1]):
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                expected.append([offset + start, offset + end])
        offset += len(text)
    assert Dictionary(dict.fromkeys(words, "X")).match(texts)[0][:, :2].tolist() == sorted(expected)


def test_a_forced_word_survives_a_seam_of_long_text(found):
    assert found("的" * (CORE - 2) + "阿莫西林" + "的" * 500, {"阿莫西林": "DRUG"}) == [("阿莫西林", "DRUG")]


def test_a_hint_raises_the_score_and_context_may_overrule_it(tagger, found):
    def probability(entries):
        readings = Tagger(tagger.emitter, dictionary=entries).n_best("青禾很好", 1000)
        entities = [entity for reading in readings for entity in reading["entities"]]
        return next(e["score"] for e in entities if (e["word"], e["entity_group"]) == ("青禾", "ORG"))

    assert probability([("青禾", "ORG", "hint")]) > 2 * probability([])
    assert found("他是北京大学的教授。", [("北京", "PER", "hint")]) == [("北京大学", "ORG")]
    with pytest.raises(ValueError, match="hints at DRUG"):
        found("阿莫西林", [("阿莫西林", "DRUG", "hint")])


def test_a_blocked_word_is_no_entity_but_may_be_part_of_one(found):
    assert found("他从上海来到北京，在北京大学教书。", [("北京", "", "block")]) == [
        ("上海", "LOC"),
        ("北京大学", "ORG"),
    ]
    assert found("他是北京大学的教授。", [("北京大学", "", "block")]) == []


def test_add_remove_merge_and_save_with_the_checkpoint(tmp_path):
    tagger = Tagger.from_pretrained(dictionary={"阿莫西林": "DRUG", "布洛芬": "DRUG"})
    assert tagger("布洛芬")[0]["entity_group"] == "DRUG"
    tagger.dictionary.remove("布洛芬")
    tagger.dictionary.add("杭州", mode="block")
    tagger.dictionary.update(Dictionary({"阿莫西林": "药品"}))
    tagger.add_words(["鑫垚犇"])
    tagger.save_pretrained(tmp_path)

    loaded = Tagger.from_pretrained(tmp_path, dictionary={"头孢": "DRUG"})
    assert sorted(loaded.dictionary) == [
        ("头孢", "DRUG", "force"),
        ("杭州", "", "block"),
        ("阿莫西林", "药品", "force"),
    ]
    assert loaded("在杭州买布洛芬和阿莫西林") == tagger("在杭州买布洛芬和阿莫西林")
    assert "鑫垚犇" in loaded.emitter.vocabulary.lexicon.pairs()
    with pytest.raises(FileExistsError):
        Tagger.from_pretrained().save_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"Apple": "ORG", "apple": "FOOD"}, "keep one"),
        ({" ": "X"}, "empty"),
        ({"词": ""}, "needs a type"),
        ([("词", "X", "prefer")], "mode"),
        ({"词" * 257: "X"}, "256 characters"),
    ],
)
def test_bad_entries_are_refused(entries, message):
    with pytest.raises(ValueError, match=message):
        Dictionary(entries)


def test_a_block_outlasts_a_hint_and_holds_in_every_reading(tagger):
    blocking = Tagger(tagger.emitter, dictionary=[("杭州", "", "block"), ("杭州和", "PER", "hint")])
    readings = [blocking(text) for text in ("王小明在杭州。", "王小明在杭州和上海工作。")]
    readings += [reading["entities"] for reading in blocking.n_best("他在杭州大学读书", 50)]
    assert not {"杭", "州", "杭州"} & {entity["word"] for entities in readings for entity in entities}


def test_the_shapes_of_a_dictionary_in_python():
    expected = [("阿莫西林", "DRUG", "force")]
    assert list(Dictionary({"DRUG": ["阿莫西林"]})) == list(Dictionary([("阿莫西林", "DRUG")])) == expected
    assert list(Dictionary(["长城"], mode="block")) == [("长城", "", "block")]
