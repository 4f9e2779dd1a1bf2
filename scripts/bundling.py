"""Turn a saved checkpoint into one that ships in the package.

python -m scripts.bundling runs/start start
"""

import argparse
import json
import shutil
from pathlib import Path

from safetensors.numpy import load_file, save

from wc_lstm_hf.checkpoints import CARD_FILE, CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from wc_lstm_hf.models.vocabulary import VOCABULARY_FILE
from wc_lstm_hf.pretrained import BUNDLED, PACKAGED, SHARED_FILE, SHARED_WEIGHT
from wc_lstm_hf.tagging.rules.identifiers import IDENTIFIERS

MODEL_CARDS = Path(__file__).parents[1] / "model_cards"


def bundle(checkpoint: Path, name: str) -> None:
    """Weights are stored in half precision and load in full. The package is the code, so no copy of it is kept."""
    folder, weights = PACKAGED / name, load_file(checkpoint / WEIGHTS_FILE)
    if name != "start":
        table = weights.pop(f"wc_lstm.{SHARED_WEIGHT}")
        same_words = (checkpoint / SHARED_FILE).read_bytes() == (PACKAGED / "start" / SHARED_FILE).read_bytes()
        if not (same_words and (table == load_file(PACKAGED / "start" / WEIGHTS_FILE)[SHARED_WEIGHT]).all()):
            raise ValueError(f"{checkpoint} does not have the bundled start's lexicon and word vectors.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    halved = {key: values.astype("float16") if values.dtype.kind == "f" else values for key, values in weights.items()}
    (folder / WEIGHTS_FILE).write_bytes(save(halved, {"format": "pt"}))
    for file in [VOCABULARY_FILE, SHARED_FILE] if name == "start" else [VOCABULARY_FILE]:
        shutil.copyfile(checkpoint / file, folder / file)
    if name == "start":  # its card has no scores, so no script writes it
        shutil.copyfile(MODEL_CARDS / "start.md", folder / CARD_FILE)
    for file in (CONFIG_FILE, TOKENIZER_FILE):
        fields = {
            key: value for key, value in json.loads((checkpoint / file).read_bytes()).items() if key != "auto_map"
        }
        if (name, file) == ("ner", CONFIG_FILE):
            fields["identifiers"] = IDENTIFIERS
        (folder / file).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")


def publish_card(card: Path, name: str) -> None:
    """`card` is in the package. Its copy lies where a reader of the repository looks for it."""
    shutil.copyfile(card, MODEL_CARDS / f"{name}.md")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("name", choices=BUNDLED)
    bundle(**vars(parser.parse_args()))
