"""The features that a chunker knows: a hash table from template keys to rows of its weights."""

import numpy as np

from .kernels import kernel

UNKNOWN = 0  # the row of padding and of features that training did not keep; its weights stay zero
SPACE = -1  # in place of a row, for the white space between words


class FeatureIndex:
    """Key `keys[i]` has row `i + 1`."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = np.ascontiguousarray(keys, np.uint64)
        self._slots = _number(self.keys)[0]

    @classmethod
    def count(cls, keys: np.ndarray, min_count: int = 1) -> "FeatureIndex":
        """Keep the keys that occur at least `min_count` times, like `crf_learn -f`."""
        _, distinct, counts = _number(keys.ravel())
        return cls(distinct[counts >= min_count])

    def __len__(self) -> int:
        return len(self.keys) + 1

    def rows(self, keys: np.ndarray) -> np.ndarray:
        return _look_up(self._slots, self.keys, keys.ravel()).reshape(keys.shape)


@kernel
def _find_slot(slots: np.ndarray, known: np.ndarray, key: np.uint64) -> np.int64:
    """The slot that holds the row of `key`, or the free one where it belongs."""
    slot = np.int64(key >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot] != UNKNOWN and known[slots[slot] - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A table that is at most half full, the distinct keys in order of appearance, and their counts."""
    slots = np.zeros(1024, np.int32)
    known, counts, size = np.empty(len(keys), np.uint64), np.zeros(len(keys), np.int32), 0
    for key in keys:
        if 2 * size >= len(slots):
            slots = np.zeros(4 * len(slots), np.int32)
            for row in range(size):
                slots[_find_slot(slots, known, known[row])] = row + 1
        slot = _find_slot(slots, known, key)
        if slots[slot] == UNKNOWN:
            known[size] = key
            size += 1
            slots[slot] = size
        counts[slots[slot] - 1] += 1
    return slots, known[:size], counts[:size]


@kernel
def _look_up(slots: np.ndarray, known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = np.empty(len(keys), np.int32)
    for index, key in enumerate(keys):
        rows[index] = slots[_find_slot(slots, known, key)]
    return rows


@kernel
def sum_weights(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The [words, states] emissions of [words, templates] rows."""
    emissions = np.empty((len(rows), weights.shape[1]))
    for word in range(len(rows)):
        for state in range(weights.shape[1]):
            total = np.float32(0)
            for template in range(rows.shape[1]):
                total += weights[np.uint32(rows[word, template]), state]
            emissions[word, state] = total
    return emissions
