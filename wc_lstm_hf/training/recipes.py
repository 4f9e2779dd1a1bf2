"""Training settings as data."""

import math
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """
    Args:
        epochs: By default 8, and up to 50 for a tiny corpus.
        batch_size: Sentences a step, over all processes. By default 32, or 16 for fewer than 2,000 sentences.
        encoder_share: The part of the learning rate that pretrained layers below the head get.
        optimizer: "adamw" warms up and then falls linearly to 0. "sgd" follows the paper: the loss is summed over the
            batch, and the learning rate falls by `decay` each epoch.
        adversarial: Also train on each batch with the LSTMs' input moved along its loss gradient, by this root mean
            square a value. A step then takes up to twice as long. 0 is off.
        bfloat16: Use mixed precision where the hardware has it.
        from_vectors: Start from vectors alone, with an untrained LSTM.
        config: Fields of `WCLSTMConfig`.
        clipping: The largest norm of a step's gradient. 0 is no limit.
    """

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 1e-2
    encoder_share: float = 0.2
    optimizer: str = "adamw"
    decay: float = 0.0
    adversarial: float = 0.02
    bfloat16: bool = True
    from_vectors: bool = False
    config: dict[str, Any] = field(default_factory=dict)
    clipping: float = 5.0

    def __post_init__(self) -> None:
        if self.optimizer not in ("adamw", "sgd"):
            raise ValueError(f"optimizer must be 'adamw' or 'sgd', not {self.optimizer!r}.")
        for name in ("epochs", "batch_size", "learning_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be a number above 0, not {value}.")
        for name in ("encoder_share", "decay", "adversarial", "clipping"):
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise ValueError(f"{name} must be a number from 0 up, not {value}.")

    def sized_for(self, sentences: int) -> "Recipe":
        batch_size = self.batch_size or (32 if sentences >= 2000 else 16)
        epochs = self.epochs or round(min(max(500 * batch_size / sentences, 8), 50))
        return replace(self, epochs=epochs, batch_size=batch_size)


PAPER_MODEL = {
    "both_word_ends": False,
    "hidden_size": 100,
    "dropout": 0.5,
    "word_dropout": 0.0,
    "freeze_word_embeddings": False,
}
PLAIN = Recipe(encoder_share=1.0, adversarial=0.0)  # one learning rate, and one pass a step
PAPER_ADAMW = replace(PLAIN, epochs=20, learning_rate=0.01, from_vectors=True, config=PAPER_MODEL)
# The paper clips nothing. This limit only tames the first steps: unlike AdamW, SGD is slowed by one that always binds.
PAPER = replace(PAPER_ADAMW, epochs=30, batch_size=8, learning_rate=0.015, optimizer="sgd", decay=0.05, clipping=100.0)
RECIPES = {
    "default": Recipe(),
    "paper": PAPER,
    "paper-large": replace(PAPER, config=PAPER_MODEL | {"hidden_size": 200}),
    "paper-adamw": PAPER_ADAMW,
    "student": Recipe(epochs=4, batch_size=32, adversarial=0.0),  # for plenty of model-labelled text
    "finish": Recipe(epochs=2, learning_rate=5e-4, encoder_share=1.0),  # and then the labelled data alone
}
# For a teacher that is only an encoder: a head over it, or all of it.
HEAD_RECIPE = replace(PLAIN, learning_rate=2e-3)
FINE_TUNING_RECIPE = replace(PLAIN, epochs=4, batch_size=16, learning_rate=5e-5)


def as_recipe(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, str) and recipe not in RECIPES:
        raise ValueError(f"There is no recipe {recipe!r}. The recipes are {', '.join(RECIPES)}.")
    return RECIPES[recipe] if isinstance(recipe, str) else recipe
