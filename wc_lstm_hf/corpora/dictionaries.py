"""Lists of words, with or without types: TSV, CSV, JSON, and the lists of THUOCL, jieba and HanLP."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .problems import other_spellings
from .text_files import FilePath, file_name, open_text, plain_suffix, split_cells

logger = logging.getLogger(__name__)

DEFAULT_MODE = "prefer"
MODES = (DEFAULT_MODE, "force", "hint", "block")
ENTITY = "(entity[ _]?|实体)?"
WORD_HEADING = re.compile(rf"{ENTITY}(words?|terms?|names?|text|名称?)|entity|keywords?|术语|词[语条汇]?|实体")
TYPE_HEADING = re.compile(rf"{ENTITY}(type|label|tag|category|group|类型|类别|标签)")
MODE_HEADING = re.compile("mode|模式")
COUNT = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
# What text copied from the web brings along. A joiner means something only inside an emoji or a script such as Persian.
INVISIBLE = re.compile(r"[\x00\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff](?<![^\x00-\x7f一-鿿][\u200c\u200d])")
CREDIT_OR_DATE = re.compile(r"@|https?://|©|\d{4}[-./年]\d\d?[-./月]\d")
MAX_TITLE_LINES, SAMPLE_LINES = 5, 1000

# jieba has "word count noun", where either field may be missing, and HanLP "word noun count noun count".
NOUN = r"n(?:[rstzi][a-z\d]{0,2})?"
PART_OF_SPEECH = rf"(?:{NOUN}|[a-z]g?|[arv][dinqrz]|df|mq|u[djlvz]|eng)"
BOTH_FIELDS = re.compile(rf"[^\x00-\x7f] +(\d+ +(?:{NOUN}|vn?)|{NOUN} +\d+)\b")
FIELDS = re.compile(rf"(?: {PART_OF_SPEECH} \d+)+$|(?: \d+(?:\.\d+)?)?(?: {PART_OF_SPEECH})?$")

GIVE_A_TYPE = "A word list needs --dictionary-type (in Python, type=)"
CHOOSE_A_COLUMN = "Choose the words with --dictionary-column (in Python, column=)"
NAME_THE_COLUMNS = "Name the columns 'word' and 'type' in the first row"

Entry = tuple[str, str, str]  # word, type, mode
Row = tuple[int, str, str, str]  # line, word, type, mode; the last two may be blank or padded
Lines = list[tuple[int, str]]
Table = list[tuple[int, list[str]]]


def read_dictionary(
    path: FilePath,
    *,
    type: str | None = None,
    column: str | int | None = None,
    mode: str = DEFAULT_MODE,
    encoding: str = "utf-8",
) -> list[Entry]:
    """The distinct (word, type, mode) entries. `type` and `mode` serve entries that state none.

    `column`, a heading or a number from 1, takes only the words of one column of a table.
    """
    if mode not in MODES:
        raise ValueError(f"the mode must be one of {', '.join(MODES)}, not {mode!r}")
    if plain_suffix(path) in (".jsonl", ".xlsx", ".xls"):
        raise ValueError(f'{path}: a dictionary is TSV, CSV or one JSON object such as {{"word": "TYPE"}}')
    is_json, untyped = plain_suffix(path) == ".json", bool(type) or mode == "block"
    lines = [] if is_json else _entry_lines(path, encoding)

    def rows() -> Iterator[Row]:
        return _json_rows(path, encoding) if is_json else _table_rows(lines, path, column, untyped)

    place = f"{path} entry " if is_json else f"{path}:"
    entries: dict[str, tuple[str, str]] = {}
    meanings: dict[tuple[str, str], tuple[str, str]] = {}
    for line, word, own_type, own_mode in rows():
        try:
            if not word:
                raise ValueError("the word is missing")
            if (meaning := meanings.get((own_type, own_mode))) is None:
                meaning = meanings[own_type, own_mode] = _meaning(own_type.strip(), own_mode.strip(), type or "", mode)
        except ValueError as error:
            raise ValueError(f"{place}{line}: {word[:80]!r}: {error}") from None
        if (first := entries.setdefault(word, meaning)) != meaning:
            first_line = next(row[0] for row in rows() if row[1] == word)
            here, there = (f"{name} ({how})".strip() for name, how in (meaning, first))
            raise ValueError(f"{place}{line}: {word!r} is {here} here, but {there} at {place}{first_line}. Keep one")
    if not entries:
        logger.warning(f"{path} holds no entries")
    for one, other in other_spellings({name for name, _ in meanings.values()}):
        logger.warning(f"{path} has both {one} and {other}, which are different types")
    return [(word, name, how) for word, (name, how) in entries.items()]


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The distinct words, in the file's order."""
    if not (lines := _entry_lines(path, encoding)):
        raise ValueError(f"{file_name(path)} holds no words")
    if all(re.search("[,;]", line) and "\t" not in line for _, line in lines):
        raise ValueError(f"{file_name(path)} looks like a CSV file. A word list has one word on each line")
    return list(dict.fromkeys(_listed_words(lines, path)))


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


