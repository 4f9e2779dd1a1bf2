import pytest

from wc_lstm_hf.corpora.dictionaries import read_dictionary
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.vectors import read_lexicon


@pytest.mark.parametrize(
    ("name", "texts", "characters", "spans"),
    [
        ("resume/train.char.bmes", 3821, 124_099, 13_440),
        ("resume/dev.char.bmes", 463, 13_890, 1497),
        ("resume/test.char.bmes", 477, 15_100, 1630),
        ("weibo/train.char.bmes", 1350, 73_778, 1895),
        ("weibo/dev.char.bmes", 270, 14_509, 389),
        ("weibo/test.char.bmes", 270, 14_842, 418),
        ("weibo/weiboNER_2nd_conll.test", 270, 14_842, 418),
        ("msra/train.bio.gz", 45_000, 2_171_573, 75_059),
        ("msra/test.char.bmes", 4365, 172_601, 6181),
        ("cluener/train.json", 10_748, 401_764, 23_970),
        ("cluener/dev.json", 1343, 50_260, 3072),
        ("uner/zh_gsdsimp-ud-train.iob2", 3997, 156_575, 6118),
        ("uner/zh_gsdsimp-ud-dev.iob2", 500, 20_022, 753),
        ("uner/zh_gsdsimp-ud-test.iob2", 500, 19_235, 763),
    ],
)
def test_corpora(shared_data, name, texts, characters, spans):
    examples = read_corpus(shared_data / name)
    assert len(examples) == texts
    assert sum(len(example.text) for example in examples) == characters
    assert sum(len(example.spans) for example in examples) == spans


@pytest.mark.parametrize(
    ("name", "texts", "types"),
    [
        ("cmner/dev.txt.gz", 1000, 4),
        ("nested/cnerta.valid.json.gz", 4440, 3),
        ("nested/CMeEE-V2_dev.json.gz", 5000, 9),
    ],
)
def test_other_layouts(shared_data, name, texts, types):
    examples = read_corpus(shared_data / name, skip_bad_spans="CMeEE" in name)  # a few of its spans cross
    assert len(examples) == texts
    assert len({span.label for example in examples for span in example.spans}) == types


def test_both_weibo_test_files_agree(shared_data):
    weibo = shared_data / "weibo"
    assert read_corpus(weibo / "weiboNER_2nd_conll.test") == read_corpus(weibo / "test.char.bmes")


@pytest.mark.parametrize(
    ("name", "column", "skipped_lines", "word_of"),
    [
        ("THUOCL_diming.txt", None, 0, lambda line: line.split("\t")[0].strip()),
        ("company_short_names.txt", None, 3, str.strip),
        ("areas.csv", "name", 1, lambda line: line.split('"')[1]),
    ],
)
def test_gazetteers(shared_data, name, column, skipped_lines, word_of):
    path = shared_data / "gazetteers" / name
    lines = filter(str.strip, path.read_text("utf-8-sig").splitlines()[skipped_lines:])
    words, meanings, _ = read_dictionary(path, type="X", column=column)
    assert (set(words), set(meanings)) == (set(map(word_of, lines)), {("X", "prefer")})


def test_vectors(shared_data):
    assert read_lexicon(shared_data / "vectors" / "kcws_chars.50d.txt.gz").table.shape == (5810, 50)
