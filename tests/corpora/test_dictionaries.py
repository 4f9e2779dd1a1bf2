import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wc_lstm_hf.corpora import dictionaries
from wc_lstm_hf.corpora.dictionaries import MODES, write_dictionary

CITIES = [("北京", "LOC", "prefer"), ("New York", "LOC", "prefer")]


def read_dictionary(path, **options):
    words, meanings, _ = dictionaries.read_dictionary(path, **options)
    return list(dict.fromkeys((word, *meaning) for word, meaning in zip(words, meanings, strict=True)))


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        ("北京\tLOC\nNew York\tLOC\n北京\tLOC\n", "d.txt", {}),
        ('\ufeffWord,Type\r\n北京, LOC\r\n,\r\n"New York",LOC\r\n', "d.csv", {}),
        ("Cities;\n类型;词语\nLOC;北京\nLOC;New York\n", "d.csv", {}),
        ('{"北京": "LOC", "New York": "LOC"}', "d.json", {}),
        ('{"LOC": ["北京", "New York"]}', "d.json", {}),
        ("北京\tLOC\nNew York\n", "d.txt", {"type": "LOC"}),
        ("# cities\n北京\nNew York\n", "d.txt", {"type": "LOC"}),
        ("北京\t30\rNew York\t20\r", "d.txt", {"type": "LOC"}),
        ("北京 30 ns\nNew York 20 ns\n", "d.txt", {"type": "LOC"}),
        ("code,city\n1,北京\n2,New York\n", "d.csv", {"type": "LOC", "column": "city"}),
        ("code,name\n1,北京\n2,New York\n", "d.csv", {"type": "LOC", "column": 2}),
        ("id,术语,类型\n1,北京,LOC\n2,New York,LOC\n", "d.csv", {}),
        ("北京\tLOC\n\ufeffNew York\tLOC\n", "d.txt", {}),
        ("1,北京\n2,New York\n", "d.csv", {"type": "LOC", "column": "2"}),
        ("实体类型,实体名称\nLOC,北京\nLOC,New York\n", "d.csv", {}),
        ("类别,城市\nLOC,北京\nLOC,New York\n", "d.csv", {"column": "城市"}),
        ("城市,类别\n北京,LOC\nNew York,LOC\n", "d.csv", {}),
        ("城市,TYPE,mode\n北京,LOC\nNew York,LOC,prefer\n", "d.csv", {}),
        ("城市,type\n北京,LOC\n城市,type\nNew York,LOC\n", "d.csv", {"column": 1}),
        ("编号,城市\n1,北京\n2,New York\n", "d.csv", {"type": "LOC", "column": 2}),
        ("A1,北京\nA2,New York\n", "d.csv", {"type": "LOC", "column": 2}),
        ("北京,城市\nNew York,城市\n", "d.csv", {"type": "LOC", "column": 1}),
        ("\u2068北京\u2069\tLOC\nNew York\tLOC\n", "d.tsv", {}),
        ("北\u200d京\u200b\tLOC\n\u202aNew York\xa0\tLOC\u200b\n", "d.tsv", {}),
        ('{"LOC": ["北京\\u200b", "New York"]}', "d.json", {}),
        ("北京 ns 30 nt 1\nNew York nsf 20\n", "d.txt", {"type": "LOC"}),
        ('名称\n"北京"\nNew York\n', "d.csv", {"type": "LOC"}),
        ("北京 ns\nNew York ns\n北京 n\n", "d.txt", {"type": "LOC"}),
        ("北京|LOC\nNew York|LOC\n", "d.txt", {"type": "LOC"}),
        ("word,type\n北京,LOC\nword,type\nNew York,LOC\n", "d.csv", {}),
        ("name,category,word,type\n甲,1,北京,LOC\n乙,2,New York,LOC\n", "d.csv", {}),
    ],
)
def test_layouts(save, content, name, options):
    assert read_dictionary(save(content, name), **options) == CITIES


@pytest.mark.parametrize(
    "words",
    [
        ["小米 14", "魅族 20", "一加 12"],
        ["红米 note 12", "魅族 16 s"],
        ["👩\u200d💻"],
        ["小米 14", "荣耀手机"],
        ["小米 14", "小米 15"],
        ["维生素 c", "维生素 d"],
        ["小米 14 pro", "iPhone 15"],
        ["iPhone XS", "iPhone SE"],
        ["任天堂 ns", "小米 14", "荣耀手机"],
    ],
)
def test_a_plain_list_keeps_its_model_numbers(save, words):
    assert [entry[0] for entry in read_dictionary(save("\n".join(words)), type="PRODUCT")] == words


def test_entries_that_look_like_headings_or_quoting(save):
    entries = read_dictionary(save('连衣裙\tCATEGORY\n"十四五"规划\tPOLICY\n'))
    assert [entry[:2] for entry in entries] == [("连衣裙", "CATEGORY"), ('"十四五"规划', "POLICY")]


def test_a_heading_says_that_lines_are_whole_words(save):
    assert [entry[0] for entry in read_dictionary(save("word\n小米 PRO\n"), type="PRODUCT")] == ["小米 PRO"]


def test_acronyms_are_not_taken_for_types(save):
    assert [entry[:2] for entry in read_dictionary(save("IBM,公司\nAMD,公司\n"))] == [("IBM", "公司"), ("AMD", "公司")]


