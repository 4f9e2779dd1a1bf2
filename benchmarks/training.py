"""Training characters a second at batch 32, against a plain baseline, in one run.

python -m benchmarks.training [--corpus resume|msra]

Every row has the paper's size (50 + 50 inputs, hidden 100, dropout 0.5) and trains its word vectors, unless it says
otherwise. Times are those of whole epochs after the first, without evaluation; the baseline runs 60 steps.
"""

import random
import statistics
import tempfile
import time
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torchcrf import CRF
from transformers import (
    DataCollatorForTokenClassification,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from scripts.msra import msra_splits
from wc_lstm_hf import build_model, encode_dataset
from wc_lstm_hf.corpora.arrow_datasets import to_dataset
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.vectors import Vectors
from wc_lstm_hf.devices import has_bfloat16
from wc_lstm_hf.models.schemes import spans_to_tags
from wc_lstm_hf.training import trainer as trainer_module
from wc_lstm_hf.training.encoding import collate, cut_example, encode_examples
from wc_lstm_hf.training.evaluation import types_in
from wc_lstm_hf.training.recipes import RECIPES
from wc_lstm_hf.training.start import bundled_vectors
from wc_lstm_hf.training.train import train

from .common import in_fresh_process, parser, print_header, print_row

BATCH_SIZE, EPOCHS, BASELINE_STEPS = 32, 4, 60
PAPER_SIZE = replace(RECIPES["paper-adamw"], epochs=EPOCHS, batch_size=BATCH_SIZE)


class PlainModel(nn.Module):
    """The same network as it is usually written: packed nn.LSTM and pytorch-crf."""

    def __init__(self, characters, words, states):
        super().__init__()
        self.characters, self.words = nn.Embedding(characters, 50), nn.Embedding(words, 50)
        self.lstms = nn.ModuleList(nn.LSTM(100, 100, batch_first=True) for _ in range(2))
        self.dropout, self.output, self.crf = nn.Dropout(0.5), nn.Linear(200, states), CRF(states, batch_first=True)

    def read(self, lstm, characters, words, lengths):
        inputs = self.dropout(torch.cat([self.characters(characters), self.words(words)], -1))
        packed = nn.utils.rnn.pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]

    def forward(self, input_ids, forward_word_ids, backward_word_ids, attention_mask, labels):
        lengths = attention_mask.sum(1)
        reverse = (lengths[:, None] - 1 - torch.arange(input_ids.shape[1])).clamp(min=0)
        forward = self.read(self.lstms[0], input_ids, forward_word_ids[..., 0], lengths)
        backward = self.read(
            self.lstms[1], input_ids.gather(1, reverse), backward_word_ids[..., 0].gather(1, reverse), lengths
        )
        hidden = torch.cat([forward, backward.gather(1, reverse[..., None].expand_as(backward))], -1)
        return -self.crf(self.output(self.dropout(hidden)), labels.clamp(min=0), attention_mask, reduction="mean")


class EpochClock(TrainerCallback):
    def __init__(self):
        self.times = []

    def on_epoch_begin(self, *args, **kwargs):
        self.started = time.perf_counter()

    def on_epoch_end(self, *args, **kwargs):
        self.times.append(time.perf_counter() - self.started)

    def speed(self, examples):
        return sum(len(example.text) for example in examples) / statistics.median(self.times[1:])


