"""Lists of words, with or without types: TSV, CSV, JSON, and the lists of THUOCL, jieba and HanLP."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from .problems import other_spellings
from .text_files import FilePath, file_name, open_text, plain_suffix, split_cells

logger = logging.getLogger(__name__)

DEFAULT_MODE = "prefer"
MODES = (DEFAULT_MODE, "force", "hint", "block")
ENTITY = "(entity[ _]?|实体)?"
HEADINGS = {
    "word": re.compile(rf"{ENTITY}(words?|terms?|names?|text|名称?)|entity|keywords?|术语|词[语条汇]?|实体"),
    "type": re.compile(rf"{ENTITY}(type|label|tag|category|group|类型|类别|标签)"),
    "mode": re.compile("mode|模式"),
}
USUAL_TYPE = re.compile(rf"[A-Z][A-Z._-]+|(?i:{'|'.join(MODES)})")  # a mode may stand in a type's place
COUNT = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
# What text copied from the web brings along. A joiner means something only inside an emoji or a script such as Persian.
INVISIBLE = re.compile(r"[\x00\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff](?<![^\x00-\x7f一-鿿][\u200c\u200d])")
CREDIT_OR_DATE = re.compile(r"@|https?://|©|\d{4}[-./年]\d\d?[-./月]\d")
OPEN_QUOTE = re.compile('([^"]*[\t,;])?"[^"\t][^"]*')
MAX_TITLE_LINES, SAMPLE_LINES = 5, 1000

# jieba has "word count noun", where either field may be missing, and HanLP "word noun count noun count".
NOUN = r"n(?:[rstzi][a-z\d]{0,2})?"
PART_OF_SPEECH = rf"(?:{NOUN}|ng|[a-mo-z]g?|[arv][dinqrz]|df|mq|u[djlvz]|eng)"  # none matches in two ways
BOTH_FIELDS = re.compile(rf"[^\x00-\x7f] +(\d+ +(?:{NOUN}|vn?)|{NOUN} +\d+)\b")
LAST_NOUN = re.compile(rf"[^\x00-\x7f] +{NOUN}$")
FIELDS = re.compile(rf"(?: {PART_OF_SPEECH} \d+){{1,30}}$|(?: \d+(?:\.\d+)?)?(?: {PART_OF_SPEECH})?$")

GIVE_A_TYPE = "A word list needs --dictionary-type (in Python, type=)"
CHOOSE_A_COLUMN = "Choose the words with --dictionary-column (in Python, column=)"
NAME_THE_COLUMNS = "Name the columns 'word' and 'type' in the first row"

Entry = tuple[str, str, str]  # word, type, mode
Row = tuple[int, str, str, str]  # line, word, type, mode; the last two may be blank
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
    if plain_suffix(path) == ".json":
        place, rows = f"{path} entry ", list(_json_rows(path, encoding))
    else:
        place, rows = f"{path}:", list(_table_rows(path, encoding, column, untyped=bool(type) or mode == "block"))
    entries: dict[str, tuple[str, str]] = {}
    meanings: dict[tuple[str, str], tuple[str, str]] = {}
    for line, word, own_type, own_mode in rows:
        try:
            if not word:
                raise ValueError("the word is missing")
            if (meaning := meanings.get((own_type, own_mode))) is None:
                meaning = meanings[own_type, own_mode] = _meaning(own_type, own_mode, type or "", mode)
        except ValueError as error:
            raise ValueError(f"{place}{line}: {word[:80]!r}: {error}") from None
        if (first := entries.setdefault(word, meaning)) != meaning:
            first_line = next(row[0] for row in rows if row[1] == word)
            here, there = (f"{name} ({how})".strip() for name, how in (meaning, first))
            raise ValueError(f"{place}{line}: {word!r} is {here} here, but {there} at {place}{first_line}. Keep one")
    if not entries:
        logger.warning(f"{path} holds no entries")
    for one, other in other_spellings({name for name, _ in meanings.values()}):
        logger.warning(f"{path} has both {one} and {other}, which are different types")
    return [(word, name, how) for word, (name, how) in entries.items()]


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The distinct words, in the file's order."""
    lines = _entry_lines(path, encoding)
    if _separator(lines, is_table=False) not in ("", "\t"):
        raise ValueError(f"{file_name(path)} looks like a CSV file. A word list has one word on each line")
    words = [word for _, word in _listed_words(lines, file_name(path))]
    if all(map(COUNT.fullmatch, words)):
        raise ValueError(f"{file_name(path)} holds no words. Each line of a word list starts with one")
    return list(dict.fromkeys(words))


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
            yield number, INVISIBLE.sub("", word).strip(), type_.strip(), ""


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
        if '"' in line and OPEN_QUOTE.fullmatch(line) and line[:2] != "# ":
            raise ValueError(f"{path}:{number}: the quote in {line[:80]!r} is not closed. A word has no line break")
    top = next((index for index, line in enumerate(lines[: MAX_TITLE_LINES + 1]) if not line.strip()), 0)
    title = " / ".join(lines[:top])
    # A blank line alone may just separate two groups of words.
    if top < len(lines) - top - 1 and CREDIT_OR_DATE.search(title) and "\t" not in title:
        logger.warning(f"{file_name(path)}: skipped the title above line {top + 1}: {title}")
        lines[:top] = [""] * top
    return [each for each in enumerate(lines, 1) if each[1].strip(" \t\xa0\u3000") and each[1][:2] != "# "]


