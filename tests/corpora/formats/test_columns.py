import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus

BIO = "李 B-PER\n雷 I-PER\n在 O\n沪 B-LOC\n"
EXPECTED = [Example("李雷在沪", ((0, 2, "PER"), (3, 4, "LOC")))]


@pytest.mark.parametrize(
    "content",
    [
        BIO,
        "\ufeff" + BIO.replace("\n", "\r\n"),
        BIO.replace("\n", "\r"),
        BIO.replace(" ", "\t").replace("-", "_"),
        '"李雷"\t"B-PER"\n"在"\t"O"\n"沪"\t"B-LOC"\n',
        "token,tag\n" + BIO.replace(" ", ","),
        "-DOCSTART- -X- O\n\n# a note\n# comment\n" + BIO + "\n \n\n",
        "李 b-PER\n雷 i-PER\n在 o\n沪 b-LOC",
        "李 I-PER\n雷 I-PER\n在 O\n沪 I-LOC\n",
        "李 B-PER\n雷 E-PER\n在 O\n沪 S-LOC\n",
        "李 B-PER\n雷 L-PER\n在 O\n沪 U-LOC\n",
        "李0\tB-PER\n雷1\tI-PER\n在0\tO\n沪0\tB-LOC\n",
        "李雷 NR B-NP B-PER\n在 P B-PP O\n沪 NR B-NP B-LOC\n",
        BIO.replace(" ", ", "),
        "句子,字,标签\n1,李,B-PER\n,,\n1,雷,I-PER\n \n1,在,O\n1,沪,B-LOC\n",
        "李 PER-B\n雷 PER-I\n在 O\n沪 LOC-B\n",
        "李 PER_B\n雷 PER_E\n在 O\n沪 LOC_S\n",
        "My corpus;\n;\nLabel;Word\nB-PER;李雷\nO;在\nB-LOC;沪\n",
        "李 雷 在 沪\tB-PER I-PER O B-LOC\n",
        "text_a\tlabel\n李\x02雷\x02在\x02沪\tB-PER\x02I-PER\x02O\x02B-LOC\n",
        "text,labels\n李雷在沪,B-PER I-PER O B-LOC\n",
        "text,labels\n李雷在沪,B-PER\xa0I-PER\xa0O\u3000B-LOC\n",
        "李雷 -X- _ B-PER\n在 -X- _ O\n沪 -X- _ B-LOC\n",
        BIO.replace("在", "\ufeff在"),
        "id\tword\ttag\n1\t李雷\tB-PER\n2\t在\tO\n3\t沪\tB-LOC\n",
        "s0 0 李雷 B-PER\ns0 1 在 O\ns0 2 沪 B-LOC\n",
        "1\t李雷\tB-PER\t-\tme\n2\t在\tO\t-\tme\n3\t沪\tB-LOC\t-\tme\n",
    ],
)
def test_layouts_and_schemes(save, content):
    assert read_corpus(save(content), strict=True) == EXPECTED


def test_encodings_and_gzip(save):
    assert read_corpus(save(gzip.compress(BIO.encode()), "a.gz")) == EXPECTED
    for encoding in ("gb18030", "utf-16"):
        assert read_corpus(save(BIO, encoding=encoding), encoding=encoding) == EXPECTED
        with pytest.raises(ValueError, match=r"file\.txt.*--encoding"):
            read_corpus(save(BIO, encoding=encoding))
    with pytest.raises(ValueError, match="not a complete gzip"):
        read_corpus(save(gzip.compress(BIO.encode())[:-9], "a.gz"))


def test_spaces_and_hashes_are_tokens(save):
    examples = read_corpus(save("# O\na B-x-y.z\n  I-x-y.z\nb I-x-y.z\n\u3000 O\n# O\n"), strict=True)
    assert examples == [Example("#a b\u3000#", ((1, 4, "x-y.z"),))]


def test_latin_words_keep_apart(save):
    words = "去 O\nNew B-LOC\nYork I-LOC\n看看 O\n"
    assert read_corpus(save(words)) == [Example("去New York看看", ((1, 9, "LOC"),))]
    assert read_corpus(save("# text = 去 New  York看看\n" + words)) == [Example("去 New  York看看", ((2, 11, "LOC"),))]


