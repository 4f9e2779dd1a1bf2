"""What Hugging Face's task guide and run_ner.py do: labels by word, and their names given after loading."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from datasets import Dataset
from huggingface import toy
from hypothesis import given
from hypothesis import strategies as st
from transformers import (
    AutoConfig,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    pipeline,
)

from wc_lstm_hf import pretrained_path
from wc_lstm_hf.models.schemes import Span, bio_labels, spans_to_tags
from wc_lstm_hf.training.metrics import seqeval_metrics

MODEL = toy.new_model().eval()
SENTENCES = st.lists(
    st.tuples(
        st.lists(st.sampled_from(["王", "南京", "研究所"]), min_size=1, max_size=2), st.sampled_from(["", "PER", "LOC"])
    ),
    min_size=1,
    max_size=4,
)


def by_word(phrases, every_token=False, tokenizer=toy.TOKENIZER, labels=toy.LABELS):
    """`phrases` are (words, type) pairs."""
    words, ids = [], []
    for phrase, kind in phrases:
        tags = spans_to_tags([Span(0, len(phrase), kind)] if kind else [], len(phrase))
        for word, tag in zip(phrase, tags, strict=True):
            rest = labels.index(tag.replace("B-", "I-")) if every_token else -100
            words.append(word)
            ids += [labels.index(tag), *[rest] * (len(word) - 1)]
    return {**tokenizer(words, is_split_into_words=True), "labels": ids}


def phrases_of(example):
    """Pairs of characters stand for words."""
    edges = sorted({0, len(example.text), *(edge for span in example.spans for edge in span[:2])})
    kinds = {span.start: span.label for span in example.spans}
    for start, end in pairwise(edges):
        yield [example.text[at : min(at + 2, end)] for at in range(start, end, 2)], kinds.get(start)


@torch.no_grad()
def output_for(rows, side="right"):
    tokenizer = type(toy.TOKENIZER)(toy.TOKENIZER.vocabulary, padding_side=side) if side == "left" else toy.TOKENIZER
    batch = DataCollatorForTokenClassification(tokenizer)(rows)
    return MODEL(**batch), batch["labels"]


def loss(*rows):
    return output_for(list(rows))[0].loss.item()


@given(st.lists(SENTENCES, min_size=1, max_size=3), st.sampled_from(["left", "right"]))
def test_first_tokens_give_the_loss_of_every_token(sentences, side):
    first, every = (output_for([by_word(each, every) for each in sentences], side)[0] for every in (False, True))
    assert first.loss.item() == pytest.approx(every.loss.item())


@pytest.mark.parametrize("labels", [[-100] * 3, [-100, 0, -100], [3, 4, -100], [3, -100, 0]])
def test_elsewhere_in_a_word_a_missing_label_stays_unknown(labels):
    as_word = toy.TOKENIZER(["研究所"], is_split_into_words=True)
    assert loss({**as_word, "labels": labels}) == loss({**toy.TOKENIZER("研究所"), "labels": labels})


def test_in_a_text_a_missing_label_stays_unknown():
    partly, whole = ({**toy.TOKENIZER("南京"), "labels": [3, second]} for second in (-100, 4))
    assert loss(partly) < loss(whole) - 0.1


def test_a_window_that_begins_inside_a_word_takes_no_label_from_the_row_before():
    cut = {name: values[1:] for name, values in by_word([(["研究所"], "LOC")]).items()}
    row = by_word([(["南京"], "PER")])
    assert loss(row, cut) == pytest.approx(loss(row) / 2, abs=1e-5)


def test_a_long_word_needs_an_inside_label():
    model = toy.new_model(id2label={0: "O", 1: "B-PER"})
    inputs = toy.TOKENIZER(["王芳"], is_split_into_words=True, return_tensors="pt")
    with pytest.raises(ValueError, match="needs I-PER"):
        model(**inputs, labels=torch.tensor([[1, -100]]))


def test_the_encoder_and_the_pipeline_take_split_words(trained):
    words = ["王芳", "在", "杭州", "工作", "。"]
    inputs = toy.TOKENIZER(words, is_split_into_words=True, return_tensors="pt")
    assert trained.model.base_model(**inputs).last_hidden_state.shape[1] == 8
    ner = pipeline("ner", model=trained.model, tokenizer=toy.TOKENIZER, aggregation_strategy="simple")
    assert [entity["word"] for entity in ner([words], is_split_into_words=True, delimiter="")[0]] == ["王芳", "杭州"]


@pytest.mark.parametrize(
    ("name", "types"),
    [("start", ["PER", "LOC", "ORG"]), ("ner", ["PER", "LOC", "UNIT"]), ("ner", ["UNIT", "PER", "LOC", "UNUSED"])],
)
def test_a_script_that_names_the_labels_after_loading(tmp_path, name, types):
    labels, source = sorted(bio_labels(types)), pretrained_path(name)
    config = AutoConfig.from_pretrained(source, num_labels=len(labels), finetuning_task="ner")
    tokenizer = AutoTokenizer.from_pretrained(source, use_fast=True)
    model = AutoModelForTokenClassification.from_pretrained(source, config=config, ignore_mismatched_sizes=False)
    model.config.label2id = {label: index for index, label in enumerate(labels)}
    model.config.id2label = dict(enumerate(labels))
    assert model.classifier.weight.shape[0] == 1 + 4 * len(types)  # already, for the optimizer and other processes

    def dataset(examples):
        organisation = "ORG" if "ORG" in types else "UNIT"
        renamed = ([(w, organisation if kind == "ORG" else kind) for w, kind in phrases_of(e)] for e in examples)
        return Dataset.from_list([by_word(each, False, tokenizer, labels) for each in renamed])

    arguments = TrainingArguments(tmp_path, max_steps=25, learning_rate=0.01, save_strategy="no", use_cpu=True)
    collator, metrics = DataCollatorForTokenClassification(tokenizer), seqeval_metrics(model.config.id2label)
    trainer = Trainer(model, arguments, collator, dataset(toy.TRAIN), None, tokenizer, compute_metrics=metrics)
    trainer.train()
    trainer.save_model()
    result = trainer.predict(dataset(toy.DEV))
    assert result.metrics["test_f1"] > 0.8 and np.shape(result.predictions)[2] == len(labels)
    ner = pipeline("ner", model=str(tmp_path), aggregation_strategy="simple")
    assert [(found["word"], found["entity_group"]) for found in ner("王芳在杭州工作。")] == [
        ("王芳", "PER"),
        ("杭州", "LOC"),
    ]
