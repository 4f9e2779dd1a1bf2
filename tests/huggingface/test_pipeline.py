"""The stock pipeline returns the Viterbi entities, with scores from the marginals."""

import evaluate
import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset, Features, List, Value
from huggingface import toy
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.crf import flatten
from wc_lstm_hf.models.folding import GAPS
from wc_lstm_hf.models.modeling_wc_lstm import cut_into_groups
from wc_lstm_hf.models.schemes import Span, spans_to_tags, tags_to_spans
from wc_lstm_hf.models.vocabulary import WORD_INPUTS
from wc_lstm_hf.training.encoding import encode_examples
from wc_lstm_hf.training.metrics import StrictSeqeval

STRATEGIES = ["simple", "first", "average", "max"]
TEXTS = [
    "王芳在南京市工作。",
    "",
    "Ada Lovelace 和 王\u3000芳\u00a0在 New  York",
    "😀👨‍👩‍👧𠮷野家在北京𪚥",
    "[PAD]李明[UNK]在##上海[PAD]",
    " \t\n",
    "２０１９年77号…İß , it 's .",
    "京",
]
SPACED = ["\ufeff王 芳 在 南 京 市 工 作 。", "\u200b", "南\u200b\xad京市\u3000王\u3000芳\u200b"]


@pytest.fixture(scope="module")
def undecided():
    """With random weights it finds entities in any text, and the likeliest labels are often off the Viterbi path."""
    model = toy.new_model().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return model


@torch.no_grad()
def decode(model, text):
    """Straight from the CRF: the Viterbi spans, and the marginals [characters, labels], a gap's being the next's."""
    read = [at for at in range(len(text)) if not GAPS.match(text, at)]
    if not read:
        return [], np.zeros((len(text), len(toy.LABELS)))
    rows_read = np.searchsorted(read, range(len(text))).clip(max=len(read) - 1)
    text = "".join(text[at] for at in read)
    inputs = {name: torch.tensor(rows)[None] for name, rows in toy.TOKENIZER.vocabulary.encode([text]).items()}
    emissions = model.classifier(model.base_model(**inputs).last_hidden_state)
    rows, bounds = flatten(emissions, inputs["input_ids"] > 0)
    states = model.crf.states
    states.keep_edges_off(rows, np.array([character.isspace() for character in text]))
    path, marginals = model.crf.decode(rows, bounds)
    spans = tags_to_spans(states.names[state] for state in path)
    spans = [(read[start], read[end - 1] + 1, label) for start, end, label in spans]
    return spans, marginals[rows_read] @ states.of_labels(toy.LABELS).T


def spans_of(entities):
    return [(entity["start"], entity["end"], entity["entity_group"]) for entity in entities]


def check_entities(model, text, entities):
    spans, marginals = decode(model, text)
    assert spans_of(entities) == spans
    chosen = [toy.LABELS.index(tag) for tag in spans_to_tags(spans, len(text))]
    scores = np.maximum(marginals[range(len(text)), chosen], 1 / len(toy.LABELS))
    for entity in entities:
        assert entity["word"] == text[entity["start"] : entity["end"]]
        assert entity["score"] == pytest.approx(scores[entity["start"] : entity["end"]].mean(), abs=1e-3)


def test_these_texts_are_a_hard_case(undecided):
    decoded = [(text, *decode(undecided, text)) for text in TEXTS]
    words = [text[start:end] for text, spans, _ in decoded for start, end, _ in spans]
    assert all(any(part in word for word in words) for part in (" ", "𠮷", "P", "7"))
    assert any(tags_to_spans(toy.LABELS[i] for i in marginals.argmax(1)) != spans for _, spans, marginals in decoded)


@pytest.mark.parametrize("batch_size", [1, 2, 8])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_and_batch_size(undecided, strategy, batch_size):
    ner = pipeline("ner", model=undecided, tokenizer=toy.TOKENIZER, aggregation_strategy=strategy)
    texts = TEXTS[1:] + TEXTS + SPACED  # so that one batch begins with an empty text
    for text, entities in zip(texts, ner(texts, batch_size=batch_size), strict=True):
        check_entities(undecided, text, entities)


