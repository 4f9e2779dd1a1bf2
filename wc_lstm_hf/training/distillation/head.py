"""A teacher without fine-tuning: a small BiLSTM-CRF over the principal components of a frozen transformer's states."""

import logging
import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import set_seed

from ...corpora.example import Example
from ...models.encoders import ByteDropout, reordering
from ...models.modeling_crf import CRFConfig, CRFTokenClassifier
from ...models.schemes import Span, bio_labels, tags_to_spans
from ...tagging.batching import group_by_length
from ..encoding import collate, cut_examples, encode_targets
from ..evaluation import types_in
from ..recipes import Recipe
from ..scores import score_spans
from ..trainer import RecipeTrainer, training_arguments
from .cache import Cache
from .components import STEPS_A_UNIT, Components, by_text
from .reading import Reader

logger = logging.getLogger(__name__)

HIDDEN_SIZE, DROPOUT = 192, 0.3
BATCH_CHARACTERS = 8192


class Head(CRFTokenClassifier):
    def __init__(self, types: Sequence[str], components: int) -> None:
        super().__init__(CRFConfig(id2label=dict(enumerate(bio_labels(types)))))
        self.inputs_tap, self.dropout = nn.Identity(), ByteDropout(DROPOUT)
        self.lstms = nn.ModuleList(nn.LSTM(components, HIDDEN_SIZE, batch_first=True) for _ in range(2))
        self.classifier = nn.Linear(2 * HIDDEN_SIZE, len(self.crf.states))

    def forward(self, states: Tensor, attention_mask: Tensor, **targets: Tensor) -> Any:
        """`states` are bytes [batch, length, components], padded on the right. Blank characters have only zeros."""
        order = attention_mask.sum(1, keepdim=True) - 1 - torch.arange(states.shape[1], device=states.device)
        reverse = reordering(order % states.shape[1])
        inputs = self.dropout(self.inputs_tap(states / STEPS_A_UNIT))
        hidden = torch.cat([self.lstms[0](inputs)[0], reverse(self.lstms[1](reverse(inputs))[0])], -1)
        emissions = self.classifier(self.dropout(hidden))
        return self.crf_output(emissions, attention_mask, blank=~states.any(-1), **targets)

    @torch.no_grad()
    def spans(self, states: Sequence[np.ndarray]) -> list[list[Span]]:
        """For each text's states [characters, components]."""
        labels, found = self.eval().labels, {}
        for batch in group_by_length([max(len(each), 1) for each in states], BATCH_CHARACTERS):
            if any(len(states[index]) for index in batch):
                inputs = collate([{"states": states[index]} for index in batch])
                rows = self(**{name: values.to(self.device) for name, values in inputs.items()}).logits.argmax(-1)
                for index, row in zip(batch, rows.tolist(), strict=True):
                    found[index] = tags_to_spans(labels[label] for label in row[: len(states[index])])
        return [found.get(index, []) for index in range(len(states))]


class FrozenTeacher:
    """Made by training a head on `examples`, unless `cache` has it. The epoch that is best on `dev` is kept."""

    def __init__(
        self, reader: Reader, examples: Sequence[Example], dev: Sequence[Example], recipe: Recipe, cache: Cache
    ) -> None:
        examples, dev = list(cut_examples(examples)), list(cut_examples(dev))
        self.reader, self.types, self.components = reader, types_in(examples), Components(reader, examples, cache)
        self.cache = self.components.cache.depending_on(examples, dev, recipe, HIDDEN_SIZE, DROPOUT)

        set_seed(0)  # one teacher serves the students of all seeds
        self.head = Head(self.types, self.components.size).to(reader.device)
        weights = self.cache.array("head", lambda: self._train(examples, dev, recipe))
        nn.utils.vector_to_parameters(torch.tensor(weights, device=reader.device), self.head.parameters())
        self.head.to(reader.device)  # which lays the LSTMs' weights out for cuDNN again

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        return self.head.spans(by_text(texts, self.components.read(texts)))

    def label_shard(self, texts: list[str]) -> list[list[Span]]:
        """The states are kept, as they serve any later head."""
        return self.head.spans(self.components.of_shard(texts))

    def _train(self, examples: list[Example], dev: list[Example], recipe: Recipe) -> np.ndarray:
        """The head's parameters, as one vector. The states stay in their files."""
        logger.info("Reading the labelled data with the frozen teacher, to train a head on it.")
        states, dev_states = list(self.components.of_corpus(examples)), list(self.components.of_corpus(dev))
        lengths, labels = [len(example.text) for example in examples], self.head.labels

        def batch_of(indices: Sequence[int]) -> dict[str, Tensor]:
            targets = encode_targets([examples[index] for index in indices], labels)
            return collate([{"states": states[index]} | each for index, each in zip(indices, targets, strict=True)])

        def dev_f1() -> float:
            return score_spans(dev, self.head.spans(dev_states)).f1

        recipe, folder = recipe.sized_for(len(lengths)), self.cache.path("unfinished-head")
        arguments = training_arguments(recipe, folder, 0, str(self.reader.device))
        trainer = RecipeTrainer(self.head, arguments, recipe, range(len(lengths)), lengths, batch_of, dev_f1)
        trainer.train_or_resume(self.cache.key, overwrite=True)
        trainer.accelerator.unwrap_model(self.head, keep_fp32_wrapper=False)  # no mixed precision from here on
        shutil.rmtree(folder)
        return nn.utils.parameters_to_vector(self.head.parameters()).detach().cpu().numpy()
