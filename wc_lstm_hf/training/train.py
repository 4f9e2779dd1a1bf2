"""A whole training run: a corpus in, a checkpoint with its card out."""

import logging
import os
import random
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from transformers import set_seed

from ..checkpoints import DICTIONARY_FILE, WORK_FOLDER, check_output, quiet_transformers, writing
from ..corpora.example import Example
from ..corpora.loading import Corpus, read_corpus
from ..corpora.problems import other_spellings
from ..tagging.rules.identifiers import uncontested
from ..tagging.tagger import Tagger
from .building import CharVectors, Words
from .encoding import Pieces, collate, cut_examples, encode_examples
from .evaluation import listed, score, types_in
from .model_card import Source, write_model_card
from .recipes import Recipe, as_recipe
from .run_folder import fingerprint
from .scores import Scores
from .soft_labels import SoftLabels
from .start import Start, resolve_start
from .trainer import RecipeTrainer, training_arguments
from .word_vectors import training_seen_words

logger = logging.getLogger(__name__)

KEEPING_SHARE = 0.04  # of the learning rate for the encoder, which new types alone would pull away from the kept ones
CARD_FIELDS = ("strategy", "both_word_ends", "hidden_size", "dropout", "word_dropout", "freeze_char_embeddings")


def train(
    corpus: Corpus,
    dev: "Corpus | None",
    output: str | Path,
    *,
    recipe: Recipe | str = "default",
    start: str | Path | None = None,
    revision: str | None = None,
    keep_types: bool = True,
    lexicon: Words = None,
    char_vectors: CharVectors = None,
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
    sources: Sequence[Source] = (),
) -> Scores:
    """Train, save the epoch that is best on `dev` in `output`, and return its dev scores. A killed run resumes.

    Args:
        corpus: What `load_corpus` returns, a path, or a list of examples.
        dev: The same, or None to hold out a tenth of `corpus`.
        recipe: A `Recipe`, or the name of one.
        start: A checkpoint to go on from. By default the bundled encoder, or vectors alone where it does not fit.
        revision: That of `start` on the Hub.
        keep_types: Whether `start` keeps the types that `corpus` never marks.
        lexicon: Words to add to the lexicon, or word vectors to replace it. Either may be a file.
        char_vectors: Character vectors to start from, or their file.
        overwrite: Replace a model that is in `output`. Other files are never replaced.
        sources: What the card says about the data.
    """
    recipe, output = as_recipe(recipe), Path(output)
    check_output(output, overwrite, paths_among(corpus, dev, lexicon, char_vectors, *sources))
    origin = resolve_start(
        start, recipe, revision=revision, keep_types=keep_types, lexicon=lexicon, char_vectors=char_vectors
    )
    return train_from(origin, *read_splits(corpus, dev), output, recipe, seed, device, overwrite, sources)


def paths_among(*inputs: object) -> list[Path]:
    names = (each.name if isinstance(each, Source) else each for each in inputs)
    return [Path(name) for name in names if isinstance(name, str | os.PathLike)]


