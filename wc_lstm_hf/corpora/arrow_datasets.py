"""Hugging Face datasets to records, examples to a dataset, and the schema of results. This imports `datasets`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import ClassLabel, Dataset, DatasetInfo, Features, List, Value
from pyarrow import parquet

from .example import DESCRIPTION, UNLABELLED, Example


def open_dataset(path: Path) -> Dataset:
    """A Parquet file, or a folder written by `save_to_disk`."""
    if path.is_file():
        try:
            return Dataset(parquet.read_table(path))
        except (ValueError, OSError) as error:
            raise ValueError(f"{path}: not a complete Parquet file ({error})") from error
    if (index := path / "dataset_dict.json").exists():
        splits = [path / name for name in json.loads(index.read_bytes())["splits"]]
        if len(splits) != 1:
            raise ValueError(f"{path} holds several splits. Name one's folder: {', '.join(map(str, splits))}")
        path = splits[0]
    return Dataset.load_from_disk(str(path))


def dataset_records(dataset: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number, from 1, and the row with names in place of class ids."""
    if not isinstance(dataset, Dataset):
        hint = f". Choose one of its splits: {', '.join(map(str, dataset))}" if isinstance(dataset, dict) else ""
        raise ValueError(f"expected a path, a Dataset or a list of Examples, but got a {type(dataset).__name__}{hint}")
    for number, row in enumerate(dataset.with_format(None), 1):
        yield number, _with_names(row, dataset.features)


def _with_names(value: Any, feature: Any) -> Any:
    if isinstance(feature, ClassLabel):
        return UNLABELLED if value is None or value < 0 else feature.names[value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: _with_names(item, feature[key]) for key, item in value.items()}
    if isinstance(value, list) and not isinstance(inner := getattr(feature, "feature", None), Value | None):
        return [_with_names(item, inner) for item in value]
    return value


def to_dataset(examples: Sequence[Example]) -> Dataset:
    region = {"start": Value("int64"), "end": Value("int64")}
    features = {"text": Value("string"), "spans": List({**region, "label": Value("string")})}
    columns: dict[str, list[Any]] = {
        "text": [example.text for example in examples],
        "spans": [[span._asdict() for span in example.spans] for example in examples],
    }
    if any(example.unlabelled or example.unlabelled_types for example in examples):
        features |= {"unlabelled": List(region), "unlabelled_types": List(Value("string"))}
        columns["unlabelled"] = [[{"start": start, "end": end} for start, end in each.unlabelled] for each in examples]
        columns["unlabelled_types"] = [list(example.unlabelled_types) for example in examples]
    return Dataset.from_dict(columns, info=DatasetInfo(DESCRIPTION, features=Features(features)))


def result_features(features: Mapping[str, Any] | None = None, column: str = "entities") -> Features:
    """`features` and a column of a tagger's results, for `map`, which cannot tell their type from empty lists."""
    text, offset = Value("string"), Value("int64")
    entity = {"entity_group": text, "word": text, "start": offset, "end": offset, "score": Value("float64")}
    return Features({**(features or {}), column: List(entity)})
