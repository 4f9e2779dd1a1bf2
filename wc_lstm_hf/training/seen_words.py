"""Training word vectors at a cost that does not grow with the lexicon."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from ..models.checkpoint_format import FIRST_ROW
from ..models.encoders import is_learning
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.tokenization_wc_lstm import WORD_INPUTS
from .encoding import Features


class SeenRows(nn.Module):
    """An embedding of which only `rows` are parameters. The other rows would never get a gradient."""

    whole: Tensor
    places: Tensor

    def __init__(self, whole: Tensor, rows: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(whole[rows])
        places = torch.full((len(whole),), -1, device=whole.device).index_put((rows,), torch.arange(len(rows)).to(rows))
        self.register_buffer("whole", whole, persistent=False)
        self.register_buffer("places", places, persistent=False)

    def forward(self, word_ids: Tensor) -> Tensor:
        places = self.places[word_ids]
        if is_learning(self):
            return nn.functional.embedding(places, self.weight)
        return torch.where(places.unsqueeze(-1) < 0, self.whole[word_ids], self.weight[places])


@contextmanager
def training_seen_words(model: WCLSTMForTokenClassification, dataset: Sequence[Features]) -> Iterator[None]:
    """Within this block the optimiser sees only the word vectors that `dataset` uses."""
    words = model.wc_lstm.words
    if words is None or model.config.freeze_word_embeddings:
        yield
        return
    embeddings = words.embeddings
    used = [np.arange(FIRST_ROW), *(np.ravel(features[name]) for features in dataset for name in WORD_INPUTS)]
    rows = torch.from_numpy(np.flatnonzero(np.bincount(np.concatenate(used)))).to(model.device)
    words.embeddings = seen = SeenRows(embeddings.weight.detach(), rows)  # type: ignore[assignment]
    try:
        yield
    finally:
        embeddings.weight.data = seen.whole.index_put((rows,), seen.weight.detach())
        words.embeddings = embeddings
