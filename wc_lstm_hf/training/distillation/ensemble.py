"""The default teacher: a head over a frozen transformer, and a WC-LSTM of the same data, which errs elsewhere."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...checkpoints import CONFIG_FILE, read_config
from ...corpora.example import Example
from ...models.modeling_crf import CRFConfig
from ...models.schemes import Span, bio_labels
from ...tagging.decoding import decoded_spans
from ...tagging.tagger import Tagger
from ..encoding import cut_examples
from ..evaluation import listed, types_in
from ..recipes import Recipe
from ..scores import score_spans
from ..start import Start
from ..train import train_from
from .cache import Cache, files_version, start_version
from .components import Components, by_text
from .head import rows_in_batches, trained_head
from .reading import Reader

logger = logging.getLogger(__name__)

PARTNER_SHARES = (0.0, 0.2, 0.35, 0.5, 0.65)  # of the scores. The dev set chooses


class FrozenTeacher:
    """Made by training a head on `examples`, unless `cache` has it. The head takes the states of its `partner`."""

    def __init__(
        self,
        reader: Reader,
        examples: Sequence[Example],
        dev: Sequence[Example],
        raw: Iterable[Example],
        recipe: Recipe,
        cache: Cache,
        partner: Path | None,
    ) -> None:
        examples, dev, types = list(cut_examples(examples)), list(cut_examples(dev)), types_in(examples)
        fields: Any = read_config(partner) if partner else {"head_types": types, "tag_scheme": "bmes"}
        if set(fields["head_types"]) != set(types):
            raise ValueError(f"{partner} does not have the types {listed(types)}, and only those.")
        config = CRFConfig(id2label=dict(enumerate(bio_labels(fields["head_types"]))), tag_scheme=fields["tag_scheme"])
        self.reader, self.components = reader, Components(reader, examples, raw, cache)
        self.head, self.cache = trained_head(self.components, config, examples, dev, recipe)
        self.states, self.types, self.share = self.head.crf.states, self.head.crf.states.types, 0.0
        self.partner: Any = partner and Tagger.from_pretrained(partner, device=str(reader.device)).emitter
        if partner:
            self.cache = self.cache.depending_on(files_version(partner), PARTNER_SHARES)
            self.share = PARTNER_SHARES[self.cache.array("dev-scores", lambda: self._f1_by_share(dev)).argmax()]
            self.partner = self.partner if self.share else None
        self.transitions = _mixed(self.share, *self._transitions())

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        emissions = _mixed(self.share, *self._emissions(texts, by_text(texts, self.components.read(texts))))
        return decoded_spans(texts, emissions, self.states, self.transitions)

    def emissions(self, examples: Sequence[Example]) -> Iterator[tuple[list[str], Any]]:
        """The texts a shard at a time, with their cached emissions. The states are kept too, for any later head."""

        def of_shard(texts: list[str]) -> np.ndarray:
            return _mixed(self.share, *self._emissions(texts, self.components.of_shard(texts))).astype(np.float16)

        return self.cache.shards("emissions", examples, of_shard)

    def spans(self, examples: Sequence[Example]) -> Iterator[list[Span]]:
        for texts, emissions in self.emissions(examples):
            yield from decoded_spans(texts, emissions, self.states, self.transitions)

    def _transitions(self) -> list[np.ndarray]:
        return [model.transitions for model in (self.head, self.partner) if model]

    def _emissions(self, texts: Sequence[str], states: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The head's, and any partner's."""
        if not self.partner:
            return [self.head.scores(states)]
        columns = len(self.states)
        return [self.head.scores(states), rows_in_batches(lambda batch: self.partner(batch).emissions, texts, columns)]

    def _f1_by_share(self, dev: Sequence[Example]) -> np.ndarray:
        texts = [example.text for example in dev]
        emissions, scores = self._emissions(texts, list(self.components.of_corpus(dev))), {}
        for share in PARTNER_SHARES:
            found = decoded_spans(texts, _mixed(share, *emissions), self.states, _mixed(share, *self._transitions()))
            scores[share] = score_spans(dev, found).f1
        logger.info("Dev F1 by the WC-LSTM's share: " + ", ".join(f"{f1:.2%} at {s}" for s, f1 in scores.items()) + ".")
        return np.array(list(scores.values()))


def _mixed(share: float, heads: np.ndarray, *partners: np.ndarray) -> np.ndarray:
    return (1 - share) * heads + share * partners[0] if share else heads


def trained_partner(
    start: Start, examples: Sequence[Example], dev: Sequence[Example], recipe: Recipe, cache: Cache, device: str = "cpu"
) -> Path:
    start = replace(start, settings=recipe.config)
    folder = cache.depending_on(examples, dev, recipe, *start_version(start)).path("partner")
    if not (folder / CONFIG_FILE).exists():
        logger.info("Training a WC-LSTM on the labelled data, to label beside the head.")
        train_from(start, examples, dev, folder, recipe, 0, device, overwrite=True)
    return folder
