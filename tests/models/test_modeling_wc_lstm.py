"""The model against a slow, literal transcription of the paper's equations."""

import itertools
import math

import pytest
import torch

from wc_lstm_hf import WCLSTMConfig, WCLSTMForTokenClassification, WCLSTMTokenizer
from wc_lstm_hf.models.configuration_wc_lstm import STRATEGIES
from wc_lstm_hf.models.encoders import ByteDropout
from wc_lstm_hf.models.schemes import Span, spans_to_tags, tags_to_spans

WORDS = ["南京", "南京市", "市长", "长江", "长江大桥", "大桥", "江大桥"]
LABELS = ["O", "B-LOC", "I-LOC"]
TOKENIZER = WCLSTMTokenizer.from_corpus(["南京市长江大桥的"], WORDS)


def make_model(strategy="longest", **settings):
    torch.manual_seed(0)
    sizes = {"char_embedding_size": 6, "word_embedding_size": 5, "hidden_size": 7, "attention_size": 3}
    config = WCLSTMConfig(
        **TOKENIZER.config_fields() | sizes | settings, strategy=strategy, id2label=dict(enumerate(LABELS))
    )
    model = WCLSTMForTokenClassification(config).double().eval()
    torch.nn.init.normal_(model.crf.transitions)
    return model


def word_vector(encoder, words, padded_to=3):
    rows = [TOKENIZER.vocabulary.lexicon.pairs()[word] for word in sorted(words, key=len)]
    x = [encoder.embeddings.weight[row] for row in rows + [0] * (padded_to - len(rows))]  # (2)
    if encoder.strategy == "shortest":
        return x[0]  # (3)
    if encoder.strategy == "longest":
        return x[max(len(rows), 1) - 1]  # (4)
    if encoder.strategy == "joined":
        return torch.cat([x[0], x[1], x[max(len(rows), 1) - 1]])
    x = x[: len(rows)] if rows else x
    if encoder.strategy == "average":
        return sum(x) / len(x)  # (5)
    w1, w2 = encoder.attention[0].weight, encoder.attention[2].weight[0]
    a = torch.softmax(w2 @ torch.tanh(w1 @ torch.stack(x).T), 0)  # (6), (7)
    return sum(weight * vector for weight, vector in zip(a, x, strict=True))  # (8)


def run_lstm(lstm, inputs):
    h = c = torch.zeros(lstm.hidden_size, dtype=torch.float64)
    w, b = torch.cat([lstm.weight_ih_l0, lstm.weight_hh_l0], 1), lstm.bias_ih_l0 + lstm.bias_hh_l0
    for x in inputs:
        i, f, candidate, o = (w @ torch.cat([x, h]) + b).chunk(4)  # (9)
        c = candidate.tanh() * i.sigmoid() + c * f.sigmoid()  # (10)
        h = o.sigmoid() * c.tanh()
        yield h


def paper_scores(model, text):
    """Every well-formed tag sequence of `text` with its score."""
    base, n = model.wc_lstm, len(text)
    forward = backward = [base.char_embeddings.weight[TOKENIZER.convert_tokens_to_ids(c)] for c in text]  # (1)
    if base.words:
        ending = [[text[b : i + 1] for b in range(i) if text[b : i + 1] in WORDS] for i in range(n)]
        starting = [[text[i : e + 1] for e in range(i + 1, n) if text[i : e + 1] in WORDS] for i in range(n)]
        forward = [torch.cat([x, word_vector(base.words, words)]) for x, words in zip(forward, ending, strict=True)]
        backward = [torch.cat([x, word_vector(base.words, ws)]) for x, ws in zip(backward, starting, strict=True)]
    forward, backward = [*run_lstm(base.forward_lstm, forward)], [*run_lstm(base.backward_lstm, backward[::-1])][::-1]
    h = [torch.cat(pair) for pair in zip(forward, backward, strict=True)]  # (11)
    o = [model.classifier.weight @ state + model.classifier.bias for state in h]  # (12)
    scores = {}
    for bio in itertools.product(LABELS, repeat=n):
        if spans_to_tags(spans := tags_to_spans(bio), n) == list(bio):
            y = [model.crf.states.index[tag] for tag in spans_to_tags(spans, n, "bmes")]
            steps = itertools.pairwise([-1, *y, -1])
            scores[bio] = sum(o[i][y[i]] for i in range(n)) + sum(model.crf.transitions[step] for step in steps)
    return scores


