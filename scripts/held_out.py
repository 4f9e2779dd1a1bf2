"""Keeps every dev and test sentence, public or our own, out of all other training text."""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.folding import default_folding, to_codes
from wc_lstm_hf.models.vocabulary import bounds_of

from .msra import msra_splits
from .open_corpora import aishell, cmner
from .raw_text import passages, reserved_blocks, sample, sources

SHARED_RUN = 12  # characters in common that count as the same sentence
CORPORA = ["resume/dev*", "resume/test*", "weibo/dev*", "weibo/test*", "cluener/dev*", "uner/*-dev*", "uner/*-test*"]


def _runs(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each run of characters, and its text. Spaces, width, case and script do not count."""
    folded = [text.replace(" ", "").ljust(SHARED_RUN) for text in default_folding(digits=False).fold_all(list(texts))]
    codes, owners = to_codes("".join(folded)), np.repeat(np.arange(len(folded)), np.diff(bounds_of(folded)))
    count = max(len(codes) - SHARED_RUN + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for offset in range(SHARED_RUN):
        hashes = (hashes + codes[offset : offset + count]) * np.uint64(0x9E3779B97F4A7C15)
    within_a_text = owners[:count] == owners[SHARED_RUN - 1 :]
    return hashes[within_a_text], owners[:count][within_a_text]


def _held_out_texts(data: Path) -> Iterator[str]:
    corpora = [read_corpus(file) for pattern in CORPORA for file in data.glob(pattern)]
    corpora += [*msra_splits(data)[1:], cmner(data, "dev"), cmner(data, "test"), aishell(data, "test")]
    corpora += [read_treebank(data / "pp" / name) for name in ("zh_patentchar-ud-test.conllu", "sinica.parsed")]
    yield from (each.text for corpus in corpora for each in corpus)
    with gzip.open(data / "nested" / "cnerta.test.json.gz") as lines:
        yield from (json.loads(line)["sentence"] for line in lines)
    for source in sources(data, "open") + sources(data, "unlicensed"):
        yield from map("".join, reserved_blocks(data, source))
        yield from (passage for block in reserved_blocks(data, source) for passage in block)


@cache
def _held_out_runs(data: Path) -> np.ndarray:
    return np.unique(_runs(list(_held_out_texts(data)))[0])


def is_usable(data: Path, texts: Sequence[str]) -> np.ndarray:
    """For each text, whether it shares no run of characters with a dev or test set or a reserved block."""
    held_out, (hashes, owners) = _held_out_runs(data), _runs(texts)
    shared = held_out[held_out.searchsorted(hashes) % len(held_out)] == hashes
    return np.bincount(owners[shared], minlength=len(texts)) == 0


def usable(data: Path, texts: Sequence[str]) -> list[str]:
    return [text for text, is_free in zip(texts, is_usable(data, texts), strict=True) if is_free]


def unlicensed_text(data: Path, names: Iterable[str], characters: int) -> list[str]:
    """A usable sample of these files, for measurements alone: what learns from it may not be shipped."""
    return sample([text for name in names for text in usable(data, passages(data, f"unlicensed/{name}"))], characters)
