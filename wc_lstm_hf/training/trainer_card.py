"""Model cards for runs of transformers' Trainer."""

import warnings
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainerCallback

from ..corpora.example import Example
from ..models.schemes import tags_to_spans
from .metrics import tag_rows
from .model_card import Source, write_model_card
from .scores import Scores, score_spans

ARGUMENTS = ("optim", "learning_rate", "lr_scheduler_type", "weight_decay", "gradient_accumulation_steps", "seed")
CONFIG_FIELDS = ("strategy", "hidden_size", "dropout", "tag_scheme")


class ModelCardCallback(TrainerCallback):
    """Scores the final model on the evaluation data, and writes the card to `output_dir`."""

    def __init__(self, trainer: Trainer, **details: Any) -> None:
        """`details` go to `write_model_card`, in place of what the run itself tells."""
        self.trainer, self.details = trainer, details
        self.scores: dict[str, Scores] = {}

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        # Here and not in `write`, which only the main process reaches: every process must join a prediction.
        datasets: Any = self.trainer.eval_dataset
        named = datasets if isinstance(datasets, dict) else {"Evaluation set": datasets}
        self.scores = {name: self.score(dataset) for name, dataset in named.items() if dataset is not None}
        self.write()

    def on_push_begin(self, *args: Any, **kwargs: Any) -> None:
        if not isinstance(self.trainer, CardTrainer):
            warnings.warn(
                "Trainer.push_to_hub replaces the model card with a generic one. To keep it, use "
                "wc_lstm_hf.training.trainer_card.CardTrainer in place of Trainer.",
                stacklevel=2,
            )

    @property
    def config(self) -> Any:
        return self.trainer.accelerator.unwrap_model(self.trainer.model).config

    def score(self, dataset: Any) -> Scores:
        predicted, gold = tag_rows(self.trainer.predict(dataset), self.config.id2label)
        examples = [Example("", tuple(tags_to_spans(tags))) for tags in gold]
        return score_spans(examples, [tags_to_spans(tags) for tags in predicted])

    def write(self, model_name: str | None = None, license: str | None = None, **generic_fields: Any) -> None:
        args, config = self.trainer.args, self.config
        if not args.should_save:
            return
        folder = Path(args.output_dir or ".")
        settings = {"epochs": round(self.trainer.state.epoch or 0, 2), "batch_size": args.train_batch_size}
        settings |= {name: value for name, value in args.to_dict().items() if name in ARGUMENTS}
        settings |= {name: getattr(config, name) for name in CONFIG_FIELDS if hasattr(config, name)}
        start = [Source(config.name_or_path, "starting checkpoint", "see its card")] if config.name_or_path else []
        run = {"name": args.hub_model_id or model_name or folder.resolve(), "settings": settings, "license": license}
        details: dict[str, Any] = run | self.details | {"data": [*self.details.get("data", ()), *start]}
        write_model_card(folder, config=config, scores=self.scores, **details)


class CardTrainer(Trainer):
    """A Trainer whose `push_to_hub` uploads the card of its `ModelCardCallback`.

    The stock one writes a generic card just before it uploads, after the last event that a callback could use.
    """

    def create_model_card(self, **fields: Any) -> None:  # type: ignore[override]
        cards = [callback for callback in self.callback_handler.callbacks if isinstance(callback, ModelCardCallback)]
        (cards[-1].write if cards else super().create_model_card)(**fields)
