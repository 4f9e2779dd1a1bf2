"""Any corpus to examples: picks the reader, then applies the options that all formats share."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .brat import read_brat
from .columns import read_columns
from .drafts import Draft, finish
from .example import Example
from .problems import Problems
from .records import LOOKS_LIKE_JSON, parse_json, read_records
from .text_files import FilePath, file_name, open_text

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

Corpus: TypeAlias = "FilePath | Dataset | Sequence[Example]"


def load_corpus(source: Corpus, **options: Any) -> "Dataset":
    """A corpus as a dataset with "text" and "spans". It takes the options of `read_corpus`.

    A partly annotated corpus also has the columns "unlabelled" and "unlabelled_types".
    """
    from .arrow_datasets import to_dataset

    return to_dataset(read_corpus(source, **options))


def read_corpus(
    source: Corpus,
    *,
    encoding: str = "utf-8",
    strict: bool = False,
    nested: str = "outermost",
    skip_bad_spans: bool = False,
    label_map: Mapping[str, str] | None = None,
    unlabelled_types: Iterable[str] = (),
    tag_column: int | None = None,
    offsets: str | None = None,
) -> list[Example]:
    """Read a column file, a JSON export, a brat folder or a dataset. Repairs are logged; bad input is a ValueError.

    A sequence of examples is returned as it is.

    Args:
        strict: refuse whatever would be repaired, such as illegal tag sequences and nested spans.
        nested: which of two nested spans stays, "outermost" or "innermost".
        skip_bad_spans: leave out spans that miss their text or cross each other.
        label_map: new names for types. "O" drops a type, and "?" makes its spans unlabelled regions.
        unlabelled_types: types that may occur in any text without being marked.
        tag_column: the column with the tags, from 1, if a column file has several.
        offsets: what offsets count where a file does not quote its spans, "utf-16" or "code-points".
    """
    if nested not in ("outermost", "innermost"):
        raise ValueError(f"nested must be 'outermost' or 'innermost', not {nested!r}")
    if offsets not in (None, "utf-16", "code-points"):
        raise ValueError(f"offsets must be 'utf-16' or 'code-points', not {offsets!r}")
    if isinstance(source, Sequence) and not isinstance(source, str) and all(isinstance(x, Example) for x in source):
        if label_map or unlabelled_types:
            raise ValueError("label_map and unlabelled_types apply to a file or a dataset, not to a list of examples")
        return source if isinstance(source, list) else list(source)
    name = file_name(source) if isinstance(source, str | PathLike) else "dataset"
    problems = Problems(strict, skip_bad_spans)
    examples, types = [], set[str]()
    for draft in _read_drafts(source, name, encoding, tag_column, offsets, problems):
        types.update(mark.label for mark in draft.marks)
        example = finish(draft, label_map or {}, nested, problems)
        if example.text:
            examples.append(example)
        else:
            problems.note("empty texts, skipped", draft.place)
    problems.report()
    if not examples:
        raise ValueError(f"{name} holds no annotated text")
    _warn_about_types(name, types, label_map or {})
    unmarked = [unlabelled_types] if isinstance(unlabelled_types, str) else unlabelled_types
    if extra := {(label_map or {}).get(name, name) for name in unmarked} - {"O", "?"}:
        return [replace(each, unlabelled_types=tuple(sorted({*each.unlabelled_types, *extra}))) for each in examples]
    return examples


def _read_drafts(
    source: Any, name: str, encoding: str, tag_column: int | None, offsets: str | None, problems: Problems
) -> Iterable[Draft]:
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path is None or _is_dataset(path):
        from .arrow_datasets import dataset_records, open_dataset

        return read_records(dataset_records(open_dataset(path) if path else source), name, offsets, problems)
    if path.suffix == ".ann" or (path.is_dir() and any(path.rglob("*.ann"))):
        return read_brat(path, encoding, problems)
    if path.is_dir():
        raise ValueError(f"{name} is neither a saved dataset nor a brat folder. Name one file in it")
    if path.suffix.lower() in (".zip", ".xlsx", ".xls"):
        raise ValueError(f"{name}: unpack an archive, or save a spreadsheet as CSV, and name that file")
    with open_text(path, encoding) as stream:
        content = stream.read().removeprefix("\ufeff")
    if not content.strip():
        return []
    if LOOKS_LIKE_JSON.match(content) or path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl")):
        return read_records(parse_json(content, name), name, offsets, problems)
    return read_columns(content, name, tag_column, problems)


def _is_dataset(path: Path) -> bool:
    return path.suffix == ".parquet" or (path / "state.json").exists() or (path / "dataset_dict.json").exists()


def _warn_about_types(name: str, types: set[str], label_map: Mapping[str, str]) -> None:
    if unused := sorted(label_map.keys() - types):
        logger.warning(f"{name} has no {', '.join(unused)} for --label-map to rename. Its types: {sorted(types)}")
    spellings: dict[str, str] = {}
    for label in sorted({label_map.get(label, label) for label in types}):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            logger.warning(f"{name} has both {other} and {label}. --label-map {label}={other} makes them one type")
