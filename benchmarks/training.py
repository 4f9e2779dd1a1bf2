"""Training characters a second at batch 32, against a plain baseline, in one run.

python -m benchmarks.training [--corpus resume|msra] [--race]

Every row has the paper's size (50 + 50 inputs, hidden 100, dropout 0.5) and trains its word vectors, unless it says
otherwise. Times are those of whole epochs after the first, without evaluation; the baseline runs 60 steps.

--race times both to the baseline's best dev F1 on Resume, from the corpus in memory and with the evaluations. The
baseline starts from the paper's vectors, and stops after 5 epochs without a gain. Its result is kept in --runs.
"""

import random
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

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
from wc_lstm_hf.models.schemes import spans_to_tags, tags_to_spans
from wc_lstm_hf.training import trainer as trainer_module
from wc_lstm_hf.training.encoding import collate, cut_example, encode_examples
from wc_lstm_hf.training.evaluation import types_in
from wc_lstm_hf.training.recipes import RECIPES
from wc_lstm_hf.training.scores import score_spans
from wc_lstm_hf.training.start import bundled_vectors
from wc_lstm_hf.training.train import train

from .common import in_fresh_process, parser, print_header, print_row, remembered

BATCH_SIZE, EPOCHS, BASELINE_STEPS, PATIENCE = 32, 4, 60, 5
PAPER_SIZE = replace(RECIPES["paper-adamw"], epochs=EPOCHS, batch_size=BATCH_SIZE)


class PlainModel(nn.Module):
    """The same network as it is usually written: packed nn.LSTM and pytorch-crf."""

    def __init__(self, characters, words, states):
        super().__init__()
        self.characters, self.words = (nn.Embedding.from_pretrained(table, False) for table in (characters, words))
        self.lstms = nn.ModuleList(nn.LSTM(100, 100, batch_first=True) for _ in range(2))
        self.dropout, self.output, self.crf = nn.Dropout(0.5), nn.Linear(200, states), CRF(states, batch_first=True)

    def read(self, lstm, characters, words, lengths):
        inputs = self.dropout(torch.cat([self.characters(characters), self.words(words)], -1))
        packed = nn.utils.rnn.pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]

    def emissions(self, input_ids, forward_word_ids, backward_word_ids, attention_mask, **_):
        lengths = attention_mask.sum(1)
        reverse = (lengths[:, None] - 1 - torch.arange(input_ids.shape[1])).clamp(min=0)
        forward = self.read(self.lstms[0], input_ids, forward_word_ids[..., 0], lengths)
        backward = self.read(
            self.lstms[1], input_ids.gather(1, reverse), backward_word_ids[..., 0].gather(1, reverse), lengths
        )
        hidden = torch.cat([forward, backward.gather(1, reverse[..., None].expand_as(backward))], -1)
        return self.output(self.dropout(hidden))

    def forward(self, labels, **inputs):
        return -self.crf(self.emissions(**inputs), labels.clamp(min=0), inputs["attention_mask"], reduction="mean")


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
    vectors = {"lexicon": lexicon_of(size), "char_vectors": bundled_vectors()[1]}
    return build_model(texts, types_in(examples), **vectors, freeze_word_embeddings=frozen)


class Baseline:
    """The plain model, with the vectors and the learning rate of ours at the paper's size."""

    def __init__(self, examples):
        torch.manual_seed(0)
        reference, tokenizer = new_model(examples)
        self.states, self.vocabulary, self.labels = reference.crf.states, tokenizer.vocabulary, reference.labels
        self.dataset = encode_examples(examples, self.vocabulary, self.labels)
        for features, example in zip(self.dataset, examples, strict=True):
            tags = spans_to_tags(example.spans, len(example.text), "bmes")
            features["labels"] = np.array([self.states.index[tag] for tag in tags])
        tables = reference.wc_lstm.char_embeddings, reference.wc_lstm.words.embeddings
        self.model = PlainModel(*(table.weight.detach() for table in tables), len(self.states))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), PAPER_SIZE.learning_rate, fused=True)

    def step(self, features):
        self.model.train()(**collate(features)).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 5)
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def f1(self, examples):
        paths = []
        for batch in map(collate, batches_of(encode_examples(examples, self.vocabulary, self.labels))):
            paths += self.model.crf.decode(self.model.eval().emissions(**batch), batch["attention_mask"])
        return score_spans(examples, [tags_to_spans(self.states.names[state] for state in path) for path in paths]).f1


