"""The chunker's tokenizer: one token a word, with the features that the templates find at each."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Encoding, Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

from .pp_columns import Columns, build_columns, segment, tag_word
from .pp_features import FEATURES_FILE, SPACE, UNKNOWN, FeatureIndex, Featurizer
from .pp_templates import Templates, default_templates

PAD, WORD = "[PAD]", "[WORD]"
ANNOTATIONS = {"pos": "words", "right_boundaries": "marked", "columns": "columns"}  # and the setting that each makes


class PPChunkerTokenizer(TokenizersBackend):
    """Gives `input_ids` and `attention_mask` [length], and `feature_ids` [length, templates].

    It takes raw text, or words with `is_split_into_words=True`. These keywords, one value for each text, say more:
    `pos`, the parts of speech; `right_boundaries`, the positions of the words that a person marked as ends of phrases;
    `columns`, all the columns of a CRF++ file.

    All that the model knows of a word is in `feature_ids`. Every input id is that of the unknown token, for which the
    pipeline copies its `word` from the caller's text. A run of white space is a token that the model skips.
    """

    _auto_class = "AutoTokenizer"
    _tokenizer: Any
    vocab_files_names = {"features_file": FEATURES_FILE, "model_config_file": "config.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask", "feature_ids"]  # noqa: RUF012

    def __init__(
        self,
        featurizer: Featurizer | None = None,
        features_file: str | None = None,
        model_config_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        if featurizer is None:
            if features_file is None:
                raise OSError(f"{kwargs.get('name_or_path', 'The checkpoint')} lacks {FEATURES_FILE}.")
            featurizer = Featurizer.load(Path(features_file), Path(model_config_file) if model_config_file else None)
        self.featurizer = featurizer
        # The backend sees only the shape of a text, "Www W Ww", from which it works out offsets and word ids.
        self._tokenizer = Tokenizer(models.WordPiece({PAD: 0, WORD: 1}, unk_token=WORD))
        self._tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("Ww*"), "isolated")
        self._tokenizer.decoder = decoders.Fuse()
        kwargs.pop("tokenizer_file", None)
        super().__init__(**kwargs | {"pad_token": PAD, "unk_token": WORD})

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        return kwargs  # the backend is always the same, so there is nothing to convert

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

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:  # type: ignore[override]
        if text_pair is not None:
            raise ValueError("PPChunkerTokenizer takes single texts, not pairs.")
        tensor_type, split = kwargs.pop("return_tensors", None), kwargs.get("is_split_into_words", False)
        batched = isinstance(text, list | tuple) and (not split or (bool(text) and not isinstance(text[0], str)))
        samples = list(text) if batched else [text]
        given = {name: value for name in ANNOTATIONS if (value := kwargs.pop(name, None)) is not None}
        self.featurizer.require(["text", *map(ANNOTATIONS.__getitem__, given)][-1])
        if batched and any(len(values) != len(samples) for values in given.values()):
            raise ValueError(f"There are {len(samples)} texts, so {' and '.join(given)} need one entry for each.")
        if not samples:
            return BatchEncoding({name: [] for name in self.model_input_names})

        notes = [{name: v[index] if batched else v for name, v in given.items()} for index in range(len(samples))]
        shapes, features = zip(
            *(self._read(sample, **n) for sample, n in zip(samples, notes, strict=True)), strict=True
        )
        batch = super()._encode_plus(list(shapes), **kwargs)
        owners = batch.get("overflow_to_sample_mapping", range(len(samples)))
        rows = [_align(features[owner], each) for owner, each in zip(owners, batch.encodings or (), strict=True)]
        as_arrays = tensor_type is not None and len({row.shape for row in rows}) == 1
        batch["feature_ids"] = rows if as_arrays else [row.tolist() for row in rows]
        if as_arrays and "offset_mapping" in batch and not len(rows[0]):  # the pipeline pads on three axes
            batch["offset_mapping"] = [np.zeros((0, 2), np.int64)] * len(rows)
        if tensor_type is None and not batched and "overflow_to_sample_mapping" not in batch:
            return BatchEncoding({name: values[0] for name, values in batch.items()}, batch.encodings)
        return batch.convert_to_tensors(tensor_type)

    def _read(
        self,
        sample: str | Sequence[str],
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
        features = np.full((len(is_word), rows.shape[1]), SPACE, np.int64)
        features[np.array(is_word, bool)] = rows
        return shape, features

    def _pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        length = len(encoded_inputs["input_ids"])
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        if "feature_ids" in padded:
            filler = [[UNKNOWN] * len(self.featurizer.templates.unigrams)] * (len(padded["input_ids"]) - length)
            on_left = (kwargs.get("padding_side") or self.padding_side) == "left"
            padded["feature_ids"] = [*filler, *padded["feature_ids"]] if on_left else [*padded["feature_ids"], *filler]
        return padded

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        path = Path(save_directory, f"{filename_prefix}-{FEATURES_FILE}" if filename_prefix else FEATURES_FILE)
        self.featurizer.save(path)
        return (*file_names, str(path))


def _align(features: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Cut and pad a text's features as its tokens were. To the backend, every token is a word."""
    aligned = np.full((len(encoding), features.shape[1]), UNKNOWN, features.dtype)
    aligned[np.array(encoding.attention_mask, bool)] = features[
        [word for word in encoding.word_ids if word is not None]
    ]
    return aligned
