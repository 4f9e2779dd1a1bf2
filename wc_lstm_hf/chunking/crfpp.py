"""The files of CRF++: feature templates, and data with a word a line and an empty line after each sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..corpora.problems import Problems
from ..corpora.tagged_tokens import Sentence, report_illegal_sequences
from ..corpora.text_files import FilePath, file_name, numbered_lines
from ..models.pp_columns import PHRASE, Columns
from ..models.pp_templates import Templates, parse_template
from ..models.schemes import OUTSIDE, Span, spans_to_tags, tags_to_spans

CELL = re.compile(r"[^ \t]+")  # str.split would also drop a word that is a full-width space
TAG = re.compile(r"O|([BIMESLU])(?:[-_](.+))?", re.IGNORECASE)


class Table(NamedTuple):
    """One labelled sentence."""

    columns: Columns
    spans: Sequence[Span]  # in words, not overlapping
    tags: Sequence[str] = ()  # as its file spells them


def numbered_blocks(path: FilePath, encoding: str = "utf-8") -> Iterator[list[tuple[int, str]]]:
    """The runs of lines between empty lines."""
    runs = groupby(numbered_lines(path, encoding), key=lambda numbered: bool(numbered[1].strip()))
    return (list(lines) for filled, lines in runs if filled)


def read_templates(path: FilePath, encoding: str = "utf-8") -> Templates:
    lines, place = [], file_name(path)
    numbered = list(numbered_lines(path, encoding))
    try:
        for number, line in numbered:
            if line.strip() and not line.lstrip().startswith("#"):
                place = f"{file_name(path)}:{number}"
                parse_template(line.strip())
                lines.append(line.strip())
        place = file_name(path)
        return Templates(lines)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


def read_columns(path: FilePath, min_width: int, encoding: str = "utf-8") -> Iterator[tuple[int, Columns]]:
    """Each sentence's first line number and its columns, of which every line must have the same number."""
    width, first_line = 0, 0
    for block in numbered_blocks(path, encoding):
        rows = [CELL.findall(line) for _, line in block]
        for (number, line), row in zip(block, rows, strict=True):
            if not width:
                width, first_line = len(row), number
            if len(row) != width or width < min_width:
                expected = f"at least {min_width} columns" if width < min_width else f"{width} columns"
                reason = "" if width < min_width else f", as on line {first_line},"
                raise ValueError(
                    f"{file_name(path)}:{number}: expected {expected}{reason} with spaces or tabs between them, "
                    f"but found {len(row)} in {line[:60]!r}"
                )
        yield block[0][0], list(zip(*rows, strict=True))


def read_tables(path: FilePath, min_width: int = 1, encoding: str = "utf-8") -> list[Table]:
    """Training data: at least `min_width` columns, then the tag. A tag without a type, such as B, is a PP's."""
    tables, sentences = [], []
    for first_line, (*columns, tags) in read_columns(path, min_width + 1, encoding):
        typed = []
        for number, tag in enumerate(tags, first_line):
            if not (match := TAG.fullmatch(tag)):
                raise ValueError(
                    f"{file_name(path)}:{number}: the last column must be a tag such as B, I, E, O or B-PP, "
                    f"not {tag[:60]!r}. The format has no title line"
                )
            typed.append(f"{match[1].upper()}-{match[2] or PHRASE}" if match[1] else OUTSIDE)
        tables.append(Table(columns, tags_to_spans(typed), tags))
        sentences.append(Sentence(file_name(path), range(first_line, first_line + len(tags)), [], typed))
    if not tables:
        raise ValueError(f"{file_name(path)}: no sentences")
    problems = Problems()
    if report_illegal_sequences(sentences, [table.spans for table in tables], problems, usual="bieo") == "iob1":
        raise ValueError(f"{file_name(path)}: phrases start with I, as in IOB1. Start each with B")
    problems.report()
    return tables


def format_table(table: Table, width: int) -> str:
    """The first `width` columns, and the paper's tags."""
    tags = spans_to_tags(table.spans, len(table.columns[0]), "bieo")
    # A plain space would start another cell.
    columns = ([cell.replace(" ", "\u00a0") for cell in column] for column in table.columns[:width])
    return format_columns([*columns, [tag.removesuffix(f"-{PHRASE}") for tag in tags]])


def format_columns(columns: Columns) -> str:
    """One sentence, with the empty line that ends it."""
    return "".join("\t".join(row) + "\n" for row in zip(*columns, strict=True)) + "\n"
