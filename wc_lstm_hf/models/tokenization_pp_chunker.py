"""The chunker's tokenizer: one token a word, with the features that the templates find at each."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tokenizers import Regex, pre_tokenizers

from .checkpoint_format import SKIPPED
from .pp_columns import Columns, build_columns, segment, tag_word
from .pp_features import FEATURES_FILE, FeatureIndex, Featurizer
from .pp_templates import Templates, default_templates
from .tokenization_base import ExtraInputsTokenizer, Prepared, Sample

if TYPE_CHECKING:  # as remote code in a folder, transformers 5.4 loads only the modules that are named here
    from .folding import Folding  # noqa: F401
    from .kernels import kernel  # noqa: F401

ANNOTATIONS = {"pos": "words", "right_boundaries": "marked", "columns": "columns"}  # and the setting that each makes


class PPChunkerTokenizer(ExtraInputsTokenizer):
    """Gives `input_ids` and `attention_mask` [length], and `feature_ids` [length, templates].

    It takes raw text, or words with `is_split_into_words=True`. These keywords, one value for each text, say more:
    `pos`, the parts of speech; `right_boundaries`, the positions of the words that a person marked as ends of phrases;
    `columns`, all the columns of a CRF++ file.

    All that the model knows of a word is in `feature_ids`. Every input id is that of the unknown token, for which the
    pipeline copies its `word` from the caller's text. A run of white space is a token that the model skips.
    """

    vocab_files_names = {"features_file": FEATURES_FILE, "model_config_file": "config.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask", "feature_ids"]  # noqa: RUF012

    def __init__(self, featurizer: Featurizer, **kwargs: Any) -> None:
        self.featurizer = featurizer
        # The backend sees only the shape of a text, "Www W Ww", from which it works out offsets and word ids.
        super().__init__([], "[WORD]", pre_tokenizers.Split(Regex("Ww*"), "isolated"), **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        features, config = (kwargs.pop(name, None) for name in cls.vocab_files_names)
        if features is None:
            raise OSError(f"{kwargs.get('name_or_path', 'The checkpoint')} lacks {FEATURES_FILE}.")
        return kwargs | {"featurizer": Featurizer.load(Path(features), config and Path(config))}

    @classmethod
    def from_corpus(
        cls,
        sentences: Iterable[str | Columns],
        templates: Iterable[str] | None = None,
        freq: int = 1,
        setting: str = "text",
    ) -> "PPChunkerTokenizer":
        """Know the features that occur at least `freq` times in `sentences`, each a text or the result of `columns`."""
        parsed = default_templates("context") if templates is None else Templates(templates)
        keys, _ = parsed.keys([cls.columns(each) if isinstance(each, str) else each for each in sentences])
        return cls(Featurizer(parsed, FeatureIndex.count(keys, freq), setting))

    @staticmethod
    def columns(
        text: str | Sequence[str], pos: Sequence[str] | None = None, right_boundaries: Collection[int] | None = None
    ) -> Columns:
        """The columns of a text or of a list of words. The first five are those of the paper's Table 2."""
        if isinstance(text, str):
            words, found, _ = segment(text)
            return build_columns(words, found if pos is None else pos, right_boundaries)
        return build_columns(text, list(map(tag_word, text)) if pos is None else pos, right_boundaries)

    def config_fields(self) -> dict[str, Any]:
        """What a model must know of this tokenizer: `PPChunkerConfig(**tokenizer.config_fields(), ...)`."""
        return {
            "feature_count": len(self.featurizer.index),
            "transitions": self.featurizer.templates.transitions,
            "vocabulary_id": self.featurizer.identity,
        }

    @property
    def extra_inputs(self) -> dict[str, tuple[int, ...]]:
        return {"feature_ids": (len(self.featurizer.templates.unigrams),)}

    def read(self, samples: Sequence[Sample], options: dict[str, Any], batched: bool) -> Prepared:
        given = {name: value for name in ANNOTATIONS if (value := options.pop(name, None)) is not None}
        self.featurizer.require(["text", *map(ANNOTATIONS.__getitem__, given)][-1])
        if batched and any(len(values) != len(samples) for values in given.values()):
            raise ValueError(f"There are {len(samples)} texts, so {' and '.join(given)} need one entry for each.")
        shapes, features = [], []
        for index, sample in enumerate(samples):
            notes = {name: values[index] if batched else values for name, values in given.items()}
            shape, rows = self._read_one(sample, **notes)
            shapes.append(shape)
            features.append(rows)
        return Prepared(shapes, {"feature_ids": np.concatenate(features)}, np.cumsum([0, *map(len, features)]))

    def _read_one(
        self,
        sample: Sample,
        pos: Sequence[str] | None = None,
        right_boundaries: Collection[int] | None = None,
        columns: Columns | None = None,
    ) -> tuple[str | list[str], np.ndarray]:
        """The shape that the backend reads in place of `sample`, and the features [tokens, templates]."""
        shape: str | list[str]
        if isinstance(sample, str):
            words, found, offsets = segment(sample)
            columns = columns or build_columns(words, found if pos is None else pos, right_boundaries)
            starts = {start for start, _ in offsets}
            edges = sorted({0, len(sample), *starts, *(end for _, end in offsets)})
            is_word = [edge in starts for edge in edges[:-1]]
            shape = "".join("W".ljust(length, "w") for length in np.diff(edges).tolist())
        else:
            columns = columns or self.columns(sample, pos, right_boundaries)
            is_word, shape = [True] * len(sample), ["W".ljust(len(word), "w") for word in sample]
        rows, _ = self.featurizer.rows([columns])
        if len(rows) != sum(is_word):
            raise ValueError(f"There are {sum(is_word)} words, but the columns have {len(rows)} rows.")
        features = np.full((len(is_word), rows.shape[1]), SKIPPED, np.int64)
        features[np.array(is_word, bool)] = rows
        return shape, features

    def tokens_in(self, word: str) -> int:
        return 1

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> Any:
        path = Path(save_directory, f"{filename_prefix}-{FEATURES_FILE}" if filename_prefix else FEATURES_FILE)
        self.featurizer.save(path)
        return (str(path),)


PPChunkerTokenizer.register_for_auto_class("AutoTokenizer")
