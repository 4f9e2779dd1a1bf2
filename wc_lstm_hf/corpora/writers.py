"""Examples to column files, JSON lines and datasets on disk, so that `read_corpus` reads the same examples back."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..models.schemes import OUTSIDE, SCHEMES, spans_to_tags
from .example import UNLABELLED, Example
from .formats.tagged_tokens import touches_same_type
from .text_files import PACKED, FilePath

WRITABLE_SCHEMES = (*SCHEMES, "iob1")
NAMES_OF_OTHER_FORMATS = (".parquet", ".ann", ".zip", ".xlsx", ".xls")  # the reader goes by these suffixes
# Control characters and line separators would break the line, and a byte-order mark would vanish from the first one.
NEEDS_ESCAPE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]")


def conll_lines(example: Example, scheme: str = "bio") -> Iterator[str]:
    """A line for each character, then the empty line that ends the sentence. The lines have no line ends."""
    if scheme not in WRITABLE_SCHEMES:
        raise ValueError(f"the scheme must be one of {', '.join(WRITABLE_SCHEMES)}, not {scheme!r}")
    for span in example.spans:
        if NEEDS_ESCAPE.search(span.label):
            raise ValueError(f"the type {span.label!r} cannot be part of a tag. Rename it with --label-map")
    tags = spans_to_tags(example.spans, len(example.text), "bio" if scheme == "iob1" else scheme)
    if scheme == "iob1":
        for span, touching in zip(example.spans, touches_same_type(example.spans), strict=True):
            tags[span.start] = f"{'B' if touching else 'I'}-{span.label}"
    for start, end in example.unlabelled:
        tags[start:end] = [UNLABELLED] * (end - start)
    if example.unlabelled_types:
        yield f"# unlabelled_types = {json.dumps(example.unlabelled_types, ensure_ascii=False)}"
    for character, tag in zip(example.text, tags, strict=True):
        yield f"<U+{ord(character):04X}>\t{tag}" if NEEDS_ESCAPE.match(character) else f"{character}\t{tag}"
    yield ""


def json_line(example: Example) -> str:
    record: dict[str, Any] = {"text": example.text, "spans": [span._asdict() for span in example.spans]}
    if example.unlabelled:
        record["unlabelled"] = [{"start": start, "end": end} for start, end in example.unlabelled]
    if example.unlabelled_types:
        record["unlabelled_types"] = example.unlabelled_types
    return json.dumps(record, ensure_ascii=False)


def corpus_lines(examples: Iterable[Example], format: str, scheme: str = "bio") -> Iterator[str]:
    """The lines of a "conll" or a "jsonl" file."""
    if format not in ("conll", "jsonl"):
        raise ValueError(f"lines are written as conll or jsonl, not as {format!r}")
    for example in examples:
        yield from conll_lines(example, scheme) if format == "conll" else [json_line(example)]


def write_corpus(
    examples: Sequence[Example], path: FilePath, format: str, scheme: str = "bio", overwrite: bool = False
) -> None:
    """Write "conll", "jsonl" (packed if the name ends in .gz or .xz) or a "dataset". A failure changes nothing."""
    opener = PACKED.get(Path(path).suffix.lower(), open)
    if format != "dataset" and Path(path).suffix.lower() in NAMES_OF_OTHER_FORMATS:
        raise ValueError(f"{path} would not read back as {format}. Give it another suffix")
    path = Path(path).resolve()
    check_target(path, overwrite)
    _check_readable(examples)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        if format == "dataset":
            from .arrow_datasets import to_dataset

            to_dataset(examples).save_to_disk(new)
        else:
            with opener(new, "wt", encoding="utf-8", newline="\n") as stream:
                stream.writelines(f"{line}\n" for line in corpus_lines(examples, format, scheme))
        if path.is_file() and new.is_file():
            shutil.copymode(path, new)
        elif path.exists():  # only a file can take another's place in one step
            path.rename(old)
        try:
            new.replace(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def check_target(path: Path, overwrite: bool) -> None:
    """Only a file or a saved dataset is ever replaced, and only on request."""
    if path.is_dir():
        names = [entry.name for entry in path.iterdir()]
        if not names:
            return
        if "state.json" not in names or any(
            name not in ("state.json", "dataset_info.json") and not name.endswith(".arrow") for name in names
        ):
            raise ValueError(f"{path} is a folder with other files in it. Name a new file or folder")
    elif path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. Replace it with --overwrite")


def _check_readable(examples: Sequence[Example]) -> None:
    for number, example in enumerate(examples, 1):
        if not example.text:
            raise ValueError(f"example {number} has no text")
        for _, _, label in example.spans:
            if label in ("", OUTSIDE, UNLABELLED) or label != label.strip():
                raise ValueError(f"example {number}: {label!r} cannot be the name of a type")
