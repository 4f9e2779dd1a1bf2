"""Finding, reading and writing a checkpoint's folder."""

import filecmp
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from .models.checkpoint_format import CHUNKER_TYPE, FORMAT_VERSION, check_format_version
from .models.pp_features import FEATURES_FILE
from .models.vocabulary import LEXICON_FILE, VOCABULARY_FILE, Vocabulary
from .pretrained import BUNDLED, resolve_model

logger = logging.getLogger(__name__)

CONFIG_FILE, WEIGHTS_FILE, TOKENIZER_FILE = "config.json", "model.safetensors", "tokenizer_config.json"
CARD_FILE, DICTIONARY_FILE = "README.md", "dictionary.tsv"
GRAPH_FILES = {"float32": "model.onnx", "int8": "model.int8.onnx"}
TABLES_FILE, REQUIREMENTS_FILE = "tables.safetensors", "requirements.txt"
MANIFEST_FILE = "wc_lstm_files.json"  # the checksum of each file as it was saved, which tells it from a user's
WORK_FOLDER, STAGING_PREFIX = "unfinished-run", ".unfinished-save-"

FAMILY_FILES = {"wc-lstm": {VOCABULARY_FILE, LEXICON_FILE}, CHUNKER_TYPE: {FEATURES_FILE}}
TRAINED_FILES = {WEIGHTS_FILE, TOKENIZER_FILE}
EXPORTED_FILES = {*GRAPH_FILES.values(), TABLES_FILE, REQUIREMENTS_FILE}
# The files that people also write and edit, each with something that it holds when it comes from here.
EDITABLE_FILES = {CARD_FILE: b"- wc_lstm_hf", DICTIONARY_FILE: b"word\ttype\tmode", REQUIREMENTS_FILE: b"# To tag"}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


# Finding and reading


def locate(
    model: str | Path,
    *,
    revision: str | None = None,
    subfolder: str = "",
    token: str | bool | None = None,
    cache_dir: str | Path | None = None,
    local_files_only: bool = False,
    force_download: bool = False,
) -> Path:
    """The folder of a bundled name, a path or a Hub id. The keywords are those of transformers' `from_pretrained`."""
    folder = Path(resolve_model(model))
    if folder.is_dir():
        return folder / subfolder
    if isinstance(model, Path) or not HUB_ID.fullmatch(model):
        raise FileNotFoundError(f"{model} is not a folder, a Hub id (owner/name) or one of {', '.join(BUNDLED)}.")
    from huggingface_hub import errors, snapshot_download

    wanted: set[str] = set()
    missing = {CONFIG_FILE}
    try:
        while missing:  # the configuration names the other files, and each module those that it imports
            snapshot = snapshot_download(
                model,
                allow_patterns=[Path(subfolder, name).as_posix() for name in missing],
                revision=revision,
                token=token,
                cache_dir=cache_dir,
                local_files_only=local_files_only,
                force_download=force_download,
            )
            folder, revision = Path(snapshot, subfolder), Path(snapshot).name  # one commit for all the files
            wanted |= missing
            names = _file_names(folder)  # refuses another family's model
            missing = (TRAINED_FILES - wanted) or (names - wanted)  # only without weights is it an export
    except (errors.RepositoryNotFoundError, errors.LocalEntryNotFoundError) as error:
        raise FileNotFoundError(f"{model} is not a folder, and could not be fetched from the Hub: {error}") from error
    return folder


def read_config(folder: Path) -> dict[str, Any]:
    """The configuration, which must be that of one of our families."""
    try:
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        family = config.get("model_type")
    except (ValueError, AttributeError) as error:
        raise OSError(f"{folder / CONFIG_FILE} is truncated or damaged ({error}).") from error
    if family not in FAMILY_FILES:
        raise ValueError(f"{folder} holds a {family} model, not one of wc_lstm_hf's.")
    check_format_version(config.get("format_version", FORMAT_VERSION))
    return config