@pytest.mark.parametrize("strategy", STRATEGIES)
@torch.no_grad()
def test_the_model_is_the_papers(strategy):
    model, text = make_model(strategy), "市长江大桥的"
    scores = paper_scores(model, text)
    total = sum(score.exp() for score in scores.values())
    gold = spans_to_tags([Span(1, 5, "LOC")], len(text))
    labels = torch.tensor([[LABELS.index(tag) for tag in gold]])
    output = model(**TOKENIZER(text, return_tensors="pt"), labels=labels)
    assert output.loss == pytest.approx(-math.log(scores[tuple(gold)].exp() / total))  # (13), (15)
    assert tuple(LABELS[label] for label in output.logits[0].argmax(-1)) == max(scores, key=scores.get)  # (14)

    labels[0, [0, 2, 5]] = -100
    agreeing = sum(score.exp() for tags, score in scores.items() if all(tags[i] == gold[i] for i in (1, 3, 4)))
    assert model(**TOKENIZER(text, return_tensors="pt"), labels=labels).loss == pytest.approx(
        -math.log(agreeing / total)
    )


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_padding_and_neighbours_change_nothing(strategy, side):
    model, texts = make_model(strategy), ["长江大桥", "南京市长江大桥的南京", "", "的"]
    batch = TOKENIZER(texts, padding=True, padding_side=side, pad_to_multiple_of=8, return_tensors="pt")
    for text, logits, mask in zip(texts, model(**batch).logits, batch["attention_mask"], strict=True):
        torch.testing.assert_close(logits[mask.bool()], model(**TOKENIZER(text, return_tensors="pt")).logits[0])


def test_an_o_may_hide_an_unmarked_type():
    model, inputs = make_model(), TOKENIZER("南京市", return_tensors="pt")
    outside = torch.zeros(1, 3, dtype=torch.long)
    assert model(**inputs, labels=outside, unmarked_tags=torch.tensor([[0, 1, 1]])).loss.item() == pytest.approx(0)
    assert model(**inputs, labels=outside, unmarked_tags=torch.tensor([[0, 0, 0]])).loss > 0.1


def test_embeddings_start_in_the_papers_range():
    weights = make_model(char_embedding_size=300).wc_lstm.char_embeddings.weight
    assert 0.099 < weights.abs().max() <= math.sqrt(3 / 300)


def test_dropout_keeps_the_mean_and_only_acts_while_learning():
    torch.manual_seed(0)
    dropout, ones = ByteDropout(0.3), torch.ones(100_001)
    assert (dropout(ones) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropout(ones).mean() == pytest.approx(1, abs=0.01)
    with torch.no_grad():
        assert dropout(ones).equal(ones)


def test_relabelling_keeps_what_was_learned():
    model, inputs = make_model(), TOKENIZER("南京市长江大桥", return_tensors="pt")
    before = model(**inputs).logits.argmax(-1)
    model.relabel(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])
    with torch.no_grad():
        model.classifier.bias[model.crf.states.type_ids == 0] = -50
    assert [model.labels[label] for label in model(**inputs).logits[0].argmax(-1)] == [LABELS[i] for i in before[0]]


def quantized_model():
    model = make_model(
        "joined", both_word_ends=True, projection_size=4, quantized_words=True, freeze_word_embeddings=True
    )
    model.wc_lstm.words.embeddings.weight.random_(-15, 16)
    model.wc_lstm.words.embeddings.scale.uniform_(0.01, 0.1)
    return model.float()


def test_a_quantized_table_gives_what_its_values_give_and_stays_bytes_when_saved(tmp_path):
    quantized, plain = quantized_model(), make_model("joined", both_word_ends=True, projection_size=4).float()
    weights = quantized.state_dict()
    weights["wc_lstm.words.embeddings.weight"] = weights["wc_lstm.words.embeddings.weight"] * weights.pop(
        "wc_lstm.words.embeddings.scale"
    )
    plain.load_state_dict(weights)
    quantized.save_pretrained(tmp_path)
    loaded = WCLSTMForTokenClassification.from_pretrained(tmp_path)
    inputs = TOKENIZER("南京市长江大桥", return_tensors="pt")
    assert loaded.wc_lstm.words.embeddings.weight.dtype == torch.int8
    torch.testing.assert_close(loaded(**inputs).logits, plain(**inputs).logits)


def test_a_quantized_table_is_widened_for_training(tmp_path):
    frozen, inputs = quantized_model(), TOKENIZER("南京市长江大桥", return_tensors="pt")
    frozen.save_pretrained(tmp_path)
    model = WCLSTMForTokenClassification.from_pretrained(tmp_path, freeze_word_embeddings=False)
    assert model.wc_lstm.words.embeddings.weight.requires_grad
    model.save_pretrained(tmp_path)
    again = WCLSTMForTokenClassification.from_pretrained(tmp_path)
    torch.testing.assert_close(again(**inputs).logits, frozen(**inputs).logits)