def _separator(lines: Lines, is_table: bool) -> str:
    """The one on the most lines, or "" for a plain list. That may have a comma in a few names, but never a tab."""
    sample = [line.strip() for _, line in lines[:SAMPLE_LINES]]
    counts = {each: sum(each in line for line in sample) * (2 if each == "\t" else 1) for each in "\t,;，|"}
    commonest = max(counts, key=lambda each: counts[each])
    if counts[commonest] > (0 if is_table else 0.9 * len(sample)):
        return commonest
    return "\t" if counts["\t"] else ""


def _listed_words(lines: Lines, name: str) -> Lines:
    """The word that starts each line. A word may hold a space, so "小米 14" is one unless the list is jieba's kind."""
    words = [split_cells(line.strip(), "\t")[0].strip() for _, line in lines]
    spaced = [word for word in words if len(word.split()) > 1]
    nouns = list(filter(LAST_NOUN.search, spaced))
    has_heading = bool(words and HEADINGS["word"].fullmatch(words[0].lower()))
    if has_heading and not words[0].isascii():
        logger.warning(f"{name}:{lines[0][0]}: read {words[0]!r} as a heading, not as a word")
    if example := nouns[0] if 2 * len(nouns) > len(words) else next(filter(BOTH_FIELDS.search, spaced), None):
        logger.info(f"{name}: counts and parts of speech, as in {example[:80]!r}, are no part of the words")
        words = [FIELDS.sub("", " ".join(word.split()), count=1) if " " in word else word for word in words]
    elif 2 * len(spaced) > len(words) and not has_heading:
        _check_spaced(spaced, name)
    return [(number, word) for (number, _), word in zip(lines, words, strict=True)][has_heading:]


def _check_spaced(words: list[str], name: str) -> None:
    """A list with a count or a type after each word would never match."""
    ends = [word.split()[-1] for word in words]
    is_repeated = 2 * len(set(ends)) <= len(ends)
    are_usual = all(map(USUAL_TYPE.fullmatch, ends)) and (is_repeated or not all(map(str.isascii, words)))
    if are_usual or (is_repeated and not any(map(str.isascii, ends))):
        raise ValueError(
            f"{name}: lines such as {words[0][:80]!r} seem to have a type after a space. Put a tab or a comma before "
            "each type or, if the lines are whole words, put the heading 'word' above them"
        )
    if all(map(COUNT.fullmatch, ends)):
        logger.warning(f"{name}: lines such as {words[0][:80]!r} are whole words. Put a tab before a count")


def _table_rows(path: FilePath, encoding: str, column: str | int | None, untyped: bool) -> Iterator[Row]:
    """`untyped` says that the entries need no type of their own."""
    lines, chosen = _entry_lines(path, encoding), "" if column is None else str(column).lower()
    separator = _separator(lines, is_table=bool(chosen) or not untyped or plain_suffix(path) == ".csv")
    if not (separator or chosen):
        yield from ((number, word, "", "") for number, word in _listed_words(lines, str(path)))
        return
    table = ((number, list(map(str.strip, split_cells(line, separator or "\t")))) for number, line in lines)
    table = (row for row in table if any(row[1]))
    header, top = _split_header(list(islice(table, SAMPLE_LINES)), path, chosen, untyped)
    word_at, type_at, mode_at = _columns(header, top, path, chosen, untyped)
    padding = [""] * (max(word_at, type_at, mode_at) + 2)  # so that column -1, "there is none", is blank
    for number, cells in chain(top, table):
        if header and any(cells[len(header) :]):
            raise ValueError(f"{path}:{number}: more cells than headings. Quote a word that holds {separator!r}")
        if cells != header:  # which files that were concatenated repeat
            cells += padding
            if not header and COUNT.fullmatch(cells[type_at]):
                raise ValueError(f"{path}:{number}: {cells[type_at]} is a count, not a type. {GIVE_A_TYPE}")
            yield number, cells[word_at], cells[type_at], cells[mode_at]


