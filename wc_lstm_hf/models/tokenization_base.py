"""What both tokenizers share: inputs of their own, which are cut, padded and returned as the tokens are."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

PAD = "[PAD]"

Sample = str | Sequence[str]  # a text, or its words


class Prepared(NamedTuple):
    """What a tokenizer makes of some samples, before any is cut or padded."""

    samples: list[Any]  # what the Rust backend reads in their place
    inputs: dict[str, np.ndarray]  # a row for each token of the concatenated samples
    bounds: np.ndarray  # where each sample's rows start, and where the last one's end


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Two small lists a character set off collections that cost more than all the tokenizing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _padded(values: np.ndarray, before: int, width: int) -> np.ndarray:
    if len(values) == width:
        return values
    padded = np.zeros((width, *values.shape[1:]), values.dtype)
    padded[before : before + len(values)] = values
    return padded


def _is_words(sample: Any) -> bool:
    return isinstance(sample, list | tuple) and all(isinstance(word, str) for word in sample)


class ExtraInputsTokenizer(TokenizersBackend):
    """The backend gives ids, offsets and word ids. A subclass adds `extra_inputs`, for which 0 is padding.

    It also has `save_vocabulary`, and reads those files back in `convert_to_native_format`: of an OSError in
    `__init__`, `from_pretrained` would make one that names no file.
    """

    def __init__(
        self, tokens: Sequence[str], unknown: str, splitter: pre_tokenizers.PreTokenizer, **kwargs: Any
    ) -> None:
        ids = {token: index for index, token in enumerate([PAD, unknown, *tokens])}
        # WordPiece, because only there does the pipeline take each token for a word of its own.
        backend = Tokenizer(models.WordPiece(ids, unk_token=unknown))
        backend.pre_tokenizer, backend.decoder = splitter, decoders.Fuse()
        kwargs.update(tokenizer_object=backend, pad_token=PAD, unk_token=unknown, split_special_tokens=True)
        super().__init__(**kwargs)

    @property
    def extra_inputs(self) -> dict[str, tuple[int, ...]]:
        """The shape that each has at one token."""
        raise NotImplementedError

    def read(self, samples: Sequence[Sample], options: dict[str, Any], batched: bool) -> Prepared:
        """Takes the keywords that only this tokenizer knows out of `options`."""
        raise NotImplementedError

    def tokens_in(self, word: str) -> int:
        raise NotImplementedError

    @_collector_paused()
    def __call__(self, text: Any = None, text_pair: Any = None, **options: Any) -> BatchEncoding:
        if text_pair is not None or options.get("text_target") is not None:
            raise ValueError(f"{type(self).__name__} takes single texts, not pairs.")
        tensor_type, split = options.pop("return_tensors", None), options.get("is_split_into_words", False)
        batched = isinstance(text, list | tuple) and (not split or (bool(text) and not isinstance(text[0], str)))
        samples = list(text) if batched else [text]
        if not all(_is_words(sample) if split else isinstance(sample, str) for sample in samples):
            raise ValueError("Expected a string, a list of words with is_split_into_words=True, or a list of those.")
        if not samples:
            return BatchEncoding({name: [] for name in self.model_input_names})

        prepared = self.read(samples, options, batched)
        batch = super().__call__(prepared.samples, **options | {"split_special_tokens": True})
        encodings, bounds = batch.encodings or [], prepared.bounds.tolist()
        owners = batch.get("overflow_to_sample_mapping", range(len(samples)))
        windows = [
            self._window(encoding, samples[owner], bounds[owner], bounds[owner + 1])
            for owner, encoding in zip(owners, encodings, strict=True)
        ]
        for name, values in prepared.inputs.items():
            rows = [_padded(values[kept], before, width) for kept, before, width in windows]
            batch[name] = [row.tolist() for row in rows] if tensor_type is None else rows

        if tensor_type is None and not batched and "overflow_to_sample_mapping" not in batch:
            return BatchEncoding({name: values[0] for name, values in batch.items()}, encodings)
        if tensor_type is not None and "offset_mapping" in batch and not any(map(len, encodings)):
            batch["offset_mapping"] = [np.zeros((0, 2), np.int64)] * len(encodings)  # the pipeline pads on three axes
        return batch.convert_to_tensors(tensor_type)

    def _window(self, encoding: Any, sample: Sample, start: int, end: int) -> tuple[slice, int, int]:
        """Which of the sample's rows the encoding kept, how much padding precedes them, and its whole width."""
        if len(encoding) == end - start:
            return slice(start, end), 0, end - start
        mask = encoding.attention_mask
        if not any(mask):
            return slice(0), 0, len(mask)
        before = mask.index(1)
        word = encoding.token_to_word(before)
        if isinstance(sample, str):  # to the backend, each token of a text is a word
            start += word
        else:  # offsets count from the start of each word
            start += sum(map(self.tokens_in, sample[:word])) + encoding.token_to_chars(before)[0]
        return slice(start, start + sum(mask)), before, len(mask)

    # The stock two would go past `__call__`, straight to the backend.
    def encode(self, text: Any, text_pair: Any = None, **options: Any) -> Any:
        return self(text, text_pair, **options)["input_ids"]

    def tokenize(self, text: str, pair: str | None = None, **options: Any) -> list[str]:  # type: ignore[override]
        return self(text, pair, **options).tokens()

    def pad(  # type: ignore[override]
        self, encoded_inputs: Any, padding: Any = True, max_length: int | None = None, **options: Any
    ) -> BatchEncoding:
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            names = dict.fromkeys(chain.from_iterable(encoded_inputs))
            columns = {name: [row.get(name) for row in encoded_inputs] for name in names}
        if not len(ids := columns.get("input_ids", ())):
            return super().pad(encoded_inputs, padding, max_length, **options)
        extras = {name: columns.pop(name) for name in self.extra_inputs if name in columns}
        batch = super().pad(columns, padding, max_length, **options)

        batched, padded = isinstance(ids[0], list | tuple) or np.ndim(ids[0]) > 0, batch["input_ids"]
        widths = list(map(len, padded)) if batched else [len(padded)]
        on_left = (options.get("padding_side") or self.padding_side) == "left"
        for name, column in extras.items():
            rows: Any = []
            for values, width in zip(column if batched else [column], widths, strict=True):
                if values is None and name not in self.model_input_names:  # in a dataset of both texts and words
                    values = []
                values = np.asarray(values, np.int64).reshape(len(values), *self.extra_inputs[name])
                rows.append(_padded(values, on_left * (width - len(values)), width))
            rows = [row.tolist() for row in rows] if isinstance(padded, list) else rows
            batch[name] = rows if batched else rows[0]
        if isinstance(padded, list):
            return batch
        return batch.convert_to_tensors("np" if isinstance(padded, np.ndarray) else "pt")

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike,
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        **options: Any,
    ) -> tuple[str, ...]:
        folder = Path(save_directory)
        folder.mkdir(parents=True, exist_ok=True)
        *files, backend_file = super().save_pretrained(str(folder), legacy_format, filename_prefix)
        os.remove(backend_file)  # tokenizer.json would load as a plain tokenizer, without the extra inputs
        files += self.save_vocabulary(str(folder), filename_prefix)
        if push_to_hub:
            self.push_to_hub(options.pop("repo_id", folder.name), **options)
        return tuple(files)
