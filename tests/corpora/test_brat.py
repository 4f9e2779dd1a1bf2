import pytest

from wc_lstm_hf.corpora.loading import read_corpus


@pytest.mark.parametrize(
    ("text", "entity", "word"),
    [
        ("好\r\n李雷在沪", "3 5\t李雷", "李雷"),
        ("😀李雷在沪", "2 4\t李雷", "李雷"),
        ("\ufeff李雷在沪", "1 3\t李雷", "李雷"),
        ("李\n雷在沪", "0 1;2 3\t李 雷", "李\n雷"),
    ],
)
def test_offsets(save, caplog, text, entity, word):
    save(text, "brat/a.txt")
    save("还没标", "brat/b.txt")
    folder = save(f"T1\tPER {entity}\nR1\tIn Arg1:T1 Arg2:T1\n#1\tAnnotatorNotes T1\thi\n", "brat/a.ann").parent
    [example] = read_corpus(folder)
    assert [example.text[start:end] for start, end, _ in example.spans] == [word]
    assert "b.txt" in caplog.text


@pytest.mark.parametrize("line", ["T1\tPER 0 1;2 3\t李 在", "T1\tPER 0 2\t韩梅", "T1\tPER zero two"])
def test_errors_name_the_line(save, line):
    save("李雷在沪", "a.txt")
    with pytest.raises(ValueError, match=r"a\.ann:2"):
        read_corpus(save(f"\n{line}\n", "a.ann"))