@pytest.mark.parametrize(
    "rows",
    [
        "阿莫西林,药品",
        "三体,book",
        "标签,PRODUCT",
        "衬衫,类别 长裤,类别",
        "胶囊,剂型 片剂,剂型",
        "aspirin,pill codeine,pill",
    ],
)
def test_a_first_row_shows_its_type_without_headings(save, rows):
    assert [",".join(entry[:2]) for entry in read_dictionary(save(rows.replace(" ", "\n")))] == rows.split()


def test_patterns_need_their_heading(save, caplog):
    expected = [(re.compile(r"DD\d{2,4}"), "ORDER", "prefer")]
    assert read_dictionary(save('类型,正则\nORDER,"DD\\d{2,4}"\n', "d.csv")) == expected
    assert read_dictionary(save("pattern\nDD\\d{2,4}\n"), type="ORDER") == expected
    assert not caplog.text
    assert read_dictionary(save("DD\\d+\tORDER\n"))[0][0] == r"DD\d+"
    assert "unless their heading is 'pattern'" in caplog.text


def test_a_long_line_of_fields_is_one_word(save):
    line = "北" + " n 1" * 20_000 + " 京"
    assert [entry[0] for entry in read_dictionary(save(line), type="X")] == [line]


def test_modes(save):
    assert read_dictionary(save("甲\tORG\n乙\tORG\tForce\n丙\t\tblock\n丁\tblock\n"), mode="hint") == [
        ("甲", "ORG", "hint"),
        ("乙", "ORG", "force"),
        ("丙", "", "block"),
        ("丁", "", "block"),
    ]
    assert read_dictionary(save("甲\t\tblock\n乙\n"), type="ORG") == [("甲", "", "block"), ("乙", "ORG", "prefer")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("北京\t30\n", {}, r"file\.txt:1.*count"),
        ("北京\t30\thint\n", {}, r"file\.txt:1.*count"),
        ("北京\tLOC\n上海\n", {}, r"file\.txt:2.*no type"),
        ("北京\tLOC\tmaybe\n", {}, r"file\.txt:1.*mode"),
        ("code,city\n1,北京\n", {"type": "LOC"}, "column"),
        ("code,city\n1,北京\n", {"type": "LOC", "column": "town"}, "no column 'town'.*code,city"),
        ("id,city,type\n1,北京,LOC\n", {}, "may be headings"),
        ("朝阳区,北京\n黄浦区,上海\n", {"type": "LOC"}, "column"),
        ("name,term,type\n甲,北京,LOC\n", {}, "name and term could each be the word"),
        ("北京 LOC\n上海 LOC\n南京\n", {"type": "LOC"}, "type beside a space"),
        ("LOC,北京\nORG,北京大学\n", {}, "not a word and then its type"),
        ("种类,叫法\nLOC,北京\nORG,北京大学\n", {}, "not a word and then its type"),
        ("药品,阿莫西林\n疾病,感冒\n", {}, "not a word and then its type"),
        ("剂型,胶囊\n病症,感冒\n", {}, "not a word and then its type"),
        ("药品,Aspirin\n", {}, "not a word and then its type"),
        ("LOC 北京\nORG 北京大学\n", {"type": "LOC"}, "type beside a space"),
        ("叫法,种类\n阿莫西林,药品\n布洛芬,药品\n", {}, r"file\.txt:1.*headings"),
        ("城市,人口\n北京,30\n", {"type": "LOC"}, r"file\.txt:1.*headings"),
        ("省,市\n河北,保定\n河北,唐山\n", {"type": "LOC", "column": 2}, r"file\.txt:1.*headings or an entry"),
        ("pattern,type\n(a,X\n", {}, r"file\.txt:2.*not a regular expression"),
        ("word,pattern,type\na,b,X\n", {}, r"file\.txt:2.*not both"),
        ("pattern,type\na{2,4},X\n", {}, r"file\.txt:2.*Quote"),
        ("叫法,种类\n北京,LOC\n", {}, r"file\.txt:1.*heading"),
        ('code,name\n1,"北\n京"\n', {"type": "LOC"}, r"file\.txt:2.*not closed"),
        ("北京 LOC\n上海 LOC\n", {}, "type beside a space"),
        ("北京 LOC\n上海 LOC\n", {"type": "LOC"}, "type beside a space"),
        ("北京 地名\n上海 地名\n", {"type": "LOC"}, "type beside a space"),
    ],
)
def test_errors(save, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_dictionary(save(content), **options)


@pytest.mark.parametrize("content", ['{"北京": 1}', '{"北京": {"type": "LOC"}}', "[" * 100_000, "{"], ids=range(4))
def test_bad_json(save, content):
    with pytest.raises(ValueError, match=r"d\.json"):
        read_dictionary(save(content, "d.json"))


words = st.text('京 #"\t,;@1a😀\\', min_size=1).map(str.strip).filter(bool) | st.sampled_from(["word", "type"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.dictionaries(words, st.tuples(st.sampled_from(["LOC", "1", "block", 'a "b"']), st.sampled_from(MODES))))
def test_round_trip(tmp_path, meanings):
    entries = [(word, *meaning) for word, meaning in meanings.items()]
    write_dictionary(tmp_path / "d.tsv", entries)
    assert read_dictionary(tmp_path / "d.tsv") == entries
