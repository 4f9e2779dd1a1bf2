"""An encoder such as BERT, fine-tuned into a teacher."""

from collections.abc import Sequence
from pathlib import Path

from transformers import (
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    set_seed,
)

from ...corpora.example import Example
from ...models.schemes import bio_labels
from .. import run_folder
from ..encoding import UNKNOWN_LABEL, encode_labels
from ..pieces import cut_example
from ..recipes import Recipe
from ..trainer import RecipeTrainer, training_arguments
from .teacher import load_tokenizer
from .windows import cut_windows


def fine_tune(
    encoder: str,
    examples: Sequence[Example],
    types: Sequence[str],
    output: Path,
    recipe: Recipe,
    seed: int,
    device: str,
) -> None:
    """Save the last epoch in `output`. A killed run resumes."""
    set_seed(seed)
    labels = bio_labels(types)
    label_ids = {label: index for index, label in enumerate(labels)}
    tokenizer = load_tokenizer(encoder)
    model = AutoModelForTokenClassification.from_pretrained(
        encoder, id2label=dict(enumerate(labels)), label2id=label_ids
    )

    pieces = [piece for example in examples for piece in cut_example(example)]
    by_character = [encode_labels(piece, label_ids) for piece in pieces]
    dataset = []
    for owner, input_ids, units in cut_windows([piece.text for piece in pieces], model, tokenizer):
        by_token = [UNKNOWN_LABEL] * len(input_ids)
        for token, start, _ in units:
            label = int(by_character[owner][start])
            # Unlike the CRF, a token classifier cannot learn "O or an unmarked type", so it learns nothing there.
            by_token[token] = UNKNOWN_LABEL if label == 0 and pieces[owner].unlabelled_types else label
        if set(by_token) != {UNKNOWN_LABEL}:
            dataset.append({"input_ids": input_ids, "labels": by_token})

    run_folder.claim(output, run=output.name, overwrite=True)
    arguments = training_arguments(recipe, output / run_folder.WORK_FOLDER, seed, device, chooses_epoch=False)
    trainer = RecipeTrainer(model, arguments, recipe, dataset, DataCollatorForTokenClassification(tokenizer))
    trainer.train(run_folder.last_checkpoint(output))

    def save(staged: Path) -> None:
        model.save_pretrained(staged)
        tokenizer.save_pretrained(staged)

    run_folder.finish(output, save)
