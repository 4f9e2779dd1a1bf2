"""The lexicon-aware tokenizer: one token a character, with the words that end and start at each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tokenizers import pre_tokenizers

from .checkpoint_format import FIRST_ROW, UNKNOWN_ROW
from .folding import to_codes
from .tokenization_base import PAD, ExtraInputsTokenizer, Prepared, Sample
from .vocabulary import LEXICON_FILE, NEVER_KNOWN, VOCABULARY_FILE, WORD_INPUTS, Vocabulary, bounds_of

if TYPE_CHECKING:  # as remote code in a folder, transformers 5.4 loads only the modules that are named here
    from .kernels import kernel  # noqa: F401
    from .lexicon import Lexicon  # noqa: F401

UNKNOWN = "[UNK]"
INSIDE_WORD = "inside_word"
# Look-alikes and lone surrogates have no ids of their own, and lie outside these common blocks.
UNCOMMON = re.compile("[^\0-\u2e7f\u3000-\ud7ff\ufb00-\uffff]")


class WCLSTMTokenizer(ExtraInputsTokenizer):
    """Gives `input_ids` and `attention_mask` [length], and `forward_word_ids` and `backward_word_ids` [length, slots].

    With `is_split_into_words=True` it adds `inside_word` [length], 1 for each character of a word but the first. By
    that the model tells the rest of a labelled word from text whose labels are unknown.

    Words match across gaps, such as the spaces in 王 小 明. The model skips those, by their word ids of -1.

    Characters that fold alike keep ids of their own, because the pipeline spells its `word` from ids. The model maps
    them to one embedding row.
    """

    vocab_files_names = {  # noqa: RUF012
        "vocabulary_file": VOCABULARY_FILE,
        "lexicon_file": LEXICON_FILE,
        "model_config_file": "config.json",  # only read, to notice another model's vocabulary
    }
    model_input_names = ["input_ids", "attention_mask", *WORD_INPUTS]  # noqa: RUF012

    def __init__(self, vocabulary: Vocabulary, **kwargs: Any) -> None:
        self.vocabulary = vocabulary
        super().__init__([*vocabulary.characters, *self._variants()], UNKNOWN, pre_tokenizers.FixedLength(1), **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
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

    def add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        tokens = new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens]
        if any(str(token) not in (PAD, UNKNOWN) for token in tokens):
            raise ValueError("Every token is one character. To add words to the lexicon, call add_words.")
        return super().add_tokens(new_tokens, special_tokens)

    @property
    def extra_inputs(self) -> dict[str, tuple[int, ...]]:
        return {**dict.fromkeys(WORD_INPUTS, (self.vocabulary.slots,)), INSIDE_WORD: (), "inner_tags": (-1,)}

    def read(self, samples: Sequence[Sample], options: dict[str, Any], batched: bool) -> Prepared:
        texts = [sample if isinstance(sample, str) else "".join(sample) for sample in samples]
        inputs, bounds = self.vocabulary.encode(texts, mark_gaps=True), bounds_of(texts)
        del inputs["input_ids"]  # those are rows, which have lost the spelling
        if options.get("is_split_into_words"):
            inside_word = np.ones(bounds[-1] + 1, np.int64)
            inside_word[bounds_of([word for words in samples for word in words])] = 0
            inputs[INSIDE_WORD] = inside_word[:-1]
        return Prepared(list(map(self._respelled, samples)), inputs, bounds)

    def _respelled(self, sample: Sample) -> Any:
        return UNCOMMON.sub(self._stand_in, sample) if isinstance(sample, str) else list(map(self._respelled, sample))

    def _stand_in(self, match: re.Match[str]) -> str:
        return NEVER_KNOWN if "\ud800" <= match[0] <= "\udfff" else self.vocabulary.stand_ins.get(match[0], match[0])

    def tokens_in(self, word: str) -> int:
        return len(word)

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> Any:
        files = self.vocabulary.save(Path(save_directory), f"{filename_prefix}-" if filename_prefix else "")
        return tuple(map(str, files))


WCLSTMTokenizer.register_for_auto_class("AutoTokenizer")
