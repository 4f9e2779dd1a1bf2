"""Texts to tag, streamed: plain lines, or the records of JSON lines, CSV, TSV and Parquet. And those records back."""

import codecs
import csv
import io
import json
import logging
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import IO, Any, NamedTuple

from .text_files import (
    MAX_TITLE_LINES,
    FilePath,
    file_name,
    has_open_quote,
    numbered_lines,
    open_bytes,
    open_text,
    plain_suffix,
    split_cells,
)

logger = logging.getLogger(__name__)

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
RECORD_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
JSON_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')
JSON_START = re.compile(rf"\s*[\[{{]\s*$|(\s*\[)?(?=\s*\{{){JSON_KEY.pattern}")
MAX_CELL, MAX_HEADING_LINES = 100_000_000, 20
NO_SEPARATOR = "\x1f"  # for a table of one column, whose commas are text
# What a spreadsheet would run. A signed number is only a number.
FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?\d[\d,]*(\.\d+)?([eE][-+]?\d+)?%?\s*$)[-+=@－＋＝＠]")

Lines = Iterator[tuple[int, str]]
Rows = Generator[tuple[int, dict[str, Any], str], None, None]  # a record's line or row, its fields, and those as JSON


def _as_text(value: Any) -> str:
    """What Parquet has and JSON lacks."""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=_as_text).encode
_decode_from = json.JSONDecoder().raw_decode


def to_plain_json(value: Any) -> str:
    try:
        return to_json(value)
    except ValueError:  # JSON has no number for NaN and Infinity
        return to_json(json.loads(json.dumps(value, default=_as_text), parse_constant=str))


class Record(NamedTuple):
    place: str
    fields: dict[str, Any]
    texts: list[str]  # those of the chosen fields
    source: str  # the fields as a JSON object

    def fields_but(self, chosen: str) -> dict[str, Any]:
        left_out = _spellings(chosen, self.fields)
        return {name: value for name, value in self.fields.items() if name not in left_out}

    def json_with(self, name: str, value: Any) -> str:
        """With one field added or replaced. The others are copied as written: a float would round a long decimal."""
        if name not in self.fields:
            return f"{self.source[:-1]}, {to_json(name)}: {to_json(value)}}}"
        members, end = [], 0
        while key := JSON_KEY.match(self.source, end):
            end = _decode_from(self.source, key.end())[1]
            members.append(
                f"{key[1]}: {to_json(value) if json.loads(key[1]) == name else self.source[key.end() : end]}"
            )
        return "{" + ", ".join(members) + "}"


@dataclass
class Layout:
    """How a file of records was written, which reading fills in. Without headings, it is JSON lines."""

    headings: Sequence[str] = ()
    separator: str = ","
    line_end: str = "\n"
    mark: str = ""  # of byte order, without which Excel misreads UTF-8

    def lines(self, changed: Iterable[tuple[Record, list[str]]], chosen: Sequence[str]) -> Iterator[str]:
        """The file again, with new texts in the `chosen` fields."""
        changed = iter(changed)
        first = list(islice(changed, 1))  # by now the headings have been read
        if self.headings:
            yield self.mark + self._row(self.headings)
        for record, texts in chain(first, changed):
            names = (_spellings(field, record.fields)[0] for field in chosen)
            new = {name: record.fields[name] and text for name, text in zip(names, texts, strict=True)}  # null stays
            if self.headings:
                yield self._row((record.fields | new).values())
                continue
            for name, text in new.items():
                record = record._replace(source=record.json_with(name, text))
            yield record.source + "\n"

    def _row(self, cells: Iterable[str]) -> str:
        writer = csv.writer(row := io.StringIO(), delimiter=self.separator)
        writer.writerow(f"'{cell}" if FORMULA.match(cell) else cell for cell in cells)
        return row.getvalue().removesuffix("\r\n") + self.line_end  # with its own ending, csv quotes both CR and LF


