"""Examples to the model's inputs and labels, and batches of those."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..corpora.example import Example
from ..corpora.loading import read_corpus
from ..models.folding import to_codes
from ..models.modeling_crf import UNKNOWN_LABEL
from ..models.schemes import OUTSIDE
from ..models.tokenization_wc_lstm import WCLSTMTokenizer
from ..models.vocabulary import Vocabulary, bounds_of

if TYPE_CHECKING:
    from datasets import Dataset

Features = dict[str, np.ndarray]


def encode_labels(example: Example, label_ids: Mapping[str, int]) -> np.ndarray:
    ids = np.full(len(example.text), label_ids[OUTSIDE])
    for start, end in example.unlabelled:
        ids[start:end] = UNKNOWN_LABEL
    for start, end, label in example.spans:
        if f"B-{label}" not in label_ids:
            raise ValueError(f"The corpus has the type {label!r}, which is not among the labels {list(label_ids)}.")
        ids[start] = label_ids[f"B-{label}"]
        if end - start > 1:
            ids[start + 1 : end] = label_ids[f"I-{label}"]
    return ids


def encode_examples(examples: Sequence[Example], vocabulary: Vocabulary, labels: Sequence[str]) -> list[Features]:
    """The tokenizer's ids, as arrays and for the whole corpus in one pass, with the labels."""
    texts = [example.text for example in examples]
    codes, bounds = to_codes("".join(texts)), bounds_of(texts)
    characters, words = vocabulary.character_rows[codes].astype(np.int64), vocabulary.word_rows(codes, bounds)
    label_ids = {label: index for index, label in enumerate(labels)}
    encoded = [
        {
            "input_ids": characters[start:end],
            "forward_word_ids": words[0, start:end],
            "backward_word_ids": words[1, start:end],
            "labels": encode_labels(example, label_ids),
        }
        for example, (start, end) in zip(examples, pairwise(bounds.tolist()), strict=True)
    ]
    if any(example.unlabelled_types for example in examples):
        for features, example in zip(encoded, examples, strict=True):
            features["unmarked_tags"] = np.array([label[2:] in example.unlabelled_types for label in labels], np.int64)
    return encoded


def encode_dataset(corpus: Any, tokenizer: WCLSTMTokenizer, labels: Sequence[str]) -> "Dataset":
    """A dataset for the stock Trainer and collator. `corpus` is what `load_corpus` returns, or anything it reads."""
    from datasets import Dataset

    return Dataset.from_list(encode_examples(read_corpus(corpus), tokenizer.vocabulary, labels))


def collate(batch: Sequence[Features]) -> dict[str, torch.Tensor]:
    """Pad what `encode_examples` gives. The stock collator goes through nested lists, and would slow each step."""
    lengths = np.array([len(features["input_ids"]) for features in batch])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = {"attention_mask": mask}
    for name, first in batch[0].items():
        values = [features[name] for features in batch]
        if name == "unmarked_tags":
            padded[name] = np.stack(values)
        else:
            padded[name] = np.full(
                (*mask.shape, *first.shape[1:]), UNKNOWN_LABEL if name == "labels" else 0, first.dtype
            )
            padded[name][mask] = np.concatenate(values)
    return {name: torch.from_numpy(values) for name, values in padded.items()}
