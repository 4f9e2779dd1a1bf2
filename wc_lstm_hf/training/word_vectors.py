"""Training the vectors of the words in a corpus, at a cost that does not grow with the lexicon."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from ..models.checkpoint_format import FIRST_ROW
from ..models.encoders import is_learning
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.vocabulary import WORD_INPUTS, Vocabulary
from ..tagging.batching import chunk_stream
from .recipes import Recipe

# For the start's table of bytes. A word gets few steps, so they are larger than the encoder's. Its change is often
# left out, or the model would not learn what to do with the words that the corpus lacks.
BOOST, CHANGE_DROPOUT = 2.5, 0.3
ROWS_A_SENTENCE = 2000  # of a batch: the optimiser steps every trained row, and should not outweigh the LSTMs


def _make_dense(parameter: Tensor) -> None:
    """The optimiser needs a dense gradient, but only one a step, and not one for each lookup."""
    parameter.grad = parameter.grad.to_dense() if parameter.grad is not None else None


class ChangedRows(nn.Module):
    """A fixed table, and a trained change to each of its `rows`."""

    table: Tensor
    scale: Tensor
    places: Tensor

    def __init__(self, table: Tensor, scale: Tensor, rows: Tensor, boost: float, dropout: float) -> None:
        super().__init__()
        self.rows, self.boost, self.dropout = rows, boost, dropout
        self.changes = nn.Parameter(scale.new_zeros(len(rows) + 1, len(scale)))  # the first is for all other words
        self.changes.register_post_accumulate_grad_hook(_make_dense)
        places = rows.new_zeros(len(table)).index_put((rows,), torch.arange(1, len(rows) + 1).to(rows))
        for name, values in {"table": table, "scale": scale, "places": places}.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, word_ids: Tensor) -> Tensor:
        places = self.places[word_ids]
        if self.dropout and is_learning(self):
            places = places * (torch.rand_like(places, dtype=torch.float32) >= self.dropout)
        changes = nn.functional.embedding(places, self.changes, padding_idx=0, sparse=True)
        return (nn.functional.embedding(word_ids, self.table) * self.scale).add(changes, alpha=self.boost)

    @torch.no_grad()
    def merged(self) -> Tensor:
        rows = self.rows.to(self.table.device)
        values = self(rows) / self.scale
        values = values if self.table.is_floating_point() else values.round().clamp(-127, 127)
        return self.table.index_put((rows,), values.to(self.table.dtype))


def _counts(vocabulary: Vocabulary, texts: Iterable[str], rows: int) -> np.ndarray:
    inputs = (vocabulary.encode(chunk, mark_gaps=True) for chunk in chunk_stream(texts, 100_000))
    ids = (each[name].clip(min=0).ravel() for each in inputs for name in WORD_INPUTS)
    return sum((np.bincount(each, minlength=rows) for each in ids), np.zeros(rows, np.int64))


@contextmanager
def training_seen_words(
    model: WCLSTMForTokenClassification, vocabulary: Vocabulary, texts: Iterable[str], recipe: Recipe
) -> Iterator[bool]:
    """Within this block the optimiser sees only the vectors of the words in `texts`. Yields whether any are trained.

    A table of bytes is frozen to other training loops. Here it is trained, unless the recipe itself freezes it.
    """
    words, config = model.wc_lstm.words, model.config
    frozen = recipe.config.get("freeze_word_embeddings") if config.quantized_words else config.freeze_word_embeddings
    if words is None or frozen:
        yield False
        return
    embeddings, table = words.embeddings, words.embeddings.weight.detach()
    counts = _counts(vocabulary, texts, len(table))
    if config.quantized_words:
        counts[:FIRST_ROW] = 0
        rows = np.argsort(-counts, stable=True)[: min((counts > 0).sum(), ROWS_A_SENTENCE * (recipe.batch_size or 1))]
        scale, boost, dropout = embeddings.scale, BOOST, CHANGE_DROPOUT
    else:
        counts[:FIRST_ROW] = 1
        rows, scale, boost, dropout = np.flatnonzero(counts), table.new_ones(table.shape[1]), 1.0, 0.0
    words.embeddings = changed = ChangedRows(table, scale, torch.from_numpy(rows).to(table.device), boost, dropout)
    try:
        yield True
    finally:
        embeddings.weight.data = changed.merged()
        words.embeddings = embeddings.to(changed.table.device)
