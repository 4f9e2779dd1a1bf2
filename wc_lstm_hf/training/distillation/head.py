"""A teacher without fine-tuning: a small BiLSTM-CRF over the principal components of a frozen transformer's states."""

import logging
import shutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import set_seed

from ...corpora.example import Example
from ...models.crf import flatten, to_numpy
from ...models.encoders import ByteDropout, reordering
from ...models.modeling_crf import CRFConfig, CRFTokenClassifier
from ...tagging.batching import map_batches
from ...tagging.decoding import decoded_spans
from ..encoding import collate, encode_targets
from ..recipes import Recipe
from ..scores import score_spans
from ..trainer import RecipeTrainer, training_arguments
from .cache import Cache
from .components import STEPS_A_UNIT, Components, by_text

logger = logging.getLogger(__name__)

HIDDEN_SIZE, DROPOUT = 192, 0.3
BATCH_CHARACTERS = 8192


class Head(CRFTokenClassifier):
    def __init__(self, config: CRFConfig, components: int) -> None:
        super().__init__(config)
        self.inputs_tap, self.dropout = nn.Identity(), ByteDropout(DROPOUT)
        self.lstms = nn.ModuleList(nn.LSTM(components, HIDDEN_SIZE, batch_first=True) for _ in range(2))
        self.classifier = nn.Linear(2 * HIDDEN_SIZE, len(self.crf.states))

    def emissions(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        """`states` are bytes [batch, length, components], padded on the right."""
        order = attention_mask.sum(1, keepdim=True) - 1 - torch.arange(states.shape[1], device=states.device)
        reverse = reordering(order % states.shape[1])
        inputs = self.dropout(self.inputs_tap(states / STEPS_A_UNIT))
        hidden = torch.cat([self.lstms[0](inputs)[0], reverse(self.lstms[1](reverse(inputs))[0])], -1)
        return self.classifier(self.dropout(hidden))

    def forward(self, states: Tensor, attention_mask: Tensor, **targets: Tensor) -> Any:
        return self.crf_output(self.emissions(states, attention_mask), attention_mask, **targets)

    @property
    def transitions(self) -> np.ndarray:
        return to_numpy(self.crf.legal_transitions())

    def scores(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """The emissions of texts with these states, end to end."""

        @torch.no_grad()
        def of_batch(batch: list[np.ndarray]) -> np.ndarray:
            inputs = {name: values.to(self.device) for name, values in collate([{"states": s} for s in batch]).items()}
            rows = flatten(self.eval().emissions(**inputs), inputs["attention_mask"])[0]
            self.crf.states.keep_edges_off(rows, np.count_nonzero(np.concatenate(batch), -1) == 0)
            return rows

        return rows_in_batches(of_batch, states, len(self.crf.states))


def rows_in_batches(work: Callable[[list[Any]], np.ndarray], texts: Sequence[Any], columns: int) -> np.ndarray:
    """What `work` gives for the characters of all the `texts`, end to end, from batches of similar lengths."""
    filled = list(filter(len, texts))

    def of_batch(indices: list[int]) -> list[np.ndarray]:
        return by_text(batch := [filled[index] for index in indices], work(batch).astype(np.float32))

    rows = map_batches(of_batch, list(map(len, filled)), BATCH_CHARACTERS, 1)
    return np.concatenate([np.empty((0, columns), np.float32), *rows])


def trained_head(
    components: Components, config: CRFConfig, examples: list[Example], dev: list[Example], recipe: Recipe
) -> tuple[Head, Cache]:
    """With the epoch that is best on `dev`, and the cache for what depends on it."""
    set_seed(0)  # one teacher serves the students of all seeds
    head = Head(config, components.size).to(device := components.reader.device)
    cache = components.cache.depending_on(examples, dev, recipe, HIDDEN_SIZE, DROPOUT, head.crf.states.names)
    weights = cache.array("head", lambda: _train(head, components, examples, dev, recipe, cache))
    nn.utils.vector_to_parameters(torch.tensor(weights, device=device), head.parameters())
    return head.to(device), cache  # which lays the LSTMs' weights out for cuDNN again


def _train(
    head: Head,
    components: Components,
    examples: Sequence[Example],
    dev: Sequence[Example],
    recipe: Recipe,
    cache: Cache,
) -> np.ndarray:
    """The head's parameters, as one vector. The states stay in their files."""
    logger.info("Reading the labelled data with the frozen teacher, to train a head on it.")
    states, dev_states = list(components.of_corpus(examples)), list(components.of_corpus(dev))
    lengths = [len(example.text) for example in examples]

    def batch_of(indices: Sequence[int]) -> dict[str, Tensor]:
        targets = encode_targets([examples[index] for index in indices], head.labels)
        return collate([{"states": states[index]} | each for index, each in zip(indices, targets, strict=True)])

    def dev_f1() -> float:
        texts = [example.text for example in dev]
        return score_spans(dev, decoded_spans(texts, head.scores(dev_states), head.crf.states, head.transitions)).f1

    recipe, folder = recipe.sized_for(len(lengths)), cache.path("unfinished-head")
    arguments = training_arguments(recipe, folder, 0, str(head.device))
    trainer = RecipeTrainer(head, arguments, recipe, range(len(lengths)), lengths, batch_of, dev_f1)
    trainer.train_or_resume(cache.key, overwrite=True)
    trainer.accelerator.unwrap_model(head, keep_fp32_wrapper=False)  # no mixed precision from here on
    shutil.rmtree(folder)
    return nn.utils.parameters_to_vector(head.parameters()).detach().cpu().numpy()
