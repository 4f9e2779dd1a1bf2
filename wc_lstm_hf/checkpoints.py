"""Finding, reading and writing a checkpoint's folder."""

import json
import re
from pathlib import Path
from typing import Any

from .models.vocabulary import LEXICON_FILE, VOCABULARY_FILE, Vocabulary
from .pretrained import BUNDLED, resolve_model

CONFIG_FILE, WEIGHTS_FILE, DICTIONARY_FILE = "config.json", "model.safetensors", "dictionary.tsv"
GRAPH_FILES = {"float32": "model.onnx", "int8": "model.int8.onnx"}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def locate(model: str | Path, **hub_options: Any) -> Path:
    folder = Path(resolve_model(model))
    if folder.is_dir():
        return folder
    if isinstance(model, Path) or not HUB_ID.fullmatch(model) or folder.parent.is_dir():
        raise FileNotFoundError(f"{model} is not a folder, a Hub id (owner/name) or one of {', '.join(BUNDLED)}.")
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "*.txt", "*.tsv", "*.safetensors", "*.onnx", "*.py", "README.md"]
    return Path(snapshot_download(model, allow_patterns=wanted, ignore_patterns=["*/*"], **hub_options))


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / CONFIG_FILE).read_bytes())
    except ValueError as error:
        raise OSError(f"{folder / CONFIG_FILE} is truncated or damaged ({error}).") from error


def load_model(folder: Path) -> Any:
    """The torch model, which must be a tagger."""
    from .models.modeling_wc_lstm import WCLSTMForTokenClassification
    from .quiet import quiet_transformers

    if read_config(folder).get("architectures") != [WCLSTMForTokenClassification.__name__]:
        raise ValueError(f"{folder} is not a trained WC-LSTM tagger. `wc-lstm train` makes one.")
    with quiet_transformers():
        return WCLSTMForTokenClassification.from_pretrained(folder)


def load_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary.load(folder / VOCABULARY_FILE, folder / LEXICON_FILE, folder / CONFIG_FILE)
