"""The features that a chunker knows: a hash table from template keys to rows of its weights, and its file."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .checkpoint_format import FORMAT_VERSION, check_format_version, check_same_checkpoint
from .kernels import kernel
from .pp_columns import Columns
from .pp_templates import Templates

UNKNOWN = 0  # the row of padding and of features that training did not keep; its weights stay zero
FEATURES_FILE = "features.safetensors"
# What a chunker was trained on, and so needs. Given less, it would be wrong without a sign of it.
SETTINGS = {
    "text": "raw text",
    "words": "words with the parts of speech of its training data",
    "marked": "words with their parts of speech and right boundaries",
    "columns": "the columns of its training data",
}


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


@dataclass(frozen=True)
class Featurizer:
    templates: Templates
    index: FeatureIndex
    setting: str = "text"

    def __post_init__(self) -> None:
        if self.setting not in SETTINGS:
            raise ValueError(f"setting must be one of {', '.join(SETTINGS)}, not {self.setting!r}.")

    @property
    def identity(self) -> str:
        return f"{zlib.crc32(self.index.keys.tobytes()):08x}"

    def rows(self, sentences: Sequence[Columns]) -> tuple[np.ndarray, np.ndarray]:
        """The [words, templates] rows of the weights, and the [sentences + 1] bounds of each sentence's words."""
        keys, bounds = self.templates.keys(sentences)
        return self.index.rows(keys), bounds

    def require(self, given: str) -> None:
        """Refuse input that says less than the training data did."""
        order = list(SETTINGS)
        if order.index(given) < order.index(self.setting):
            raise ValueError(
                f"This chunker needs {SETTINGS[self.setting]}. Give it a column file with `wc-lstm pp test`, "
                "or pass pos=, right_boundaries= or columns= to its tokenizer. For raw text, train with --setting text."
            )

    def save(self, path: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, "setting": self.setting, "templates": self.templates.lines}
        # Not save_file, which leaves a file that only its owner can read.
        path.write_bytes(save({"keys": self.index.keys}, {"featurizer": json.dumps(fields)}))

    @classmethod
    def load(cls, path: Path, config_file: Path | None = None) -> "Featurizer":
        """With a model's `config_file`, also check that these are the features of that model."""
        try:
            with safe_open(path, "numpy") as file:
                fields, keys = json.loads(file.metadata()["featurizer"]), file.get_tensor("keys")
            check_format_version(fields["format_version"])
            self = cls(Templates(fields["templates"]), FeatureIndex(keys), fields["setting"])
        except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
            raise OSError(f"{path} is truncated or damaged ({error}).") from error
        check_same_checkpoint(path, self.identity, config_file)
        return self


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
