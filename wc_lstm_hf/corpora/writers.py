"""Examples to column files, JSON lines, datasets and annotation tools, so that `read_corpus` reads the same back."""

import json
import logging
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..models.schemes import OUTSIDE, SCHEMES, Span, spans_to_tags
from .example import UNLABELLED, Draft, Example, Origin, RawSpan
from .formats import doccano, label_studio
from .formats.tagged_tokens import touches_same_type
from .offsets import doubt_about_ends
from .text_files import PACKED, FilePath, plain_suffix
from .text_records import to_plain_json

logger = logging.getLogger(__name__)

TOOLS = {"doccano": doccano, "label-studio": label_studio}
WRITABLE_SCHEMES = (*SCHEMES, "iob1")
NAMES_OF_OTHER_FORMATS = (".parquet", ".ann", ".zip", ".xlsx", ".xls")  # the reader goes by these suffixes
# Control characters and line separators would break the line, and a byte-order mark would vanish from the first one.
NEEDS_ESCAPE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]")


def conll_lines(example: Example, scheme: str = "bio") -> Iterator[str]:
    """A line for each character, then the empty line that ends the sentence. The lines have no line ends."""
    if scheme not in WRITABLE_SCHEMES:
        raise ValueError(f"the scheme must be one of {', '.join(WRITABLE_SCHEMES)}, not {scheme!r}")
    if example.is_nested:
        raise ValueError(
            f"a column file cannot hold the nested spans of {example.text[:40]!r}. Write jsonl, or drop --nested all"
        )
    for span in example.spans:
        if NEEDS_ESCAPE.search(span.label):
            raise ValueError(f"the type {span.label!r} cannot be part of a tag. Rename it with --label-map")
    tags = spans_to_tags(example.spans, len(example.text), "bio" if scheme == "iob1" else scheme)
    if scheme == "iob1":
        for span, touching in zip(example.spans, touches_same_type(example.spans), strict=True):
            tags[span.start] = f"{'B' if touching else 'I'}-{span.label}"
    for start, end in example.unlabelled:
        tags[start:end] = [UNLABELLED if tag == OUTSIDE else tag for tag in tags[start:end]]
    if example.unlabelled_types:
        yield f"# unlabelled_types = {json.dumps(example.unlabelled_types, ensure_ascii=False)}"
    for character, tag in zip(example.text, tags, strict=True):
        yield f"<U+{ord(character):04X}>\t{tag}" if NEEDS_ESCAPE.match(character) else f"{character}\t{tag}"
    yield ""


def json_line(example: Example, states_ends: bool = False) -> str:
    record: dict[str, Any] = {"text": example.text, "spans": [span._asdict() for span in example.spans]}
    if states_ends:
        record["ends"] = "exclusive"
    if example.unlabelled:
        record["unlabelled"] = [{"start": start, "end": end} for start, end in example.unlabelled]
    if example.unlabelled_types:
        record["unlabelled_types"] = example.unlabelled_types
    return json.dumps(record, ensure_ascii=False)


def tool_lines(tasks: Iterable[tuple[str, Iterable[Span], Origin]], tool: str) -> Iterator[str]:
    """The lines of a file for one of the `TOOLS` to import. Spans that come as a mapping have scores."""
    lines = map(to_plain_json, _tool_records(tasks, tool))
    if tool == "doccano":
        return lines
    return chain("[", (f"{line}," if following else line for line, following in pairwise(chain(lines, [""]))), "]")


def _tool_records(tasks: Iterable[tuple[str, Iterable[Span], Origin]], tool: str) -> Iterator[dict[str, Any]]:
    renamed, empty = set(), 0
    for text, spans, (fields, is_predicted) in tasks:
        if not text.strip():
            empty += 1
            continue
        names = {name: name for name in fields}
        for name in TOOLS[tool].RESERVED.intersection(fields):
            while names[name] in fields:
                names[name] = f"original_{names[name]}"
            renamed.add(f"{name!r} is now {names[name]!r}")
        yield TOOLS[tool].to_record(text, spans, {names[name]: fields[name] for name in fields}, is_predicted)
    if renamed:
        logger.warning(f"Fields whose names {tool} needs were renamed: {', '.join(sorted(renamed))}")
    if empty:
        logger.warning(f"{empty:,} empty texts were left out, as there is nothing to label")


def _tasks(examples: Sequence[Example]) -> Iterator[tuple[str, list[Span], Origin]]:
    """Only scores tell predictions from labels, and a text without entities has none. So the whole corpus decides."""
    is_predicted = any(each.origin.is_predicted for each in examples) or not any(each.spans for each in examples)
    for example in examples:
        regions = [Span(*region, UNLABELLED) for region in example.unlabelled]
        types = {"unlabelled_types": example.unlabelled_types} if example.unlabelled_types else {}
        yield example.text, [*example.spans, *regions], Origin({**example.origin.fields, **types}, is_predicted)


def corpus_lines(examples: Sequence[Example], format: str, scheme: str = "bio") -> Iterator[str]:
    """The lines of a "conll" or a "jsonl" file, or of one for the `TOOLS`."""
    if format in TOOLS:
        return tool_lines(_tasks(examples), format)
    if format == "conll":
        return (line for example in examples for line in conll_lines(example, scheme))
    if format != "jsonl":
        raise ValueError(f"lines are written as conll, jsonl, {' or '.join(TOOLS)}, not as {format!r}")
    drafts = (Draft("", each.text, [RawSpan(*span) for span in each.spans]) for each in examples if each.spans)
    states_ends = bool(doubt_about_ends(drafts))  # or the reader would ask
    return (json_line(example, states_ends) for example in examples)


def write_corpus(
    examples: Sequence[Example], path: FilePath, format: str, scheme: str = "bio", overwrite: bool = False
) -> None:
    """Write `corpus_lines` (packed if the name ends in .gz or .xz) or a "dataset". A failure changes nothing."""
    opener = PACKED.get(Path(path).suffix.lower(), open)
    if format != "dataset" and Path(path).suffix.lower() in NAMES_OF_OTHER_FORMATS:
        raise ValueError(f"{path} would not read back as {format}. Give it another suffix")
    if format == "label-studio" and plain_suffix(path) != ".json":
        raise ValueError(f"Label Studio imports tasks only from a file named *.json, which {path} is not")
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