def rewrite_parquet(
    path: FilePath, chosen: Sequence[str], change: Callable[[list[list[str]]], list[list[str]]], output: IO[bytes]
) -> None:
    """Copy the file, with `change` applied to the texts of its rows. Every column keeps its type, and nulls stay."""
    from pyarrow import array, parquet

    with _parquet_file(path) as file:
        names = file.schema_arrow.names
        columns = list(dict.fromkeys(_only_spelling(field, names, str(path)) for field in chosen))
        writer, numbers = parquet.ParquetWriter(output, file.schema_arrow), count(1)
        for batch in file.iter_batches(4096, use_threads=False):
            rows = batch.select(columns).to_pylist()
            places = (f"{path}:{number}" for number in numbers)
            changed = change(
                [[_text_in(row, name, place) for name in columns] for row, place in zip(rows, places, strict=False)]
            )
            for at, name in enumerate(columns):
                values = [row[name] and texts[at] for row, texts in zip(rows, changed, strict=True)]
                own = batch.schema.field(name)
                batch = batch.set_column(names.index(name), own, array(values, own.type))
            writer.write_batch(batch)
        writer.close()


def default_fields(path: FilePath) -> tuple[str, ...]:
    """Where the text is, if nobody says. Plain lines have no fields."""
    return ("text",) if plain_suffix(path) in RECORD_SUFFIXES else ()


def texts_in(path: FilePath, fields: Sequence[str], encoding: str) -> Iterator[str]:
    """Those of its records, or its lines."""
    if fields := fields or default_fields(path):
        return (text for record in text_records(path, fields, encoding) for text in record.texts)
    return plain_texts(path, encoding)


def plain_texts(path: FilePath, encoding: str) -> Iterator[str]:
    """One text a line. Tagged as such, JSON would hide its names in escapes."""
    with closing(numbered_lines(path, encoding)) as lines:
        for number, line in lines:
            if JSON_START.match(line):
                raise ValueError(
                    f"{file_name(path)}:{number}: this is JSON, not plain text. "
                    "To read JSON lines as records, name the field with the text, as in --field text"
                )
            yield line
            if line.strip():
                break
        yield from (line for _, line in lines)


def text_records(
    path: FilePath, chosen: Sequence[str], encoding: str, layout: Layout | None = None
) -> Iterator[Record]:
    """Each record, with the texts of its `chosen` fields. Where no suffix tells the format, the first line does."""
    name = file_name(path)
    is_parquet = plain_suffix(path) == ".parquet"
    rows = _parquet_rows(path) if is_parquet else _text_rows(path, chosen[0], encoding, layout or Layout())
    with closing(rows):
        for number, fields, source in rows:
            place = f"{name}:{number}"
            yield Record(place, fields, [_text_in(fields, field, place) for field in chosen], source)


def _spellings(field: str, names: Collection[str]) -> list[str]:
    return [field] if field in names else [name for name in names if name.strip().casefold() == field.casefold()]


def _no_field(field: str, names: Collection[str], place: str) -> ValueError:
    listed = ", ".join(repr(name[:40]) for name in names) or "none"
    return ValueError(f"{place}: no field {field!r}. The fields are {listed}. Name the one with the text with --field")


def _only_spelling(field: str, names: Collection[str], place: str) -> str:
    if len(spellings := _spellings(field, names)) != 1:
        raise _no_field(field, names, place)
    return spellings[0]


def _text_in(fields: dict[str, Any], field: str, place: str) -> str:
    if not isinstance(text := fields[name := _only_spelling(field, fields, place)], str | None):
        raise ValueError(f"{place}: the field {name!r} holds {text!r:.80}, which is not a string")
    return text or ""


@contextmanager
def _parquet_file(path: FilePath) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    with open_bytes(path) as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            _check_distinct(file.schema_arrow.names, str(path))
            yield file
        except BrokenPipeError:  # of the caller's output
            raise
        except (ArrowException, OSError) as error:
            raise ValueError(f"{path}: not a complete Parquet file ({error})") from error
        except OverflowError as error:
            raise ValueError(f"{path}: a column holds a date that Python cannot read ({error})") from error


def _parquet_rows(path: FilePath) -> Rows:
    with _parquet_file(path) as file:
        rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(256, use_threads=False))
        for number, fields in enumerate(rows, 1):
            yield number, fields, to_plain_json(fields)