def batches_of(dataset):
    return (dataset[first : first + BATCH_SIZE] for first in range(0, len(dataset), BATCH_SIZE))


def plain_baseline(examples):
    baseline, choose = Baseline(examples), random.Random(0)
    for step in range(-5, BASELINE_STEPS):
        if step <= 0:
            started, characters = time.perf_counter(), 0
        baseline.step(batch := choose.sample(baseline.dataset, BATCH_SIZE))
        characters += sum(len(features["labels"]) for features in batch)
    return characters / (time.perf_counter() - started)


def baseline_at_its_best(examples, dev):
    """Its best dev F1, with that epoch and the seconds until its end."""
    started, choose, best = time.perf_counter(), random.Random(0), (-1, 0, 0)
    baseline = Baseline(examples)
    for epoch in count(1):
        for batch in batches_of(choose.sample(baseline.dataset, len(examples))):
            baseline.step(batch)
        if (f1 := baseline.f1(dev)) > best[0]:
            best = f1, epoch, time.perf_counter() - started
        elif epoch - best[1] >= PATIENCE:
            return best


class FinishLine(TrainerCallback):
    """Stops a run at the first evaluation that reaches `goal`."""

    def __init__(self, goal):
        self.goal, self.started, self.best = goal, time.perf_counter(), (-1, 0, 0)

    def on_log(self, args, state, control, logs, **kwargs):
        if (f1 := logs.get("eval_f1", -1)) > self.best[0]:
            self.best = f1, round(state.epoch), time.perf_counter() - self.started
            control.should_training_stop |= f1 >= self.goal


def command_until(goal, examples, dev):
    """The same three figures for the defaults of `wc-lstm train`. The F1 is below `goal` if they never reach it."""
    line = FinishLine(goal)
    trainer_module.Progress = lambda: line
    with tempfile.TemporaryDirectory() as folder:
        train(examples, dev, folder)
    return line.best


def race(data, runs):
    splits = [read_corpus(data / "resume" / f"{split}.char.bmes") for split in ("train", "dev")]
    baseline = remembered(runs / "baseline.json", lambda: in_fresh_process(baseline_at_its_best, *splits))
    goal, _, allowed = baseline
    results = {"Plain baseline": baseline, "`wc-lstm train`": in_fresh_process(command_until, goal, *splits)}
    print_header("To the baseline's best", "Dev F1", "Epoch", "Seconds", "Times as soon")
    for name, (f1, epoch, taken) in results.items():
        print_row(name, f"{100 * f1:.2f}", epoch, f"{taken:.0f}", f"{allowed / taken:.1f}" if f1 >= goal else "never")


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


def speeds(data, corpus, rows):
    if corpus == "resume":
        examples = read_corpus(data / "resume" / "train.char.bmes")
    else:
        examples = [piece for example in msra_splits(data)[0][::15] for piece in cut_example(example)]
    print_header("Training", "Characters/s", "Against the baseline")
    results = []
    for name, (run, *settings) in list(RUNS.items())[:rows]:
        results.append(in_fresh_process(run, examples, *settings))
        print_row(name, f"{results[-1]:,.0f}", f"{results[-1] / results[0]:.1f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--corpus", choices=["resume", "msra"], default="resume")
    options.add_argument("--rows", type=int, help="run only the first so many")
    options.add_argument("--race", action="store_true", help="time both to the baseline's best dev F1, on Resume")
    options.add_argument("--runs", type=Path, default=Path("runs/training"))
    given = options.parse_args()
    if given.race:
        race(given.data, given.runs)
    else:
        speeds(given.data, given.corpus, given.rows)
