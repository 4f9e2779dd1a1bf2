import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import log
from unittest.mock import patch

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.corpora.dictionaries import write_dictionary
from wc_lstm_hf.models.lexicon import Lexicon
from wc_lstm_hf.tagging.emitters import CharacterEmitter
from wc_lstm_hf.tagging.rules import dictionary as dictionary_module
from wc_lstm_hf.tagging.rules import steering
from wc_lstm_hf.tagging.rules.matching import winners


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


def test_a_preferred_word_yields_to_a_longer_name_unless_its_type_is_new(found):
    text = "他从北京来，在北京大学教书。"
    assert found(text, {"北京": "LOC"}) == [("北京", "LOC"), ("北京大学", "ORG")]
    assert found(text, [("北京", "LOC", "force")])[:2] == [("北京", "LOC")] * 2
    assert found(text, {"北京": "CITY"})[:2] == [("北京", "CITY")] * 2


@pytest.mark.parametrize(
    ("text", "word", "label"),
    [
        ("我在青禾上班。", "青禾", "ORG"),
        ("他喜欢三只松鼠的坚果。", "三只松鼠", "ORG"),
        ("王小明在杭州。", "杭州", "ORG"),
    ],
)
def test_a_preferred_word_is_found_where_the_model_would_not_say_so(tagger, text, word, label):
    entities = Tagger(tagger.emitter, {word: label})(text)
    assert (word, label, 1.0) in [(each["word"], each["entity_group"], each["score"]) for each in entities]


