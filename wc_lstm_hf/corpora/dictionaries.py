"""Typed dictionaries: TSV, CSV, JSON, and word lists or gazetteers that are given a type."""

import csv
import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .text_files import FilePath, open_text
from .word_lists import entry_lines, listed_words

logger = logging.getLogger(__name__)

MODES = ("force", "hint", "block")
HEADINGS = {
    "word": {
        "word",
        "words",
        "term",
        "name",
        "entity",
        "text",
        "keyword",
        "术语",
        "词",
        "词语",
        "词条",
        "名称",
        "实体",
    },
    "type": {"type", "label", "tag", "category", "entity_type", "entity_group", "类型", "类别", "标签"},
    "mode": {"mode", "模式"},
}
COUNT = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
TYPE_OR_MODE = re.compile(r"[A-Z][A-Z._-]+|force|hint|block")
GIVE_A_TYPE = "A word list needs --dictionary-type (in Python, type=)"
CHOOSE_A_COLUMN = "Choose the words with --dictionary-column (in Python, column=)"

Entry = tuple[str, str, str]  # word, type, mode
Row = tuple[int, str, str, str]  # line, word, type, mode; the last two may be blank


def read_dictionary(
    path: FilePath,
    *,
    type: str | None = None,
    column: str | int | None = None,
    mode: str = "force",
    encoding: str = "utf-8",
) -> list[Entry]:
    """The distinct (word, type, mode) entries. `type` and `mode` serve entries that state none.

    `column`, a heading or a number from 1, takes only the words of one column of a table.
    """
    if mode not in MODES:
        raise ValueError(f"the mode must be force, hint or block, not {mode!r}")
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix == ".jsonl":
        raise ValueError(f'{path}: a dictionary is TSV, CSV or one JSON object such as {{"word": "TYPE"}}')
    is_json = suffix == ".json"
    untyped = bool(type) or mode == "block"
    rows = _json_rows(path, encoding) if is_json else _table_rows(path, encoding, column, untyped)
    unit = " entry " if is_json else ":"
    entries: dict[str, Entry] = {}
    lines: dict[str, int] = {}
    checked: dict[tuple[str, str], tuple[str, str]] = {}
    for line, word, own_type, own_mode in rows:
        try:
            if not word:
                raise ValueError("the word is missing")
            if (meaning := checked.get((own_type, own_mode))) is None:
                meaning = checked[own_type, own_mode] = _meaning(own_type, own_mode, type or "", mode)
        except ValueError as error:
            raise ValueError(f"{path}{unit}{line}: {word[:80]!r}: {error}") from None
        if (first := entries.setdefault(word, (word, *meaning)))[1:] != meaning:
            raise ValueError(
                f"{path}{unit}{line}: {word!r} is {_describe(*meaning)} here, "
                f"but {_describe(*first[1:])} at {path}{unit}{lines[word]}. Keep one"
            )
        lines.setdefault(word, line)
    if not entries:
        logger.warning(f"{path} holds no entries")
    spellings: dict[str, str] = {}
    for name in sorted({name for name, _ in checked.values()}):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            logger.warning(f"{path} has both {other} and {name}, which are different types")
    return list(entries.values())


def write_dictionary(path: FilePath, entries: Iterable[Entry]) -> None:
    """A TSV file that `read_dictionary` reads back as the same entries."""
    lines = ["word\ttype\tmode\n"]
    for word, type_, mode in entries:
        cells = []
        for cell in (word, type_):
            if cell != cell.strip() or "\n" in cell or "\r" in cell or not word:
                raise ValueError(f"{cell!r} cannot be saved in a dictionary: it is blank, padded or has a line break")
            needs_quotes = cell.startswith("#") or '"' in cell or "\t" in cell
            cells.append('"{}"'.format(cell.replace('"', '""')) if needs_quotes else cell)
        lines.append("\t".join([*cells, mode]) + "\n")
    Path(path).write_text("".join(lines), encoding="utf-8", newline="\n")


def _describe(type_: str, mode: str) -> str:
    return f"{type_} ({mode})".strip()


def _meaning(type_: str, mode: str, default_type: str, default_mode: str) -> tuple[str, str]:
    if not mode and type_.lower() in MODES:  # "word, block"
        type_, mode = "", type_
    if mode and mode.lower() not in MODES:
        raise ValueError(f"{mode!r} is no mode (force, hint, block). A header row lets a file have other columns")
    mode = mode.lower() or default_mode
    if not (type_ or default_type or mode == "block"):
        raise ValueError(f"no type after a tab or comma. {GIVE_A_TYPE}, and a title starts with '# '")
    return type_ or ("" if mode == "block" else default_type), mode


def _json_rows(path: FilePath, encoding: str) -> Iterator[Row]:
    """{word: type}, {type: [words]} or [words]."""
    with open_text(path, encoding) as stream:
        try:
            content = json.load(stream, object_pairs_hook=tuple)  # a dict would hide a repeated word
        except json.JSONDecodeError as error:
            raise ValueError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from error
    for number, item in enumerate(content if isinstance(content, tuple) else [("", content)], 1):
        for word, type_ in typed_words([item]):
            if not (isinstance(word, str) and isinstance(type_, str)):
                raise ValueError(f'{path} entry {number}: expected {{"word": "TYPE"}} or {{"TYPE": ["word"]}}')
            yield number, word.strip(), type_.strip(), ""


