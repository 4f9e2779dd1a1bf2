"""A teacher without fine-tuning: a small BiLSTM-CRF over the principal components of a frozen transformer's states."""

import logging
import shutil
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import set_seed

from ...corpora.example import Example
from ...models.crf import flatten, to_numpy
from ...models.encoders import ByteDropout, reordering
from ...models.modeling_crf import CRFConfig, CRFTokenClassifier
from ...models.schemes import Span, bio_labels
from ...models.vocabulary import bounds_of
from ...tagging.batching import map_batches
from ...tagging.decoding import Decoding
from ...tagging.emitters import Emitter, Lattice
from ..encoding import collate, encode_targets
from ..evaluation import types_in
from ..recipes import Recipe
from ..scores import score_spans
from ..trainer import RecipeTrainer, training_arguments
from .cache import Cache
from .components import STEPS_A_UNIT, Components

logger = logging.getLogger(__name__)

HIDDEN_SIZE, DROPOUT = 192, 0.3
BATCH_CHARACTERS = 8192


class Head(CRFTokenClassifier):
    def __init__(self, types: Sequence[str], components: int) -> None:
        super().__init__(CRFConfig(id2label=dict(enumerate(bio_labels(types)))))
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

    @torch.no_grad()
    def scores(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """The emissions of a batch's characters, end to end. An empty text counts as one blank."""
        states = [each if len(each) else np.zeros((1, each.shape[1]), each.dtype) for each in states]
        inputs = {name: values.to(self.device) for name, values in collate([{"states": s} for s in states]).items()}
        rows = flatten(self.eval().emissions(**inputs), inputs["attention_mask"])[0]
        self.crf.states.keep_edges_off(rows, np.count_nonzero(np.concatenate(states), -1) == 0)
        return rows

    def spans(
        self, texts: Sequence[str], states: Sequence[np.ndarray], partner: Emitter | None = None, share: float = 0.0
    ) -> list[list[Span]]:
        """For texts with their states. A `partner` with the same types gives that `share` of the scores."""
        transitions = to_numpy(self.crf.legal_transitions())
        if partner and share:
            transitions = (1 - share) * transitions + share * partner.transitions
        chain = SimpleNamespace(states=self.crf.states, transitions=transitions)

        def decode(batch: list[int]) -> list[list[Span]]:
            pieces, emissions = [texts[index] or " " for index in batch], self.scores([states[i] for i in batch])
            if partner and share:
                emissions = (1 - share) * emissions + share * partner(pieces).emissions
            places = np.arange(len(emissions) + 1)
            lattice = Lattice(emissions, bounds_of(pieces), places[:-1], places[1:])
            return list(map(list, Decoding(pieces, lattice, chain, None).best()))

        return map_batches(decode, [max(len(text), 1) for text in texts], BATCH_CHARACTERS, 1)


def trained_head(
    components: Components, examples: list[Example], dev: list[Example], recipe: Recipe
) -> tuple[Head, Cache]:
    """With the epoch that is best on `dev`, and the cache for what depends on it."""
    cache, device = components.cache.depending_on(examples, dev, recipe, HIDDEN_SIZE, DROPOUT), components.reader.device
    set_seed(0)  # one teacher serves the students of all seeds
    head = Head(types_in(examples), components.size).to(device)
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
        return score_spans(dev, head.spans([example.text for example in dev], dev_states)).f1

    recipe, folder = recipe.sized_for(len(lengths)), cache.path("unfinished-head")
    arguments = training_arguments(recipe, folder, 0, str(head.device))
    trainer = RecipeTrainer(head, arguments, recipe, range(len(lengths)), lengths, batch_of, dev_f1)
    trainer.train_or_resume(cache.key, overwrite=True)
    trainer.accelerator.unwrap_model(head, keep_fp32_wrapper=False)  # no mixed precision from here on
    shutil.rmtree(folder)
    return nn.utils.parameters_to_vector(head.parameters()).detach().cpu().numpy()
