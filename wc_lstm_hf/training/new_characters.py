"""Rows for the characters that a corpus has and its starting checkpoint lacks, such as those of chemistry."""

import logging
from collections import Counter
from collections.abc import Sequence

import torch

from ..models.checkpoint_format import UNKNOWN_ROW
from ..models.configuration_wc_lstm import WCLSTMConfig
from ..models.modeling_wc_lstm import WCLSTMForTokenClassification
from ..models.tokenization_wc_lstm import WCLSTMTokenizer

logger = logging.getLogger(__name__)

LEAST_COUNT = 2  # a character that occurs once stays unknown, and teaches the model what to do with unknown ones


def with_new_characters(
    model: WCLSTMForTokenClassification, tokenizer: WCLSTMTokenizer, texts: Sequence[str]
) -> tuple[WCLSTMForTokenClassification, WCLSTMTokenizer]:
    """Each new vector lies near the unknown character's, and far enough from the others to be told apart frozen."""
    old = tokenizer.vocabulary
    counts = Counter(old.folding("".join(texts)))
    new = old.with_characters(character for character, count in counts.items() if count >= LEAST_COUNT)
    if not (added := len(new.characters) - len(old.characters)):
        return model, tokenizer
    logger.info(f"Adding {added:,} characters that the starting checkpoint lacks.")
    tokenizer, table = WCLSTMTokenizer(new), model.wc_lstm.char_embeddings.weight.detach()
    wider = WCLSTMForTokenClassification(WCLSTMConfig(**model.config.to_dict() | tokenizer.config_fields()))
    rows = table[UNKNOWN_ROW] + torch.randn(added, table.shape[1]) * table.std() / 2
    own = {name: wider.get_buffer(name) for name in ("wc_lstm.char_rows", "signature")}
    wider.load_state_dict(model.state_dict() | own | {"wc_lstm.char_embeddings.weight": torch.cat([table, rows])})
    return wider, tokenizer
