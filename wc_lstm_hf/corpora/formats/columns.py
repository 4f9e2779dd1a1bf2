"""Column files: a token and its tag on each line, as in CoNLL, or a sentence and its tags on each line."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice, pairwise
from statistics import multimode
from typing import NamedTuple

from ...models.schemes import OUTSIDE, split_tag
from ..example import UNLABELLED, Draft
from ..problems import Problems, first_few
from ..text_files import split_cells
from .tagged_tokens import MANY_REPAIRS, TaggedTokens, normal_tag, read_tagged

TOKEN_HEADING = re.compile(r"tokens?|words?|char(acter)?s?|form|text(_a)?|文?字|字符|[单分]?词|词语|文本")
TAG_HEADING = re.compile(r"(ner|bio)?[ _]?(tags?|labels?)|ner|bio|(实体)?标[签注记]")
SENTENCE_HEADING = re.compile(r"(sent(ence)?|句子?)[ _]?(#|id|idx|index|no|num|number|[编序]?号)?")
PHRASE_TYPES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "QP", "LCP", "DNP"}
SAMPLE_LINES = 2000

ESCAPED = re.compile(r"<U\+([0-9A-F]{4})>")  # how a tab or a line break is written as a token
METADATA = re.compile(r"# ?(text|unlabelled_types) ?= ?(.*)")
POST_ID = re.compile(r"WID:\w+$")  # CMNER's, which twice follows the last tag of the post before it
INNER_BOM = re.compile(r"(?<=\n)\ufeff(?=[^\s,;])")  # where files were concatenated
JOINED_TAG = re.compile(r".[BIMESLU][-_]\w|[^\x00-\x7f]O$")
LABEL_STUDIO_TOKEN = re.compile(r"^(\S*[一-鿿]\S*) -X- _ ", re.MULTILINE)
MAX_MISSING_TAGS_SHARE, MAX_MEAN_WORD_LENGTH = 0.05, 3


class Layout(NamedTuple):
    separator: str | None  # None: tabs or, on a line without one, spaces
    width: int
    token: int
    tag: int
    ids: tuple[int, ...]  # columns that change with the sentence
    ids_are_named: bool  # by a heading, so that an empty row ends no sentence
    header_line: int  # 0 if there is none
    sentence_a_line: bool


def find_layout(content: str, name: str, tag_column: int | None) -> Layout | None:
    """The first separator that gives a column of tags, and the columns by their headings. None if there are no tags."""
    lines = {line for line in set(content.split("\n")) if line.strip() and not line.startswith(("-DOCSTART-", "WID:"))}
    lines = {line for line in lines if not line.startswith("#")} or lines
    usual = [each for each in "\t,;" if 2 * sum(each in line for line in lines) >= len(lines)]
    for separator in [None] if "\t" in usual else [*usual, None]:  # spaces last, because "李, B-PER" has one
        rows = [_split(line, separator) for line in lines]
        cells = Counter(cell for row in rows for cell in enumerate(row))
        if any(len(row) > 1 for row in rows) and (columns := _tag_columns(cells, len(rows))):
            break
    else:
        return None
    numbers = " and ".join(str(column + 1) for column in columns)
    if tag_column is not None and tag_column - 1 not in columns:
        raise ValueError(f"{name}: --tag-column is {tag_column}, but the tags are in column {numbers}")
    tag, *others = _entity_columns(columns, cells) if tag_column is None else [tag_column - 1]
    if others:
        raise ValueError(f"{name}: columns {numbers} all hold tags. Choose one with --tag-column")

    width = max(*multimode(map(len, rows)), tag + 1, 2)
    top = enumerate(islice(io.StringIO(content), SAMPLE_LINES), 1)
    sample = {n: _split(line.rstrip("\n"), separator, width) for n, line in top if line.rstrip("\n") in lines}
    sample = {n: [cell.strip() for cell in row] + [""] * (width - len(row)) for n, row in sample.items()}
    tagged = {n: row for n, row in sample.items() if _tags(row[tag])}
    headers = [n for n, row in sample.items() if n < min(tagged, default=0) and _is_header(row, tag)]
    headings = [cell.lower() for cell in sample[headers[0]]] if headers else []
    token, ids = _token_column(list(tagged.values()), headings, tag, width, name)
    sentence_a_line = any(column == tag and len(_tags(cell)) > 1 for column, cell in cells)
    ids_are_named = any(SENTENCE_HEADING.fullmatch(headings[column]) for column in ids if headings)
    return Layout(separator, width, token, tag, ids, ids_are_named, min(headers, default=0), sentence_a_line)


def _split(line: str, separator: str | None, width: int = 2) -> list[str]:
    if separator:
        cells = split_cells(line, separator)
        is_unquoted_separator = line.startswith(2 * separator) and len(cells) == width + 1
        return [separator, *cells[2:]] if is_unquoted_separator else cells
    if "\t" in line:
        return split_cells(line, "\t")
    cells = [cell for cell in line.split(" ") if cell]  # split() would also drop a full-width space
    return [" ", *cells] if line.startswith(" ") and len(cells) < width else cells


def _items(cell: str) -> list[str]:
    return cell.split("\x02") if "\x02" in cell else [item for item in cell.split(" ") if item]


def _tags(cell: str) -> list[str]:
    """The tags of a sentence, or the one of a token, whose type may hold a space. Empty if the cell holds none."""
    tags = [normal_tag(item) or "" for item in _items(cell)]
    return tags if all(tags) else [tag] if (tag := normal_tag(cell)) and "\x02" not in cell else []


def _tag_columns(cells: Counter[tuple[int, str]], row_count: int) -> list[int]:
    """The columns in which most of the filled cells are tags. The first counts only if no other does."""
    tags, others = Counter[int](), Counter[int]()
    for (column, cell), count in cells.items():
        if cell.strip():
            (tags if _tags(cell) else others)[column] += count
    columns = sorted(column for column, count in tags.items() if count >= max(others[column], row_count / 4))
    return [column for column in columns if column] or columns


def _entity_columns(columns: list[int], cells: Counter[tuple[int, str]]) -> list[int]:
    """Set aside columns that are all O, or that hold syntactic chunks as in CoNLL-2003."""
    types = {(column, split_tag(tag)[1]) for column, cell in cells if column in columns for tag in _tags(cell)}
    named = {column for column, name in types if name and name not in PHRASE_TYPES}
    return sorted(named or {column for column, name in types if name}) or columns[-1:]


def _is_header(row: list[str], tag: int) -> bool:
    names = [cell.lower() for cell in row]
    return bool(TAG_HEADING.fullmatch(names[tag]) or (names[tag] and any(map(TOKEN_HEADING.fullmatch, names))))


def _token_column(
    rows: list[list[str]], headings: list[str], tag: int, width: int, name: str
) -> tuple[int, tuple[int, ...]]:
    """The column of the tokens, by its heading or as the first that holds no ids, and the columns of sentence ids."""
    others = [column for column in range(tag or width) if column != tag]
    named = [column for column, heading in enumerate(headings) if TOKEN_HEADING.fullmatch(heading) and column != tag]
    ids = [column for column, heading in enumerate(headings) if SENTENCE_HEADING.fullmatch(heading)]
    for column in range(named[0]) if named else others[:-1]:
        cells = [row[column] for row in rows]
        if column in ids or 2 * sum(cell in ("", before) for before, cell in pairwise(cells)) >= len(cells):
            ids.append(column)
        elif not named and not all(cell.isascii() and cell[-1:].isdigit() for cell in cells):
            if headings:
                raise ValueError(f"{name}: no heading of {headings} says which column is the text. Name it 'token'")
            return column, tuple(ids)
    token = named[0] if named else others[-1]
    return token, tuple(set(ids) - {token, tag})


def read_conll(content: str, layout: Layout, name: str, problems: Problems) -> Iterator[Draft]:
    _refuse_label_studio(content, name)
    lines = INNER_BOM.sub("", content).split("\n")
    for number, line in enumerate(lines[: max(layout.header_line - 1, 0)], 1):
        if line.strip(" \t,;") and not line.startswith("#"):
            problems.note("title lines above the headings, skipped", f"{name}:{number}: {line[:80]!r}")
    numbered = islice(enumerate(lines, 1), layout.header_line, None)
    read = _sentence_a_line if layout.sentence_a_line else _token_a_line
    return read_tagged(list(read(numbered, layout, name, problems)), problems)


def _refuse_label_studio(content: str, name: str) -> None:
    words = LABEL_STUDIO_TOKEN.findall(content) if " -X- _ " in content else []
    if sum(map(len, words)) > MAX_MEAN_WORD_LENGTH * len(words):
        raise ValueError(
            f"{name}: Label Studio's CoNLL export splits only at spaces, so {max(words, key=len)[:40]!r} is one token "
            "and the places of its entities are lost. Export the project as JSON"
        )


def _sentence_a_line(
    lines: Iterator[tuple[int, str]], layout: Layout, name: str, problems: Problems
) -> Iterator[TaggedTokens]:
    for number, line in lines:
        cells = _split(line, layout.separator, layout.width) + [""] * layout.width
        text, tags = cells[layout.token], _tags(cells[layout.tag])
        tokens = next((each for each in (_items(text), list(text)) if len(each) == len(tags)), None)
        if tokens and tags:
            yield TaggedTokens(name, [number] * len(tags), [token or " " for token in tokens], tags)
        elif any(map(str.strip, cells)) and (tags or not line.startswith("#")):
            fault = f"{len(_items(text))} tokens, but {len(tags)} tags" if tags else f"no tags in {line[:80]!r}"
            problems.error("lines that are not a sentence and a tag for each token", f"{name}:{number}: {fault}")


def _token_a_line(
    lines: Iterator[tuple[int, str]], layout: Layout, name: str, problems: Problems
) -> list[TaggedTokens]:
    # Two million lines of characters and tags hold only a few thousand distinct ones.
    parse = cache(lambda line: _parse(line, layout))
    sentences: list[TaggedTokens] = []
    sentence: TaggedTokens | None = None
    numbers: list[int] = []
    metadata: dict[str, str] = {}
    untagged, sentence_id = [], ""
    for number, line in lines:
        kind, token, tag, own_id = parse(line)
        if kind != "token":
            place = f"{name}:{number}: {line.rstrip()[:80]!r}"
            if kind == "break":
                sentence, metadata = None, {}
                continue
            if kind == "comment" or (kind == "unknown tag" and token == "#" and sentence is None):
                if match := METADATA.match(line):
                    metadata[match[1]] = match[2]
                continue
            if kind == "unknown tag" or (kind == "token alone" and not sentences and len(token) > 1):
                fault = f"lines without a tag such as O or B-PER in column {layout.tag + 1} (a title starts with #)"
                problems.error(fault, place)
            elif kind == "token alone" and (JOINED_TAG.search(token) or (layout.separator or "") not in line):
                problems.error("lines that need a separator between the token and its tag", place)
            elif kind == "token alone":
                untagged.append(place)
            elif kind == "tag alone":
                problems.repair("tags without a token", "read as a space", place)
        if own_id and own_id != sentence_id:
            sentence, sentence_id, metadata = None, own_id, {} if sentence else metadata
        if sentence is None:
            types, numbers = _parse_types(metadata.get("unlabelled_types", ""), f"{name}:{number}"), []
            sentences.append(sentence := TaggedTokens(name, numbers, [], [], metadata.get("text"), types))
        numbers.append(number)
        sentence.tokens.append(token)
        sentence.tags.append(tag)
        if kind == "last token":
            sentence, metadata = None, {}
    _report_untagged(untagged, sum(len(sentence.tokens) for sentence in sentences), problems)
    return sentences


def _parse(line: str, layout: Layout) -> tuple[str, str, str, str]:
    """The kind of line, its token, its tag and its sentence's id."""
    line, is_last = POST_ID.subn("", line)
    cells = _split(line, layout.separator, layout.width)
    if not "".join(cells).strip() or line.startswith("-DOCSTART-"):
        return "comment" if layout.ids_are_named else "break", "", "", ""
    if len(cells) == 1 and (tag := normal_tag(line)) and line in (OUTSIDE, tag) and line != UNLABELLED:
        return "tag alone", " ", tag, ""  # an editor trimmed the line of a space
    padded = cells + [""] * layout.width
    token, written = padded[layout.token], padded[layout.tag].strip()
    tag = normal_tag(written)
    if line.startswith("#"):
        is_row = len(cells) == layout.width and not METADATA.match(line) and (tag or token == "#")
        if not is_row and not (tag and "\t" in line and " " not in token):
            return "comment", "", "", ""
    token = token.strip(" ") or " "
    if escaped := ESCAPED.fullmatch(token):
        token = chr(int(escaped[1], 16))
    kind = ("last token" if is_last else "token") if tag else "unknown tag" if written else "token alone"
    return kind, token, tag or OUTSIDE, " ".join(padded[column] for column in layout.ids).strip()


def _report_untagged(places: list[str], token_count: int, problems: Problems) -> None:
    if len(places) >= max(MANY_REPAIRS, MAX_MISSING_TAGS_SHARE * token_count):
        raise ValueError(
            f"{len(places):,} of {token_count:,} tokens have no tag, so the format must be wrong. "
            f"Write O outside entities, and {UNLABELLED} where the tag is not known.{first_few(places)}"
        )
    for place in places:
        problems.repair("tokens without a tag", "read as O", place)


def _parse_types(written: str, place: str) -> list[str]:
    if not written.startswith("["):
        return [name.strip() for name in written.split(",") if name.strip()]
    try:
        return [str(name) for name in json.loads(written)]
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: the unlabelled_types above this line are not a JSON list") from error
