"""The model and tokenizer with which a training run starts."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ..checkpoints import load_vocabulary, locate, read_config
from ..corpora.vectors import Vectors
from ..models.checkpoint_format import FIRST_ROW
from ..models.configuration_wc_lstm import WCLSTMConfig
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.schemes import bio_labels
from ..models.tokenization_wc_lstm import WCLSTMTokenizer
from ..pretrained import pretrained_path
from .building import build_model
from .model_card import Source
from .new_characters import with_new_characters
from .recipes import Recipe

logger = logging.getLogger(__name__)

CHARACTER_VECTORS_FILE = "character_vectors.safetensors"  # as they were before the encoder's pretraining
PAPER_VECTOR_SIZE = 50
SHAPE_FIELDS = ("strategy", "both_word_ends", "hidden_size", "char_embedding_size", "word_embedding_size")
INHERITED_FIELDS = ("both_word_ends", "hidden_size", "dropout", "word_dropout")
VECTOR_TERMS = "CC0, MIT and Apache-2.0"
BUNDLED_TERMS = {
    "start": f"made from {VECTOR_TERMS} resources and CC BY-SA text",
    "ner": "trained on research-only data",
    "pp": "see its card",
}


def bundled_vectors() -> tuple[Vectors, Vectors]:
    """The word and the character vectors behind the bundled start. Their first columns are their main components."""
    folder = Path(pretrained_path("start"))
    vocabulary = load_vocabulary(folder)
    pairs = vocabulary.lexicon.pairs()
    words = load_file(folder / "model.safetensors")["words.embeddings.weight"][FIRST_ROW:, :PAPER_VECTOR_SIZE]
    characters = load_file(folder / CHARACTER_VECTORS_FILE)["vectors"][FIRST_ROW:]
    return (
        Vectors(list(pairs), np.array(list(pairs.values())) - FIRST_ROW, words.astype(np.float32)),
        Vectors(list(vocabulary.characters), np.arange(len(characters)), characters.astype(np.float32)),
    )


def _misfits(folder: Path, recipe: Recipe, lexicon: object, char_vectors: object) -> str:
    """What is asked for that the weights in `folder` cannot give."""
    saved = read_config(folder)
    asked = {
        f"{name}={value}": value != saved.get(name) for name, value in recipe.config.items() if name in SHAPE_FIELDS
    }
    asked["a recipe that starts from vectors"] = recipe.from_vectors
    asked["other vectors"] = isinstance(lexicon, Vectors) or char_vectors is not None
    return " or ".join(name for name, misfits in asked.items() if misfits)


def find_start(
    start: str | Path | None, recipe: Recipe, lexicon: object = None, char_vectors: object = None
) -> Path | None:
    """The folder of a checkpoint that the user named, once it is clear that training can go on from it."""
    if start is None:
        return None
    folder = locate(start)
    if read_config(folder).get("model_type") != WCLSTMConfig.model_type:
        raise ValueError(f"{start} is not a WC-LSTM checkpoint.")
    if misfits := _misfits(folder, recipe, lexicon, char_vectors):
        raise ValueError(f"The weights in {start} do not go with {misfits}. Leave out one or the other.")
    return folder


def origin_of(start: str | Path | None, recipe: Recipe, lexicon: object = None, char_vectors: object = None) -> Source:
    """What a card says about the start."""
    folder = locate(start or "start")
    if _misfits(folder, recipe, lexicon, char_vectors):
        return Source("wc_lstm_hf vectors, where no others are listed", "initial embeddings", VECTOR_TERMS)
    if folder.parent == Path(pretrained_path()).parent:
        return Source(f"wc_lstm_hf {folder.name}", "starting checkpoint", BUNDLED_TERMS[folder.name])
    return Source(folder.resolve() if Path(str(start)).exists() else str(start), "starting checkpoint", "see its card")


def build_start(
    texts: Sequence[str],
    types: Sequence[str],
    recipe: Recipe,
    folder: Path | None,
    lexicon: Vectors | Sequence[str] | None,
    char_vectors: Vectors | None,
) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
    """The checkpoint in `folder`, or else the bundled encoder, or, where that does not fit, vectors alone."""
    start = folder or Path(pretrained_path("start"))
    if misfits := _misfits(start, recipe, lexicon, char_vectors):
        logger.info(f"Starting from vectors alone, as the bundled encoder does not go with {misfits}.")
        words, characters = bundled_vectors()
        settings = {name: read_config(start)[name] for name in INHERITED_FIELDS} | recipe.config
        words = lexicon if isinstance(lexicon, Vectors) else words
        model, tokenizer = build_model(texts, types, lexicon=words, char_vectors=char_vectors or characters, **settings)
    else:
        labels = dict(enumerate(bio_labels(types)))
        model = WCLSTMForTokenClassification.from_pretrained(start, id2label=labels, **recipe.config)
        model, tokenizer = with_new_characters(model, WCLSTMTokenizer.from_pretrained(start), texts)
    if lexicon is not None and not isinstance(lexicon, Vectors):
        tokenizer.add_words(lexicon)
    return model, tokenizer
