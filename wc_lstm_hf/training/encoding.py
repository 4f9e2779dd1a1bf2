"""From examples to batches: pieces of bounded length, the model's inputs and labels, and the order of an epoch."""

import hashlib
import json
import weakref
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.utils.data import Sampler

from ..corpora.example import Example
from ..corpora.loading import Corpus, read_corpus
from ..models.modeling_crf import UNKNOWN_LABEL
from ..models.schemes import OUTSIDE, Span, by_level, outer_first
from ..models.tokenization_wc_lstm import WCLSTMTokenizer
from ..models.vocabulary import Vocabulary, bounds_of

if TYPE_CHECKING:
    from datasets import Dataset

Features = dict[str, np.ndarray]

PIECE_LENGTH = 256
BREAKS = ("\n", "。！？!?", "；;，,、 ")  # from the best place to cut to the worst
PIECES_IN_MEMORY = 32 << 20  # bytes


def checked_levels(example: Example) -> list[list[Span]]:
    """The spans by level. The readers see to all this, but a program may have made the example itself."""
    for span in example.spans:
        if not 0 <= span.start < span.end <= len(example.text):
            raise ValueError(f"{span} of {example.text[:40]!r} is empty or leaves the text.")
    try:
        return by_level(example.spans)
    except ValueError as error:
        raise ValueError(f"In {example.text[:40]!r}, {error}") from None


def enclosing_types(example: Example) -> Iterator[str]:
    """The type of each span that has another inside it."""
    return (span.label for span, after in pairwise(sorted(example.spans, key=outer_first)) if after.start < span.end)