def _meaning(type_: str, mode: str, default_type: str, default_mode: str) -> tuple[str, str]:
    if not mode and type_.lower() in MODES:  # "word, block"
        type_, mode = "", type_
    if mode and mode.lower() not in MODES:
        raise ValueError(f"{mode!r} is no mode ({', '.join(MODES)}). A header row lets a file have other columns")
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
        except RecursionError as error:
            raise ValueError(f"{path}: the JSON is nested too deeply") from error
    for number, item in enumerate(content if isinstance(content, tuple) else [("", content)], 1):
        for word, type_ in typed_words([item]):
            if not (isinstance(word, str) and isinstance(type_, str)):
                raise ValueError(f'{path} entry {number}: expected {{"word": "TYPE"}} or {{"TYPE": ["word"]}}')
            yield number, INVISIBLE.sub("", word).strip(), type_, ""


def typed_words(items: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """(word, type) for the items of {word: type} or of {type: words}, where the words are a list, tuple or set."""
    for key, value in items:
        if isinstance(value, list | tuple | set | frozenset):
            yield from ((word, key) for word in value)
        else:
            yield key, value


def _entry_lines(path: FilePath, encoding: str) -> Lines:
    """The numbered lines, without invisible characters, empty rows, "# " comments and a title block."""
    with open_text(path, encoding) as stream:
        lines = INVISIBLE.sub("", stream.read()).rstrip("\n").split("\n")
    for number, line in enumerate(lines, 1):
        if '"' in line and line.count('"') == 1 and re.search('(^|[\t,;])"[^\t]', line) and line[:2] != "# ":
            raise ValueError(f"{path}:{number}: the quote in {line[:80]!r} is not closed. A word has no line break")
    top = next((index for index, line in enumerate(lines[: MAX_TITLE_LINES + 1]) if not line.strip()), 0)
    title = " / ".join(lines[:top])
    # A blank line alone may just separate two groups of words.
    if top < len(lines) - top - 1 and CREDIT_OR_DATE.search(title) and "\t" not in title:
        logger.warning(f"{file_name(path)}: skipped the title above line {top + 1}: {title}")
        lines[:top] = [""] * top
    return [each for each in enumerate(lines, 1) if each[1].strip(" \t\xa0\u3000") and each[1][:2] != "# "]


def _listed_words(lines: Lines, path: FilePath) -> list[str]:
    """The word on each line. "小米 14" is one word, unless some line has a count and a part of speech."""
    words = [line.strip().partition("\t")[0].strip() for _, line in lines]
    spaced = [word for word in words if " " in word]
    if example := next(filter(BOTH_FIELDS.search, spaced), None):
        logger.info(f"{file_name(path)}: counts and parts of speech, as in {example!r}, are no part of the words")
        return [FIELDS.sub("", " ".join(word.split()), count=1) if " " in word else word for word in words]
    if 2 * len(spaced) > len(words) and all(COUNT.fullmatch(word.split()[-1]) for word in spaced):
        logger.warning(f"{file_name(path)}: lines such as {spaced[0]!r} are whole words. Put a tab before a count")
    return words


def _table_rows(lines: Lines, path: FilePath, column: str | int | None, untyped: bool) -> Iterator[Row]:
    sample = [line.strip() for _, line in lines[:SAMPLE_LINES]]
    # A plain list may have a comma in a few names, but no name has a tab.
    needed = 0.9 * len(sample) if untyped and column is None and plain_suffix(path) != ".csv" else 0
    counts = {each: sum(each in line for line in sample) * (2 if each == "\t" else 1) for each in "\t,;，"}
    separator = max(counts, key=lambda each: counts[each])
    if counts[separator] <= needed:
        separator = "\t"
    if not counts[separator] and column is None:
        yield from _list_rows(lines, path, untyped)
        return
    top = [(number, [cell.strip() for cell in split_cells(line, separator)]) for number, line in lines[:SAMPLE_LINES]]
    top = [(number, cells) for number, cells in top if any(cells)]
    header_line, header = _header(top, path, column, untyped)
    body = [(number, cells) for number, cells in top if number > header_line]
    word_at, type_at, mode_at = _columns(header, body, path, column, untyped)
    padding = [""] * (max(word_at, type_at, mode_at) + 2)  # so that column -1, "there is none", is blank
    for number, line in islice(lines, sum(number <= header_line for number, _ in lines[:SAMPLE_LINES]), None):
        cells = split_cells(line, separator)
        if header and len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            raise ValueError(f"{path}:{number}: more cells than headings. Quote a word that holds {separator!r}")
        cells += padding
        if not header and COUNT.fullmatch(cells[type_at].strip()):
            raise ValueError(f"{path}:{number}: {cells[type_at]} is a count, not a type. {GIVE_A_TYPE}")
        if (word := cells[word_at].strip()) or "".join(cells).strip():
            yield number, word, cells[type_at], cells[mode_at]


def _list_rows(lines: Lines, path: FilePath, untyped: bool) -> Iterator[Row]:
    """A word may hold a space, so no space separates columns. But a list that is written so would never match."""
    words = [split_cells(word, "\t")[0] if '"' in word else word for word in _listed_words(lines, path)]
    has_heading = untyped and bool(words and WORD_HEADING.fullmatch(words[0].lower()))
    ends = [word.split()[-1] for word in words if len(word.split()) > 1]
    is_repeated = 2 * len(set(ends)) <= len(ends) and not any(map(str.isascii, ends))
    if has_heading:
        logger.info(f"{path}:{lines[0][0]}: read {words[0]!r} as a heading")
    elif len(ends) > 0.9 * len(words) and (is_repeated or all(map(_is_usual_type, ends))):
        raise ValueError(
            f"{path}: lines such as {words[0][:80]!r} seem to have a type after a space. Put a tab or a comma before "
            "each type or, if the lines are whole words, put the heading 'word' above them"
        )
    return islice(((line[0], word, "", "") for line, word in zip(lines, words, strict=True)), has_heading, None)


def _is_usual_type(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Z][A-Z._-]+", name)) or name.lower() in MODES


def _header(top: Table, path: FilePath, column: str | int | None, untyped: bool) -> tuple[int, list[str]]:
    """The line of the headings, and those in lower case. Only rows of one cell, which are a title, may precede it."""
    for index, (number, cells) in enumerate(top[:MAX_TITLE_LINES]):
        names, below = [cell.lower() for cell in cells], top[index + 1][1] if top[index + 1 :] else []
        types = [cell for cell in cells if TYPE_HEADING.fullmatch(cell.lower())]
        is_named = any(map(WORD_HEADING.fullmatch, names)) and (untyped or bool(types))
        is_named |= isinstance(column, str) and not column.isdecimal() and column.lower() in names
        pairs = list(zip(names, below, strict=False))[column is None :]
        heads_numbers = any(name and not COUNT.fullmatch(name) and COUNT.fullmatch(cell) for name, cell in pairs)
        if is_named or (untyped and heads_numbers) or not all(map(str.isupper, types)):  # CATEGORY may be a type
            if index:
                logger.warning(f"{path}: skipped the title above the headings in line {number}")
            if not is_named:
                logger.warning(f"{path}:{number}: read as headings, not as an entry: {', '.join(cells)}")
            return number, names
        if sum(map(bool, cells)) > 1:
            break
    return 0, []


def _columns(header: list[str], body: Table, path: FilePath, column: str | int | None, untyped: bool) -> list[int]:
    """Where the word, the type and the mode are; -1 for one that is absent."""
    word_at, type_at, mode_at = (
        next((index for index, name in enumerate(header) if heading.fullmatch(name)), -1)
        for heading in (WORD_HEADING, TYPE_HEADING, MODE_HEADING)
    )
    if column is not None:
        width = max(map(len, [header, *(cells for _, cells in body)]))
        if str(column).lower() in header:
            word_at = header.index(str(column).lower())
        elif str(column).isdecimal() and 1 <= int(column) <= width:
            word_at = int(column) - 1
        else:
            choices = ", ".join([*header, f"a number from 1 to {width}"])
            raise ValueError(f"{path} has no column {column!r}. Choose from: {choices}")
        return [word_at, -1 if untyped else type_at, mode_at]
    if word_at >= 0:
        return [word_at, type_at, mode_at]
    if type_at >= 0:
        rest = [index for index, name in enumerate(header) if name and index not in (type_at, mode_at)]
        if len(rest) != 1:
            raise ValueError(f"{path}: no heading says which column holds the words. {CHOOSE_A_COLUMN}")
        return [rest[0], type_at, mode_at]

    # Without headings the order is word, type and mode. Stop where the cells say otherwise.
    words, types = ([cells[at] for _, cells in body if cells[at : at + 1] not in ([], [""])] for at in (0, 1))
    usual = list(map(_is_usual_type, types))
    if words and all(map(COUNT.fullmatch, words)) and not any(usual):
        raise ValueError(f"{path}: the first column holds numbers. {CHOOSE_A_COLUMN}")
    if untyped and all(map(COUNT.fullmatch, types)):
        return [0, -1, -1]
    if not any(usual) and types and all(map(_is_usual_type, words[1:] or words)):
        raise ValueError(f"{path}: the first column may hold the types, not the words. {NAME_THE_COLUMNS}")
    if len(usual) > 1 and not usual[0] and all(usual[1:]) and not COUNT.fullmatch(types[0]):
        raise ValueError(f"{path}:{body[0][0]}: {types[0]!r} may be a heading or a type. {NAME_THE_COLUMNS}")
    if untyped and not any(usual):
        raise ValueError(f"{path} has several columns, and the second may or may not be a type. {CHOOSE_A_COLUMN}")
    return [0, 1, 2]
