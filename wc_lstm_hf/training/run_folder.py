"""The folder of an unfinished run, from whose last checkpoint the same run resumes."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from safetensors import SafetensorError, safe_open

FINGERPRINT_FILE, STATES = "fingerprint.txt", "checkpoint-*/trainer_state.json"  # Trainer writes its state last
DIVERGED_FILE = "diverged"


def fingerprint(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:24]


def check_free(folder: Path, overwrite: bool) -> None:
    """Whether a new run may replace what `folder` holds. Only `overwrite` deletes another healthy run."""
    if not (folder / FINGERPRINT_FILE).exists() and any(folder.glob("*")):
        raise FileExistsError(f"{folder} has no {FINGERPRINT_FILE} to tell what run it is from. Move or delete it.")
    if any(folder.glob(STATES)) and not (overwrite or (folder / DIVERGED_FILE).exists()):
        raise FileExistsError(
            f"{folder} holds an unfinished run with other data or settings. "
            "Repeat its command to resume it, or pass --overwrite."
        )


def claim(folder: Path, run: str, overwrite: bool) -> None:
    """Prepare `folder` for the run with the fingerprint `run`."""
    file = folder / FINGERPRINT_FILE
    if any(folder.glob(STATES)) and file.exists() and file.read_text("utf-8-sig", "replace").strip() == run:
        return
    check_free(folder, overwrite)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(run)


def last_checkpoint(folder: Path) -> str | None:
    """The newest that is whole. An older one is kept until then, so a kill while saving costs only that epoch."""
    damage = None
    for state in sorted(folder.glob(STATES), key=lambda state: -int(state.parent.name.split("-")[1])):
        if not (damage := _damage(state.parent)):
            return str(state.parent)
    if damage:
        raise OSError(f"{damage}, so the run cannot resume. Repair it, or delete {folder} to start again.")
    return None


def _damage(checkpoint: Path) -> str | None:
    """After a power cut any file may be cut short, and not only the one that was written last."""
    for file in sorted(checkpoint.iterdir()):
        try:
            if file.suffix == ".json":
                json.loads(file.read_bytes())
            elif file.suffix == ".safetensors":
                safe_open(file, "numpy")
            elif file.suffix in (".pt", ".pth"):
                ZipFile(file).close()
        except (ValueError, SafetensorError, BadZipFile) as error:
            return f"{file} is truncated or damaged ({error})"
    return None
