import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from wc_lstm_hf.models.schemes import SCHEMES, Span, bio_labels, spans_to_tags, tags_to_spans


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([None, "PER", "GPE.NAM", "work-of-art", "O-ring"]))))
def test_spans_survive_every_scheme(scheme, stretches):
    spans, length = [], 0
    for size, label in stretches:
        spans += [Span(length, length + size, label)] if label else []
        length += size
    tags = spans_to_tags(spans, length, scheme)
    assert len(tags) == length
    assert tags_to_spans(tags) == spans


@given(st.lists(st.sampled_from(["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in "XY")])))
def test_illegal_sequences_read_as_seqeval_reads_them(tags):
    assert tags_to_spans(tags) == [(start, last + 1, label) for label, start, last in get_entities(tags)]


def test_spelling():
    assert spans_to_tags([Span(0, 3, "X"), Span(3, 4, "X")], 5, "bilou") == ["B-X", "I-X", "L-X", "U-X", "O"]
    assert bio_labels(["X"]) == ["O", "B-X", "I-X"]
