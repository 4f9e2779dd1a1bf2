"""Labels on each word's first token, as in Hugging Face's task guide, against labels on every token.

python -m benchmarks.word_labels [--epochs 3] [--seeds 1] [--split dev|test] [--sentences N]

The stock Trainer and collator fine-tune `start` on UNER, whose labels are by word. "Raw text" is the F1 on the same
sentences given whole, and "Trainer" is what `seqeval_metrics` says of them labelled as in training.
"""

import statistics
import tempfile

from datasets import Dataset
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

from wc_lstm_hf import pretrained_path
from wc_lstm_hf.models.schemes import bio_labels
from wc_lstm_hf.training.metrics import seqeval_metrics

from .common import parser, print_header, print_row

LABELS = bio_labels(["PER", "LOC", "ORG"])
TOKENIZER = AutoTokenizer.from_pretrained(pretrained_path("start"))


def read(data, split):
    """Each sentence's words and tags."""
    blocks = (data / "uner" / f"zh_gsdsimp-ud-{split}.iob2").read_text(encoding="utf-8").strip().split("\n\n")
    rows = ([line.split("\t")[1:3] for line in block.splitlines() if not line.startswith("#")] for block in blocks)
    return [tuple(zip(*sentence, strict=True)) for sentence in rows]


def encode(sentences, every_token, as_words=True):
    rows = []
    for words, tags in sentences:
        labels = []
        for word, tag in zip(words, tags, strict=True):
            rest = LABELS.index(tag.replace("B-", "I-")) if every_token else -100
            labels += [LABELS.index(tag), *[rest] * (len(word) - 1)]
        inputs = TOKENIZER(words, is_split_into_words=True) if as_words else TOKENIZER("".join(words))
        rows.append({**inputs, "labels": labels})
    return Dataset.from_list(rows)


def run(train, held_out, labelling, epochs, seed):
    set_seed(seed)
    model = AutoModelForTokenClassification.from_pretrained(pretrained_path("start"), id2label=dict(enumerate(LABELS)))
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=epochs,
            learning_rate=0.005,
            per_device_train_batch_size=16,
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            disable_tqdm=True,
            use_cpu=True,
            seed=seed,
        )
        collator, metrics = DataCollatorForTokenClassification(TOKENIZER), seqeval_metrics(model.config.id2label)
        trainer = Trainer(model, arguments, collator, encode(train, **labelling), compute_metrics=metrics)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
        datasets = encode(held_out, every_token=True, as_words=False), encode(held_out, **labelling)
        return [100 * trainer.evaluate(dataset)["eval_f1"] for dataset in datasets]


LABELLINGS = {
    "Every token": {"every_token": True},
    "First tokens": {"every_token": False},
    "First tokens, without `inside_word`": {"every_token": False, "as_words": False},
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--epochs", type=int, default=3)
    options.add_argument("--seeds", type=int, default=1)
    options.add_argument("--split", choices=["dev", "test"], default="dev")
    options.add_argument("--sentences", type=int, help="use only the first so many")
    given = options.parse_args()
    train, held_out = (read(given.data, split)[: given.sentences] for split in ("train", given.split))
    print_header("Labels on", "Raw text", "Trainer")
    for name, labelling in LABELLINGS.items():
        scores = [run(train, held_out, labelling, given.epochs, seed) for seed in range(given.seeds)]
        print_row(name, *(f"{statistics.mean(column):.1f}" for column in zip(*scores, strict=True)))
