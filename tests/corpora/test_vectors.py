import gzip

import numpy as np
import pytest

from wc_lstm_hf.corpora.vectors import read_lexicon, read_vectors

WORDS = ["北京", "\u3000", "12"]
TABLE = np.array([[0.5, -1, 0], [2.5, 1e-3, 4], [1, 2, 3.25]], np.float32)
TEXT = "北京 0.5 -1 0\n\u3000 2.5 1e-3 4\n12 1 2 3.25\n"


def binary(end):
    return b"3 3\n" + b"".join(
        f"{word} ".encode() + row.tobytes() + end for word, row in zip(WORDS, TABLE, strict=True)
    )


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "3 3\n" + TEXT.replace("\n", " \n"),
        "\ufeff3 3\r\n" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "  "),
        TEXT.replace("0.5", "+.5").replace("1e-3", "1E-03"),
        TEXT + "北京 9 9 9.5\n",
        binary(b"\n"),
        binary(b""),
    ],
)
@pytest.mark.parametrize("name", ["v", "v.gz"])
def test_formats(save, content, name):
    content = content.encode() if isinstance(content, str) else content
    words, rows, table = read_lexicon(save(gzip.compress(content) if name == "v.gz" else content, name))
    assert words == WORDS
    assert table.dtype == np.float32
    np.testing.assert_array_equal(table[rows], TABLE)


@pytest.mark.parametrize("content", ["2 3\n北京 0.5 1 2\n沪\n", "1 4\n北京 0,5 1,5 2,5 0,1\n"])
def test_broken_vectors_are_not_taken_for_a_word_list(save, content):
    with pytest.raises(ValueError, match="expected a word and"):
        read_lexicon(save(content))


@pytest.mark.parametrize("content", [b"3 3\n" + TEXT.encode(), binary(b"\n")])
def test_a_word_cut_inside_a_character_is_skipped(save, caplog, content):
    words, rows, table = read_lexicon(save(content.replace("北京".encode(), "北京".encode()[:-1])))
    assert words == WORDS[1:]
    np.testing.assert_array_equal(table[rows], TABLE[1:])
    assert "skipped 1 words" in caplog.text


def test_words_with_spaces(save):
    assert read_vectors(save("2 2\nNew York 0.5 1\n  1 2\n")).words == ["New York", " "]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("4 3\n" + TEXT, "announces 4 words, but 3"),
        (TEXT + "沪 1 2\n", r"file\.txt:4"),
        (TEXT + "沪 1 2 3 4\n", r"file\.txt:4"),
        (TEXT + "沪 1 x 3\n", r"file\.txt:4"),
        (TEXT + "沪 1 nan 3\n", "'沪' holds NaN"),
        (binary(b"\n")[:-5], "cut short"),
        ("北京\n", "expected a word and its vector"),
        (TEXT.encode("gb18030"), "--encoding"),
    ],
)
def test_errors(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_vectors(save(content))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("北京\n\niPhone 15\n北京\n", ["北京", "iPhone 15"]),
        ("北京 30 ns\nAT&T 3\n云计算 n\n李雷\n", ["北京", "AT&T", "云计算", "李雷"]),
        ("\ufeff北京\t30\r上海 \t 20\r", ["北京", "上海"]),
        ("北京，3\n上海，2\n", ["北京", "上海"]),
        ("北京 ns\n云计算 n\n", ["北京", "云计算"]),
        ('word\tcount\n"北京"\t30\n', ["北京"]),
        pytest.param("沪\t" + "1" * 200_000 + "x", ["沪"], id="long line"),
        ("By@me\n2020.1.1\n\n北京\n上海\n南京\n", ["北京", "上海", "南京"]),
    ],
)
def test_word_lists(save, content, words):
    assert read_lexicon(save(content)) == words


@pytest.mark.parametrize(
    ("content", "message"), [("1\n2\n", "holds no words"), ("1\t北京\n2\t上海\n", "Name the columns")]
)
def test_a_table_is_no_word_list(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_lexicon(save(content))


def test_spacy_pipeline(tmp_path):
    pipeline = pytest.importorskip("spacy").blank("xx")
    for word, vector in zip(WORDS, TABLE, strict=True):
        pipeline.vocab.set_vector(word, vector)
    pipeline.vocab.vectors.add(pipeline.vocab.strings.add("京城"), row=0)
    pipeline.to_disk(tmp_path)
    words, rows, table = read_lexicon(tmp_path)
    assert words == [*WORDS, "京城"]
    np.testing.assert_array_equal(table[rows], TABLE[[0, 1, 2, 0]])
