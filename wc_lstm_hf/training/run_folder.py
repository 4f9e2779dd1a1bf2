"""The folder of an unfinished run, from whose last checkpoint the same run resumes."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

FINGERPRINT_FILE, STATES = "fingerprint.txt", "checkpoint-*/trainer_state.json"  # Trainer writes its state last


def fingerprint(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:24]


def claim(folder: Path, run: str, overwrite: bool) -> None:
    """Prepare `folder` for the run with the fingerprint `run`. Only `overwrite` deletes another run's checkpoints."""
    file = folder / FINGERPRINT_FILE
    if not file.exists() and any(folder.glob("*")):
        raise FileExistsError(f"{folder} has no {FINGERPRINT_FILE} to tell what run it is from. Move or delete it.")
    if any(folder.glob(STATES)):
        if file.read_text("utf-8-sig", "replace").strip() == run:
            return
        if not overwrite:
            raise FileExistsError(
                f"{folder} holds an unfinished run with other data or settings. "
                "Repeat its command to resume it, or pass --overwrite."
            )
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(run)


def last_checkpoint(folder: Path) -> str | None:
    """The newest that is whole. An older one is kept until then, so a kill while saving costs only that epoch."""
    failure = None
    for state in sorted(folder.glob(STATES), key=lambda state: -int(state.parent.name.split("-")[1])):
        try:
            json.loads(state.read_text(encoding="utf-8"))
            return str(state.parent)
        except ValueError as error:
            failure = f"{state} is truncated or damaged ({error})"
    if failure:
        raise OSError(f"{failure}, so the run cannot resume. Repair it, or delete {folder} to start again.")
    return None
