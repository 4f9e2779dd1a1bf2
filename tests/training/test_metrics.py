import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import EvalPrediction

from wc_lstm_hf.models.schemes import spans_to_tags, tags_to_spans
from wc_lstm_hf.training.metrics import seqeval_metrics

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
IDS = {"O": 0, "P": 1, "p": 2, "L": 3, "l": 4, "?": -100}
compute_metrics = seqeval_metrics(dict(enumerate(LABELS)))


def ids(*rows):
    return np.array([[IDS[letter] for letter in row] for row in rows])


@pytest.mark.parametrize(
    ("gold", "predicted", "precision", "recall"),
    [
        ("PpOLl", "PpOLO", 0.5, 0.5),
        ("PpOLl", "ppOLl", 1, 0.5),  # seqeval's default mode would accept I I
        ("Pp???", "PpOLl", 1, 1),
        ("Pp???", "Pp???", 1, 1),
        ("P?p?O", "PpppO", 1, 1),  # only the first character of each word is labelled
        ("P?pLl", "PPpLl", 1 / 3, 0.5),
        ("?PpLl", "PppLl", 0.5, 0.5),  # starts too early, at an unknown position
        ("?OOLl", "PpOLl", 0.5, 1),
        ("?pOLl", "PpOLl", 1, 1),
        ("OOOOO", "OOOOO", 0, 0),
        ("?????", "PpOLl", 0, 0),
    ],
)
def test_strict_scores_with_unknown_labels(gold, predicted, precision, recall):
    result = compute_metrics((ids(predicted), ids(gold)))
    assert (result["precision"], result["recall"]) == pytest.approx((precision, recall))


def test_takes_the_trainers_logits_and_can_be_called_again():
    logits = np.eye(len(LABELS))[ids("OOOO", "PpOL", "LlOO")]
    evaluation = EvalPrediction(logits, ids("????", "PpLl", "Ll??"))
    for _ in range(2):
        assert compute_metrics(evaluation) == pytest.approx({"precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3})


WORDS = st.lists(
    st.tuples(st.sampled_from("OPpLl"), st.sampled_from("OPpLl"), st.integers(1, 3)), min_size=1, max_size=8
)


@given(WORDS)
def test_labels_on_first_tokens_score_as_labels_on_every_token(words):
    """Each word is (gold label, predicted label, length)."""

    def spelt(column, rest):
        legal = spans_to_tags(tags_to_spans(LABELS[IDS[word[column]]] for word in words), len(words))
        firsts = ["OPpLl"[LABELS.index(tag)] for tag in legal]
        return ids("".join(first + rest(first) * (word[2] - 1) for first, word in zip(firsts, words, strict=True)))

    def inside(first):
        return first if first == "O" else first.lower()

    predicted = spelt(1, inside)
    assert compute_metrics((predicted, spelt(0, lambda _: "?"))) == compute_metrics((predicted, spelt(0, inside)))
