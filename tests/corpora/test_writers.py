import gzip

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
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
    ("format", "scheme"), [("jsonl", "bio"), ("dataset", "bio"), *(("conll", scheme) for scheme in WRITABLE_SCHEMES)]
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(corpus=st.lists(examples(), min_size=1, max_size=3))
def test_round_trip(tmp_path, format, scheme, corpus):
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
    assert "other files" in str(run(tmp_path, "--format", "dataset", "--overwrite").exception)
    assert "OLD=NEW" in run("--label-map", "NR").stderr
