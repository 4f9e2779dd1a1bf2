"""The bundled checkpoints. A tagger may share the start's lexicon and word vectors, which the package holds once."""

import atexit
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGED = Path(__file__).parent
BUNDLED = ("ner", "pp", "start")
SHARED_FILE, SHARED_WEIGHT = "lexicon.txt", "words.embeddings.weight"
CHECKSUM_FILE = "checksum"


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("WC_LSTM_CACHE") or user_cache_path("wc_lstm_hf"))


def pretrained_path(name: str = "ner") -> str:
    """The folder of a bundled checkpoint: "ner", "pp", or "start", the encoder from which training starts."""
    if name not in BUNDLED:
        raise ValueError(f"There is no bundled checkpoint {name!r}; choose from {', '.join(BUNDLED)}.")
    if (PACKAGED / name / SHARED_FILE).exists():  # whole as it is
        return str(PACKAGED / name)
    with suppress(OSError):  # with no cache to write, each process assembles its own
        return str(_whole(name, cache_folder()))
    return str(_whole(name, _scratch_folder()))


def resolve_model(model: str | Path) -> str:
    """A bundled name, a folder or a Hub id, as `from_pretrained` takes it. Write ./ner for a folder of that name."""
    return pretrained_path(model) if isinstance(model, str) and model in BUNDLED else str(model)


def _whole(name: str, root: Path) -> Path:
    """A folder below `root` with all of a tagger's files, so that any library can load, copy or upload it."""
    parts = sorted((PACKAGED / name).iterdir())
    folder = root / _checksum(parts) / name
    files = [folder / file.name for file in [*parts, Path(SHARED_FILE)]]
    with suppress(OSError):  # absent
        if (folder.parent / CHECKSUM_FILE).read_bytes() == _checksum(files).encode():
            return folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        _assemble(parts, Path(scratch))
        Path(scratch, CHECKSUM_FILE).write_text(_checksum(Path(scratch, file.name) for file in files))
        for file in [*files, folder.parent / CHECKSUM_FILE]:  # one by one, as other processes may be doing the same
            Path(scratch, file.name).replace(file)
    return folder


def _assemble(parts: list[Path], folder: Path) -> None:
    from safetensors.numpy import load_file, save

    for file in [*parts, PACKAGED / "start" / SHARED_FILE]:
        shutil.copyfile(file, folder / file.name)
    weights = folder / "model.safetensors"
    shared = {f"wc_lstm.{SHARED_WEIGHT}": load_file(PACKAGED / "start" / weights.name)[SHARED_WEIGHT]}
    weights.write_bytes(save(load_file(weights) | shared, {"format": "pt"}))


def _checksum(files: Iterable[Path]) -> str:
    value = 0
    for file in files:
        value = zlib.crc32(file.read_bytes(), value)
    return f"{value:08x}"


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="wc_lstm_hf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
