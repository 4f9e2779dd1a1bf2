"""Take the made-up symbols of the noisy copies out of a checkpoint. In much text, thousands recur and get a vector."""

from dataclasses import replace
from pathlib import Path

from wc_lstm_hf import WCLSTMForTokenClassification, WCLSTMTokenizer
from wc_lstm_hf.models.checkpoint_format import FIRST_ROW
from wc_lstm_hf.training.start import with_character_table

from .augmenting import UNKNOWN_SYMBOLS


def forget_symbols(folder: Path) -> None:
    model = WCLSTMForTokenClassification.from_pretrained(folder)
    old = WCLSTMTokenizer.from_pretrained(folder).vocabulary
    kept = {row: each for row, each in enumerate(old.characters, FIRST_ROW) if ord(each) not in UNKNOWN_SYMBOLS}
    new = replace(old, characters="".join(kept.values())).with_characters(())  # which gives it its own identity
    table = model.wc_lstm.char_embeddings.weight.detach()[[*range(FIRST_ROW), *kept]]
    for part in with_character_table(model, new, table):
        part.save_pretrained(folder)
