"""Training batches with almost no padding."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch.utils.data import Sampler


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
        yield from random.permutation(order[:whole].reshape(-1, self.batch_size)).flatten().tolist()
        yield from order[whole:].tolist()
