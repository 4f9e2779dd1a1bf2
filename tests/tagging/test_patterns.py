import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.tagging.engines.export import export_checkpoint
from wc_lstm_hf.tagging.rules import patterns

ORDER = re.compile(r"DD\d{6}")


def found(tagger, text, entries):
    return [(each["word"], each["entity_group"]) for each in Tagger(tagger.emitter, entries)(text)]


def matched(dictionary, text):
    return [text[start:end] for start, end, *_ in dictionary.match([text]).tolist()]


def test_a_pattern_matches_in_either_width_and_cuts_no_code(tagger):
    text = "王小明的DD123456、ＤＤ６５４３２１，不是DD1234567、XDD123456或dd123456。"
    entities = found(tagger, text, {ORDER: "ORDER"})
    assert entities[0] == ("王小明", "PER")
    assert [word for word, label in entities if label == "ORDER"] == ["DD123456", "ＤＤ６５４３２１"]


def test_patterns_have_the_modes_and_the_overlap_rule_of_words(tagger):
    text, place = "他从北京来，在北京大学教书。", re.compile("[北南]京")
    assert found(tagger, text, {place: "LOC"}) == [("北京", "LOC"), ("北京大学", "ORG")]
    assert found(tagger, text, [(place, "LOC", "force")])[:2] == [("北京", "LOC")] * 2
    assert found(tagger, text, [(place, "", "block")]) == [("北京大学", "ORG")]
    assert found(tagger, text, {place: "A", "北京": "B", "京大学": "C"}) == [("北京", "B"), ("京大学", "C")]
    plain, hinted = (Tagger(tagger.emitter, entries)(text)[0] for entries in ([], [(place, "LOC", "hint")]))
    assert plain["score"] < hinted["score"] < 1


def test_patterns_are_edited_saved_exported_and_sent_like_words(tmp_path):
    loose = re.compile("发票 \\s* \\d+  # its number\n", re.VERBOSE | re.IGNORECASE)
    tagger = Tagger.from_pretrained(dictionary={ORDER: "X", loose: "INVOICE", "头孢": "DRUG", re.compile("x"): "X"})
    tagger.dictionary.add(ORDER, "ORDER", "force")
    tagger.dictionary.remove(re.compile("x"))
    assert loose in tagger.dictionary and len(tagger.dictionary) == 3 and "X" not in tagger.types
    text = "DD123456的发票 0042开的是头孢，电话13912345678"
    assert [each["entity_group"] for each in tagger(text)] == ["ORDER", "INVOICE", "DRUG", "PHONE"]
    tagger.save_pretrained(tmp_path / "saved")
    export_checkpoint(tmp_path / "saved", tmp_path / "exported")
    for name in ("saved", "exported"):
        loaded = Tagger.from_pretrained(tmp_path / name)
        assert list(loaded.dictionary) == list(tagger.dictionary) and loaded.spans([text]) == tagger.spans([text])
    assert matched(pickle.loads(pickle.dumps(tagger.dictionary)), text) == matched(tagger.dictionary, text)
    assert "google-re2" in (tmp_path / "exported" / "requirements.txt").read_text()


def test_what_re2_lacks_works_in_python_and_never_comes_from_a_file(tmp_path):
    dictionary, file = Dictionary({re.compile(r"(?<=工号)\d+"): "STAFF"}), tmp_path / "d.tsv"
    assert matched(dictionary, "工号12，房号34") == ["12"]
    with pytest.raises(ValueError, match=r"cannot be saved.*lookaround"):
        dictionary.save(file)
    file.write_text("pattern\ttype\na+\tX\n(a+)+\\1b\tX\n")
    with pytest.raises(ValueError, match=r"d\.tsv:3.*RE2"):
        Dictionary(file)


def test_a_files_pattern_cannot_hang_tagging(tmp_path):
    (tmp_path / "d.tsv").write_text("pattern\ttype\n(啊+)+哦\tX\n嗯*哦|嗯\tY\n", encoding="utf-8")
    dictionary = Dictionary(tmp_path / "d.tsv")
    assert matched(dictionary, "啊" * 200_000 + "\ud800") == []
    assert len(set(dictionary.match(["嗯" * 10_000])["start"])) == 10_000


@pytest.mark.parametrize("before", range(patterns.WINDOW - patterns.OVERLAP - 4, patterns.WINDOW, 51))
def test_a_long_text_loses_no_match_between_windows(before):
    assert set(matched(Dictionary({ORDER: "X"}), "的" * before + "DD123456" + "的" * 500)) == {"DD123456"}


ATOMS = [
    *"甲乙.",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"[^\W\d]",
    r"[\s乙]",
    r"\u7532",
    r"\ ",
    " ",
    "\t",
    "[]é]",
    '"',
    "É",
    r"\乙",
]
PIECES = st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "+", "{,2}", "{2}"])).map("".join)


@given(
    st.lists(PIECES, min_size=1, max_size=3),
    st.sampled_from([0, re.ASCII, re.IGNORECASE | re.DOTALL]),
    st.text('甲乙٣ \u3000\t\n"]é', max_size=12),
)
def test_a_saved_pattern_means_what_it_does_in_python(tmp_path_factory, pieces, flags, text):
    pattern, file = re.compile("".join(pieces), flags), tmp_path_factory.getbasetemp() / "pattern.tsv"
    Dictionary({pattern: "X"}).save(file)
    ((saved, *_),) = Dictionary(file)
    words = [text[start:end] for start, end, _ in patterns.Patterns({saved: 1}).find([text])]
    assert words == [word.strip() for word in pattern.findall(text) if word.strip()]
