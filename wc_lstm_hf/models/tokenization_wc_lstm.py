"""The lexicon-aware tokenizer: one token a character, with the words that end and start at each."""

import gc
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer, decoders, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend

from .checkpoint_format import FIRST_ROW, UNKNOWN_ROW
from .folding import to_codes
from .vocabulary import LEXICON_FILE, NEVER_KNOWN, VOCABULARY_FILE, WORD_INPUTS, Vocabulary, bounds_of

PAD, UNKNOWN = "[PAD]", "[UNK]"
SURROGATE = re.compile("[\ud800-\udfff]")


def _without_surrogates(text: Any) -> Any:
    if isinstance(text, list | tuple):
        return [_without_surrogates(item) for item in text]
    return SURROGATE.sub(NEVER_KNOWN, text) if isinstance(text, str) else text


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


class WCLSTMTokenizer(TokenizersBackend):
    """Gives `input_ids` and `attention_mask` [length], and `forward_word_ids` and `backward_word_ids` [length, slots].

    Characters that fold alike keep ids of their own, because the pipeline spells its `word` from ids. The model maps
    them to one embedding row.
    """

    _auto_class = "AutoTokenizer"
    _tokenizer: Any
    vocab_files_names = {  # noqa: RUF012
        "vocabulary_file": VOCABULARY_FILE,
        "lexicon_file": LEXICON_FILE,
        "model_config_file": "config.json",  # only read, to notice another model's vocabulary
    }
    model_input_names = ["input_ids", "attention_mask", *WORD_INPUTS]  # noqa: RUF012

    def __init__(self, vocabulary: Vocabulary, **kwargs: Any) -> None:
        self.vocabulary = vocabulary

        tokens = [PAD, UNKNOWN, *vocabulary.characters, *self._variants()]
        # WordPiece, because only there does the pipeline take each character for a word of its own.
        self._tokenizer = Tokenizer(models.WordPiece({t: index for index, t in enumerate(tokens)}, unk_token=UNKNOWN))
        self._tokenizer.pre_tokenizer = pre_tokenizers.FixedLength(1)
        self._tokenizer.decoder = decoders.Fuse()
        kwargs.pop("tokenizer_file", None)
        super().__init__(**kwargs | {"pad_token": PAD, "unk_token": UNKNOWN, "split_special_tokens": True})

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        """Load here, as `from_pretrained` replaces an OSError of `__init__` with one that names no file."""
        vocabulary, lexicon, config = (kwargs.pop(name, None) for name in cls.vocab_files_names)
        if vocabulary is None or lexicon is None:
            missing = LEXICON_FILE if vocabulary else VOCABULARY_FILE
            raise OSError(f"{kwargs.get('name_or_path', 'The checkpoint')} lacks {missing}.")
        return kwargs | {"vocabulary": Vocabulary.load(Path(vocabulary), Path(lexicon), config and Path(config))}

    @classmethod
    def from_corpus(cls, texts: Iterable[str], words: Sequence[str] = (), slots: int = 4) -> "WCLSTMTokenizer":
        """Know the characters of `texts`, and give each of `words` a row of its own."""
        return cls(Vocabulary.build(texts, words, slots=slots))

    def add_words(self, words: Iterable[str]) -> None:
        """Extend the lexicon. The model stays as it is."""
        self.vocabulary = self.vocabulary.with_words(words)

    def _variants(self) -> dict[str, int]:
        """The characters that fold to a known one, with its row."""
        sources = self.vocabulary.folding.sources
        rows = self.vocabulary.character_rows[to_codes(sources)].tolist()
        return {source: row for source, row in zip(sources, rows, strict=True) if row != UNKNOWN_ROW}

    def config_fields(self) -> dict[str, Any]:
        """What a model must know of this tokenizer: `WCLSTMConfig(**tokenizer.config_fields(), ...)`."""
        return {
            "char_vocab_size": FIRST_ROW + len(self.vocabulary.characters),
            "word_vocab_size": self.vocabulary.lexicon.size,
            "variant_rows": " ".join(map(str, self._variants().values())),
            "vocabulary_id": self.vocabulary.identity,
        }

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return "".join(tokens)  # the pipeline passes source text, whose lone surrogates the Rust decoder rejects

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        if any(str(token) not in (PAD, UNKNOWN) for token in new_tokens):
            raise ValueError("Every token is one character. To add words to the lexicon, call add_words.")
        return super()._add_tokens(new_tokens, special_tokens)

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:  # type: ignore[override]
        if text_pair is not None:
            raise ValueError("WCLSTMTokenizer takes single texts, not pairs.")
        tensor_type, split = kwargs.pop("return_tensors", None), kwargs.get("is_split_into_words", False)
        batched = isinstance(text, list | tuple) and (not split or (bool(text) and not isinstance(text[0], str)))
        samples = list(text) if batched else [text]
        if not samples:
            return BatchEncoding({name: [] for name in self.model_input_names})
        kwargs["split_special_tokens"] = True
        batch = super()._encode_plus(_without_surrogates(samples), **kwargs)

        texts = ["".join(sample) for sample in samples] if split else samples
        bounds = bounds_of(texts)
        words = self.vocabulary.word_rows(to_codes("".join(texts)), bounds)
        owners = batch.get("overflow_to_sample_mapping", range(len(samples)))
        rows = [
            self._align(words[:, bounds[owner] : bounds[owner + 1]], encoding, samples[owner])
            for owner, encoding in zip(owners, batch.encodings or (), strict=True)
        ]
        if tensor_type is None or len({row.shape for row in rows}) > 1:
            with _collector_paused():
                for direction, name in enumerate(WORD_INPUTS):
                    batch[name] = [row[direction].tolist() for row in rows]
        else:
            batch.update({name: [row[direction] for row in rows] for direction, name in enumerate(WORD_INPUTS)})
            if "offset_mapping" in batch and not len(rows[0][0]):  # the pipeline pads on three axes, blank text too
                batch["offset_mapping"] = [np.zeros((0, 2), np.int64)] * len(rows)
        if tensor_type is None and not batched and "overflow_to_sample_mapping" not in batch:
            return BatchEncoding({name: values[0] for name, values in batch.items()}, batch.encodings)
        return batch.convert_to_tensors(tensor_type)

    @staticmethod
    def _align(words: np.ndarray, encoding: Encoding, sample: str | Sequence[str]) -> np.ndarray:
        """Cut and pad a text's words [2, characters, slots] as its characters were."""
        if len(encoding) == words.shape[1] and all(encoding.attention_mask):
            return words
        mask = np.array(encoding.attention_mask, bool)
        aligned = np.zeros((2, len(mask), words.shape[2]), words.dtype)
        if mask.any():
            first = int(mask.argmax())
            start = encoding.offsets[first][0]
            if not isinstance(sample, str):  # offsets count from the start of each word
                start += sum(map(len, sample[: encoding.token_to_word(first)]))
            aligned[:, mask] = words[:, start : start + mask.sum()]
        return aligned

    def _pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        length = len(encoded_inputs["input_ids"])
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        filler = [[0] * self.vocabulary.slots] * (len(padded["input_ids"]) - length)
        on_left = (kwargs.get("padding_side") or self.padding_side) == "left"
        for name in padded.keys() & WORD_INPUTS:
            padded[name] = [*filler, *padded[name]] if on_left else [*padded[name], *filler]
        return padded

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        files = self.vocabulary.save(Path(save_directory), f"{filename_prefix}-" if filename_prefix else "")
        return (*file_names, *map(str, files))
