"""A teacher without fine-tuning: a small BiLSTM-CRF over the principal components of a frozen transformer's states."""

import logging
import random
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
from ...models.vocabulary import bounds_of
from ...tagging.batching import chunk_stream, group_by_length
from ..encoding import collate, cut_examples, encode_targets
from ..evaluation import types_in
from ..recipes import Recipe
from ..scores import score_spans
from ..trainer import RecipeTrainer, training_arguments
from .cache import Cache
from .reading import Reader

logger = logging.getLogger(__name__)

COMPONENTS, SAMPLE_CHARACTERS = 256, 16_000
HIDDEN_SIZE, DROPOUT = 192, 0.3
BATCH_CHARACTERS = 8192


class Head(CRFTokenClassifier):
    def __init__(self, types: Sequence[str], components: int) -> None:
        super().__init__(CRFConfig(id2label=dict(enumerate(bio_labels(types)))))
        self.inputs_tap, self.dropout = nn.Identity(), ByteDropout(DROPOUT)
        self.lstms = nn.ModuleList(nn.LSTM(components, HIDDEN_SIZE, batch_first=True) for _ in range(2))
        self.classifier = nn.Linear(2 * HIDDEN_SIZE, len(self.crf.states))

    def forward(self, states: Tensor, attention_mask: Tensor, **targets: Tensor) -> Any:
        """`states` are [batch, length, components], padded on the right. Blank characters have only zeros."""
        order = attention_mask.sum(1, keepdim=True) - 1 - torch.arange(states.shape[1], device=states.device)
        reverse = reordering(order % states.shape[1])
        inputs = self.dropout(self.inputs_tap(states.float()))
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
        self.reader, self.types = reader, types_in(examples)
        shuffled = random.Random(0).sample([example.text for example in examples], len(examples))
        sample = next(chunk_stream(shuffled, SAMPLE_CHARACTERS))
        cache = cache.depending_on(sample, COMPONENTS)
        self.axes = torch.tensor(cache.array("axes", lambda: self._principal_axes(sample)), device=reader.device)
        self.cache = cache.depending_on(examples, dev, recipe, HIDDEN_SIZE, DROPOUT)

        set_seed(0)  # one teacher serves the students of all seeds
        self.head = Head(self.types, self.axes.shape[1]).to(reader.device)
        weights = self.cache.array("head", lambda: self._train(examples, dev, recipe, cache))
        nn.utils.vector_to_parameters(torch.tensor(weights, device=reader.device), self.head.parameters())
        self.head.to(reader.device)  # which lays the LSTMs' weights out for cuDNN again

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        return self.head.spans(_by_text(texts, self._states(texts)))

    def _principal_axes(self, texts: Sequence[str]) -> np.ndarray:
        """[width + 1, components]: a matrix and then an offset, which give components of mean 0 and mean square 1."""
        units = self.reader.read(texts, lambda output: output.last_hidden_state.float())
        vectors = np.array([vector for each in units for *_, vector in each], np.float64)
        variances, axes = np.linalg.eigh(np.cov(vectors.T))
        axes = axes[:, -COMPONENTS:] / np.sqrt(variances[-COMPONENTS:].mean())
        return np.vstack([axes, -vectors.mean(0) @ axes]).astype(np.float32)

    def _states(self, texts: Sequence[str]) -> np.ndarray:
        """[characters, components] for the concatenated texts."""
        matrix, offset, bounds = self.axes[:-1], self.axes[-1], bounds_of(texts).tolist()
        read = self.reader.read(texts, lambda output: (output.last_hidden_state.float() @ matrix + offset).half())
        states = np.zeros((bounds[-1], len(offset)), np.float16)
        for first, units in zip(bounds, read, strict=False):
            for start, end, vector in units:
                states[first + start : first + end] = vector
        return states

    def _train(self, examples: list[Example], dev: list[Example], recipe: Recipe, cache: Cache) -> np.ndarray:
        """The head's parameters, as one vector. The states stay in their files."""
        logger.info("Reading the labelled data with the frozen teacher, to train a head on it.")
        shards = cache.shards("states", [*examples, *dev], self._states)
        states = [each for texts, values in shards for each in _by_text(texts, values)]
        lengths, labels = [len(example.text) for example in examples], self.head.labels

        def batch_of(indices: Sequence[int]) -> dict[str, Tensor]:
            targets = encode_targets([examples[index] for index in indices], labels)
            return collate([{"states": states[index]} | each for index, each in zip(indices, targets, strict=True)])

        def dev_f1() -> float:
            return score_spans(dev, self.head.spans(states[len(examples) :])).f1

        recipe, folder = recipe.sized_for(len(lengths)), self.cache.path("unfinished-head")
        arguments = training_arguments(recipe, folder, 0, str(self.reader.device))
        trainer = RecipeTrainer(self.head, arguments, recipe, range(len(lengths)), lengths, batch_of, dev_f1)
        trainer.train_or_resume(self.cache.key, overwrite=True)
        trainer.accelerator.unwrap_model(self.head, keep_fp32_wrapper=False)  # no mixed precision from here on
        shutil.rmtree(folder)
        return nn.utils.parameters_to_vector(self.head.parameters()).detach().cpu().numpy()


def _by_text(texts: Sequence[str], states: np.ndarray) -> list[np.ndarray]:
    return np.split(np.asarray(states), bounds_of(texts)[1:-1])
