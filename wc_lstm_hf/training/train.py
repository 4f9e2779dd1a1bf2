"""A whole training run: examples in, a checkpoint with its card out."""

import logging
import random
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from transformers import set_seed

from ..checkpoints import DICTIONARY_FILE, quiet_transformers, read_config
from ..corpora.example import Example
from ..corpora.vectors import Vectors
from ..tagging.tagger import Tagger
from . import run_folder
from .encoding import collate, encode_examples
from .evaluation import listed
from .kept_types import KEEPING_SHARE, mark_kept_types
from .model_card import Source, write_model_card
from .pieces import cut_example
from .recipes import RECIPES, Recipe
from .scores import Scores, score_spans
from .seen_words import training_seen_words
from .starting import build_start, find_start, origin_of
from .trainer import RecipeTrainer, training_arguments

logger = logging.getLogger(__name__)

CARD_FIELDS = (
    *("strategy", "both_word_ends", "hidden_size", "dropout", "word_dropout"),
    *("freeze_char_embeddings", "freeze_word_embeddings"),
)


def types_in(examples: Sequence[Example]) -> list[str]:
    return sorted({span.label for example in examples for span in example.spans})


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Nine tenths to train on and a tenth to choose on, the same whatever the run's seed."""
    pieces = [piece for example in examples for piece in cut_example(example)]
    if len(pieces) < 10:
        raise ValueError(f"{len(pieces)} sentences are too few to hold some out. Name a dev set with --dev.")
    chosen = set(random.Random(0).sample(range(len(pieces)), len(pieces) // 10))
    logger.info(f"No dev set was given: holding out {len(chosen):,} of {len(pieces):,} sentences.")
    return [piece for index, piece in enumerate(pieces) if index not in chosen], [pieces[i] for i in sorted(chosen)]


def score(tagger: Tagger, gold: Sequence[Example], seen: Sequence[Example] | None = None) -> Scores:
    return score_spans(gold, tagger.spans([example.text for example in gold]), seen)


def check_types(types: list[str], dev: Sequence[Example]) -> None:
    if not types:
        raise ValueError("The training data marks no entity.")
    if not set(types_in(dev)) & set(types):
        raise ValueError(
            f"The dev set marks {listed(types_in(dev)) or 'no entity'} and the training data {listed(types)}, "
            "so the dev set cannot tell a good epoch from a bad one. --label-map renames types."
        )
    if unknown := set(types_in(dev)) - set(types):
        logger.warning(f"The dev set has {listed(unknown)}, which the training data lacks.")


@quiet_transformers()
def train(
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
    output: str | Path,
    *,
    recipe: Recipe = RECIPES["default"],
    start: str | Path | None = None,
    keep_types: bool = True,
    lexicon: Vectors | Sequence[str] | None = None,
    char_vectors: Vectors | None = None,
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
    sources: Sequence[Source] = (),
    origin: Source | None = None,
) -> Scores:
    """Train, save the epoch that is best on `dev` in `output`, and return its dev scores. A killed run resumes.

    Args:
        start: A checkpoint to go on from. By default the bundled encoder, or vectors alone where it does not fit.
        keep_types: Whether `start` keeps the types that `examples` never mark.
        lexicon: Words to add to the lexicon, or word vectors to replace it.
        sources: What the card says about the data.
        origin: What it says about the start, if `start` is only a stage on the way.
    """
    output = Path(output)
    run_folder.check_output(output, overwrite)
    if dev is None:
        examples, dev = hold_out(examples)
    types = types_in(examples)
    check_types(types, dev)
    pieces = [piece for example in examples for piece in cut_example(example)]
    recipe = recipe.sized_for(len(pieces), sum(len(piece.text) for piece in pieces))
    arguments = training_arguments(recipe, output / run_folder.WORK_FOLDER, seed, device)

    folder = find_start(start, recipe, lexicon, char_vectors)
    known = (read_config(folder).get("head_types") or []) if folder and keep_types else []
    if folder and (kept := [name for name in known if name not in types]):
        logger.info(f"The data never marks {listed(kept)}: {start} labels them, so as to keep them. See --drop-types.")
        pieces = mark_kept_types(pieces, Tagger.from_pretrained(folder, engine="torch"), kept)
        recipe = replace(recipe, encoder_share=min(recipe.encoder_share, KEEPING_SHARE))
        unmarked = tuple(name for name in kept if name not in types_in(dev))
        dev = [replace(example, unlabelled_types=(*example.unlabelled_types, *unmarked)) for example in dev]
    set_seed(seed)
    texts, types = [piece.text for piece in pieces], list(dict.fromkeys([*known, *types]))
    model, tokenizer = build_start(texts, types, recipe, folder, lexicon, char_vectors)
    dataset = encode_examples(pieces, tokenizer.vocabulary, model.labels)

    weights = (values.numpy().tobytes() for values in model.state_dict().values())
    run = run_folder.fingerprint([recipe, seed, pieces, dev, tokenizer.vocabulary.lexicon.text, *weights])
    with arguments.main_process_first():
        if arguments.should_save:
            run_folder.claim(output, run, overwrite)
    if resumed := run_folder.last_checkpoint(output):
        logger.info(f"Resuming from {resumed}.")
    logger.info(f"Training on {len(pieces):,} sentences for {recipe.epochs} epochs: {listed(types)}.")

    def dev_scores() -> Scores:
        return score(Tagger.from_model(model, tokenizer), dev)

    with training_seen_words(model, dataset):
        trainer = RecipeTrainer(model, arguments, recipe, dataset, collate, lambda: dev_scores().f1)
        trainer.train(resumed)
    scores = dev_scores()

    def save(staged: Path) -> None:
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        if folder and (folder / DICTIONARY_FILE).exists():
            shutil.copyfile(folder / DICTIONARY_FILE, staged / DICTIONARY_FILE)
        settings = {name: value for name, value in asdict(recipe).items() if name != "config"} | {"seed": seed}
        settings |= {"bfloat16": arguments.bf16} | {name: getattr(model.config, name) for name in CARD_FIELDS}
        data = list(sources or [Source("Training data", f"{len(pieces):,} sentences")])
        data.append(origin or origin_of(start, recipe, lexicon, char_vectors))
        write_model_card(
            staged,
            name=str(output.resolve()),
            config=model.config,
            data=data,
            settings=settings,
            scores={"dev": scores},
        )

    trainer.accelerator.wait_for_everyone()
    if arguments.should_save:
        run_folder.finish(output, save)
    return scores
