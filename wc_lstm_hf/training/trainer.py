"""The Hugging Face Trainer, set up for a small recurrent model on a CPU."""

import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from ..devices import checked_device, has_bfloat16
from .adversarial import clean_and_adversarial
from .recipes import Recipe
from .sampling import SimilarLengthSampler

logger = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 5.0


def training_arguments(
    recipe: Recipe, folder: Path, seed: int, device: str, chooses_epoch: bool = True
) -> TrainingArguments:
    if checked_device(device).index:
        raise ValueError("Trainer takes the first GPU that it sees. Choose another with CUDA_VISIBLE_DEVICES.")
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=recipe.epochs or 1,
        learning_rate=recipe.learning_rate,
        optim="sgd" if recipe.optimizer == "sgd" else "adamw_torch_fused",
        warmup_steps=0.05,
        max_grad_norm=MAX_GRADIENT_NORM,
        eval_strategy="epoch" if chooses_epoch else "no",
        save_strategy="epoch",
        logging_strategy="epoch",
        save_total_limit=1,
        load_best_model_at_end=chooses_epoch,
        metric_for_best_model="rank" if chooses_epoch else None,
        seed=seed,
        use_cpu=device == "cpu",
        bf16=has_bfloat16(checked_device(device)) and recipe.bfloat16,
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        ddp_find_unused_parameters=False,
        ddp_broadcast_buffers=False,
        disable_tqdm=True,
        report_to="none",
    )
    replicas = arguments.world_size * max(arguments.n_gpu, 1)
    arguments.per_device_train_batch_size = max((recipe.batch_size or 1) // replicas, 1)
    return arguments


class Progress(TrainerCallback):
    """One bar on standard error. The stock callbacks print each epoch's metrics to standard output."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        silent = not (state.is_world_process_zero and logger.isEnabledFor(logging.INFO))
        self.bar = tqdm(total=state.max_steps, initial=state.global_step, unit="step", mininterval=1, disable=silent)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update()

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        loss = next(entry["loss"] for entry in reversed(state.log_history) if "loss" in entry)
        self.bar.set_postfix_str(f"epoch {state.epoch:.0f}, loss {loss:.3g}, dev F1 {kwargs['metrics']['eval_f1']:.2%}")

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.close()


class RecipeTrainer(Trainer):
    """Batches by length, and keeps the epoch with the best `dev_f1()`."""

    def __init__(
        self,
        model: Any,
        args: TrainingArguments,
        recipe: Recipe,
        dataset: Any,
        collator: Any,
        dev_f1: Callable[[], float] = float,
    ) -> None:
        self.recipe, self.dev_f1 = recipe, dev_f1
        super().__init__(model, args, collator, train_dataset=dataset, eval_dataset=dataset, callbacks=[Progress()])
        self.remove_callback(PrinterCallback)

    def _get_train_sampler(self, train_dataset: Any = None) -> SimilarLengthSampler:
        lengths = [len(features["input_ids"]) for features in train_dataset]
        return SimilarLengthSampler(lengths, self.args.train_batch_size * self.args.world_size, self.args.seed)

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        mean = super().compute_loss(model, inputs, *args, **kwargs)
        loss = mean * len(inputs["labels"]) * self.args.world_size if self.recipe.optimizer == "sgd" else mean
        return loss / 2 if self.recipe.adversarial else loss

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        step = partial(super().training_step, *args, **kwargs)
        if not self.recipe.adversarial:
            return step()
        network: Any = self.model
        return clean_and_adversarial(network.base_model.inputs_tap, self.recipe.adversarial, step)

    def create_optimizer(self, model: Any = None) -> Any:
        network: Any = self.model
        encoder = [parameter for parameter in network.base_model.parameters() if parameter.requires_grad]
        below = set(network.base_model.parameters())
        head = [parameter for parameter in network.parameters() if parameter not in below]
        kind, settings = self.get_optimizer_cls_and_kwargs(self.args)
        groups = [{"params": head}, {"params": encoder, "lr": settings["lr"] * self.recipe.encoder_share}]
        self.optimizer = kind(groups, **settings, weight_decay=0.0)
        return self.optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if self.recipe.optimizer == "sgd":
            optimizer = optimizer or self.optimizer
            decay, epoch_steps = self.recipe.decay, num_training_steps / self.args.num_train_epochs
            self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(
                optimizer, lambda step: (1 - decay) ** math.floor(step / epoch_steps)
            )
        return super().create_scheduler(num_training_steps, optimizer)

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the stock estimate is for transformers, and counts the parameters again at every step

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        f1 = self.dev_f1()
        metrics = {"eval_f1": f1, "eval_rank": f1 + 1e-9 * (self.state.epoch or 0)}  # of equals, the better trained
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics
