"""A teacher's whole distribution over the tags of raw text, which teaches more than its best guess does."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from ..corpora.example import Example
from ..models.crf import CRF
from ..models.vocabulary import bounds_of


def unlabelled(text: str) -> Example:
    """What stands in a corpus for a text with soft labels."""
    return Example(text, (), ((0, len(text)),))


def _key(text: str) -> int:
    return hash(text.encode(errors="surrogatepass"))  # as strings, "no" and "潮" have the same bytes and hash


class SoftLabels:
    """The emissions stay in their files, which are not held open, as there may be thousands."""

    def __init__(self, transitions: np.ndarray, shards: Iterable[tuple[Sequence[str], np.memmap]]) -> None:
        """Each shard has texts, and their emissions in float16, end to end."""
        self.transitions, self.files, self.places = transitions, list[str](), dict[int, int]()
        for texts, emissions in shards:
            for text, start in zip(texts, bounds_of(texts).tolist(), strict=False):
                self.places[_key(text)] = len(self.files) << 32 | emissions.offset + start * emissions.strides[0]
            self.files.append(str(emissions.filename))

    def hand_over_transitions(self, crf: CRF) -> None:
        crf.transitions.requires_grad_(False).copy_(torch.from_numpy(np.nan_to_num(self.transitions, neginf=0)))

    def emissions(self, example: Example) -> np.ndarray:
        """[characters, states]. All NaN for an example with labels of its own."""
        shape = len(example.text), len(self.transitions) - 1
        if example != unlabelled(example.text) or (place := self.places.get(_key(example.text))) is None:
            return np.full(shape, np.nan, np.float16)
        file, offset = divmod(place, 1 << 32)
        return np.fromfile(self.files[file], np.float16, shape[0] * shape[1], offset=offset).reshape(shape)
