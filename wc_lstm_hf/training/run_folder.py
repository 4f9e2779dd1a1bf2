"""The output folder of a run: never overwritten unasked, and resumable after a kill."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ..checkpoints import CONFIG_FILE, DICTIONARY_FILE, GRAPH_FILES

WORK_FOLDER, FINGERPRINT_FILE = "unfinished-run", "fingerprint.txt"


def fingerprint(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()


def check_output(output: Path, overwrite: bool) -> None:
    if output.exists() and not overwrite and any(entry.name != WORK_FOLDER for entry in output.iterdir()):
        holds = "a finished model" if (output / CONFIG_FILE).exists() else "other files"
        raise FileExistsError(f"{output} holds {holds}. Name another folder, or pass --overwrite.")


def claim(output: Path, run: str, overwrite: bool) -> None:
    """Prepare the work folder for the run with the fingerprint `run`, keeping what that same run left there."""
    work = output / WORK_FOLDER
    if last_checkpoint(output) and (work / FINGERPRINT_FILE).read_text() == run:
        return
    if last_checkpoint(output) and not overwrite:
        raise FileExistsError(
            f"{output} holds an unfinished run with other data or settings. "
            "Repeat its command to resume it, or pass --overwrite."
        )
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    (work / FINGERPRINT_FILE).write_text(run)


def last_checkpoint(output: Path) -> str | None:
    """The newest that is whole. Trainer writes its state last."""
    states = [state for state in output.glob(f"{WORK_FOLDER}/checkpoint-*/trainer_state.json") if _is_whole(state)]
    return str(max(states, key=lambda state: int(state.parent.name.split("-")[1])).parent) if states else None


def _is_whole(state: Path) -> bool:
    return state.read_bytes().endswith(b"}\n")


def finish(output: Path, save: Callable[[Path], None]) -> None:
    """Move what `save` writes into `output`, with the configuration last, as that marks a finished model."""
    staged = output / WORK_FOLDER / "final"
    save(staged)
    for name in (DICTIONARY_FILE, *GRAPH_FILES.values()):  # those of a model that is being replaced
        (output / name).unlink(missing_ok=True)
    for file in sorted(staged.iterdir(), key=lambda file: file.name == CONFIG_FILE):
        file.replace(output / file.name)
    shutil.rmtree(output / WORK_FOLDER)
