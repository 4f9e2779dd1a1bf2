"""The bundled checkpoints. The taggers share the start's lexicon and word vectors, which the package holds once."""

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
LISTING_FILE = "listing"  # the size and date of each file as it was assembled


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("WC_LSTM_CACHE") or user_cache_path("wc_lstm_hf"))


def pretrained_path(name: str = "ner") -> str:
    """The folder of a bundled checkpoint: "ner", "pp", or "start", the encoder from which training starts."""
    if name not in BUNDLED:
        raise ValueError(f"There is no bundled checkpoint {name!r}; choose from {', '.join(BUNDLED)}.")
    if name == "start":  # whole as it is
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
    # Its own weights fit only the word vectors that they were trained with, so these few bytes tell versions apart.
    folder = root / f"{zlib.crc32(b''.join(map(Path.read_bytes, parts))):08x}" / name
    files, listing = [folder / file.name for file in [*parts, Path(SHARED_FILE)]], folder.parent / LISTING_FILE
    with suppress(OSError):  # absent
        if listing.read_bytes() == _listing(files):
            return folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        _assemble(parts, Path(scratch))
        Path(scratch, LISTING_FILE).write_bytes(_listing(Path(scratch, file.name) for file in files))
        for file in [*files, listing]:  # one by one, as other processes may be doing the same
            Path(scratch, file.name).replace(file)
    return folder


def _assemble(parts: list[Path], folder: Path) -> None:
    from safetensors.numpy import load_file, save

    for file in [*parts, PACKAGED / "start" / SHARED_FILE]:
        shutil.copyfile(file, folder / file.name)
    weights = folder / "model.safetensors"
    shared = {f"wc_lstm.{SHARED_WEIGHT}": load_file(PACKAGED / "start" / weights.name)[SHARED_WEIGHT]}
    weights.write_bytes(save(load_file(weights) | shared, {"format": "pt"}))
    installed = (PACKAGED / "start" / weights.name).stat().st_mtime
    for file in folder.iterdir():  # so that an edit shows at once, and all processes arrive at the same listing
        os.utime(file, (file.stat().st_atime, installed))


def _listing(files: Iterable[Path]) -> bytes:
    """In whole seconds, which is all that a container's image keeps."""
    return b"".join(b"%d %d\n" % (status.st_size, status.st_mtime) for status in map(Path.stat, files))


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="wc_lstm_hf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