def cut_example(example: Example, length: int = PIECE_LENGTH) -> Iterator[Example]:
    """Pieces of at most about `length`, cut after punctuation where there is any, and never inside a span."""
    text, outer, spans = example.text, checked_levels(example)[0], sorted(example.spans, key=outer_first)
    starts, regions = [span.start for span in spans], sorted(example.unlabelled)
    first = 0
    while first < len(text):
        end = min(first + length, len(text))
        if end < len(text):
            places = (max(text.rfind(mark, first + length // 4, end) for mark in marks) + 1 for marks in BREAKS)
            end = next(filter(None, places), end)
        if begun := bisect_left(outer, end, key=itemgetter(0)):
            end = max(end, outer[begun - 1].end)
        inside = spans[bisect_left(starts, first) : bisect_left(starts, end)]
        unlabelled = regions[bisect_right(regions, first, key=itemgetter(1)) : bisect_left(regions, (end, 0))]
        yield Example(
            text[first:end],
            tuple(Span(start - first, stop - first, label) for start, stop, label in inside),
            tuple((max(start, first) - first, min(stop, end) - first) for start, stop in unlabelled),
            example.unlabelled_types,
        )
        first = end


def cut_examples(examples: Iterable[Example]) -> Iterator[Example]:
    return (piece for example in examples for piece in cut_example(example))


class Pieces(Sequence[Example]):
    """A corpus cut so that no text makes a batch huge. It is read once, and a large one is kept in a temporary file."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._file, self._offsets = SpooledTemporaryFile(PIECES_IN_MEMORY), array("q", [0])  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.lengths, self.characters, types, digest = array("i"), Counter[str](), set[str](), hashlib.sha256()
        self.enclosing_types = set[str]()
        for piece in cut_examples(examples):
            fields = piece.text, piece.spans, piece.unlabelled, piece.unlabelled_types
            record = json.dumps(fields, ensure_ascii=False, default=int).encode(errors="surrogatepass")
            self._offsets.append(self._offsets[-1] + self._file.write(record))
            self.lengths.append(len(piece.text))
            self.characters.update(piece.text)
            types.update(span.label for span in piece.spans)
            self.enclosing_types.update(enclosing_types(piece))
            digest.update(record)
        self.types, self.checksum = sorted(types), digest.hexdigest()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        self._file.seek(self._offsets[index])
        text, spans, regions, types = json.loads(self._file.read(self._offsets[index + 1] - self._offsets[index]))
        return Example(text, tuple(map(Span._make, spans)), tuple(map(tuple, regions)), tuple(types))


def encode_labels(example: Example, label_ids: Mapping[str, int], level: int = 0) -> np.ndarray:
    ids = np.full(len(example.text), label_ids[OUTSIDE])
    for start, end in example.unlabelled:
        ids[start:end] = UNKNOWN_LABEL
    for start, end, label in chain.from_iterable(checked_levels(example)[level : level + 1]):
        if f"B-{label}" not in label_ids:
            raise ValueError(f"The corpus has the type {label!r}, which is not among the labels {list(label_ids)}.")
        ids[start] = label_ids[f"B-{label}"]
        if end - start > 1:
            ids[start + 1 : end] = label_ids[f"I-{label}"]
    return ids


def encode_targets(examples: Sequence[Example], labels: Sequence[str], nested: bool = False) -> list[Features]:
    """What the CRF's loss takes: `labels`, `unmarked_tags` if any example is partly annotated, and `inner_tags` if
    any is nested or the model is.
    """
    label_ids = {label: index for index, label in enumerate(labels)}
    targets = [{"labels": encode_labels(example, label_ids)} for example in examples]
    if (depth := max((len(checked_levels(example)) for example in examples), default=1)) > 1 or nested:
        for target, example in zip(targets, examples, strict=True):  # the last level says that nothing lies deeper
            target["inner_tags"] = np.stack([encode_labels(example, label_ids, 1 + up) for up in range(depth)], 1)
    if any(example.unlabelled_types for example in examples):
        for target, example in zip(targets, examples, strict=True):
            target["unmarked_tags"] = np.array([label[2:] in example.unlabelled_types for label in labels], np.int64)
    return targets


def encode_examples(
    examples: Sequence[Example], vocabulary: Vocabulary, labels: Sequence[str], nested: bool = False
) -> list[Features]:
    """Each example's inputs and targets."""
    texts = [example.text for example in examples]
    inputs, bounds = vocabulary.encode(texts, mark_gaps=True), pairwise(bounds_of(texts).tolist())
    return [
        {name: rows[start:end] for name, rows in inputs.items()} | targets
        for (start, end), targets in zip(bounds, encode_targets(examples, labels, nested), strict=True)
    ]


def encode_dataset(corpus: Corpus, tokenizer: WCLSTMTokenizer, labels: Sequence[str]) -> "Dataset":
    """A dataset for the stock Trainer and collator. `corpus` is what `load_corpus` returns, or anything it reads."""
    from datasets import Dataset

    if OUTSIDE not in labels:
        raise ValueError(f"Expected the list of BIO labels that `model.labels` gives, not {labels}.")
    return Dataset.from_list(encode_examples(read_corpus(corpus), tokenizer.vocabulary, labels))


def collate(batch: Sequence[Features]) -> dict[str, torch.Tensor]:
    """Pad what `encode_examples` gives. The stock collator goes through nested lists, and would slow each step."""
    lengths = np.array([len(next(iter(features.values()))) for features in batch])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = {"attention_mask": mask}
    for name, first in batch[0].items():
        values = [features[name] for features in batch]
        if name == "unmarked_tags":
            padded[name] = np.stack(values)
        else:
            padding = UNKNOWN_LABEL if name == "labels" else 0
            padded[name] = np.full(mask.shape + first.shape[1:], padding, first.dtype)
            padded[name][mask] = np.concatenate(values)
    return {name: torch.from_numpy(values) for name, values in padded.items()}


class SimilarLengthSampler(Sampler[int]):
    """Each run of `batch_size` indices has similar lengths. The runs differ each epoch, and come in random order."""

    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int) -> None:
        self.lengths, self.batch_size, self.seed, self.epoch = np.array(lengths), batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = np.argsort(-self.lengths * random.uniform(0.93, 1.07, len(self.lengths)))
        whole = len(order) - len(order) % self.batch_size
        yield from map(int, random.permutation(order[:whole].reshape(-1, self.batch_size)).flat)
        yield from order[whole:].tolist()
