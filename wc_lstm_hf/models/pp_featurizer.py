"""All that a chunker's tokenizer knows: templates, features, and what input they were made from."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from .checkpoint_format import FORMAT_VERSION, check_format_version
from .pp_features import FeatureIndex
from .pp_templates import Columns, Templates

FEATURES_FILE = "features.safetensors"
# What a chunker was trained on, and so needs. Given less, it would be wrong without a sign of it.
SETTINGS = {
    "text": "raw text",
    "words": "words with the parts of speech of its training data",
    "marked": "words with their parts of speech and right boundaries",
    "columns": "the columns of its training data",
}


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
        save_file({"keys": self.index.keys}, path, {"featurizer": json.dumps(fields)})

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
        if config_file and json.loads(config_file.read_bytes()).get("vocabulary_id") not in (None, self.identity):
            raise OSError(f"{path} and {config_file} come from different checkpoints.")
        return self
