import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span, bio_labels, spans_to_tags, tags_to_spans
from wc_lstm_hf.training.scores import Counts, score_spans

TAGS = st.sampled_from(bio_labels(["PER", "GPE.NAM", "WORK-OF-ART"]))
TEXT = "王芳在杭州见李明"
WANG, HANGZHOU, LI = Span(0, 2, "PER"), Span(3, 5, "LOC"), Span(6, 8, "PER")


@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=5))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # seqeval's macro average over no types
def test_agrees_with_strict_seqeval(sentences):
    gold, predicted = ([tags_to_spans(pair[side] for pair in row) for row in sentences] for side in (0, 1))
    examples = [Example("字" * len(row), tuple(spans)) for row, spans in zip(sentences, gold, strict=True)]
    scores = score_spans(examples, predicted)
    tags = [[spans_to_tags(spans, 8) for spans in side] for side in (gold, predicted)]
    if not any(gold + predicted):
        assert scores.f1 == 0
        return
    report = classification_report(*tags, mode="strict", scheme=IOB2, output_dict=True, zero_division=0)
    assert set(scores.types) == {name for name in report if not name.endswith(" avg")}
    for name, counts in [*scores.types.items(), ("micro avg", scores)]:
        ours = {"precision": counts.precision, "recall": counts.recall, "f1-score": counts.f1, "support": counts.gold}
        assert ours == pytest.approx(report[name])


def test_wrong_boundary_and_wrong_type_earn_nothing():
    scores = score_spans([Example(TEXT, (WANG, HANGZHOU, LI))], [[WANG, Span(3, 5, "ORG"), Span(6, 7, "PER")]])
    assert scores.types == {"LOC": Counts(1, 0, 0), "ORG": Counts(0, 1, 0), "PER": Counts(2, 2, 1)}
    result = json.loads(json.dumps(scores.to_dict()))
    assert result["f1"] == pytest.approx(1 / 3)
    assert result["types"]["PER"]["recall"] == 0.5
    assert "groups" not in result and "unseen" not in result


def test_a_repeated_prediction_counts_once():
    assert score_spans([Example(TEXT, (WANG,))], [[WANG, WANG]]).precision == 1


def test_named_and_nominal_columns():
    spans = Span(0, 2, "PER.NAM"), Span(3, 5, "GPE.NAM"), Span(6, 8, "PER.NOM")
    scores = score_spans([Example(TEXT, spans)], [[spans[0], Span(3, 5, "LOC.NOM"), spans[2]]])
    assert scores.groups == {"NE": Counts(2, 1, 1), "NM": Counts(1, 2, 1)}


def test_recall_on_entities_unseen_in_training():
    training = iter([Example("王芳去杭州", (WANG,))])  # 杭州 occurs, but not as an entity
    scores = score_spans([Example(TEXT, (WANG, HANGZHOU, LI))], [[WANG, LI]], seen=training)
    assert (scores.unseen.gold, scores.unseen.correct) == (2, 1)
    assert scores.to_dict()["unseen"]["recall"] == 0.5


def test_predictions_inside_unlabelled_regions_are_not_judged():
    example = Example(TEXT, (WANG,), unlabelled=((3, 4), (4, 7)))
    assert score_spans([example], [[WANG, HANGZHOU]]).precision == 1
    assert score_spans([example], [[WANG, LI]]).precision == 0.5  # its last character is known to be outside


def test_predictions_of_unlabelled_types_count_only_when_confirmed():
    scores = score_spans([Example(TEXT, (WANG,), unlabelled_types=("PER",))], [[WANG, HANGZHOU, LI]])
    assert scores.types == {"LOC": Counts(0, 1, 0), "PER": Counts(1, 1, 1)}


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="1 gold texts but predictions for 0"):
        score_spans([Example(TEXT)], [])


def test_nested_spans_each_count():
    university, city = Span(0, 4, "ORG"), Span(0, 2, "LOC")
    scores = score_spans([Example("北京大学", (university, city))], [[city, Span(2, 4, "ORG")]])
    assert scores.types == {"LOC": Counts(1, 1, 1), "ORG": Counts(1, 1, 0)}


def all_or_nothing(right):
    """The scores of texts with three entities each, of which a text has all right or all mistyped."""
    gold, wrong = (WANG, HANGZHOU, LI), [span._replace(label="X") for span in (WANG, HANGZHOU, LI)]
    return score_spans([Example(TEXT, gold)] * len(right), [gold if each else wrong for each in right])


def test_the_interval_resamples_texts_and_not_entities():
    right = [True] * 300 + [False] * 200
    reach = 1.96 * (0.6 * 0.4 / 500) ** 0.5
    assert all_or_nothing(right).f1_interval == pytest.approx((0.6 - reach, 0.6 + reach), abs=0.004)
    assert all_or_nothing(right).f1_interval == all_or_nothing(right[::-1]).f1_interval


def test_the_interval_of_twenty_texts_holds_the_true_f1():
    samples = np.random.default_rng(0).random((60, 20)) < 0.6
    intervals = [all_or_nothing(right).f1_interval for right in samples]
    assert np.mean([low <= 0.6 <= high for low, high in intervals]) >= 0.9


def test_a_small_set_without_errors_leaves_doubt():
    assert all_or_nothing([True] * 2).f1_interval == pytest.approx((0.7575, 1), abs=1e-4)  # Wilson's 6 of 6 is 0.6097
    assert all_or_nothing([False]).f1_interval == pytest.approx((0, 0.5615), abs=1e-4)
    assert score_spans([Example(TEXT)], [[]]).f1_interval == (0, 1)