@pytest.mark.parametrize(
    ("content", "line"),
    [(BIO + "和 O\n京 I-LOC\n", 6), (BIO + "0\t\n", 5), (BIO + "O\n", 5), (BIO + "和 O 京 B-LOC\n", 5)],
)
def test_repairs_are_reported_or_refused(save, caplog, content, line):
    assert len(read_corpus(save(content))[0].text) == line
    assert f"file.txt:{line}" in caplog.text
    with pytest.raises(ValueError, match=rf"(?s)--strict.*file\.txt:{line}"):
        read_corpus(save(content), strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BIO + "京 X-LOC\n", r"without a tag.*\n.*file\.txt:5"),
        (BIO + "京\u3000B-LOC\n", r"separator.*\n.*file\.txt:5"),
        ((BIO * 2000).encode() + b"\xff O\n", r"file\.txt:8001 is not utf-8"),
        ("My corpus\n" + BIO, r"title.*\n.*file\.txt:1"),
        ("今天天气好\n明天也好\n", "not a corpus in a known format"),
        ("李 E-PER\n雷 B-PER\n在 O\n沪 M-LOC\n\n" * 10, "format must be wrong"),
        ("李\tB-PER\n在\t\n" * 10, "format must be wrong"),
        ("李 B-PER B-ORG\n", "--tag-column"),
        ("\n", "no annotated text"),
        (BIO + "京 B-LOC\0\n", r"without a tag.*\n.*file\.txt:5"),
        ("-DOCSTART- -X- O\n李雷今天在上海开会 -X- _ B-PER\n\n明天放假 -X- _ O\n", "Export the project as JSON"),
        ("李 雷 在\tB-PER I-PER O\n在 沪\tO\n", r"file\.txt:2: 2 tokens, but 1 tags"),
        ("在沪,O B-LOC\n在京,O B-LOC\n李雷在,B-PER I-PER X\n", r"file\.txt:3: no tags"),
        ("甲,乙,tag\n李雷,nr,B-PER\n在,p,O\n", "which column is the text"),
        ('李,B-PER\n"\n",O\n在,O\n', r"separator.*\n.*file\.txt:2"),
    ],
)
def test_errors(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(save(content))


@pytest.mark.parametrize("header", ["", "sentence_id,words,labels\n", "句子,文字,标签\n"])
@pytest.mark.parametrize("names", [("doc-a", "doc-b"), ("第一句", "第二句")])
def test_a_new_sentence_id_starts_a_sentence(save, header, names):
    rows = [f"{name},{line.replace(' ', ',')}\n" for name in names for line in BIO.splitlines()]
    assert read_corpus(save(header + "".join(rows)), strict=True) == EXPECTED * 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.text('李雷在沪?O#,;1"', min_size=3, max_size=6).map("上海".__add__), min_size=1, max_size=3),
    separator=st.sampled_from("\t,;"),
    names=st.permutations(["sentence", "id", "word", "pos", "tag"]),
)
def test_headings_name_the_columns_in_any_order(save, texts, separator, names):
    writer = csv.DictWriter(table := io.StringIO(), names, delimiter=separator)
    writer.writeheader()
    for sentence, text in enumerate(texts):
        for at, word in enumerate(text):
            writer.writerow({"sentence": sentence, "id": at, "word": word, "pos": "n", "tag": "O" if at else "B-X"})
    assert read_corpus(save(table.getvalue()), strict=True) == [Example(text, ((0, 1, "X"),)) for text in texts]


def test_an_unquoted_comma_is_a_token(save):
    assert read_corpus(save(BIO.replace(" ", ",") + ",,O\n"), strict=True)[0].text == "李雷在沪,"


def test_a_repeated_character_is_no_sentence_id(save):
    assert read_corpus(save("哈 y O\n" * 3 + "沪 n B-LOC\n")) == [Example("哈哈哈沪", ((3, 4, "LOC"),))]


def test_metadata_belongs_to_the_sentence_below_it(save):
    path = save("sentence,token,tag\n1,好,O\n# unlabelled_types = ORG\n2,沪,B-LOC\n3,来,O\n")
    assert [example.unlabelled_types for example in read_corpus(path)] == [(), ("ORG",), ()]


def test_a_long_token_is_read(save):
    assert len(read_corpus(save("在 -X- _ O\n" + "沪" * 200_000 + " ns _ B-LOC\n"))[0].text) == 200_001


def test_tag_column(save):
    assert read_corpus(save("李 B-PER B-ORG\n"), tag_column=3)[0].spans == ((0, 1, "ORG"),)


def test_partial_annotation_and_label_map(save):
    path = save("# unlabelled_types = ORG, TIME\n" + BIO.replace("在 O", "在 ?"))
    assert read_corpus(path) == [Example("李雷在沪", EXPECTED[0].spans, ((2, 3),), ("ORG", "TIME"))]
    mapped = read_corpus(path, label_map={"PER": "NAME", "LOC": "?", "TIME": "O"}, unlabelled_types=["X"])
    assert mapped == [Example("李雷在沪", ((0, 2, "NAME"),), ((2, 4),), ("ORG", "X"))]
    assert read_corpus(save(BIO), label_map={"PER": "O"})[0].spans == ((3, 4, "LOC"),)


def test_sentence_ids_may_follow_the_tags(save):
    assert [each.text for each in read_corpus(save("word,tag,sent_id\n好,O,1\n沪,B-LOC,2\n"))] == ["好", "沪"]


def test_post_ids_are_no_tokens(save):
    assert read_corpus(save(f"WID:a1\n{BIO.rstrip()}WID:b2\n{BIO}\nWID:c3\n{BIO}"), strict=True) == EXPECTED * 3


@pytest.mark.parametrize(
    "content", ['叫\tO\n""""\tO\n沪\tB-LOC\n', '叫\tO\n"\tO\n沪\tB-LOC\n', '叫,O\n"""",O\n沪,B-LOC\n']
)
def test_a_quotation_mark_is_one_token(save, content):
    assert read_corpus(save(content), strict=True) == [Example('叫"沪', ((2, 3, "LOC"),))]


def conllu(*words):
    return "".join(f"{n}\t{word}\t_\tX\t_\t_\t0\troot\t_\t{misc}\n" for n, (word, misc) in enumerate(words, 1))


def test_conllu(save):
    words = conllu(
        ("用", "_"), ("Mate", "NE=B-PRODUCT"), ("60", "NE=I-PRODUCT"), ("拍", "SpaceAfter=No"), ("的", "NE=O")
    )
    assert read_corpus(save(words), strict=True) == [Example("用 Mate 60 拍的", ((2, 9, "PRODUCT"),))]
    assert read_corpus(save("# text = 用Mate60拍的\n" + words)) == [Example("用Mate60拍的", ((1, 7, "PRODUCT"),))]
    with pytest.raises(ValueError, match=r"file\.txt:2: 'NER=LOC'"):
        read_corpus(save(conllu(("在", "_"), ("沪", "NER=LOC"))))


def test_a_corpus_without_entities_is_reported(save, caplog):
    assert read_corpus(save(conllu(("下", "_"), ("雨", "_")))) == [Example("下雨")]
    assert "marks no entity" in caplog.text