def read_tensors(file: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(file)
    except SafetensorError as error:
        raise OSError(f"{file} is truncated or damaged ({error}).") from error


def is_export(folder: Path) -> bool:
    return not (folder / WEIGHTS_FILE).exists() and any((folder / name).exists() for name in GRAPH_FILES.values())


def checkpoint_files(folder: Path) -> list[Path]:
    """The files that make up the checkpoint or export in `folder`, without whatever else lies there."""
    return [folder / name for name in sorted(_file_names(folder)) if (folder / name).is_file()]


def _file_names(folder: Path) -> set[str]:
    names = {CONFIG_FILE, CARD_FILE, DICTIONARY_FILE, *FAMILY_FILES[read_config(folder)["model_type"]]}
    if not (folder / WEIGHTS_FILE).exists():
        return names | EXPORTED_FILES
    # The code for trust_remote_code: the modules in each `auto_map`, and those that they import.
    unread = [CONFIG_FILE, TOKENIZER_FILE]
    for name in unread:
        text = (folder / name).read_text("utf-8", "replace") if (folder / name).is_file() else ""
        pattern = r"(?m)^\s*from \.(\w+) import" if name.endswith(".py") else r'"(\w+)\.[A-Z]\w*"'
        unread += {f"{module}.py" for module in re.findall(pattern, text)} - set(unread)
    return {*names, *TRAINED_FILES, *unread}


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """transformers' progress bars and load reports are noise for files of a few megabytes."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_model(folder: Path) -> Any:
    """The torch model, which must be a tagger or have been saved by a subclass of one."""
    from .models.modeling_wc_lstm import WCLSTMForTokenClassification

    with quiet_transformers():
        model, report = WCLSTMForTokenClassification.from_pretrained(folder, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError(f"{folder} is not a trained WC-LSTM tagger. `wc-lstm train` makes one.")
    if extra := sorted(report["unexpected_keys"]):
        logger.warning(f"Only WC-LSTM's own layers are run. {folder} also has {', '.join(extra)}.")
    return model


def load_vocabulary(folder: Path) -> Vocabulary:
    return Vocabulary.load(folder / VOCABULARY_FILE, folder / LEXICON_FILE, folder / CONFIG_FILE)


# Writing


def check_output(
    folder: Path, overwrite: bool, inputs: Iterable[str | Path | None] = (), *, exporting: bool = False
) -> None:
    """Before the work starts, refuse a folder where saving would cost the user a file.

    `inputs` are what the command reads. Those that are not paths, such as None or a Hub id, are passed over.
    """
    entries = folder.iterdir() if folder.exists() else ()
    names = {entry.name for entry in entries if not entry.name.startswith((WORK_FOLDER, STAGING_PREFIX))}
    ours, doubtful = _authorship(folder)
    reserved = {CONFIG_FILE, CARD_FILE, DICTIONARY_FILE, MANIFEST_FILE, *TRAINED_FILES}.union(*FAMILY_FILES.values())
    code = {module.name for module in Path(__file__).with_name("models").glob("[!_]*.py")}
    reserved |= EXPORTED_FILES if exporting else code
    for source in (Path(source) for source in inputs if source is not None and os.path.exists(source)):
        read = source / CONFIG_FILE if source.is_dir() else source
        if any(read.resolve() == (folder / name).resolve() for name in names & (ours | reserved)):
            raise FileExistsError(
                f"{source} is an input, and saving in {folder} would replace it. Name another folder."
            )
    if foreign := sorted(names & reserved - ours - doubtful):
        raise FileExistsError(
            f"{folder} holds your own or edited {', '.join(foreign)}, which a saved model would replace. "
            "Name another folder, or move that away."
        )
    if names and not overwrite:
        holds = "a finished model" if CONFIG_FILE in ours else "other files"
        raise FileExistsError(f"{folder} is not empty: it holds {holds}. Name another folder, or pass --overwrite.")


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """An empty folder to save in, whose files then replace the checkpoint in `folder`: all of them, or none.

    Other files in `folder` stay. One that is in the way, and may be the user's, is kept under another name.
    """
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as scratch:
            staged = Path(scratch, "new")
            staged.mkdir()
            yield staged
            _replace_checkpoint(folder, staged)
    except (OSError, SafetensorError) as error:
        raise OSError(f"Could not save in {folder}, which is left as it was: {error}") from error
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if nothing came of it


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write, which then replaces `file`, so that a failure leaves that as it was."""
    if file.exists() and not file.is_file():  # such as a pipe, which has nothing to lose
        yield file
        return
    file = file.resolve()
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=file.parent) as scratch:
        staged = Path(scratch, file.name)
        yield staged
        if file.exists():
            shutil.copymode(file, staged)
        staged.replace(file)


def _replace_checkpoint(folder: Path, staged: Path) -> None:
    ours, doubtful = _authorship(folder)
    new = {file.name for file in staged.iterdir()}
    in_the_way = {name for name in {*new, *doubtful, DICTIONARY_FILE} - ours if os.path.lexists(folder / name)}
    untouched = {name for name in in_the_way & new if filecmp.cmp(folder / name, staged / name, shallow=False)}
    kept = {name: _spare_name(folder / name) for name in sorted(in_the_way - untouched)}
    new -= untouched

    manifest = staged / MANIFEST_FILE
    manifest.write_text(json.dumps({name: _checksum(staged / name) for name in sorted(new)}, indent=2) + "\n")
    for name in (new := new | {MANIFEST_FILE}):
        shutil.copymode(manifest, staged / name)  # the umask's mode: safetensors gives its owner alone access
        with (staged / name).open("r+b") as file:
            os.fsync(file.fileno())  # some disks report only now that they are full

    # The configuration marks a finished model, so it leaves first and arrives last.
    leaving = [(folder / name, staged.with_name(f"old-{name}")) for name in sorted(ours, key=CONFIG_FILE.__ne__)]
    arriving = [(staged / name, folder / name) for name in sorted(new, key=CONFIG_FILE.__eq__)]
    with ExitStack() as undo:
        for source, target in [*leaving, *((folder / name, spare) for name, spare in kept.items()), *arriving]:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
    for name, spare in kept.items():
        logger.warning(f"{folder / name} may hold your own work, so it is kept as {spare.name}.")


def _authorship(folder: Path) -> tuple[set[str], set[str]]:
    """The files that are as this package wrote them, and those that began here but have no checksum to tell by."""
    try:
        names = {file.name for file in checkpoint_files(folder)}
    except (OSError, ValueError):  # no model of ours
        names = set()
    try:
        checksums = dict(json.loads((folder / MANIFEST_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):  # as in format 1, and after a model's own save_pretrained
        checksums = {}
    files = [file for file in folder.glob("*") if file.is_file()]
    ours = {file.name for file in files if file.name in checksums and checksums[file.name] == _checksum(file)}
    unlisted = names & EDITABLE_FILES.keys() - checksums.keys()
    doubtful = {name for name in unlisted if EDITABLE_FILES[name] in (folder / name).read_bytes()}
    return ours | (names - EDITABLE_FILES.keys()) | ({MANIFEST_FILE} if checksums else set()), doubtful


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _spare_name(file: Path) -> Path:
    names = (file.with_stem(f"{file.stem}.old{number or ''}") for number in count())
    return next(name for name in names if not os.path.lexists(name))
