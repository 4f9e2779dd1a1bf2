"""The bundled lexicon and vectors, from openly licensed sources."""

import importlib.resources
from collections import defaultdict

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from wc_lstm_hf.corpora.vectors import Vectors, read_vectors
from wc_lstm_hf.models.folding import default_folding

from .teacher_states import TEACHER, principal_axes

LONGEST_WORD = 12
PROPER_NOUNS = ("nr", "nrfg", "nrt", "ns", "nt", "nz")  # jieba's people, places, organisations and other names


def reduce(table, dimensions):
    """Principal components, at a spread of 0.3 a value, between that of word2vec and of the LSTM's own states."""
    table = torch.nn.functional.normalize(torch.as_tensor(table), dim=1)
    reduced = (table - table.mean(0)) @ principal_axes(table, dimensions)
    return (reduced * 0.3 / reduced.std()).numpy()


def character_vectors(dimensions):
    vocabulary = AutoTokenizer.from_pretrained(TEACHER).get_vocab()
    fold = default_folding()
    characters = sorted((token for token in vocabulary if len(token) == 1), key=lambda c: (fold(c) != c, c))
    table = AutoModel.from_pretrained(TEACHER).get_input_embeddings().weight.detach()
    return Vectors(
        characters, np.arange(len(characters)), reduce(table[[vocabulary[c] for c in characters]], dimensions)
    )


def word_vectors(dimensions):
    """spaCy's words, and the names that only jieba knows. Those share the mean vector of their class and length."""
    spacy = read_vectors("zh_core_web_md")
    rows = {word: row for word, row in zip(spacy.words, spacy.rows.tolist(), strict=True) if len(word) <= LONGEST_WORD}
    table = list(reduce(spacy.table, dimensions))
    classes = defaultdict(list)
    for line in (importlib.resources.files("jieba") / "dict.txt").read_text(encoding="utf-8").splitlines():
        word, _, part_of_speech = line.split()
        if part_of_speech in PROPER_NOUNS and 1 < len(word) <= LONGEST_WORD:
            classes[part_of_speech, min(len(word), 4)].append(word)
    for _, words in sorted(classes.items()):
        if known := [table[rows[word]] for word in words if word in rows]:
            table.append(np.mean(known, 0))
            rows |= {word: len(table) - 1 for word in words if word not in rows}
    return Vectors(list(rows), np.array(list(rows.values())), np.stack(table))