def test_a_long_list_does_not_make_names_of_ordinary_words(found):
    filler = [chr(0xAC00 + number // 100) + chr(0xB000 + number % 100) for number in range(5000)]
    entries = [(word, "ORG") for word in ["发展", "很快", *filler]]
    assert found("这里的经济发展很快。", entries) == []
    # What the model vetoes hides no other match.
    assert found("这里的经济发展很快。", [*entries, ("快", "X", "force")]) == [("快", "X")]


@pytest.mark.parametrize("word", ["长", "长安", "安街", "长安街"])
def test_the_veto_is_by_the_probability_of_the_match(tagger, word, monkeypatch):
    readings = tagger.n_best("长安街", 1000)  # nearly all that nine types allow
    probability = sum(
        reading["probability"]
        for reading in readings
        if any((each["word"], each["entity_group"]) == (word, "PER") for each in reading["entities"])
    )
    monkeypatch.setattr(steering, "_inside_longer_entity", lambda _, tokens, __: np.zeros(len(tokens), bool))
    for factor in (0.99, 1.01):
        monkeypatch.setattr(dictionary_module, "_least_log_probability", lambda *_, f=factor: log(f * probability))
        (spans,) = Tagger(tagger.emitter, {word: "PER"}).spans(["长安街"])
        assert any(span.label == "PER" and score == 1 for span, score in spans.items()) == (factor < 1)


def test_script_is_ignored(found):
    assert (
        found("頭孢和头孢", {"头孢": "DRUG"})
        == found("頭孢和头孢", {"頭孢": "DRUG"})
        == [("頭孢", "DRUG"), ("头孢", "DRUG")]
    )
    assert found("\u2f24黄", {"大黃": "DRUG"}) == [("\u2f24黄", "DRUG")]
    assert "頭孢" in Dictionary({"头孢": "DRUG"})


def test_a_saved_dictionary_keeps_its_meaning_whatever_it_holds(tmp_path):
    Tagger.from_pretrained().save_pretrained(tmp_path)
    entries = [("头孢", "A", "force"), ("頭孢", "B", "force"), ("北京", "loc", "force"), ("甲", "B-X", "force")]
    write_dictionary(tmp_path / "dictionary.tsv", entries)
    tagger = Tagger.from_pretrained(tmp_path)
    assert list(tagger.dictionary) == entries
    assert len(tagger.dictionary) == 4
    assert [each["entity_group"] for each in tagger("頭孢、头孢、北京")] == ["B", "A", "loc"]
    tagger.dictionary.add("头孢", "C")
    assert [each["entity_group"] for each in tagger("頭孢、头孢")] == ["C", "C"]


WORDS = st.text("头頭孢", min_size=1, max_size=2)


@given(st.lists(st.tuples(WORDS, st.sampled_from(["A", "B", None])), max_size=12))
def test_changes_one_by_one_give_what_a_fresh_dictionary_would(changes):
    dictionary, expected, texts = Dictionary(), {}, ["頭孢孢头頭", "孢头孢"]
    with patch.object(dictionary_module, "MAX_RECENT", 3):
        for word, label in changes:
            if label:
                dictionary.add(word, label)
                expected[word.replace("頭", "头")] = label
            elif expected.pop(word.replace("頭", "头"), None):
                dictionary.remove(word)
            assert sorted(dictionary.match(texts).tolist()) == sorted(Dictionary(expected).match(texts).tolist())
            assert (len(dictionary), set(dictionary.types)) == (len(expected), set(expected.values()))
    assert list(pickle.loads(pickle.dumps(dictionary))) == list(dictionary)


def test_one_more_word_does_not_index_the_others_again():
    dictionary = Dictionary({"甲", "乙"}, type="X")
    dictionary.match(["甲"])
    (before,) = dictionary._build_index().layers
    dictionary.add("丙", "X")
    assert len(dictionary.match(["甲乙丙"])) == 3
    assert dictionary._build_index().layers[0] is before


def test_words_may_be_added_while_threads_tag(tagger, monkeypatch):
    monkeypatch.setattr(dictionary_module, "MAX_RECENT", 5)
    emitter = CharacterEmitter(tagger.emitter.engine, replace(tagger.emitter.vocabulary, lexicon=Lexicon("\n\n")))
    shared = Tagger(emitter, {f"旧药{number}": "DRUG" for number in range(5000)})

    def add_and_find(number):
        shared.dictionary.add(f"新药{number}", "DRUG")
        shared.add_words([f"词{chr(0xAC00 + number)}"])
        return [each["word"] for each in shared(f"新药{number}和旧药7") if each["entity_group"] == "DRUG"]

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(add_and_find, range(120))) == [[f"新药{number}", "旧药7"] for number in range(120)]
    assert len(emitter.vocabulary.lexicon.pairs()) == 120


@pytest.mark.parametrize(
    ("label", "mode", "message"),
    [
        ("DRUG", "hint", "hints at DRUG"),
        ("O", "prefer", "use block"),
        ("B-ORG", "force", "Write ORG"),
        ("S-ORG", "prefer", "Write ORG"),
        ("b_org", "prefer", "is a tag"),
        ("o", "prefer", "use block"),
        ("block", "prefer", 'mode="block"'),
        ("org", "prefer", "spells ORG"),
    ],
)
def test_a_type_that_cannot_be_meant_is_refused_at_once(tagger, label, mode, message):
    with pytest.raises(ValueError, match=message):
        Tagger(tagger.emitter, [("青禾", label, mode)])
    dictionary = Tagger(tagger.emitter, {"电邮": "E-MAIL"}).dictionary
    with pytest.raises(ValueError, match=message):
        dictionary.update([("蓝杉", "ORG"), ("青禾", label, mode)])
    assert list(dictionary) == [("电邮", "E-MAIL", "prefer")]


def test_a_saved_type_excuses_no_hint_of_it(tmp_path):
    Tagger.from_pretrained(dictionary={"头孢": "药品"}).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="hints at 药品"):
        Tagger.from_pretrained(tmp_path).dictionary.add("布洛芬", "药品", "hint")
    with pytest.raises(ValueError, match="hints at 药品"):
        Tagger.from_pretrained(tmp_path, dictionary=[("布洛芬", "药品", "hint")])


def test_a_tables_headings_are_not_taken_for_words():
    table, tagger = pandas.DataFrame({"word": ["头孢"], "type": ["DRUG"]}), Tagger.from_pretrained()
    for source in (table, table.to_dict("records"), [("头孢", "DRUG", "force", "more")], [float("nan")]):
        with pytest.raises(TypeError, match="entr"):
            Dictionary(source, type="DRUG")
    with pytest.raises(TypeError, match="Pass the column"):
        tagger.add_words(table)
    for source in (table["word"], table.to_numpy(), table.itertuples(index=False)):
        assert list(Dictionary(source, type="DRUG")) == [("头孢", "DRUG", "prefer")]


