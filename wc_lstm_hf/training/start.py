"""What a training run starts from: a checkpoint, the bundled encoder, or vectors alone."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from ..checkpoints import locate, read_config
from ..corpora.example import Example
from ..corpora.vectors import Vectors
from ..models.checkpoint_format import FIRST_ROW, UNKNOWN_ROW
from ..models.configuration_wc_lstm import WCLSTMConfig
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.schemes import Span, bio_labels, lies_inside, outer_first
from ..models.tokenization_wc_lstm import WCLSTMTokenizer
from ..models.vocabulary import LEXICON_FILE, VOCABULARY_FILE, Vocabulary
from ..pretrained import BUNDLED, PACKAGED, pretrained_path
from ..tagging.tagger import Tagger
from .building import CharVectors, Words, as_vectors, build_model, check_settings
from .model_card import Source
from .recipes import Recipe

logger = logging.getLogger(__name__)

VECTORS_FILE = PACKAGED / "vectors" / "vectors.safetensors"
PAPER_VECTOR_SIZE = 50
SHAPE_FIELDS = (
    *("strategy", "both_word_ends", "quantized_words"),
    *("char_embedding_size", "word_embedding_size", "projection_size", "hidden_size"),
)
FROM_VECTORS = {"both_word_ends": True, "hidden_size": 192, "dropout": 0.3, "word_dropout": 0.05}
VECTOR_TERMS = "CC0, MIT and Apache-2.0"
BUNDLED_TERMS = "made from openly licensed data, some of it CC BY-SA"
LEAST_COUNT = 2  # a character that occurs once stays unknown, and teaches the model what to do with unknown ones
MARKING_BATCH = 2000


@dataclass(frozen=True)
class Start:
    folder: Path | None  # the checkpoint whose weights are taken. With none, the LSTMs are untrained
    settings: Mapping[str, Any]  # fields of `WCLSTMConfig`
    source: Source  # what a card says about it
    types: Sequence[str] = ()  # those of the checkpoint's that the new model keeps
    lexicon: Vectors | Sequence[str] = ()
    char_vectors: Vectors | None = None
    enclosing_types: Sequence[str] = ()  # those of `types` inside which the checkpoint finds entities
    identifiers: Sequence[str] = ()  # the types that patterns find beside the checkpoint's, if it keeps those

    def build(
        self, characters: Counter[str], types: Sequence[str], enclosing_types: Collection[str] = ()
    ) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
        """The model and the tokenizer for a corpus with these characters and types."""
        types = list(dict.fromkeys([*self.types, *types]))
        if self.folder:
            labels = dict(enumerate(bio_labels(types)))
            model = WCLSTMForTokenClassification.from_pretrained(self.folder, id2label=labels, **self.settings)
            model, tokenizer = _with_new_characters(model, WCLSTMTokenizer.from_pretrained(self.folder), characters)
        else:
            words, letters = bundled_vectors()
            words, letters = self.lexicon if isinstance(self.lexicon, Vectors) else words, self.char_vectors or letters
            model, tokenizer = build_model(characters, types, lexicon=words, char_vectors=letters, **self.settings)
        if self.lexicon and not isinstance(self.lexicon, Vectors):
            tokenizer.add_words(self.lexicon)
        model.nest([name for name in types if name in enclosing_types or name in self.enclosing_types])
        return model, tokenizer

    def marking(self, kept: Collection[str], examples: Iterable[Example], is_flat: bool = True) -> Iterator[Example]:
        """Add the entities of the `kept` types that the checkpoint finds outside the corpus's own spans.

        Training would otherwise take each of them for an O, and unlearn the type. A nested checkpoint also adds them
        inside those spans and, if the corpus `is_flat`, its inner entities of every type that it has learned.
        """

        def is_wanted(span: Span, marked: Iterable[Span]) -> bool:
            around = [own for own in marked if own.start < span.end and span.start < own.end]
            fits = all(own.label in self.enclosing_types and lies_inside(span, own) for own in around)
            return fits and (span.label in kept or (is_flat and bool(around) and span.label in self.types))

        tagger, examples = Tagger.from_pretrained(str(self.folder), engine="torch"), iter(examples)
        while batch := list(islice(examples, MARKING_BATCH)):
            tagged = tagger.spans((example.text for example in batch), nested=bool(self.enclosing_types))
            for example, predicted in zip(batch, tagged, strict=True):
                spans = [*example.spans, *(span for span in predicted if is_wanted(span, example.spans))]
                unlabelled = tuple(name for name in example.unlabelled_types if name not in kept)
                yield replace(example, spans=tuple(sorted(spans, key=outer_first)), unlabelled_types=unlabelled)


def resolve_start(
    name: str | Path | None,
    recipe: Recipe,
    *,
    revision: str | None = None,
    keep_types: bool = True,
    lexicon: Words = None,
    char_vectors: CharVectors = None,
) -> Start:
    """The checkpoint `name`, or else the bundled encoder, or, where that does not fit, vectors alone."""
    check_settings(recipe.config)
    if revision and name is None:
        raise ValueError("--revision pins the checkpoint that --from names, and none is named.")
    lexicon, char_vectors = as_vectors(lexicon, char_vectors)
    folder = Path(pretrained_path("start")) if name is None else locate(name, revision=revision)
    if (fields := read_config(folder))["model_type"] != WCLSTMConfig.model_type:
        raise ValueError(f"{name} is not a WC-LSTM checkpoint.")
    saved = WCLSTMConfig(**fields)

    shape = {field: value for field, value in recipe.config.items() if field in SHAPE_FIELDS}
    asked = {f"{field}={value}": value != getattr(saved, field) for field, value in shape.items()}
    asked["a recipe that starts from vectors"] = recipe.from_vectors
    asked["other vectors"] = isinstance(lexicon, Vectors) or char_vectors is not None
    if not (misfits := " or ".join(wish for wish, misfits in asked.items() if misfits)):
        types, enclosing = (saved.head_types or (), saved.enclosing_types or ()) if keep_types else ((), ())
        identifiers = (saved.identifiers or ()) if keep_types else ()
        return Start(folder, recipe.config, _source(name, folder), types, lexicon, None, enclosing, identifiers)
    if name is not None:
        raise ValueError(f"The weights in {name} do not go with {misfits}. Leave out one or the other.")
    logger.info(f"Starting from vectors alone, as the bundled encoder does not go with {misfits}.")
    source = Source("wc_lstm_hf vectors, where no others are listed", "initial embeddings", VECTOR_TERMS)
    return Start(None, FROM_VECTORS | recipe.config, source, (), lexicon, char_vectors)


def _source(name: str | Path | None, folder: Path) -> Source:
    if folder.name in BUNDLED and folder == Path(pretrained_path(folder.name)):
        return Source(f"wc_lstm_hf {folder.name}", "starting checkpoint", BUNDLED_TERMS)
    return Source(folder.resolve() if Path(str(name)).exists() else str(name), "starting checkpoint", "see its card")


def bundled_vectors() -> tuple[Vectors, Vectors]:
    """Word and character vectors of the paper's size, for a model of any shape."""
    vocabulary = Vocabulary.load(VECTORS_FILE.with_name(VOCABULARY_FILE), VECTORS_FILE.with_name(LEXICON_FILE))
    pairs = vocabulary.lexicon.pairs()
    tables = {name: table[FIRST_ROW:].astype(np.float32) for name, table in load_file(VECTORS_FILE).items()}
    return (
        Vectors(list(pairs), np.array(list(pairs.values())) - FIRST_ROW, tables["words"]),
        Vectors(list(vocabulary.characters), np.arange(len(vocabulary.characters)), tables["characters"]),
    )