def read_splits(corpus: Corpus, dev: "Corpus | None") -> tuple[list[Example], list[Example]]:
    """The examples to train on and those to choose on, once it is clear that the two go together."""
    examples = read_corpus(corpus)
    examples, dev = hold_out(examples) if dev is None else (examples, read_corpus(dev))
    types, dev_types = types_in(examples), types_in(dev)
    if not types:
        raise ValueError("The training data marks no entity.")
    if not set(dev_types) & set(types):
        raise ValueError(
            f"The dev set marks {listed(dev_types) or 'no entity'} and the training data {listed(types)}, "
            "so the dev set cannot tell a good epoch from a bad one. --label-map renames types."
        )
    if unknown := set(dev_types) - set(types):
        logger.warning(f"The dev set has {listed(unknown)}, which the training data lacks.")
    return examples, dev


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Nine tenths to train on and a tenth to choose on, the same whatever the run's seed."""
    pieces = list(cut_examples(examples))
    if len(pieces) < 10:
        raise ValueError(f"{len(pieces)} sentences are too few to hold some out. Name a dev set with --dev.")
    chosen = set(random.Random(0).sample(range(len(pieces)), len(pieces) // 10))
    logger.info(f"No dev set was given: holding out {len(chosen):,} of {len(pieces):,} sentences.")
    return [piece for index, piece in enumerate(pieces) if index not in chosen], [pieces[i] for i in sorted(chosen)]


def check_spelling(kept: Sequence[str], types: Sequence[str]) -> None:
    """A model with both PER and per would have to guess which of the two a name is."""
    if renames := [f"{name}={known}" for known, name in other_spellings(types, kept) if known in kept]:
        raise ValueError(
            "The data and the checkpoint spell the same types differently. "
            f"Pass --label-map {','.join(renames)}, or --drop-types."
        )


@quiet_transformers()
def train_from(
    start: Start,
    examples: Iterable[Example],
    dev: Sequence[Example],
    output: Path,
    recipe: Recipe,
    seed: int,
    device: str,
    overwrite: bool,
    sources: Sequence[Source] = (),
    soft_labels: SoftLabels | None = None,
) -> Scores:
    """`train`, with its arguments resolved. `examples` are read once, and need not fit in memory.

    `soft_labels`, for the examples that are wholly unlabelled, must have the model's states.
    """
    check_output(output, overwrite, [start.folder])
    pieces = Pieces(examples)
    recipe = recipe.sized_for(len(pieces))
    if not start.folder:  # an untrained encoder has nothing to lose
        recipe = replace(recipe, encoder_share=1.0)
    arguments = training_arguments(recipe, output / WORK_FOLDER, seed, device)
    identifiers = uncontested(start.identifiers, pieces)
    kept, is_flat = [name for name in start.types if name not in pieces.types], not pieces.enclosing_types
    if keeps_nesting := is_flat and start.enclosing_types:
        logger.info("The data marks no nested entity: the start labels them, to keep them. See --nested, --drop-types.")
    if kept:
        check_spelling(kept, pieces.types)
        logger.info(f"The data never marks {listed(kept)}: the start labels them, to keep them. See --drop-types.")
        if len(kept) == len(start.types):
            recipe = replace(recipe, encoder_share=min(recipe.encoder_share, KEEPING_SHARE))
        unmarked = sorted(set(kept) - set(types_in(dev)))
        dev = [replace(example, unlabelled_types=(*example.unlabelled_types, *unmarked)) for example in dev]
    if kept or keeps_nesting:
        pieces = Pieces(start.marking(kept, pieces, is_flat))
    set_seed(seed)
    model, tokenizer = start.build(pieces.characters, pieces.types, pieces.enclosing_types)
    model.config.identifiers = identifiers or None
    if soft_labels:
        soft_labels.hand_over_transitions(model.crf)
    vocabulary, labels = tokenizer.vocabulary, model.labels
    weights = (values.numpy().tobytes() for values in model.state_dict().values())
    run = fingerprint(chain([recipe, seed, pieces.checksum, dev, vocabulary.lexicon.text], weights))

    def batch_of(examples: Sequence[Example]) -> dict:
        batch = encode_examples(examples, vocabulary, labels, nested=model.heads > 1)
        if soft_labels:
            for features, example in zip(batch, examples, strict=True):
                features["teacher_emissions"] = soft_labels.emissions(example)
        return collate(batch)

    def dev_scores() -> Scores:
        return score(Tagger.from_model(model, tokenizer), dev)

    logger.info(f"Training on {len(pieces):,} sentences for {recipe.epochs} epochs: {listed(model.config.head_types)}.")
    with training_seen_words(model, vocabulary, (piece.text for piece in pieces), recipe) as trains_words:
        trainer = RecipeTrainer(model, arguments, recipe, pieces, pieces.lengths, batch_of, lambda: dev_scores().f1)
        trainer.train_or_resume(run, overwrite)
    scores = dev_scores()
    if not arguments.should_save:
        return scores

    settings = {name: value for name, value in asdict(recipe).items() if name != "config"} | {"seed": seed}
    settings |= {"bfloat16": arguments.bf16} | {name: getattr(model.config, name) for name in CARD_FIELDS}
    settings["freeze_word_embeddings"] = not trains_words
    data = [*(sources or [Source("Training data", f"{len(pieces):,} sentences")]), start.source]
    with writing(output) as staged:
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        if start.folder and (start.folder / DICTIONARY_FILE).exists():
            shutil.copyfile(start.folder / DICTIONARY_FILE, staged / DICTIONARY_FILE)
        name = str(output.resolve())
        write_model_card(staged, name=name, config=model.config, data=data, settings=settings, scores={"dev": scores})
    shutil.rmtree(output / WORK_FOLDER)
    if not scores.correct:
        logger.warning("The model finds none of the dev set's entities. Try more epochs, or another learning rate.")
    return scores
