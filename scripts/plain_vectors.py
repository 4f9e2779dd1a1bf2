"""Build the bundled word and character vectors, from which a model of another shape than the start's begins.

python -m scripts.plain_vectors
"""

from collections import defaultdict

import numpy as np
import torch
from safetensors.numpy import save
from transformers import AutoModel, AutoTokenizer

from wc_lstm_hf import build_model
from wc_lstm_hf.corpora.vectors import Vectors, read_vectors
from wc_lstm_hf.models.folding import default_folding
from wc_lstm_hf.training.start import PAPER_VECTOR_SIZE, VECTORS_FILE

from .teacher import BERT
from .word_lists import jieba_entries

LONGEST_WORD = 12
PROPER_NOUNS = ("nr", "nrfg", "nrt", "ns", "nt", "nz")  # jieba's people, places, organisations and other names


def reduce(table: np.ndarray | torch.Tensor, dimensions: int) -> np.ndarray:
    """Principal components, at a spread of 0.3 a value, between that of word2vec and of the LSTM's own states."""
    table = torch.nn.functional.normalize(torch.as_tensor(table), dim=1)
    axes = torch.linalg.eigh(torch.cov(table.T.double())).eigenvectors.flip(1)[:, :dimensions].float()
    reduced = (table - table.mean(0)) @ axes
    return (reduced * 0.3 / reduced.std()).numpy()


def character_vectors(dimensions: int) -> Vectors:
    vocabulary = AutoTokenizer.from_pretrained(BERT).get_vocab()
    fold = default_folding()
    characters = sorted((token for token in vocabulary if len(token) == 1), key=lambda c: (fold(c) != c, c))
    table = AutoModel.from_pretrained(BERT).get_input_embeddings().weight.detach()
    return Vectors(
        characters, np.arange(len(characters)), reduce(table[[vocabulary[c] for c in characters]], dimensions)
    )


def word_vectors(dimensions: int) -> Vectors:
    """spaCy's words, and the names that only jieba knows. Those share the mean vector of their class and length."""
    spacy = read_vectors("zh_core_web_md")
    rows = {word: row for word, row in zip(spacy.words, spacy.rows.tolist(), strict=True) if len(word) <= LONGEST_WORD}
    table = list(reduce(spacy.table, dimensions))
    classes = defaultdict(list)
    for word, _, part_of_speech in jieba_entries():
        if part_of_speech in PROPER_NOUNS and 1 < len(word) <= LONGEST_WORD:
            classes[part_of_speech, min(len(word), 4)].append(word)
    for _, words in sorted(classes.items()):
        if known := [table[rows[word]] for word in words if word in rows]:
            table.append(np.mean(known, 0))
            rows |= {word: len(table) - 1 for word in words if word not in rows}
    return Vectors(list(rows), np.array(list(rows.values())), np.stack(table))


if __name__ == "__main__":
    model, tokenizer = build_model([], [], lexicon=word_vectors(64), char_vectors=character_vectors(80))
    tables = {"words": model.wc_lstm.words.embeddings, "characters": model.wc_lstm.char_embeddings}
    vectors = {name: table.weight.detach()[:, :PAPER_VECTOR_SIZE].half().numpy() for name, table in tables.items()}
    VECTORS_FILE.parent.mkdir(exist_ok=True)
    VECTORS_FILE.write_bytes(save(vectors))
    tokenizer.vocabulary.save(VECTORS_FILE.parent)
