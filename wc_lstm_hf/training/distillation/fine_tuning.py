"""An encoder such as BERT, fine-tuned into a teacher."""

from collections.abc import Sequence
from pathlib import Path

from transformers import (
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    set_seed,
)

from ...checkpoints import WORK_FOLDER
from ...corpora.example import Example
from ...models.schemes import bio_labels
from ..encoding import UNKNOWN_LABEL, cut_example, encode_labels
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

    arguments = training_arguments(recipe, output / WORK_FOLDER, seed, device, chooses_epoch=False)
    lengths, collator = [len(item["labels"]) for item in dataset], DataCollatorForTokenClassification(tokenizer)
    RecipeTrainer(model, arguments, recipe, dataset, lengths, collator).train_or_resume(output.name, overwrite=True)
    tokenizer.save_pretrained(output)
    model.save_pretrained(output)
