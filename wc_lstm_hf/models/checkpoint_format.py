"""What the files of a checkpoint agree on, whether transformers or a torch-free engine reads them."""

import json
import zlib
from pathlib import Path

FORMAT_VERSION = 1  # configurations, vocabularies and exports all carry it
CHUNKER_TYPE = "pp-chunker"  # the feature CRF's `model_type`
STRATEGIES = ("shortest", "longest", "average", "attention", "joined", "none")  # WC-LSTM's `strategy`

# The reserved rows of WC-LSTM's character and word embeddings.
PADDING_ROW = 0  # for words, also "no word here"
UNKNOWN_ROW = 1  # an unknown character, or a word without a vector of its own
FIRST_ROW = 2
BLANK_ROW = FIRST_ROW  # the first character of every vocabulary is the space
SKIPPED = -1  # in place of the rows of words or features, at a token that either family passes over


def check_format_version(version: object) -> None:
    if version != FORMAT_VERSION:
        raise ValueError(
            f"This checkpoint has format version {version}, and this wc_lstm_hf reads version {FORMAT_VERSION}. "
            "Upgrade wc_lstm_hf."
        )


def check_same_checkpoint(tokenizer_file: Path, identity: str, config_file: Path | None) -> None:
    """Refuse a tokenizer that lies beside the config.json of another tokenizer's model."""
    if config_file and json.loads(config_file.read_bytes()).get("vocabulary_id") not in (None, identity):
        raise OSError(f"{tokenizer_file} and {config_file} come from different checkpoints.")


def weights_signature(vocabulary_id: str | None, head_types: list[str] | None) -> int:
    """Saved with the weights, to tell when they lie beside another checkpoint's config.json."""
    return zlib.crc32(json.dumps([vocabulary_id, head_types]).encode())