def test_words_from_an_open_file_match():
    lines, tagger = ["\ufeff鑫垚犇\r\n", "犇\u200b垚鑫\n"], Tagger.from_pretrained()
    tagger.dictionary.update(lines, type="X")
    tagger.add_words(lines)
    assert [each["word"] for each in tagger("鑫垚犇和犇垚鑫")] == ["鑫垚犇", "犇垚鑫"]
    assert {"鑫垚犇", "犇垚鑫"} < tagger.emitter.vocabulary.lexicon.pairs().keys()
    tagger.dictionary.remove(lines[0])
    assert len(tagger.dictionary) == 1


def test_a_failed_save_keeps_the_file_and_a_good_one_its_link_and_mode(tmp_path):
    file, link = tmp_path / "terms.tsv", tmp_path / "link.tsv"
    Dictionary({"头孢": "DRUG"}).save(file)
    file.chmod(0o640)
    link.symlink_to(file)
    with pytest.raises(UnicodeEncodeError):
        Dictionary({"\ud800": "DRUG"}).save(link)
    assert "头孢" in Dictionary(file)
    Dictionary({"布洛芬": "DRUG"}).save(link)
    assert "布洛芬" in Dictionary(file) and file.stat().st_mode & 0o777 == 0o640
    assert set(tmp_path.iterdir()) == {file, link}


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
    matches = Dictionary(words, type="X").match(texts)
    assert [[start, end] for start, end, *_ in matches[winners(matches)].tolist()] == sorted(expected)


def test_a_hint_raises_the_score_and_context_may_overrule_it(tagger, found):
    def probability(entries):
        readings = Tagger(tagger.emitter, dictionary=entries).n_best("青禾很好", 1000)
        entities = [entity for reading in readings for entity in reading["entities"]]
        return next(e["score"] for e in entities if (e["word"], e["entity_group"]) == ("青禾", "ORG"))

    assert probability([("青禾", "ORG", "hint")]) > 2 * probability([])
    assert found("他是北京大学的教授。", [("北京", "PER", "hint")]) == [("北京大学", "ORG")]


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
        ("头孢", "DRUG", "prefer"),
        ("杭州", "", "block"),
        ("阿莫西林", "药品", "prefer"),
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
        ([("词", "X", "always")], "mode"),
        ({"词" * 257: "X"}, "256 characters"),
    ],
)
def test_bad_entries_are_refused(entries, message):
    with pytest.raises(ValueError, match=message):
        Dictionary(entries)


def test_a_file_names_the_line_that_contradicts_another(tmp_path):
    (tmp_path / "d.tsv").write_text("北京\tLOC\n\n北京\tLOC\n北京\tORG\n", encoding="utf-8")
    with pytest.raises(ValueError, match=r"d\.tsv:4 gives '北京' as ORG prefer, after '北京' as LOC"):
        Dictionary(tmp_path / "d.tsv")
    assert len(Dictionary([("北京", "LOC")] * 2)) == 1


def test_a_preferred_word_is_judged_alike_in_any_batch(tagger):
    texts = ["今天下雨。", "他从北京来，在北京大学教书。", "没有别的事了。", "经济发展很快，北京也是。"]
    steered = Tagger(tagger.emitter, {"北京": "LOC", "很": "ORG"})
    assert steered(texts) == [steered(text) for text in texts]


def test_a_block_outlasts_a_hint_and_holds_in_every_reading(tagger):
    blocking = Tagger(tagger.emitter, dictionary=[("杭州", "", "block"), ("杭州和", "PER", "hint")])
    readings = [blocking(text) for text in ("王小明在杭州。", "王小明在杭州和上海工作。")]
    readings += [reading["entities"] for reading in blocking.n_best("他在杭州大学读书", 50)]
    assert not {"杭", "州", "杭州"} & {entity["word"] for entities in readings for entity in entities}


def test_the_shapes_of_a_dictionary_in_python():
    expected = [("阿莫西林", "DRUG", "prefer")]
    assert list(Dictionary({"DRUG": ["阿莫西林"]})) == list(Dictionary([("阿莫西林", "DRUG")])) == expected
    assert list(Dictionary({"DRUG": {"阿莫西林"}})) == list(Dictionary({"阿莫西林"}, type="DRUG")) == expected
    assert list(Dictionary(["长城"], mode="block")) == [("长城", "", "block")]
