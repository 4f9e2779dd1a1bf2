import pytest

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus

EXPECTED = [Example("李雷在上海大学", ((0, 2, "PER"), (3, 7, "ORG"))), Example("1/2放假")]


@pytest.mark.parametrize(
    "content",
    [
        "{{PER:李雷}}在{{ORG:上海大学}} \n1/2放假\n",
        "\ufeff{{PER:李雷}}在{{ORG:{{LOC:上海}}大学}}\r\n\r\n1/2放假",
        "[@李雷#PER*]在[@[@上海#LOC*]大学#ORG*]\n1/2放假\n",
        "李雷/PER 在/o 上海大学/ORG \n1/2/O  放假/o\n",
        "李雷/B-PER 在/O 上海/B-ORG 大学/I-ORG\n1/2/O 放假/O\n",
        "李雷/PER\n在/o\n上海大学/ORG \n\n1/2/O\n放假/o\n",
        "李雷/B-PER\r\n在/O\r\n上海/B-ORG\r\n大学/I-ORG\r\n\r\n\r\n1/2/O\r\n放假/O",
    ],
)
def test_formats(save, content):
    assert read_corpus(save(content)) == EXPECTED


def test_label_map_picks_among_parts_of_speech(save, caplog):
    path = save("20200101-01-001-001/m 李雷/nr 在/p [上海/ns 大学/n]nt\n1/2/m 放假/v\n")
    with pytest.raises(ValueError, match="parts of speech: m n nr ns nt p v"):
        read_corpus(path)
    label_map = {"nr": "PER", "ns": "LOC", "nt": "ORG"}
    assert read_corpus(path, label_map=label_map) == EXPECTED
    assert "4 tags that --label-map does not name" in caplog.text
    assert read_corpus(path, label_map=label_map, nested="innermost")[0].spans == ((0, 2, "PER"), (3, 5, "LOC"))


def test_lines_of_one_word_among_others(save):
    with pytest.raises(ValueError, match=r"file\.txt:5: most lines have one word"):
        read_corpus(save("在/o\n沪/ns\n\n来/o\n在/o 京/ns\n"))
    assert [each.text for each in read_corpus(save("沪/ns\n来/o\n在/o 京/ns\n"))] == ["沪", "来", "在京"]


def test_yeddas_suggestions_are_unlabelled(save):
    assert read_corpus(save("[@李雷#PER*]在[$沪#LOC*]")) == [Example("李雷在沪", ((0, 2, "PER"),), ((3, 4),))]


@pytest.mark.parametrize(
    "content", ["{{A:沪}}\n{{A:京", "{{A:沪}}\n京}}", "[@沪#A*]\n[@京#A]", "在/o 沪/ns\n在/o 京", "在/o 沪/ns\n[京/ns"]
)
def test_broken_marks_name_their_line(save, content):
    with pytest.raises(ValueError, match=r"file\.txt:2"):
        read_corpus(save(content))
