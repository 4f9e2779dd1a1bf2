"""The default teacher: a head over a frozen transformer, and a WC-LSTM of the same data, which errs elsewhere."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...checkpoints import CONFIG_FILE
from ...corpora.example import Example
from ...models.schemes import Span
from ...tagging.emitters import Emitter
from ...tagging.tagger import Tagger
from ..encoding import cut_examples
from ..recipes import RECIPES, Recipe
from ..scores import score_spans
from ..start import resolve_start
from ..train import train_from
from .cache import Cache, files_version
from .components import Components, by_text
from .head import trained_head
from .reading import Reader

logger = logging.getLogger(__name__)

PARTNER_SHARES = (0.0, 0.2, 0.35, 0.5)  # of the scores. The dev set chooses


class FrozenTeacher:
    """Made by training a head on `examples`, and a `partner` if that is True, unless `cache` has them."""

    def __init__(
        self,
        reader: Reader,
        examples: Sequence[Example],
        dev: Sequence[Example],
        recipe: Recipe,
        cache: Cache,
        partner: Path | bool,
    ) -> None:
        examples, dev = list(cut_examples(examples)), list(cut_examples(dev))
        self.reader, self.components = reader, Components(reader, examples, cache)
        self.head, self.cache = trained_head(self.components, examples, dev, recipe)
        self.types, self.share, device = self.head.crf.states.types, 0.0, str(reader.device)
        self.partner: Emitter | None = None
        if partner:
            folder = _trained_partner(examples, dev, self.cache, device) if partner is True else partner
            self.partner = Tagger.from_pretrained(folder, device=device).emitter
            if self.partner.states.names != self.head.crf.states.names:
                raise ValueError(f"{folder} does not have the types {', '.join(self.types)}, in that order.")
            self.cache = self.cache.depending_on(files_version(folder), PARTNER_SHARES)
            self.share = PARTNER_SHARES[self.cache.array("dev-scores", lambda: self._f1_by_share(dev)).argmax()]

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        return self.head.spans(texts, by_text(texts, self.components.read(texts)), self.partner, self.share)

    def label_shard(self, texts: list[str]) -> list[list[Span]]:
        """The states are kept, as they serve any later head."""
        return self.head.spans(texts, self.components.of_shard(texts), self.partner, self.share)

    def _f1_by_share(self, dev: Sequence[Example]) -> np.ndarray:
        texts, states = [example.text for example in dev], list(self.components.of_corpus(dev))
        scores = {s: score_spans(dev, self.head.spans(texts, states, self.partner, s)).f1 for s in PARTNER_SHARES}
        logger.info("Dev F1 by the WC-LSTM's share: " + ", ".join(f"{f1:.2%} at {s}" for s, f1 in scores.items()) + ".")
        return np.array(list(scores.values()))


def _trained_partner(examples: Sequence[Example], dev: Sequence[Example], cache: Cache, device: str) -> Path:
    recipe = RECIPES["default"]
    if not ((folder := cache.depending_on(recipe).path("partner")) / CONFIG_FILE).exists():
        logger.info("Training a WC-LSTM on the labelled data, to label beside the head.")
        train_from(resolve_start(None, recipe), examples, dev, folder, recipe, 0, device, overwrite=True)
    return folder
