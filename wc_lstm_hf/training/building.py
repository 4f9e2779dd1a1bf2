"""A new, untrained model with its tokenizer, from a corpus and a word list or vectors."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import torch

from ..corpora.text_files import FilePath
from ..corpora.vectors import Vectors, read_lexicon, read_vectors
from ..models.checkpoint_format import FIRST_ROW
from ..models.configuration_wc_lstm import WCLSTMConfig
from ..models.folding import default_folding
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.schemes import bio_labels
from ..models.tokenization_wc_lstm import WCLSTMTokenizer
from ..models.vocabulary import Vocabulary

Words = FilePath | Vectors | Sequence[str] | None
CharVectors = FilePath | Vectors | None


def check_settings(names: Iterable[str]) -> None:
    """A configuration keeps whatever keyword it is given, so a misspelt one would do nothing."""
    known = [field.name for field in fields(WCLSTMConfig)]
    for name in names:
        if name not in known:
            likely = get_close_matches(name, [*known, "lexicon", "char_vectors", "slots"], 1)
            raise TypeError(f"WCLSTMConfig has no field {name!r}." + "".join(f" Did you mean {n!r}?" for n in likely))


def as_vectors(lexicon: Words, char_vectors: CharVectors) -> tuple[Vectors | Sequence[str], Vectors | None]:
    """Read whichever is a file."""
    return (
        read_lexicon(lexicon) if isinstance(lexicon, str | os.PathLike) else lexicon or (),
        read_vectors(char_vectors) if isinstance(char_vectors, str | os.PathLike) else char_vectors,
    )


def build_model(
    texts: Iterable[str],
    types: Sequence[str],
    *,
    lexicon: Words = None,
    char_vectors: CharVectors = None,
    slots: int = 4,
    **settings: Any,
) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
    """
    Args:
        texts: The training texts, whose characters the model will know.
        types: The entity types, such as ["PER", "LOC"].
        lexicon: A word list, whose words get random vectors that are trained, or word vectors, which stay frozen
            unless `freeze_word_embeddings=False`. Either may be a file.
        char_vectors: Pretrained character vectors. The model knows their characters too.
        settings: Fields of `WCLSTMConfig`.
    """
    check_settings(settings)
    if isinstance(types, str) or any(name.startswith(("B-", "I-")) for name in types):
        raise ValueError(f"Expected a list of entity types, such as ['PER', 'LOC'], not {types!r}.")
    lexicon, char_vectors = as_vectors(lexicon, char_vectors)
    characters: dict[str, int] = {}
    if char_vectors is not None:
        for word, row in zip(default_folding().fold_all(char_vectors.words), char_vectors.rows.tolist(), strict=True):
            if len(word) == 1:
                characters.setdefault(word, row)
        if not characters:
            raise ValueError("The character vectors hold no single characters.")
        settings["char_embedding_size"] = char_vectors.table.shape[1]
    words: Any = lexicon
    rows = None
    if isinstance(lexicon, Vectors):
        words, rows = lexicon.words, lexicon.rows.tolist()
        settings = {"freeze_word_embeddings": True} | settings | {"word_embedding_size": lexicon.table.shape[1]}

    vocabulary = Vocabulary.build([*texts, *characters], words, rows, slots=slots)
    tokenizer = WCLSTMTokenizer(vocabulary)
    config = WCLSTMConfig(**tokenizer.config_fields(), **settings, id2label=dict(enumerate(bio_labels(types))))
    model = WCLSTMForTokenClassification(config)
    with torch.no_grad():
        if char_vectors is not None:
            pretrained = torch.tensor(char_vectors.table[list(characters.values())])
            model.wc_lstm.char_embeddings.weight[vocabulary.character_rows[list(map(ord, characters))]] = pretrained
        if isinstance(lexicon, Vectors) and model.wc_lstm.words:
            table = model.wc_lstm.words.embeddings.weight[FIRST_ROW:]
            table.copy_(torch.tensor(lexicon.table[: len(table)]))
    return model, tokenizer
