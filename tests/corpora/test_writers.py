import gzip
from pathlib import Path

import pytest
from click import UsageError
from click.testing import CliRunner
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from wc_lstm_hf.cli.convert import convert
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.writers import WRITABLE_SCHEMES, write_corpus
from wc_lstm_hf.models.schemes import Span

TYPES = ["PER", "GPE.NAM", "work of-art", "人名", 'a,"b"', "NP", "1"]
characters = st.sampled_from('李 #\t\n\r😀aO0,"{[?\ufeff\u3000\u2028') | st.characters(codec="utf-8")


@st.composite
def examples(draw):
    stretch = st.tuples(st.text(characters, min_size=1, max_size=3), st.sampled_from([None, "?", *TYPES]))
    text, spans, regions = "", [], []
    for piece, label in draw(st.lists(stretch, min_size=1, max_size=6)):
        piece = piece if label in (None, "?") else piece.strip() or "李"  # an entity has no white space at its edges
        start, text = len(text), text + piece
        if label == "?":
            regions.append((regions.pop()[0] if regions and regions[-1][1] == start else start, len(text)))
        elif label:
            spans.append(Span(start, len(text), label))
    return Example(text, tuple(spans), tuple(regions), tuple(sorted(draw(st.sets(st.sampled_from(TYPES), max_size=2)))))


@pytest.mark.parametrize(
    ("format", "scheme"),
    [("jsonl", "bio"), ("dataset", "bio"), ("doccano", "bio"), *(("conll", scheme) for scheme in WRITABLE_SCHEMES)],
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(corpus=st.lists(examples(), min_size=1, max_size=3))
def test_round_trip(tmp_path, format, scheme, corpus):
    assume(format != "doccano" or (all(each.text.strip() for each in corpus) and any(each.spans for each in corpus)))
    write_corpus(corpus, tmp_path / "out", format, scheme, overwrite=True)
    assert read_corpus(tmp_path / "out", strict=True) == corpus


@pytest.mark.parametrize("label", ["O", "?", " A", "A\tB"])
def test_a_refusal_leaves_the_old_file(save, label):
    path = save("old")
    with pytest.raises(ValueError, match="cannot be"):
        write_corpus([Example("李", (Span(0, 1, label),))], path, "conll", overwrite=True)
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


def test_convert(save, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(convert, [str(save("李 B-NR\n雷 I-NR\n")), *map(str, arguments)])

    assert run("--label-map", "NR=PER").stdout == (
        '{"text": "李雷", "spans": [{"start": 0, "end": 2, "label": "PER"}]}\n'
    )
    assert run("--scheme", "iob1").stdout == "李\tI-NR\n雷\tI-NR\n\n"
    target = tmp_path / "out.bmes.gz"
    assert run(target).exit_code == 0
    assert gzip.decompress(target.read_bytes()).decode() == "李\tB-NR\n雷\tE-NR\n\n"
    assert "--overwrite" in str(run(target).exception)
    assert run(target, "--overwrite").exit_code == 0
    assert "TARGET is SOURCE" in run(tmp_path / "file.txt", "--overwrite").stderr
    assert "other files" in str(run(save("mine", "other/a").parent, "--format", "dataset", "--overwrite").exception)
    assert "OLD=NEW" in run("--label-map", "NR").stderr


@pytest.mark.parametrize("name", ["out.jsonl", "out.json.gz", "out.csv", "out.conllu", "out.xz"])
@pytest.mark.parametrize("format", ["conll", "jsonl", "dataset"])
def test_any_name_reads_back(tmp_path, name, format):
    corpus = [Example("{李雷", (Span(1, 3, "PER"),))]
    write_corpus(corpus, tmp_path / name, format)
    assert read_corpus(tmp_path / name) == corpus


def test_a_name_of_another_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match="would not read back"):
        write_corpus([Example("李")], tmp_path / "out.parquet", "jsonl")


@pytest.mark.parametrize(
    ("source", "target"),
    [("brat", "brat/a.txt"), ("brat/a.ann", "brat/a.txt"), ("brat", "soft"), ("brat", "hard"), ("-", "brat/a.txt")],
)
def test_convert_never_overwrites_its_input(save, tmp_path, monkeypatch, source, target):
    text = save("李雷", "brat/a.txt")
    save("T1\tPER 0 2\t李雷", "brat/a.ann")
    monkeypatch.chdir(tmp_path)
    Path("soft").symlink_to(text)
    Path("hard").hardlink_to(text)
    with text.open() as stream, pytest.raises(UsageError, match="TARGET is SOURCE"):
        monkeypatch.setattr("sys.stdin", stream)
        convert.main([source, target, "--format", "conll", "--overwrite"], standalone_mode=False)
    assert text.read_bytes() == "李雷".encode()


@pytest.mark.parametrize("format", ["jsonl", "dataset"])
def test_a_failed_replacement_leaves_the_old_corpus(tmp_path, monkeypatch, format):
    def fail(*_):
        assert format == "dataset" or (tmp_path / "out").exists()
        raise OSError("no room")

    write_corpus([Example("旧")], tmp_path / "out", format)
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(OSError, match="no room"):
        write_corpus([Example("新")], tmp_path / "out", format, overwrite=True)
    assert read_corpus(tmp_path / "out") == [Example("旧")]