@given(st.lists(st.text("王芳南京市7７A #[]\n😀𠮷…\ud800\u200b", max_size=12), min_size=1), st.sampled_from(STRATEGIES))
def test_any_text(undecided, texts, strategy):
    ner = pipeline("ner", model=undecided, tokenizer=toy.TOKENIZER, aggregation_strategy=strategy)
    for text, entities in zip(texts, ner(texts, batch_size=3), strict=True):
        check_entities(undecided, text, entities)


def test_without_aggregation_each_character_has_its_viterbi_label(undecided):
    ner = pipeline("ner", model=undecided, tokenizer=toy.TOKENIZER, ignore_labels=[])
    for text, tokens in zip(TEXTS + SPACED, ner(TEXTS + SPACED, batch_size=4), strict=True):
        assert [token["entity"] for token in tokens] == spans_to_tags(decode(undecided, text)[0], len(text))
        assert "".join(token["word"] for token in tokens) == text


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_of_uneven_lengths_is_run_in_groups_with_the_same_logits(undecided, side):
    texts = [*TEXTS, *SPACED, *["", "京"] * 10, TEXTS[0] * 20]
    inputs = toy.TOKENIZER(texts, padding=True, padding_side=side, return_tensors="pt")
    assert len(cut_into_groups(list(map(len, texts)))) > 2
    with torch.no_grad():
        grouped = undecided(**inputs).logits
    torch.testing.assert_close(grouped, undecided(**inputs).logits.detach(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("gap", [" ", "\u200b\u200b"])
def test_gaps_change_no_loss(undecided, gap):
    def loss(text, start, end):
        plain = Example(text, (Span(start, end, "LOC"),))
        (features,) = encode_examples([plain], toy.TOKENIZER.vocabulary, toy.LABELS)
        inputs = toy.TOKENIZER(text, return_tensors="pt")
        assert all(np.array_equal(inputs[name][0], features[name]) for name in WORD_INPUTS)
        return undecided(**inputs, labels=torch.tensor(features["labels"])[None]).loss.item()

    spaced, step = gap.join("在南京市工作"), len(gap) + 1
    expected = pytest.approx(loss("在南京市工作", 1, 4))
    assert loss(spaced, step, 3 * step + 1) == expected
    assert loss(spaced, 1, 4 * step) == expected  # labelled with the gaps around it


def test_blank_text_has_no_entities(undecided):
    ner = pipeline("ner", model=undecided, tokenizer=toy.TOKENIZER, aggregation_strategy="simple")
    assert ner("") == ner(" \u3000\n") == []
    assert ner(["", "", " "], batch_size=2) == [[], [], []]


def test_no_length_is_cut(checkpoint):
    ner = pipeline("ner", model=checkpoint, aggregation_strategy="simple")
    text = "今天天气很好。" * 3000 + "王芳在杭州工作。"
    assert spans_of(ner(text)[-2:]) == [(21000, 21002, "PER"), (21003, 21005, "LOC")]


def test_a_model_left_in_training_mode_tags_without_dropout():
    model = toy.new_model(dropout=0.5, word_dropout=0.5).train()
    ner = pipeline("ner", model=model, tokenizer=toy.TOKENIZER, ignore_labels=[])
    in_training_mode = ner(TEXTS[0])
    model.eval()
    assert in_training_mode == ner(TEXTS[0])


@pytest.mark.parametrize("options", [{}, {"join_by": ""}], ids=["spaced", "joined"])
def test_the_evaluator_of_evaluate(trained, checkpoint, options):
    columns = {
        "tokens": [list(example.text) for example in toy.DEV],
        "ner_tags": [spans_to_tags(example.spans, len(example.text)) for example in toy.DEV],
    }
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=toy.LABELS)))
    data, metric = Dataset.from_dict(columns, features), StrictSeqeval(keep_in_memory=True)
    result = evaluate.evaluator("token-classification").compute(checkpoint, data, metric=metric, **options)
    assert result["f1"] == trained.evaluate()["eval_f1"]
