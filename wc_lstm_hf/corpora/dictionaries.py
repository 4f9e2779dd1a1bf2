"""Lists of words and patterns, with or without types: TSV, CSV, JSON, and the lists of THUOCL, jieba and HanLP."""

import csv
import json
import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from ..models import folding
from .example import DEFAULT_MODE, MODES
from .problems import other_spellings
from .text_files import MAX_TITLE_LINES, FilePath, file_name, has_open_quote, open_text, plain_suffix, split_cells

logger = logging.getLogger(__name__)

ENTITY = "(entity[ _]?|实体)?"
HEADINGS = {
    "word": re.compile(rf"{ENTITY}(words?|terms?|names?|text|名称?)|entity|keywords?|术语|词[语条汇]?|实体"),
    "type": re.compile(rf"{ENTITY}(type|label|tag|category|group|类型|类别|标签)"),
    "mode": re.compile("mode|模式"),
    "pattern": re.compile("pattern|regexp?|正则(表达式)?"),
}
CAPITALS = re.compile("[A-Z][A-Z_.-]+")
COMMON_TYPE = re.compile(
    f"(?i){'|'.join(MODES)}|per(son)?|loc(ation)?|org|gpe|product|brand|drug|disease"
    "|人名|人物|地名|地点|地址|机构名?|组织|公司|产品|品牌|药品|药物|疾病|症状|职位|时间"
)
COUNT = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
# What text copied from the web brings along. A joiner means something only inside an emoji or a script such as Persian.
INVISIBLE = re.compile(rf"[\x00{folding.INVISIBLE}](?<![^\x00-\x7f一-鿿][\u200c\u200d])")
CREDIT_OR_DATE = re.compile(r"@|https?://|©|\d{4}[-./年]\d\d?[-./月]\d")
SEPARATORS, SAMPLE_LINES = "\t,;，|", 1000

# jieba has "word count noun", where either field may be missing, and HanLP "word noun count noun count".
NOUN = r"n(?:[rstzi][a-z\d]{0,2})?"
PART_OF_SPEECH = rf"(?:{NOUN}|ng|[a-mo-z]g?|[arv][dinqrz]|df|mq|u[djlvz]|eng)"  # none matches in two ways
BOTH_FIELDS = re.compile(rf"[^\x00-\x7f] +(\d+ +(?:{NOUN}|vn?)|{NOUN} +\d+)\b")
LAST_NOUN = re.compile(rf"[^\x00-\x7f] +{NOUN}$")
FIELDS = re.compile(rf"(?: {PART_OF_SPEECH} \d+){{1,30}}$|(?: \d+(?:\.\d+)?)?(?: {PART_OF_SPEECH})?$")

GIVE_A_TYPE = "A word list needs --dictionary-type (in Python, type=)"

Word = str | re.Pattern[str]
Entry = tuple[Word, str, str]  # word, type, mode
Meaning = tuple[str, str]  # type, mode
Row = tuple[int, tuple[str, ...]]  # a line's number, and a cell for each of the HEADINGS
Lines = list[tuple[int, str]]
Columns = list[tuple[str, list[str]]]  # each cell of a row, with the cells below it


def read_dictionary(
    path: FilePath,
    *,
    type: str | None = None,
    column: str | int | None = None,
    mode: str = DEFAULT_MODE,
    encoding: str = "utf-8",
) -> tuple[list[Word], list[Meaning], list[int]]:
    """The words, their meanings and their lines. `type` and `mode` serve entries that state none.

    `column`, a heading or a number from 1, takes only the words of one column of a table.
    """
    if mode not in MODES:
        raise ValueError(f"the mode must be one of {', '.join(MODES)}, not {mode!r}")
    if (suffix := plain_suffix(path)) == ".jsonl":
        raise ValueError(f'{path}: a dictionary is TSV, CSV or one JSON object such as {{"word": "TYPE"}}')
    chosen, untyped = "" if column is None else str(column).lower(), bool(type) or mode == "block"
    rows = _json_rows(path, encoding) if suffix == ".json" else _table_rows(path, encoding, chosen, untyped)
    meaning_of = cache(lambda own_type, own_mode: _meaning(own_type.strip(), own_mode.strip(), type or "", mode))
    words, meanings, lines = list[Word](), [], []
    for line, (word, own_type, own_mode, pattern) in rows:
        try:
            words.append(word if (word := word.strip()) and not pattern else _pattern(pattern.strip(), word))
            meanings.append(meaning_of(own_type, own_mode))
            lines.append(line)
        except ValueError as error:
            raise ValueError(f"{path}:{line}: {pattern or word!r:.80}: {error}") from None
    if not words:
        logger.warning(f"{path} holds no entries")
    if any(isinstance(word, str) and re.search(r"\\[dws]|\[0-9]", word) for word in words[:SAMPLE_LINES]):
        logger.warning(f"{path}: regular expressions are read as plain words, unless their heading is 'pattern'")
    for one, other in other_spellings({name for name, _ in set(meanings)}):
        logger.warning(f"{path} has both {one} and {other}, which are different types")
    return words, meanings, lines


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The distinct words, in the file's order."""
    words = [word for _, cells in _table_rows(path, encoding, "", untyped=True) if (word := cells[0].strip())]
    if all(map(COUNT.fullmatch, words)):
        raise ValueError(f"{file_name(path)} holds no words. Each line of a word list starts with one")
    return list(dict.fromkeys(words))


