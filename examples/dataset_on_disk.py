"""Tokenize a corpus with `datasets`, save it, and train a new model on what was saved.

python examples/dataset_on_disk.py examples/data/train.bio my-dataset my-model
"""

import sys

from datasets import ClassLabel, List, load_from_disk
from transformers import DataCollatorForTokenClassification, Trainer, TrainingArguments

from wc_lstm_hf import build_model, load_corpus
from wc_lstm_hf.models.schemes import Span, bio_labels, spans_to_tags

corpus_file, dataset_folder, output = sys.argv[1:]
corpus = load_corpus(corpus_file)
types = sorted({span["label"] for spans in corpus["spans"] for span in spans})
labels = bio_labels(types)
# `lexicon` may also be the path of a word list or of word vectors.
model, tokenizer = build_model(corpus["text"], types, lexicon=["北京", "杭州", "公司", "银行", "大学", "研究所"])


def encode(row: dict) -> dict:
    tags = spans_to_tags([Span(**span) for span in row["spans"]], len(row["text"]))
    return {**tokenizer(row["text"]), "labels": [labels.index(tag) for tag in tags]}  # one token a character


corpus.map(encode).cast_column("labels", List(ClassLabel(names=labels))).save_to_disk(dataset_folder)

trainer = Trainer(
    model,
    TrainingArguments(output, num_train_epochs=5, learning_rate=0.01, save_strategy="no"),
    train_dataset=load_from_disk(dataset_folder),
    processing_class=tokenizer,
    data_collator=DataCollatorForTokenClassification(tokenizer),
)
trainer.train()
trainer.save_model()
