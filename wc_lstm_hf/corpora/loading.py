"""Any corpus to examples: picks the reader, then applies the options that all formats share."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from .checks import check
from .example import DESCRIPTION, Draft, Example
from .formats.brat import read_ann_files
from .formats.columns import find_layout, read_conll
from .formats.conllu import WORD_LINE, read_conllu
from .formats.inline import find_markup, is_slashed, read_marked_up, read_slashed
from .formats.records import LOOKS_LIKE_JSON, parse_json, read_records
from .offsets import ENDS, OFFSETS, choose_counting
from .problems import Problems, other_spellings
from .text_files import FilePath, file_name, open_text, plain_suffix

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

Corpus: TypeAlias = "FilePath | Dataset | Sequence[Example]"
NESTED = ("outermost", "innermost", "all")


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
    nested: str | None = None,
    skip_bad_spans: bool = False,
    label_map: Mapping[str, str] | None = None,
    unlabelled_types: Iterable[str] = (),
    tag_column: int | None = None,
    offsets: str | None = None,
    ends: str | None = None,
    unchanged: str | None = None,
) -> list[Example]:
    """Read a file, a brat folder or a dataset. Repairs are logged; bad input is a ValueError.

    A sequence of examples is returned as it is.

    Args:
        strict: refuse whatever would be repaired, such as illegal tag sequences and nested spans.
        nested: which of two nested spans stays: "outermost", "innermost" or "all". By default the outermost, but what
            `load_corpus` returned keeps all that it has.
        skip_bad_spans: make unlabelled regions of spans that miss their text or clash with each other.
        label_map: new names for types. "O" drops a type, and "?" makes its spans unlabelled regions.
        unlabelled_types: types that may occur in any text without being marked.
        tag_column: the column with the tags, from 1, if a column file has several.
        offsets: what a file counts where it does not quote its spans: "code-points", "utf-16", "graphemes" or "tokens".
        ends: whether such a file's ends are "exclusive" or "inclusive".
        unchanged: "keep" or "skip" the texts of a tool's export whose pre-annotations nobody may have reviewed.
    """
    for option, value, choices in [("nested", nested, NESTED), ("offsets", offsets, OFFSETS), ("ends", ends, ENDS)]:
        if value not in (*choices, None):
            raise ValueError(f"{option} must be one of {', '.join(choices)}, not {value!r}")
    if isinstance(source, Sequence) and not isinstance(source, str) and all(isinstance(x, Example) for x in source):
        if label_map or unlabelled_types:
            raise ValueError("label_map and unlabelled_types apply to a file or a dataset, not to a list of examples")
        if nested not in (None, "all") and any(cast(Example, example).is_nested for example in source):
            raise ValueError(f"nested={nested!r} applies to a file or a dataset, not to a list of examples")
        return cast("list[Example]", source if isinstance(source, list) else list(source))

    label_map = label_map or {}
    if not all(isinstance(new, str) and new.strip() for new in label_map.values()):
        raise ValueError(f"label_map must give each type a name, or O to drop it, but is {label_map}")
    unmarked = unlabelled_types.split(",") if isinstance(unlabelled_types, str) else unlabelled_types
    unmarked = [name.strip() for name in unmarked if name.strip()]
    problems = Problems(strict, skip_bad_spans, unchanged)
    if isinstance(source, str | PathLike):
        name, drafts = file_name(source), list(_read_path(Path(source), encoding, tag_column, label_map, problems))
    else:
        name, drafts = "dataset", _read_dataset(source, "dataset", problems)
    nested = nested or ("all" if _is_loaded(source) else "outermost")
    counting = choose_counting(drafts, offsets, ends)
    examples = []
    for draft in drafts:
        draft = draft._replace(unlabelled_types=[*draft.unlabelled_types, *unmarked])
        if (example := check(draft, counting, label_map, nested, problems)).text:
            examples.append(replace(example, origin=draft.origin))
        else:
            problems.note("empty texts, skipped", draft.place)
    problems.report()
    if not examples:
        raise ValueError(f"{name} holds no annotated text")
    _warn_about_types(name, {span.label for draft in drafts for span in draft.spans}, unmarked, label_map)
    return examples


def corpus_texts(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The texts of a corpus or of an annotation tool's file, finished or not, whatever state their labels are in."""
    problems = Problems(texts_only=True)
    texts = [draft.text for draft in _read_path(Path(path), encoding, None, {}, problems)]
    if problems.errors:
        problems.report()
    return texts


def _read_path(
    path: Path, encoding: str, tag_column: int | None, label_map: Mapping[str, str], problems: Problems
) -> Iterable[Draft]:
    name, suffix = file_name(path), path.suffix.lower()
    if suffix == ".parquet" or (path / "state.json").exists() or (path / "dataset_dict.json").exists():
        return _read_dataset(path, name, problems)
    if suffix == ".ann" or path.is_dir():
        return read_ann_files(path, encoding, problems)
    with open_text(path, encoding) as stream:
        content = stream.read().removeprefix("\ufeff")
    if not content.strip():
        return []
    if not LOOKS_LIKE_JSON.match(content) and (layout := find_layout(content, name, tag_column)):
        return read_conll(content, layout, name, problems)
    if LOOKS_LIKE_JSON.match(content) or plain_suffix(path) in (".json", ".jsonl"):
        return read_records(parse_json(content, name), name, problems)
    if WORD_LINE.search(content):
        return read_conllu(content, name, problems)
    if markup := find_markup(content):
        return read_marked_up(content, markup, name, problems)
    if is_slashed(content):
        return read_slashed(content, name, label_map, problems)
    first_line = content.strip().partition("\n")[0]
    raise ValueError(
        f"{name}: not a corpus in a known format. Expected JSON, a token and a tag such as O or B-PER on each line, "
        f"or text with its entities marked, but found {first_line[:80]!r}"
    )


def _read_dataset(source: Any, name: str, problems: Problems) -> list[Draft]:
    from .arrow_datasets import dataset_records, open_dataset

    dataset = open_dataset(source) if isinstance(source, Path) else source
    drafts = read_records(dataset_records(dataset), name, problems)
    return [draft._replace(units=()) for draft in drafts] if _is_loaded(dataset) else drafts


def _is_loaded(source: Any) -> bool:
    return getattr(source, "description", None) == DESCRIPTION


def _warn_about_types(name: str, types: set[str], unmarked: list[str], label_map: Mapping[str, str]) -> None:
    if not types:
        logger.warning(f"{name} marks no entity in any of its texts")
    if unused := sorted(label_map.keys() - types - set(unmarked)):
        logger.warning(f"{name} has no {', '.join(unused)} for --label-map to rename. Its types: {sorted(types)}")
    renamed = {label_map.get(label, label) for label in [*types, *unmarked]}
    if tags := sorted(label for label in renamed if label.startswith("B-") and f"I-{label[2:]}" in renamed):
        logger.warning(f"{name} has tags such as {tags[0]} as its types, so each piece of a name is an entity")
    for first, second in other_spellings(renamed):
        logger.warning(f"{name} has both {first} and {second}. --label-map {second}={first} makes them one type")
