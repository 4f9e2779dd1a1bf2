import pytest

from wc_lstm_hf.corpora.loading import read_corpus


@pytest.mark.parametrize(
    ("text", "entity", "word"),
    [
        ("好\r\n李雷在沪", "3 5\t李雷", "李雷"),
        ("😀李雷在沪", "2 4\t李雷", "李雷"),
        ("\ufeff李雷在沪", "1 3\t李雷", "李雷"),
        ("李\n雷在沪", "0 1;2 3\t李 雷", "李\n雷"),
        ("李\n\n#雷在沪", "0 5\t李\n\n#雷", "李\n\n#雷"),
        ("李\r\n雷在沪", "0 4\t李\r\n雷", "李\r\n雷"),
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


def test_a_folders_problems_are_reported_at_once(save):
    for name, annotation in {"a": "T1\tPER zero", "b": "T1\tPER 0 2\t韩梅", "c": b"\xff"}.items():
        save("李雷在沪", f"brat/{name}.txt")
        save(annotation, f"brat/{name}.ann")
    with pytest.raises(ValueError) as raised:
        read_corpus(save("T1\tPER 0 2\t李雷", "brat/d.ann").parent)
    assert all(place in str(raised.value) for place in ("a.ann:1", "b.ann:1", "c.ann:1", "d.txt"))


def test_yedda_folder(save, caplog):
    save("李雷在沪\n放假", "yedda/a.txt")
    folder = save("[@李雷#PER*]在沪\n放假", "yedda/a.txt.ann").parent
    assert [(each.text, each.spans) for each in read_corpus(folder)] == [("李雷在沪", ((0, 2, "PER"),)), ("放假", ())]
    assert not caplog.text
