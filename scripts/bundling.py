"""Turn a saved checkpoint into one that ships in the package."""

import json
import shutil
from pathlib import Path

from safetensors.torch import load_file, save_file

from wc_lstm_hf import pretrained_path

from .graphs import bundle_graphs

MODEL_CARDS = Path(__file__).parents[1] / "model_cards"


def bundle(checkpoint, name):
    """Weights are stored in half precision and load in full. The package is the code, so no copy of it is kept."""
    folder = Path(pretrained_path(name))
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(checkpoint, folder, ignore=shutil.ignore_patterns("*.py", "README.md", "run.json"))
    weights = load_file(checkpoint / "model.safetensors")
    halved = {key: values.half() if values.is_floating_point() else values for key, values in weights.items()}
    save_file(halved, folder / "model.safetensors", metadata={"format": "pt"})
    (folder / "model.safetensors").chmod(0o644)  # safetensors leaves it readable by its owner alone
    for file in (folder / "config.json", folder / "tokenizer_config.json"):
        fields = {key: value for key, value in json.loads(file.read_bytes()).items() if key != "auto_map"}
        file.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
    bundle_graphs()
    return folder
