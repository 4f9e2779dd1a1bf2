"""The one place that opens users' files."""

import csv
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import IO, Any

FilePath = str | PathLike[str]
PACKED: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}
MAX_TITLE_LINES = 5  # above a table's headings
# How Python, safetensors and torch say that the disk is full. Only Python raises an OSError.
FULL_DISK = re.compile("No space left|not enough space|[Qq]uota exceeded|File too large|write failed|unexpected pos")


def is_disk_full(error: Exception) -> bool:
    return bool(FULL_DISK.search(f"{error} {error.__context__}"))


def file_name(path: FilePath) -> str:
    """What messages call the file."""
    return "standard input" if str(path) == "-" else str(path)


def plain_suffix(path: FilePath) -> str:
    """ ".csv" for a.csv and for A.CSV.gz."""
    name = Path(str(path).lower())
    return Path(name.stem).suffix if name.suffix in PACKED else name.suffix


@contextmanager
def open_bytes(path: FilePath) -> Iterator[Any]:
    """A binary stream of the file, unpacked if its name ends in .gz or .xz. `-` is standard input, which stays open."""
    if str(path) == "-":
        yield sys.stdin.buffer
        return
    try:
        with PACKED.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (gzip.BadGzipFile, lzma.LZMAError, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: not a complete gzip or xz file ({error})") from error


@contextmanager
def open_text(
    path: FilePath, encoding: str = "utf-8", newline: str | None = None, errors: str = "strict", keep_mark: bool = False
) -> Iterator[IO[str]]:
    """The file as text, without a UTF-8 byte-order mark. CRLF and bare CR read as "\\n", unless `newline` is ""."""
    if plain_suffix(path) in (".zip", ".xlsx", ".xls"):
        raise ValueError(f"{path}: unpack an archive, or save a spreadsheet as CSV, and name that file")
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8", "utf_8") and not keep_mark else encoding
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, codec, errors, newline)
        except LookupError as error:
            raise ValueError(f"--encoding {encoding} is not a known text encoding") from error
        try:
            yield text
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):  # raised by the caller's own output
                raise
            raise ValueError(
                f"{_place_of_bad_bytes(path, codec)} is not {encoding} text. "
                "Correct it, or name the file's encoding, as in --encoding gb18030 or utf-16"
            ) from error
        finally:
            text.detach()


def _place_of_bad_bytes(path: FilePath, codec: str) -> str:
    """The decoder reads ahead, so finding the line takes a second pass, which a pipe does not allow."""
    if str(path) != "-" and Path(path).is_file():
        with open_bytes(path) as stream, suppress(UnicodeError):
            for number, line in enumerate(io.TextIOWrapper(stream, codec, "surrogateescape"), 1):
                if re.search("[\udc80-\udcff]", line):
                    return f"{path}:{number}"
    return file_name(path)


def numbered_lines(
    path: FilePath, encoding: str = "utf-8", errors: str = "strict"
) -> Generator[tuple[int, str], None, None]:
    """Each line's number, from 1, and the line without its end. A pipe's lines are yielded as they arrive."""
    with open_text(path, encoding, errors=errors) as text:
        for number, line in enumerate(text, 1):
            yield number, line.removesuffix("\n")


def blocks(lines: Iterable[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    """The runs of numbered lines between empty ones, without the byte-order marks of files that were concatenated."""
    for is_filled, run in groupby(lines, key=lambda numbered: bool(numbered[1].strip())):
        if is_filled:
            yield [(number, line.removeprefix("\ufeff")) for number, line in run]


def has_open_quote(line: str) -> bool:
    """Whether the line ends inside a quoted cell. A quote alone between tabs is no such cell."""
    return bool(re.fullmatch('(?:[^"]*[\t,;])?"[^"\t][^"]*', line))


def split_cells(line: str, separator: str) -> list[str]:
    """One line of a table. Quotes are CSV's where they are well formed, and else the text's own, as in "十四五"规划."""
    cells = line.split(separator)
    if '"' in line and not (separator == "\t" and '"' in cells):  # between tabs, a lone quote is a token
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return cells