def _text_rows(path: FilePath, field: str, encoding: str, layout: Layout) -> Rows:
    with open_text(path, encoding, newline="", keep_mark=True) as text:  # a line break in a cell stays as it is
        top = text.readline()
        layout.mark = "\ufeff" if top.startswith("\ufeff") or codecs.lookup(encoding).name != "utf-8" else ""
        layout.line_end = "\r\n" if top.endswith("\r\n") else "\n"
        lines: Lines = enumerate(chain([top.removeprefix("\ufeff")], text), 1)
        if first := next((numbered for numbered in lines if numbered[1].strip()), None):
            lines, name = chain([first], lines), file_name(path)
            is_json = plain_suffix(path) in JSON_SUFFIXES or JSON_START.match(first[1])
            yield from _json_rows(lines, name) if is_json else _table_rows(lines, field, name, layout)


def _json_rows(lines: Lines, name: str) -> Rows:
    advice = "expected one JSON object a line, which `jq -c '.[]'` makes of an array"
    for number, line in lines:
        if source := line.removeprefix("\ufeff").strip():  # files that were concatenated keep their marks
            try:
                fields = json.loads(source)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"{name}:{number}: {advice} ({getattr(error, 'msg', error)})") from error
            if not isinstance(fields, dict):
                raise ValueError(f"{name}:{number}: {advice}")
            yield number, fields, source


def _table_rows(lines: Lines, field: str, name: str, layout: Layout) -> Rows:
    csv.field_size_limit(MAX_CELL)
    header, separator = _header(lines, field, name)
    width, layout.headings = len(header), header
    layout.separator = separator if separator != NO_SEPARATOR else "\t" if plain_suffix(name) == ".tsv" else ","
    for number, line in lines:
        cells = _cells(line.removeprefix("\ufeff"), lines, separator, f"{name}:{number}")  # of concatenated files
        if width > 1 and (cells == header or not "".join(cells).strip()):  # in one column, that is an empty text
            continue
        if len(cells) < width or any(cells[width:]):
            raise ValueError(
                f"{name}:{number}: {len(cells)} cells under {width} headings. "
                f"Give each column a heading, and quote a text that holds {separator!r} or a line break"
            )
        fields = dict(zip(header, cells, strict=False))
        yield number, fields, to_json(fields)


def _header(lines: Lines, field: str, name: str) -> tuple[list[str], str]:
    """The headings and their separator. Only rows of one cell, which are a title, may precede them."""
    seen: list[tuple[list[str], str]] = []
    for number, line in lines:
        for _ in range(MAX_HEADING_LINES):  # the separator may come only after a heading's line break
            line += next(lines, (0, ""))[1] if has_open_quote(line) else ""
        marks = "\t" if "\t" in line else NO_SEPARATOR + ",;|"
        marks = "".join(mark for mark in marks if _spellings(field, split_cells(line.rstrip(), mark))) or marks
        separator, place = max(marks, key=lambda mark: len(split_cells(line, mark))), f"{name}:{number}"
        cells = _cells(line, lines, separator, place)
        while cells and not cells[-1].strip():
            cells.pop()
        if _spellings(field, cells):
            if seen:
                logger.warning(f"{name}: skipped the title above the headings in line {number}")
            _check_distinct(cells, place)
            return cells, separator
        if sum(map(bool, cells)) > 1:
            raise _no_field(field, cells, place)
        seen += [(cells, place)] if cells else []
        if len(seen) > MAX_TITLE_LINES:
            break
    error = _no_field(field, *(seen[0] if seen else ([], name)))
    raise ValueError(f"{error}. For plain lines without a heading, leave out --field and end its name in .txt")


def _check_distinct(names: list[str], place: str) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{place}: two columns are named {max(names, key=names.count)!r}. Rename one")


def _cells(line: str, rest: Lines, separator: str, place: str) -> list[str]:
    """The row that starts with `line`. A quoted line break takes more of `rest`."""
    if '"' in line:
        reader = csv.reader(chain([line], (more for _, more in rest)), delimiter=separator, strict=True)
        try:
            return next(reader)
        except csv.Error as error:
            if reader.line_num > 1 or line.count('"') % 2:  # else they are the text's own, as in "十四五"规划
                raise ValueError(
                    f'{place}: a quote is not closed ({error}). In a quoted cell, write " as ""'
                ) from error
    return line.rstrip("\r\n").split(separator)
