"""What separates the columns of a column file, and which of them hold the tokens and the tags."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from ..models.schemes import split_tag
from .tagged_tokens import normal_tag

TOKEN_HEADINGS = {"token", "tokens", "word", "words", "char", "character", "form", "字", "词"}
TAG_HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "标签"}
PHRASE_TYPES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "QP", "LCP", "DNP"}
SAMPLE_LINES = 2000


class Layout(NamedTuple):
    separator: str | None  # None: tabs or, on a line without one, spaces
    width: int
    token_column: int
    tag_column: int
    sentence_column: int | None  # holds an id that changes with the sentence


def split_row(line: str, separator: str | None, width: int = 2) -> list[str]:
    if separator:
        fields = next(csv.reader([line[:10_000]], delimiter=separator))
        is_unquoted_separator = line.startswith(2 * separator) and len(fields) == width + 1
        return [separator, *fields[2:]] if is_unquoted_separator else fields
    if "\t" in line:
        return line.split("\t")
    fields = [field for field in line.split(" ") if field]  # split() would also drop a full-width space
    return [" ", *fields] if line.startswith(" ") and len(fields) < width else fields


def find_layout(content: str, name: str, tag_column: int | None) -> Layout:
    counts = Counter(io.StringIO(content))
    lines = {line.removesuffix("\n"): n for line, n in counts.items() if line.strip() and "-DOCSTART-" not in line}
    lines = {line: n for line, n in lines.items() if not line.startswith("#")} or lines
    is_padded_csv = sum(n for line, n in lines.items() if re.match(r"\S+[,;] ", line)) > 0.9 * sum(lines.values())
    for separator in (None, ",", ";", "\t")[is_padded_csv:]:  # the last three with CSV quoting
        widths: Counter[int] = Counter()
        cells: Counter[tuple[int, str]] = Counter()
        for line, count in lines.items():
            fields = split_row(line, separator)
            widths[len(fields)] += count
            for column, field in enumerate(fields[1:], 1):
                if field.strip():
                    cells[column, normal_tag(field) or ""] += count
        if columns := _tag_columns(cells):
            break
    else:
        raise ValueError(
            f"{name}: not a corpus in a known format. Expected JSON, or a token and a tag such as O or B-PER "
            f"on each line, but found {next(iter(lines), '')[:80]!r}"
        )
    numbers = " and ".join(str(column + 1) for column in columns)
    if tag_column is None:
        columns = _entity_columns(columns, cells)
        if len(columns) > 1:
            raise ValueError(f"{name}: columns {numbers} all hold tags. Choose one with --tag-column")
    elif tag_column - 1 in columns:
        columns = [tag_column - 1]
    else:
        raise ValueError(f"{name}: --tag-column is {tag_column}, but the tags are in column {numbers}")
    width = max(widths.most_common(1)[0][0], columns[0] + 1)
    sample = (line.removesuffix("\n") for line in islice(io.StringIO(content), SAMPLE_LINES))
    rows = [split_row(line, separator, width) for line in sample if line in lines]
    token_column, sentence_column = _leading_columns([row for row in rows if len(row) > columns[0]], columns[0])
    return Layout(separator, width, token_column, columns[0], sentence_column)


def _leading_columns(rows: list[list[str]], tag_column: int) -> tuple[int, int | None]:
    """The column of the tokens, by its heading or as the first that holds no ids, and any column of sentence ids."""
    has_header = bool(rows) and rows[0][tag_column].strip().lower() in TAG_HEADINGS
    headings = [cell.strip().lower() for cell in rows[0][:tag_column]] if has_header else []
    named = next((column for column, heading in enumerate(headings) if heading in TOKEN_HEADINGS), None)
    sentence_column = None
    for column in range(tag_column - 1 if named is None else named):
        cells = [row[column].strip() for row in rows[has_header:]]
        repeats = sum(cell in ("", before) for before, cell in pairwise(cells))
        if 2 * repeats >= len(cells) and "".join(cells).isascii():
            sentence_column = column
        elif named is None and sum(cell[-1:].isdigit() and cell.isascii() for cell in cells) <= 0.9 * len(cells):
            return column, sentence_column
    return tag_column - 1 if named is None else named, sentence_column


def _tag_columns(cells: Counter[tuple[int, str]]) -> list[int]:
    """The columns in which at least half of the cells are tags."""
    balance: Counter[int] = Counter()
    for (column, tag), count in cells.items():
        balance[column] += count if tag else -count
    return sorted(column for column, surplus in balance.items() if surplus >= 0)


def _entity_columns(columns: list[int], cells: Counter[tuple[int, str]]) -> list[int]:
    """Set aside columns that are all O, or that hold syntactic chunks as in CoNLL-2003."""
    named = {column for column, tag in cells if split_tag(tag)[1] not in {"", *PHRASE_TYPES}}
    typed = {column for column, tag in cells if split_tag(tag)[1]}
    return sorted(named.intersection(columns) or typed.intersection(columns)) or columns[-1:]