def lexicon_of(size):
    """The bundled words, cut or filled up to `size`, each with a vector of its own. None is the bundled lexicon."""
    words = bundled_vectors()[0]
    if size is None:
        return words
    by_frequency = [word for _, word in sorted(zip(words.rows.tolist(), words.words, strict=True))]
    firsts = list(
        {row: word for word, row in reversed(list(zip(words.words, words.rows.tolist(), strict=True)))}.values()
    )
    filler = (chr(0x4E00 + number // 1000) + chr(0x6000 + number % 1000) + "词" for number in range(size))
    chosen = list(dict.fromkeys([*firsts, *by_frequency, *filler]))[:size]
    return Vectors(chosen, np.arange(size), np.random.default_rng(0).normal(0, 0.3, (size, 50)).astype(np.float32))


def new_model(examples, size=None, frozen=False):
    texts = [example.text for example in examples]
    return build_model(texts, types_in(examples), lexicon=lexicon_of(size), freeze_word_embeddings=frozen)


def plain_baseline(examples):
    reference, tokenizer = new_model(examples)
    states, dataset = reference.crf.states, encode_examples(examples, tokenizer.vocabulary, reference.labels)
    for features, example in zip(dataset, examples, strict=True):
        features["labels"] = np.array(
            [states.index[tag] for tag in spans_to_tags(example.spans, len(example.text), "bmes")]
        )
    model = PlainModel(reference.config.char_vocab_size, reference.config.word_vocab_size, len(states))
    optimizer, choose = torch.optim.AdamW(model.parameters(), fused=True), random.Random(0)
    for step in range(-5, BASELINE_STEPS):
        if step <= 0:
            started, characters = time.perf_counter(), 0
        batch = collate(choose.sample(dataset, BATCH_SIZE))
        model(**batch).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        optimizer.zero_grad()
        characters += batch["attention_mask"].sum().item()
    return characters / (time.perf_counter() - started)


def stock_trainer(examples, size=None, frozen=False):
    model, tokenizer = new_model(examples, size, frozen)
    clock = EpochClock()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=BATCH_SIZE,
            num_train_epochs=EPOCHS,
            train_sampling_strategy="group_by_length",
            use_cpu=True,
            bf16=has_bfloat16(torch.device("cpu")),
            save_strategy="no",
            disable_tqdm=True,
        )
        dataset = encode_dataset(to_dataset(examples), tokenizer, model.labels)
        trainer = Trainer(model, arguments, DataCollatorForTokenClassification(tokenizer), dataset, callbacks=[clock])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return clock.speed(examples)


def command(examples, recipe, size=None):
    """What `wc-lstm train` runs, with the clock in place of its progress bar."""
    clock = EpochClock()
    trainer_module.Progress = lambda: clock
    with tempfile.TemporaryDirectory() as folder:
        train(examples, examples[:50], folder, recipe=recipe, lexicon=size and lexicon_of(size))
    return clock.speed(examples)


RUNS = {
    "Plain baseline": (plain_baseline,),
    "`wc-lstm train`": (command, PAPER_SIZE),
    "`wc-lstm train --float32`": (command, replace(PAPER_SIZE, bfloat16=False)),
    "`wc-lstm train`, default model": (command, replace(RECIPES["default"], epochs=EPOCHS, batch_size=BATCH_SIZE)),
    "Stock `Trainer` and collator": (stock_trainer,),
    "`wc-lstm train`, 20,000 words": (command, PAPER_SIZE, 20_000),
    "`wc-lstm train`, 700,000 words": (command, PAPER_SIZE, 700_000),
    "Stock `Trainer`, 20,000 frozen words": (stock_trainer, 20_000, True),
    "Stock `Trainer`, 700,000 frozen words": (stock_trainer, 700_000, True),
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--corpus", choices=["resume", "msra"], default="resume")
    options.add_argument("--rows", type=int, help="run only the first so many")
    given = options.parse_args()
    if given.corpus == "resume":
        corpus = read_corpus(given.data / "resume" / "train.char.bmes")
    else:
        corpus = [piece for example in msra_splits(given.data)[0][::15] for piece in cut_example(example)]
    print_header("Training", "Characters/s", "Against the baseline")
    speeds = []
    for name, (run, *settings) in list(RUNS.items())[: given.rows]:
        speeds.append(in_fresh_process(run, corpus, *settings))
        print_row(name, f"{speeds[-1]:,.0f}", f"{speeds[-1] / speeds[0]:.1f}")
