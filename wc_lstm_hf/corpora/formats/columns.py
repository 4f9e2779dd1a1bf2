"""Column files: a token and its tag on each line, as in CoNLL, or a sentence and its tags on each line."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice, pairwise
from statistics import multimode
from typing import Literal, NamedTuple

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
METADATA = re.compile(r"^# ?(text|unlabelled_types) ?= ?(.*)")
POST_ID = re.compile(r"WID:\w+$")  # CMNER's, which twice follows the last tag of the post before it
INNER_BOM = re.compile(r"(?<=\n)\ufeff(?=[^\s,;])")  # where files were concatenated
JOINED_TAG = re.compile(r".[BIMESLU][-_]\w|[^\x00-\x7f]O$")
LABEL_STUDIO_TOKEN = re.compile(r"^(?=\S*[一-鿿])(\S+) -X- _ ", re.MULTILINE)
MAX_MISSING_TAGS_SHARE, MAX_MEAN_WORD_LENGTH = 0.05, 3

Lines = Iterable[tuple[int, str]]
Kind = Literal["token", "break", "comment", "unknown tag", "no separator", "token alone", "tag alone", "too wide"]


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
    lines = content.split("\n")
    distinct = {line for line in set(lines) if line.strip() and not line.startswith(("-DOCSTART-", "WID:"))}
    distinct = {line for line in distinct if not line.startswith("#")} or distinct
    usual = [each for each in "\t,;" if 2 * sum(each in line for line in distinct) >= len(distinct)]
    for separator in [None] if "\t" in usual else [*usual, None]:  # spaces last, because "李, B-PER" has one
        rows = [_split(line, separator) for line in distinct]
        if (tag := _tag_column(rows, tag_column, name)) is not None:
            break
    else:
        return None
    width = max(*multimode(map(len, rows)), tag + 1, 2)
    top = {
        number: [cell.strip() for cell in _split(line, separator, width)] + [""] * width
        for number, line in enumerate(lines[:SAMPLE_LINES], 1)
        if line in distinct
    }
    tagged = {number: row for number, row in top.items() if _tags(row[tag])}
    header_line = next((n for n in top if n < next(iter(tagged), 0) and _is_header(top[n], tag)), 0)
    headings = [cell.lower() for cell in top[header_line][:-width]] if header_line else []
    named_ids = [column for column, heading in enumerate(headings) if SENTENCE_HEADING.fullmatch(heading)]
    token, ids = _token_column(list(tagged.values()), headings, named_ids, tag, width, name)
    sentence_a_line = any(len(_tags(cell)) > 1 for cell in {row[tag] for row in rows if len(row) > tag})
    return Layout(separator, width, token, tag, ids, bool(named_ids), header_line, sentence_a_line)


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


def _tag_column(rows: list[list[str]], chosen: int | None, name: str) -> int | None:
    """A column holds tags if most of its filled cells are tags. The first counts only if no other does."""
    tagged, others, types = Counter[int](), Counter[int](), defaultdict[int, set[str]](set)
    for (column, cell), count in Counter(cell for row in rows for cell in enumerate(row)).items():
        if tags := _tags(cell):
            tagged[column] += count
            types[column] |= {split_tag(tag)[1] for tag in tags} - {""}
        elif cell.strip():
            others[column] += count
    columns = sorted(column for column, count in tagged.items() if count >= max(others[column], len(rows) / 4))
    if not columns or all(len(row) < 2 for row in rows):
        return None
    columns = [column for column in columns if column] or columns
    numbers = " and ".join(str(column + 1) for column in columns)
    if chosen is not None:
        if chosen - 1 not in columns:
            raise ValueError(f"{name}: --tag-column is {chosen}, but the tags are in column {numbers}")
        return chosen - 1
    # Set aside columns that are all O, or that hold syntactic chunks as in CoNLL-2003.
    typed = [column for column in columns if types[column]] or columns[-1:]
    best, *rivals = [column for column in typed if types[column] - PHRASE_TYPES] or typed
    if rivals:
        raise ValueError(f"{name}: columns {numbers} all hold tags. Choose one with --tag-column")
    return best


def _is_header(row: list[str], tag: int) -> bool:
    names = [cell.lower() for cell in row]
    return bool(TAG_HEADING.fullmatch(names[tag]) or (names[tag] and any(map(TOKEN_HEADING.fullmatch, names))))


def _token_column(
    rows: list[list[str]], headings: list[str], named_ids: list[int], tag: int, width: int, name: str
) -> tuple[int, tuple[int, ...]]:
    """The column of the tokens, by its heading or as the first that holds no ids, and the columns of sentence ids."""
    columns = {column: [row[column] for row in rows] for column in range(tag or width) if column != tag}
    repeating = [at for at, cells in columns.items() if 2 * sum(b in ("", a) for a, b in pairwise(cells)) >= len(cells)]
    token = next((at for at, heading in enumerate(headings) if TOKEN_HEADING.fullmatch(heading) and at != tag), None)
    if token is None:
        candidates = [at for at, cells in columns.items() if not "".join(cells).isascii()] or list(columns)
        numbered = [at for at in candidates if all(cell.isascii() and cell[-1:].isdigit() for cell in columns[at])]
        token = next((at for at in candidates if at not in named_ids + repeating + numbered), candidates[-1])
        if headings and token != max(columns):
            raise ValueError(f"{name}: no heading of {headings} says which column is the text. Name it 'token'")
    return token, tuple({*named_ids, *(at for at in repeating if at < token)} - {token, tag})


def read_conll(content: str, layout: Layout, name: str, problems: Problems) -> Iterator[Draft]:
    _refuse_label_studio(content, name)
    lines: Lines = enumerate(INNER_BOM.sub("", content).split("\n"), 1)
    for number, line in islice(lines, layout.header_line):
        if number < layout.header_line and line.strip(" \t,;") and not line.startswith("#"):
            problems.note("title lines above the headings, skipped", f"{name}:{number}: {line[:80]!r}")
    if "WID:" in content:  # an empty line takes the place of each post's id
        lines = ((number, part) for number, line in lines for part in POST_ID.split(line))
    read = _sentence_a_line if layout.sentence_a_line else _token_a_line
    return read_tagged(list(read(lines, layout, name, problems)), problems)


def _refuse_label_studio(content: str, name: str) -> None:
    words = LABEL_STUDIO_TOKEN.findall(content) if " -X- _ " in content else []
    if sum(map(len, words)) > MAX_MEAN_WORD_LENGTH * len(words):
        raise ValueError(
            f"{name}: Label Studio's CoNLL export splits only at spaces, so {max(words, key=len)[:40]!r} is one token "
            "and the places of its entities are lost. Export the project as JSON"
        )


def _sentence_a_line(lines: Lines, layout: Layout, name: str, problems: Problems) -> Iterator[TaggedTokens]:
    for number, line in lines:
        cells = _split(line, layout.separator, layout.width) + [""] * layout.width
        text, tags = cells[layout.token], _tags(cells[layout.tag])
        tokens = next((each for each in (_items(text), list(text)) if len(each) == len(tags)), None)
        if tokens and tags:
            yield TaggedTokens(name, [number] * len(tags), [token or " " for token in tokens], tags)
        elif any(map(str.strip, cells)) and (tags or not line.startswith("#")):
            fault = f"{len(_items(text))} tokens, but {len(tags)} tags" if tags else f"no tags in {line[:80]!r}"
            problems.error("lines that are not a sentence and a tag for each token", f"{name}:{number}: {fault}")


def _token_a_line(lines: Lines, layout: Layout, name: str, problems: Problems) -> list[TaggedTokens]:
    # Two million lines of characters and tags hold only a few thousand distinct ones.
    parse = cache(lambda line: _parse(line, layout))
    sentences: list[TaggedTokens] = []
    faults: defaultdict[Kind, list[str]] = defaultdict(list)
    metadata: dict[str, str] = {}
    is_open, sentence_id = False, ""
    for number, line in lines:
        kind, token, tag, own_id = parse(line)
        if kind == "break":
            is_open, metadata = False, {}
            continue
        if kind == "comment" or (kind == "unknown tag" and token == "#" and not is_open):
            metadata.update(METADATA.findall(line))
            is_open &= not metadata  # which is about the sentence below it
            continue
        if kind != "token":
            is_title = kind in ("token alone", "no separator") and not sentences and len(token) > 1
            faults["unknown tag" if is_title else kind].append(f"{name}:{number}: {line.rstrip()[:80]!r}")
        if not is_open or (own_id and own_id != sentence_id):
            types, numbers = _parse_types(metadata.get("unlabelled_types", ""), f"{name}:{number}"), list[int]()
            sentences.append(sentence := TaggedTokens(name, numbers, [], [], metadata.get("text"), types))
            is_open, sentence_id, metadata = True, own_id or sentence_id, {}
        numbers.append(number)
        sentence.tokens.append(token)
        sentence.tags.append(tag)
    _report(faults, sum(len(sentence.tokens) for sentence in sentences), layout, problems)
    return sentences


def _parse(line: str, layout: Layout) -> tuple[Kind, str, str, str]:
    """The kind of line, its token, its tag and its sentence's id."""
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
    kind: Kind
    if tag:
        kind = "too wide" if any(map(normal_tag, cells[layout.width :])) else "token"
    elif written:
        kind = "unknown tag"
    else:
        kind = "no separator" if JOINED_TAG.search(token) or (layout.separator or "") not in line else "token alone"
    return kind, token, tag or OUTSIDE, " ".join(padded[column] for column in layout.ids).strip()


def _report(faults: Mapping[Kind, list[str]], token_count: int, layout: Layout, problems: Problems) -> None:
    if len(untagged := faults["token alone"]) >= max(MANY_REPAIRS, MAX_MISSING_TAGS_SHARE * token_count):
        raise ValueError(
            f"{len(untagged):,} of {token_count:,} tokens have no tag, so the format must be wrong. "
            f"Write O outside entities, and {UNLABELLED} where the tag is not known.{first_few(untagged)}"
        )
    no_tag = f"lines without a tag such as O or B-PER in column {layout.tag + 1} (a title starts with #)"
    problems.error(no_tag, *faults["unknown tag"])
    problems.error("lines that need a separator between the token and its tag", *faults["no separator"])
    problems.repair("tokens without a tag", "read as O", *untagged)
    problems.repair("tags without a token", "read as a space", *faults["tag alone"])
    problems.repair("tags beyond the last column, as where two lines ran together", "ignored", *faults["too wide"])


def _parse_types(written: str, place: str) -> list[str]:
    if not written.startswith("["):
        return [name.strip() for name in written.split(",") if name.strip()]
    try:
        return [str(name) for name in json.loads(written)]
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: the unlabelled_types above this line are not a JSON list") from error