def _split_header(top: Table, path: FilePath, chosen: str, untyped: bool) -> tuple[list[str], Table]:
    """The headings, if any, and the rows below them. Only rows of one cell, which are a title, may precede them."""
    for index, (number, cells) in enumerate(top[:MAX_TITLE_LINES]):
        names, body = [cell.lower() for cell in cells], top[index + 1 :]
        types = [cell for cell in cells if HEADINGS["type"].fullmatch(cell.lower())]
        names_words = any(map(HEADINGS["word"].fullmatch, names)) and (untyped or bool(types))
        names_chosen = bool(chosen) and not chosen.isdecimal() and chosen in names
        names_types = not all(map(str.isupper, types))  # CATEGORY may be a type
        pairs = list(zip(cells, body[0][1] if body else [], strict=False))[not chosen :]
        heads_numbers = any(cell and not COUNT.fullmatch(cell) and COUNT.fullmatch(below) for cell, below in pairs)
        if names_words or names_chosen or names_types or (untyped and heads_numbers):
            if index:
                logger.warning(f"{path}: skipped the title above the headings in line {number}")
            if not (names_words or names_chosen):
                logger.warning(f"{path}:{number}: read as headings, not as an entry: {', '.join(cells)}")
            return cells, body
        if sum(map(bool, cells)) > 1:
            break
    if chosen.isdecimal() and top:
        logger.warning(f"{path}:{top[0][0]}: read as an entry. If it holds headings, choose the column by its heading")
    return [], top


def _columns(header: list[str], top: Table, path: FilePath, chosen: str, untyped: bool) -> tuple[int, int, int]:
    """Where the word, the type and the mode are; -1 for one that is absent."""
    names = [cell.lower() for cell in header]

    def headed(role: str) -> int:
        found = [name for name in names if HEADINGS[role].fullmatch(name)]
        if role not in found and len(found) > 1:
            raise ValueError(f"{path}: {' and '.join(found)} could each be the {role}. Name one column {role!r}")
        return names.index(role if role in found else found[0]) if found else -1

    if chosen:
        width = max(map(len, [header, *(cells for _, cells in top)]))
        if chosen not in names and not (chosen.isdecimal() and 1 <= int(chosen) <= width):
            choices = ", ".join([*header, f"a number from 1 to {width}"])
            raise ValueError(f"{path} has no column {chosen!r}. Choose from: {choices}")
        word_at = names.index(chosen) if chosen in names else int(chosen) - 1
        return word_at, -1 if untyped else headed("type"), headed("mode")
    word_at, type_at, mode_at = map(headed, HEADINGS)
    if word_at == type_at == -1:
        return _unnamed_columns(top, path, untyped)
    rest = [at for at, name in enumerate(names) if name and at not in (type_at, mode_at)]
    if word_at == -1 and len(rest) != 1:
        raise ValueError(f"{path}: no heading says which column holds the words. {CHOOSE_A_COLUMN}")
    return rest[0] if word_at == -1 else word_at, type_at, mode_at


def _unnamed_columns(top: Table, path: FilePath, untyped: bool) -> tuple[int, int, int]:
    """Word, type and mode, or words and their counts. Stop where the cells say otherwise."""
    words, types = ([cells[at] for _, cells in top if any(cells[at : at + 1])] for at in (0, 1))
    usual = [bool(USUAL_TYPE.fullmatch(cell)) for cell in types]
    if any(usual):
        if not usual[0] and all(usual[1:]) and not COUNT.fullmatch(types[0]):
            raise ValueError(f"{path}:{top[0][0]}: {types[0]!r} may be a heading or a type. {NAME_THE_COLUMNS}")
    elif words and all(map(COUNT.fullmatch, words)):
        raise ValueError(f"{path}: the first column holds numbers. {CHOOSE_A_COLUMN}")
    elif untyped and all(map(COUNT.fullmatch, types)):
        return 0, -1, -1
    elif len(set(words)) <= len(set(types)) and types and all(map(USUAL_TYPE.fullmatch, words[1:] or words)):
        raise ValueError(f"{path}: the first column may hold the types, not the words. {NAME_THE_COLUMNS}")
    elif untyped:
        raise ValueError(f"{path} has several columns, and the second may or may not be a type. {CHOOSE_A_COLUMN}")
    return 0, 1, 2