def typed_words(items: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """(word, type) for the items of {word: type} or of {type: words}, where the words are a list, tuple or set."""
    for key, value in items:
        if isinstance(value, list | tuple | set | frozenset):
            yield from ((word, key) for word in value)
        else:
            yield key, value


def _table_rows(path: FilePath, encoding: str, column: str | int | None, untyped: bool) -> Iterator[Row]:
    lines = entry_lines(path, encoding)
    separator = _separator(path, [line for _, line in lines[:1000]], is_table=column is not None or not untyped)
    if separator is None and column is None:
        words = listed_words([line for _, line in lines], str(path))
        skip = int(bool(words) and words[0].lower() in ("word", "words", "term", "name"))
        yield from islice(((line[0], word, "", "") for line, word in zip(lines, words, strict=True)), skip, None)
        return

    def rows() -> Iterator[tuple[int, list[str]]]:
        for number, line in lines:
            try:
                cells = [cell.strip() for cell in _cells(line, separator or "\t")]
            except csv.Error as error:
                raise ValueError(f"{path}:{number}: {error}") from error
            if any(cells):
                yield number, cells

    top = list(islice(rows(), 50))
    start, header = _header(path, top, column, untyped)
    word_at, type_at, mode_at = _columns(path, header, [cells for _, cells in top[start:]], column, untyped)
    named_type_at = type_at if header and header[type_at : type_at + 1] == ["type"] else None
    padding = [""] * (max(word_at, type_at, mode_at) + 2)  # so that column -1, "there is none", is blank
    for number, cells in islice(rows(), start, None):
        if header and any(cells[len(header) :]):
            raise ValueError(f"{path}:{number}: more cells than headings. Quote a word that holds {separator!r}")
        cells += padding
        if cells[type_at][-1:].isdigit() and COUNT.fullmatch(cells[type_at]) and type_at != named_type_at:
            raise ValueError(f"{path}:{number}: {cells[type_at]} is a count, not a type. {GIVE_A_TYPE}")
        yield number, cells[word_at], cells[type_at], cells[mode_at]


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line or re.match(rf'"[^"]*"[^\s"{separator}]', line):  # the quotes of "十四五"规划 are the word's
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _separator(path: FilePath, sample: list[str], is_table: bool) -> str | None:
    """A plain list may have a comma in a few names, so there the separator must be on nearly every line."""
    tabs = sum("\t" in line.strip() for line in sample)
    counts = {separator: sum(separator in line for line in sample) for separator in ";,，"}
    best = max(counts, key=lambda separator: counts[separator])
    if tabs and 2 * tabs >= counts[best]:
        return "\t"
    if counts[best] > (0 if is_table else 0.9 * len(sample)):
        return best
    return "," if ".csv" in Path(path).name.lower() else None


def _header(
    path: FilePath, top: list[tuple[int, list[str]]], column: str | int | None, untyped: bool
) -> tuple[int, list[str]]:
    """The index of the first row of entries, and the headings if there are any."""
    for index, (number, cells) in enumerate(top[:5]):
        names = [cell.lower() for cell in cells]
        below = top[index + 1][1] if index + 1 < len(top) else []
        names_column = isinstance(column, str) and not column.isdecimal() and column.lower() in names
        is_entry = not cells[0].isascii() and cells[-1].isupper()  # of a type such as CATEGORY
        if (
            names_column
            or (HEADINGS["type"].intersection(names[1:]) and not is_entry)
            or (HEADINGS["word"].intersection(names) and (untyped or HEADINGS["type"].intersection(names)))
            or any(
                name and not COUNT.fullmatch(name) and COUNT.fullmatch(cell) and untyped
                for name, cell in list(zip(names, below, strict=False))[int(column is None) :]
            )
        ):
            if index:
                logger.warning(f"{path}: skipped the title above the headings in line {number}")
            if not (names_column or HEADINGS["word"].intersection(names)):
                logger.warning(f"{path}:{number}: read as headings, not as an entry: {', '.join(cells)}")
            return index + 1, names
        if sum(map(bool, cells)) > 1:
            break
    return 0, []


def _columns(
    path: FilePath, header: list[str], sample: list[list[str]], column: str | int | None, untyped: bool
) -> tuple[int, int, int]:
    """Where the word, the type and the mode are; -1 for one that is absent."""
    word_at, type_at, mode_at = (
        next((index for index, name in enumerate(header) if name in names), -1) for names in HEADINGS.values()
    )
    if column is not None:
        width = max(map(len, [header, *sample]))
        if str(column).lower() in header:
            word_at = header.index(str(column).lower())
        elif str(column).isdecimal() and 1 <= int(column) <= width:
            word_at = int(column) - 1
        else:
            choices = ", ".join([*header, f"a number from 1 to {width}"])
            raise ValueError(f"{path} has no column {column!r}. Choose from: {choices}")
        return word_at, -1 if untyped else type_at, mode_at
    if word_at >= 0 and (type_at >= 0 or untyped):
        return word_at, type_at, mode_at
    if type_at >= 0 and len(header) > 2 + (mode_at >= 0):
        raise ValueError(f"{path}: no heading says which column holds the words. {CHOOSE_A_COLUMN}")
    if sample and all(COUNT.fullmatch(cells[0]) for cells in sample) and untyped:
        raise ValueError(f"{path}: the first column holds numbers. {CHOOSE_A_COLUMN}")
    if untyped and all(COUNT.fullmatch(cells[1]) for cells in sample if cells[1:] and cells[1]):
        return 0, -1, -1  # words and counts
    if untyped and type_at < 0 and not any(TYPE_OR_MODE.fullmatch(cell) for cells in sample for cell in cells[1:3]):
        raise ValueError(f"{path} has several columns, and the second may or may not be a type. {CHOOSE_A_COLUMN}")
    return (0, type_at, mode_at) if type_at > 0 else (0, 1, 2)