def _with_new_characters(
    model: WCLSTMForTokenClassification, tokenizer: WCLSTMTokenizer, characters: Counter[str]
) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
    """Add rows for the characters that the checkpoint lacks, such as those of chemistry.

    Each new vector lies near the unknown character's, and far enough from the others to be told apart frozen.
    Rare characters to which the checkpoint gives one and the same vector are moved apart likewise.
    """
    old, counts = tokenizer.vocabulary, Counter[str]()
    for character, count in characters.items():
        counts[old.folding(character)] += count
    learned = dict.fromkeys(character for character, count in counts.items() if count >= LEAST_COUNT)
    new, table = old.with_characters(learned), model.wc_lstm.char_embeddings.weight.detach()
    _, vectors, sharers = table.unique(dim=0, return_inverse=True, return_counts=True)
    is_shared, spread = (sharers[vectors] > 1).tolist(), table.std() / 2
    alike = [row for row, character in enumerate(old.characters, FIRST_ROW) if is_shared[row] and character in learned]
    table[alike] += torch.randn(len(alike), table.shape[1]) * spread
    if not (added := len(new.characters) - len(old.characters)):
        return model, tokenizer
    logger.info(f"Adding {added:,} characters that the starting checkpoint lacks.")
    rows = table[UNKNOWN_ROW] + torch.randn(added, table.shape[1]) * spread
    return with_character_table(model, new, torch.cat([table, rows]))


def with_character_table(
    model: WCLSTMForTokenClassification, vocabulary: Vocabulary, table: torch.Tensor
) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
    """A copy of `model` for the characters of `vocabulary`, whose vectors are in `table`."""
    tokenizer = WCLSTMTokenizer(vocabulary)
    resized = WCLSTMForTokenClassification(WCLSTMConfig(**model.config.to_dict() | tokenizer.config_fields()))
    own = {name: resized.get_buffer(name) for name in ("wc_lstm.char_rows", "signature")}
    resized.load_state_dict(model.state_dict() | own | {"wc_lstm.char_embeddings.weight": table})
    return resized, tokenizer
