"""The lexicon, and what lists, counts and published vectors say about each entry.

Beside words, it holds common pairs and triples of characters, so that a name in no list still meets statistics.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from wc_lstm_hf.corpora.vectors import Vectors, read_vectors
from wc_lstm_hf.models.folding import default_folding, to_codes, to_text
from wc_lstm_hf.models.lexicon import Lexicon
from wc_lstm_hf.models.vocabulary import bounds_of

from .word_lists import gazetteers, jieba_entries, published_lists

WORD = re.compile("[\u4e00-\u9fffa-z0·]{2,12}")
HAN_RANGE = 0x4E00, 0x9FFF
VECTOR_SIZE, PARTS_OF_SPEECH = 64, 24
LEAST_COUNTS = {"text": {2: 5, 3: 20}, "names": {2: 5, 3: 14}}  # for a pair and for a triple to get an entry
COUNTED_LISTS = ("people", "foreign_names", "organisations", "places", "companies", "titles", "titled works")


def folded(words: list[str]) -> list[str]:
    return list(dict.fromkeys(default_folding().fold_all(words)))


def common_runs(texts: list[str], length: int, least: int) -> list[str]:
    codes = to_codes("\n".join(texts))
    runs = np.lib.stride_tricks.sliding_window_view(
        np.where((codes >= HAN_RANGE[0]) & (codes <= HAN_RANGE[1]), codes, 0), length
    )
    shifts = 16 * np.arange(length)
    keys, counts = np.unique(runs[runs.all(1)].astype(np.int64) @ (1 << shifts), return_counts=True)
    return [to_text(run) for run in (keys[counts >= least, None] >> shifts & 0xFFFF).astype(np.uint32)]


def log_count(counts: np.ndarray) -> np.ndarray:
    return np.round(2 * np.log1p(counts))


def occurrences(lexicon: Lexicon, texts: list[str]) -> list[np.ndarray]:
    """How often each entry starts, ends, and lies inside one of `texts`, without being all of it."""
    codes, bounds = to_codes("".join(texts)), bounds_of(texts)
    starts, ends, entries = lexicon.find(codes, bounds).T
    is_bound = np.zeros(len(codes) + 1, bool)
    is_bound[bounds] = True
    first, last = is_bound[starts], is_bound[ends]
    return [
        np.bincount(entries[part], minlength=lexicon.size) for part in (first & ~last, last & ~first, ~first & ~last)
    ]


def vector_fields(name: str, vectors: Vectors, index: dict[str, int]) -> dict[str, np.ndarray]:
    """The main components as bytes, and each entry's row among them, or -1."""
    table = vectors.table / np.linalg.norm(vectors.table, axis=1, keepdims=True).clip(1e-6)
    table = (table - table.mean(0)) @ np.linalg.eigh(np.cov(table.T)).eigenvectors[:, -VECTOR_SIZE:]
    rows = np.full(len(index), -1, np.int32)
    for word, row in zip(default_folding().fold_all(vectors.words[::-1]), vectors.rows[::-1].tolist(), strict=True):
        if word in index:
            rows[index[word]] = row
    return {f"{name}_table": (table / table.std() * 4).round().astype(np.int8), f"{name}_rows": rows}


def word_features(data: Path, synonyms: Path, texts: list[str]) -> tuple[list[str], dict[str, np.ndarray]]:
    """The entries, sorted, and arrays with a row for each. `texts` is open text."""
    vectors = {"spacy": read_vectors("zh_core_web_md"), "synonyms": read_vectors(synonyms)}
    jieba, by_tag = jieba_entries(), defaultdict(list)
    for word, _, tag in jieba:
        by_tag[tag].append(word)
    lists = published_lists() | {name: each.words for name, each in vectors.items()} | {"jieba": [e[0] for e in jieba]}
    lists, texts = {name: folded(words) for name, words in lists.items()}, folded(texts)
    names = {name: folded(words) for name, words in gazetteers(data).items()}

    entries = {word for words in lists.values() for word in words if WORD.fullmatch(word)}
    counted = {"text": texts, "names": [word for name in COUNTED_LISTS for word in names[name]]}
    for name, least_counts in LEAST_COUNTS.items():
        entries.update(
            run for length, least in least_counts.items() for run in common_runs(counted[name], length, least)
        )
    words = sorted(entries)
    index = {word: row for row, word in enumerate(words)}
    lexicon = Lexicon.from_pairs(index.items(), len(words))

    def column(values: dict[str, float]) -> np.ndarray:
        filled, known = np.zeros(len(words)), [word for word in values if word in index]
        filled[[index[word] for word in known]] = [values[word] for word in known]
        return filled

    tags = [tag for tag, _ in Counter(entry[2] for entry in jieba).most_common(PARTS_OF_SPEECH)]
    members = [*lists.values(), *names.values(), *(folded(by_tag[tag]) for tag in tags)]
    columns = [column(dict.fromkeys(each, 1)) for each in members]
    columns.append(log_count(column({word: count for word, count, _ in jieba})))
    columns.append(log_count(column({word: 1e6 / rank for rank, word in enumerate(lists["spacy"], 1)})))
    columns.append(log_count(sum(occurrences(lexicon, texts))))
    for each in [*(names[name] for name in COUNTED_LISTS), lists["cedict words"]]:
        columns += map(log_count, occurrences(lexicon, each))
    fields = {"counts": np.stack([values.astype(np.int8) for values in columns])}
    for name, each in vectors.items():
        fields |= vector_fields(name, each, index)
    return words, fields