def write_dictionary(path: FilePath, entries: Iterable[Entry]) -> None:
    """A TSV file that `read_dictionary` reads back as the same entries. A pattern's flags must be in its source."""
    rows = [(word, *rest) if isinstance(word, str) else ("", *rest, word.pattern) for word, *rest in entries]
    with open(path, "w", encoding="utf-8", newline="") as file:
        plain, quoted = (
            csv.writer(file, "excel-tab", lineterminator="\n", quoting=how)
            for how in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        )
        plain.writerow(list(HEADINGS)[: max(map(len, rows), default=3)])
        for row in rows:
            if any(cell != cell.strip() or "\n" in cell or "\r" in cell for cell in row) or not (row[0] or row[3:]):
                raise ValueError(f"{row} cannot be saved in a dictionary: it is blank, padded or has a line break")
            (quoted if row[0].startswith("#") else plain).writerow(row)  # which would start a comment


def typed_words(items: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """(word, type) for the items of {word: type} or of {type: words}, where the words are a list, tuple or set."""
    for key, value in items:
        if isinstance(value, list | tuple | set | frozenset):
            yield from ((word, key) for word in value)
        else:
            yield key, value


def _pattern(source: str, word: str) -> Word:
    if bool(word) == bool(source):
        raise ValueError("a row has a word or a pattern, not both" if word else "the word is missing")
    try:
        return word or re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression of Python's: {error}") from error


def _meaning(type_: str, mode: str, default_type: str, default_mode: str) -> Meaning:
    if not mode and type_.lower() in MODES:  # "word, block"
        type_, mode = "", type_
    if mode and mode.lower() not in MODES:
        raise ValueError(f"{mode!r} is no mode ({', '.join(MODES)}). A header row lets a file have other columns")
    mode = mode.lower() or default_mode
    if not (type_ or default_type or mode == "block"):
        raise ValueError(f"no type after a tab or comma. {GIVE_A_TYPE}, and a title starts with '# '")
    return type_ or ("" if mode == "block" else default_type), mode


def _json_rows(path: FilePath, encoding: str) -> Iterator[Row]:
    """{word: type}, {type: [words]} or [words]. An entry's number stands for its line."""
    with open_text(path, encoding) as stream:
        try:
            content = json.load(stream, object_pairs_hook=tuple)  # a dict would hide a repeated word
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{path}: not valid JSON: {error}") from error
    for number, (word, label) in enumerate(typed_words(content if isinstance(content, tuple) else [("", content)]), 1):
        if not (isinstance(word, str) and isinstance(label, str)):
            raise ValueError(f'{path} entry {number}: expected {{"word": "TYPE"}} or {{"TYPE": ["word"]}}')
        yield number, (INVISIBLE.sub("", word), label, "", "")


def _entry_lines(path: FilePath, encoding: str) -> Iterator[tuple[int, str]]:
    """The numbered lines, without invisible characters, empty rows, "# " comments and a title block."""
    with open_text(path, encoding) as stream:
        blocks = iter(lambda: stream.read(2**14) + stream.readline(), "")  # which stay in the processor's cache
        lines = chain.from_iterable(INVISIBLE.sub("", block).removesuffix("\n").split("\n") for block in blocks)
        top = list(islice(lines, SAMPLE_LINES))
        end = next((index for index, line in enumerate(top[: MAX_TITLE_LINES + 1]) if not line.strip()), 0)
        title = " / ".join(top[:end])
        # A blank line alone may just separate two groups of words.
        if end < sum(map(bool, top[end:])) and CREDIT_OR_DATE.search(title) and "\t" not in title:
            logger.warning(f"{file_name(path)}: skipped the title above line {end + 1}: {title}")
            top[:end] = [""] * end
        for number, line in enumerate(chain(top, lines), 1):
            if line.lstrip(" \t,;\xa0\u3000") and not ("#" in line and line.startswith("# ")):
                yield number, line


def _table_rows(path: FilePath, encoding: str, chosen: str, untyped: bool) -> Iterator[Row]:
    """A list is a table of one column. `untyped` says that the entries need no type of their own."""
    name, lines = file_name(path), _entry_lines(path, encoding)
    header, separator, top = _split_header(list(islice(lines, SAMPLE_LINES)), name, chosen, untyped)
    if not header:
        counts = {mark: sum(mark in line for _, line in top) * (1 + (mark == "\t")) for mark in SEPARATORS}
        separator = max(counts, key=counts.__getitem__)
        if untyped and not chosen and plain_suffix(path) != ".csv" and counts[separator] <= 0.9 * len(top):
            separator = "\t"  # a few names of a list may hold a comma
    width = len(header) or max([3, *(len(split_cells(line, separator)) for _, line in top)])
    places = _places(header or [""] * width, name, chosen, untyped) if header or chosen else [0, 1, 2, -1]
    rows = _cut(chain(top, lines), separator, header, width, places, name)
    return rows if header or chosen else _unnamed_rows(list(rows), name, untyped)


def _cut(
    lines: Iterable[tuple[int, str]], separator: str, header: list[str], width: int, places: list[int], name: str
) -> Iterator[Row]:
    pick = itemgetter(*places)
    for number, line in lines:
        if '"' in line and has_open_quote(line):
            raise ValueError(f"{name}:{number}: the quote in {line[:80]!r} is not closed. A word has no line break")
        cells = split_cells(line, separator) if '"' in line else line.split(separator)
        if len(cells) != width:
            if header and "".join(cells[width:]).strip():
                raise ValueError(f"{name}:{number}: more cells than headings. Quote a word that holds {separator!r}")
            cells += [""] * (width - len(cells))
        if cells != header:  # which files that were concatenated repeat
            cells.append("")  # column -1, "there is none"
            yield number, pick(cells)


def _split_header(top: Lines, name: str, chosen: str, untyped: bool) -> tuple[list[str], str, Lines]:
    """The headings, if any, their separator and the lines below. Only rows of one cell, a title, may precede them."""
    for index, (number, line) in enumerate(top[:MAX_TITLE_LINES]):
        separator = "\t" if "\t" in line else max(SEPARATORS, key=line.count)
        cells = [cell.strip() for cell in split_cells(line, separator)]
        names = [cell.lower() for cell in cells]
        words, types, modes, patterns = (any(map(heading.fullmatch, names)) for heading in HEADINGS.values())
        is_chosen = chosen and not chosen.isdecimal() and chosen in names
        is_header = is_named = is_chosen or ((words or patterns) and (types or untyped))
        if len(names) > 1 and not is_named:
            below = [split_cells(other, separator) for _, other in top[index + 1 :] if other != line]
            columns = [(cell, [row[at].strip() for row in below if row[at:]]) for at, cell in enumerate(cells)]
            if chosen.isdecimal():
                is_header = _heads_types(columns) or _heads_counts(columns, f"{name}:{number}")
            elif len(names) == 2 + modes and not chosen:  # one column is left for the words
                is_header = _heads_types(columns)
        if is_header and (len(names) > 1 or not index):
            if index or not (is_named and (types or chosen or line.isascii())):
                logger.warning(f"{name}:{number}: read {line!r} as headings, and skipped any title above them")
            return split_cells(line, separator), separator, top[index + 1 :]
        if sum(map(bool, names)) > 1:
            break
    if chosen and top and not chosen.isdecimal():
        raise ValueError(f"{name} has no column {chosen!r}. Its first row is {top[0][1]!r:.200}")
    return [], "", top


def _heads_types(columns: Columns) -> bool:
    """The first cell may be any word. CATEGORY is itself a type, and so is a cell that later rows repeat."""
    cells = (top for top, below in columns[1:] if top not in below and (top == "TYPE" or not CAPITALS.fullmatch(top)))
    return any(HEADINGS["type"].fullmatch(cell.lower()) for cell in cells)


def _heads_counts(columns: Columns, place: str) -> bool:
    """If not, some cell must show that the row is an entry: a number, or an id or a province like one below it."""
    if any(top and below and not COUNT.fullmatch(top) and all(map(COUNT.fullmatch, below)) for top, below in columns):
        return True
    shape = partial(COUNT.sub, "0")
    if any(top and shape(top) in ("0", *map(shape, below)) for top, below in columns):
        return False
    raise ValueError(
        f"{place}: this row may hold headings or an entry. Choose the column by its heading, and not by its number, "
        "after adding a row of headings if there is none"
    )


def _places(header: list[str], name: str, chosen: str, untyped: bool) -> list[int]:
    """The column for each of the HEADINGS, or -1."""
    names, places = [cell.strip().lower() for cell in header], dict.fromkeys(HEADINGS, -1)
    for role in ("type", "mode")[untyped:] if chosen else HEADINGS:
        if len(found := [role] if role in names else list(filter(HEADINGS[role].fullmatch, names))) > 1:
            raise ValueError(f"{name}: {' and '.join(found)} could each be the {role}. Name one column {role!r}")
        places[role] = names.index(found[0]) if found else -1
    choices = {str(at + 1): at for at in range(len(names))} | {cell: at for at, cell in enumerate(names) if cell}
    if chosen and chosen not in choices:
        raise ValueError(f"{name} has no column {chosen!r}. Choose from: {', '.join(choices)}")
    if chosen:
        places["word"] = choices[chosen]
    elif places["word"] == places["pattern"]:  # neither has a known heading, and one column is left
        places["word"] = min(set(range(len(names))) - set(places.values()))
    return list(places.values())


def _unnamed_rows(rows: list[Row], name: str, untyped: bool) -> Iterator[Row]:
    """A list, with any counts, or a table whose first row shows that it holds a word and then a type."""
    words, types = ([cells[at].strip() for _, cells in rows] for at in (0, 1))
    counts = [label for label in dict.fromkeys(types) if COUNT.fullmatch(label)]
    has_counts = counts and set(types[:SAMPLE_LINES]) <= {"", *counts}  # of which published lists garble a few
    if not any(types) and any(cells[2].strip() for _, cells in rows):  # "word,,block"
        return iter(rows)
    if not any(types) or (untyped and has_counts):
        return ((row[0], (word, "", "", "")) for row, word in zip(rows, _listed_words(words, name), strict=True))
    line, word, label = next((rows[at][0], words[at], label) for at, label in enumerate(types) if label)
    differs = label.isascii() and not (word.isascii() or HEADINGS["type"].fullmatch(label.lower()))
    is_latin = (CAPITALS.fullmatch(label) or differs) and not COMMON_TYPE.fullmatch(word)
    if not (COMMON_TYPE.fullmatch(label) or is_latin or (types.count(label) > words.count(word) and not untyped)):
        raise ValueError(
            f"{name}:{line}: {word!r:.80} and {label!r:.80} may be headings, or not a word and then its type. "
            "Name the columns 'word' and 'type' in the first row, or choose one with --dictionary-column (column=)"
        )
    if counts:
        raise ValueError(f"{name}:{rows[types.index(counts[0])][0]}: {counts[0]} is a count, not a type. {GIVE_A_TYPE}")
    return iter(rows)


def _listed_words(words: list[str], name: str) -> list[str]:
    """A word may hold a space, so "小米 14" is one unless the list is jieba's kind."""
    spaced = [word for word in words if len(word.split()) > 1]
    nouns = list(filter(LAST_NOUN.search, spaced))
    if example := nouns[0] if 2 * len(nouns) > len(words) else next(filter(BOTH_FIELDS.search, spaced), None):
        logger.info(f"{name}: counts and parts of speech, as in {example[:80]!r}, are no part of the words")
        return [FIELDS.sub("", " ".join(word.split()), count=1) if " " in word else word for word in words]
    if 2 * len(spaced) > len(words):
        firsts, lasts = ([word.split()[at] for word in spaced] for at in (0, -1))
        kinds = [COMMON_TYPE] if all(map(str.isascii, spaced)) else [COMMON_TYPE, CAPITALS]
        if any(all(any(kind.fullmatch(end) for kind in kinds) for end in ends) for ends in (firsts, lasts)):
            raise ValueError(
                f"{name}: lines such as {spaced[0][:80]!r} seem to have a type beside a space. Put each type after a "
                "tab or a comma or, if the lines are whole words, put the heading 'word' above them"
            )
        if all(map(COUNT.fullmatch, lasts)):
            logger.warning(f"{name}: lines such as {spaced[0][:80]!r} are whole words. Put a tab before a count")
    return words
