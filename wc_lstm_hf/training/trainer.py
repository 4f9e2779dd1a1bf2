"""The Hugging Face Trainer, set up for a small recurrent model on a CPU. Only its public methods are overridden."""

import logging
import math
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from ..corpora.text_files import is_disk_full
from ..devices import checked_device, has_bfloat16
from . import run_folder
from .adversarial import clean_and_adversarial
from .encoding import SimilarLengthSampler
from .recipes import Recipe

logger = logging.getLogger(__name__)

DIVERGED_LOSS = 25.0  # for each label. Guessing among 200 states costs 5


class Diverged(ValueError):
    """Such a run is not worth resuming, so another may replace it."""


def training_arguments(
    recipe: Recipe, folder: Path, seed: int, device: str, chooses_epoch: bool = True, has_lstm: bool = True
) -> TrainingArguments:
    if (hardware := checked_device(device)).index:
        raise ValueError("Trainer takes the first GPU that it sees. Choose another with CUDA_VISIBLE_DEVICES.")
    # Asked for bfloat16, a GPU may run an LSTM in float16, where small gradients vanish, or without cuDNN.
    bfloat16 = recipe.bfloat16 and has_bfloat16(hardware) and (device == "cpu" or not has_lstm)
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=recipe.epochs or 1,
        learning_rate=recipe.learning_rate,
        optim="sgd" if recipe.optimizer == "sgd" else "adamw_torch_fused",
        warmup_steps=0.05,
        max_grad_norm=recipe.clipping,
        eval_strategy="epoch" if chooses_epoch else "no",
        save_strategy="epoch",
        logging_strategy="epoch",
        save_total_limit=2 if chooses_epoch else 1,  # with 1, the end of training deletes the last for the best
        load_best_model_at_end=chooses_epoch,
        metric_for_best_model="rank" if chooses_epoch else None,
        seed=seed,
        use_cpu=device == "cpu",
        bf16=bfloat16,
        remove_unused_columns=False,
        ddp_find_unused_parameters=False,
        ddp_broadcast_buffers=False,
        disable_tqdm=True,
        report_to="none",
    )
    replicas = arguments.world_size * max(arguments.n_gpu, 1)
    arguments.per_device_train_batch_size = max((recipe.batch_size or 1) // replicas, 1)
    return arguments


def progress_bar(shown: bool = True, **options: Any) -> tqdm:
    """Drawn only on a terminal. Where it is disabled, the caller logs a few lines instead."""
    return tqdm(mininterval=1, disable=None if shown and logger.isEnabledFor(logging.INFO) else True, **options)


class Progress(TrainerCallback):
    """A bar, or a line an epoch, on standard error. The stock callbacks print to standard output."""

    status = ""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar = progress_bar(state.is_world_process_zero, total=state.max_steps, initial=state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update()

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        logs = kwargs["logs"]
        if "loss" in logs:
            self.status = f"Epoch {state.epoch:.0f} of {state.num_train_epochs}, loss {logs['loss']:.3g}"
        if "eval_f1" in logs:
            self.status += f", dev F1 {logs['eval_f1']:.2%}"
        if ("eval_f1" if args.do_eval else "loss") in logs and state.is_world_process_zero:
            (logger.info if self.bar.disable else self.bar.set_postfix_str)(self.status)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.close()


class Reshuffling(TrainerCallback):
    """With several processes, older versions of accelerate do not tell the sampler the epoch."""

    def __init__(self, sampler: SimilarLengthSampler) -> None:
        self.sampler = sampler

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.sampler.set_epoch(round(state.epoch or 0))


class RecipeTrainer(Trainer):
    """Batches the items of `dataset` by their `lengths`, and keeps the epoch with the best `dev_f1()`."""

    model: Any

    def __init__(
        self,
        model: Any,
        args: TrainingArguments,
        recipe: Recipe,
        dataset: Any,
        lengths: Sequence[int],
        collator: Callable[[Any], Any],
        dev_f1: Callable[[], float] = float,
    ) -> None:
        self.recipe, self.dev_f1 = recipe, dev_f1
        self.sampler = SimilarLengthSampler(lengths, args.train_batch_size * args.world_size, args.seed)
        callbacks = [Progress(), Reshuffling(self.sampler)]
        super().__init__(model, args, collator, train_dataset=dataset, eval_dataset=dataset, callbacks=callbacks)
        self.remove_callback(PrinterCallback)

    def train_or_resume(self, run: str, overwrite: bool) -> None:
        """Go on from the last checkpoint of the run with the fingerprint `run`, if it left one."""
        folder = Path(str(self.args.output_dir))
        with self.args.main_process_first():
            if self.args.should_save:
                run_folder.claim(folder, run, overwrite)
                self.check_room(folder)
        if resumed := run_folder.last_checkpoint(folder):
            logger.info(f"Resuming from {resumed}.")
        try:
            self.train(resumed)
        except Diverged:
            (folder / run_folder.DIVERGED_FILE).touch()
            raise
        except (OSError, SafetensorError, RuntimeError) as error:
            if not is_disk_full(error):
                raise
            raise OSError(
                f"Could not write a checkpoint in {folder}: {error}. If the disk is full, make room and repeat the "
                "command, which then resumes."
            ) from error
        self.accelerator.wait_for_everyone()

    def check_room(self, folder: Path) -> None:
        """The best and the latest checkpoint stay while the next is written. AdamW keeps two numbers a parameter."""
        weights = sum(values.nbytes for values in self.model.state_dict().values())
        moments = 2 * sum(values.nbytes for values in self.model.parameters() if values.requires_grad)
        needed = 3 * (weights + moments) - sum(file.stat().st_size for file in folder.rglob("*"))
        if (free := shutil.disk_usage(folder).free) < needed:
            raise OSError(
                f"The disk is too full: checkpoints need {needed / 1e6:,.0f} MB in {folder}, "
                f"and {free / 1e6:,.0f} MB are free."
            )

    def get_train_dataloader(self) -> DataLoader:
        dataset: Any = self.train_dataset
        loader = DataLoader(dataset, self.args.train_batch_size, sampler=self.sampler, collate_fn=self.data_collator)
        return self.accelerator.prepare(loader)

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        mean: Any = super().compute_loss(model, inputs, *args, **kwargs)
        sentences, labels = len(inputs["labels"]), inputs["attention_mask"].sum().item()
        # One short sentence may be confidently wrong in a healthy run. NaN fails the comparison too.
        if not (shown := mean.mean().item()) * sentences < DIVERGED_LOSS * max(labels, 32):
            raise Diverged(
                f"Training diverged: the loss is {shown:.3g} at step {self.state.global_step + 1}. "
                f"Use a learning rate well below {self.recipe.learning_rate:g}."
            )
        loss = mean * sentences * self.args.world_size if self.recipe.optimizer == "sgd" else mean
        return loss / 2 if self.recipe.adversarial else loss

    def training_step(self, *args: Any, **kwargs: Any) -> Tensor:
        step = partial(super().training_step, *args, **kwargs)
        if not self.recipe.adversarial:
            return step()
        encoder: Any = self.model.base_model
        tap = getattr(encoder, "inputs_tap", None) or encoder.get_input_embeddings()  # a teacher has no tap
        return clean_and_adversarial(tap, self.recipe.adversarial, step)

    def create_optimizer(self, model: Any = None) -> Any:
        encoder = [parameter for parameter in self.model.base_model.parameters() if parameter.requires_grad]
        below = set(self.model.base_model.parameters())
        head = [parameter for parameter in self.model.parameters() if parameter not in below]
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
        self.control.should_evaluate = False
        return metrics
