"""Column files: a token and its tag on each line, as in CoNLL, or a sentence and its tags on each line."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice, pairwise
from statistics import multimode
from typing import NamedTuple

from ...models.schemes import OUTSIDE
from ..example import UNLABELLED, Draft
from ..problems import Problems, first_few
from ..text_files import split_cells
from .tagged_tokens import MANY_REPAIRS, TaggedTokens, normal_tag, read_tagged

TOKEN_HEADING = re.compile(r"tokens?|words?|char(acter)?s?|form|text(_a)?|文?字|字符|[单分]?词|词语|文本")
TAG_HEADING = re.compile(r"(ner|bio)?[ _]?(tags?|labels?)|ner|bio|(实体)?标[签注记]")
SENTENCE_HEADING = re.compile(r"(sent(ence)?|句子?)[ _]?(#|id|idx|index|no|num|number|[编序]?号)?")
PHRASE_TYPES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "QP", "LCP", "DNP"}
SAMPLE_LINES, MAX_MISSING_TAGS_SHARE, MAX_MEAN_WORD_LENGTH = 2000, 0.05, 3

NO_ROW = re.compile(r"[\s,;]*$|-DOCSTART-|WID:|#(?![ \t,;]++\S+$)")  # but "# O" is one
ESCAPED = re.compile(r"<U\+([0-9A-F]{4})>")  # how a tab or a line break is written as a token
METADATA = re.compile(r"^# ?(text|unlabelled_types) ?= ?(.*)")
POST_ID = re.compile(r"WID:\w+$")  # CMNER's, which twice follows the last tag of the post before it
INNER_BOM = re.compile(r"(?<=\n)\ufeff(?=[^\s,;])")  # where files were concatenated
JOINED_TAG = re.compile(r".[BIMESLU][-_]\w|[^\x00-\x7f]O$")
LABEL_STUDIO_TOKEN = re.compile(r"^(?=\S*[一-鿿])(\S+) -X- _ ", re.MULTILINE)

# The kinds of line. A fault's is also its message.
TOKEN, BREAK, COMMENT = "token", "break", "comment"
BAD_LINE = "lines without a tag such as O or B-PER after a separator (a title starts with #)"
NO_TAG, NO_TOKEN = "tokens without a tag", "tags without a token"
TOO_WIDE = "tags beyond the last column, as where two lines ran together"
REMEDIES = {NO_TAG: "read as O", NO_TOKEN: "read as a space", TOO_WIDE: "ignored"}

Lines = Iterable[tuple[int, str]]


class Layout(NamedTuple):
    separator: str | None  # None: tabs or, on a line without one, spaces
    width: int
    token: int
    tag: int
    ids: list[int]  # columns that change with the sentence
    ids_are_named: bool  # by a heading, so that an empty row ends no sentence
    header_line: int  # 0 if there is none
    sentence_a_line: bool


def find_layout(content: str, name: str, tag_column: int | None) -> Layout | None:
    """The first separator that sets off the tags, and the columns by option or heading. None if there are no tags."""
    lines = content.split("\n")
    distinct = [line for line in dict.fromkeys(lines) if not NO_ROW.match(line)]
    sample = distinct[:SAMPLE_LINES]
    # The order counts: "李, B-PER" also has a space, and "好 ,\tO O" a comma.
    separators = [None, ",", ";"] if "\t" in "".join(sample) else [",", ";", None]
    counts = {each: len(_tagged_rows(sample, each)) for each in separators}
    separator = next((each for each in separators if 2 * counts[each] > max(counts.values())), None)
    if not (rows := _tagged_rows(distinct, separator)) or 4 * len(rows) < len(distinct):
        return None
    tag = _tag_column(rows, tag_column, name)
    width = max(*multimode(map(len, rows)), tag + 1)
    top = [[cell.strip() for cell in _split(line, separator, width)] + [""] * width for line in sample]
    first = next((index for index, row in enumerate(top) if _tags(row[tag])), 0)
    above = (index for index in reversed(range(first)) if top[index][tag])
    header = next((at for at in above if tag in _headed(TAG_HEADING, top[at]) or _headed(TOKEN_HEADING, top[at])), None)
    headings, header_line = ([], 0) if header is None else (top[header][:-width], lines.index(sample[header]) + 1)
    columns = {at: [row[at] for row in top[first:]] for at in range(tag or width) if at != tag}
    named_ids = _headed(SENTENCE_HEADING, headings)
    token, ids = _token_column(columns, headings, named_ids, name)
    sentence_a_line = any(len(_tags(row[tag])) > 1 for row in rows if len(row) > tag)
    return Layout(separator, width, token, tag, ids, bool(named_ids), header_line, sentence_a_line)


def _split(line: str, separator: str | None, width: int = 2) -> list[str]:
    if separator or "\t" in line:
        cells = split_cells(line, separator or "\t")
        is_unquoted_separator = separator and line.startswith(2 * separator) and len(cells) == width + 1
        return [line[0], *cells[2:]] if is_unquoted_separator else cells
    cells = re.findall("[^ ]+", line)  # split() would also drop a full-width space
    return [" ", *cells] if line.startswith(" ") and len(cells) < width else cells


@lru_cache(maxsize=4096)
def _tags(cell: str) -> list[str]:
    """The tags of a sentence, or the one of a token, whose type may hold a space. Empty if the cell holds none."""
    tags = [normal_tag(item) or "" for item in cell.replace("\x02", " ").split()]
    return tags if all(tags) else [tag] if not any(tags[1:]) and (tag := normal_tag(cell)) else []


def _tagged_rows(lines: list[str], separator: str | None) -> list[list[str]]:
    return [row for line in lines if len(row := _split(line, separator)) > 1 and any(map(_tags, row))]


def _tag_column(rows: list[list[str]], chosen: int | None, name: str) -> int:
    """Of the columns that are mostly tags: the chosen one, or the only one with more than O and syntactic chunks."""
    counts = Counter(at for row in rows for at, cell in enumerate(row) if _tags(cell))
    columns = sorted(at for at, count in counts.items() if 2 * count > max(counts.values()))
    numbers = " and ".join(str(at + 1) for at in columns)
    if chosen is not None and chosen - 1 not in columns:
        raise ValueError(f"{name}: --tag-column is {chosen}, but the tags are in column {numbers}")
    types = {(at, tag[2:]) for row in rows for at in columns if at < len(row) for tag in _tags(row[at]) if tag[2:]}
    typed = {at for at, kind in types if kind not in PHRASE_TYPES} or {at for at, _ in types} or {columns[-1]}
    if chosen is None and len(typed) > 1:
        raise ValueError(f"{name}: columns {numbers} all hold tags. Choose one with --tag-column")
    return typed.pop() if chosen is None else chosen - 1


def _headed(heading: re.Pattern[str], row: list[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if heading.fullmatch(cell.lower())]


def _token_column(
    columns: dict[int, list[str]], headings: list[str], named_ids: list[int], name: str
) -> tuple[int, list[int]]:
    """The column of the tokens, by its heading or as the first that holds no ids, and the columns of sentence ids."""
    repeating = [at for at, cells in columns.items() if 2 * sum(b in ("", a) for a, b in pairwise(cells)) >= len(cells)]
    if not (fitting := _headed(TOKEN_HEADING, headings)):
        candidates = [at for at, cells in columns.items() if not "".join(cells).isascii()] or list(columns)
        numbered = [at for at in candidates if all(cell.isascii() and cell[-1:].isdigit() for cell in columns[at])]
        fitting = [at for at in candidates if at not in named_ids + repeating + numbered] or candidates[-1:]
        if headings and fitting[0] != max(columns):
            raise ValueError(f"{name}: no heading of {headings} says which column is the text. Name it 'token'")
    return fitting[0], named_ids + [at for at in repeating if at < fitting[0]]


def read_conll(content: str, layout: Layout, name: str, problems: Problems) -> Iterator[Draft]:
    words = LABEL_STUDIO_TOKEN.findall(content) if " -X- _ " in content else []
    if sum(map(len, words)) > MAX_MEAN_WORD_LENGTH * len(words):
        raise ValueError(
            f"{name}: Label Studio's CoNLL export splits only at spaces, so {max(words, key=len)[:40]!r} is one token "
            "and the places of its entities are lost. Export the project as JSON"
        )
    lines: Lines = enumerate(INNER_BOM.sub("", content).split("\n"), 1)
    for number, line in islice(lines, layout.header_line):
        if number < layout.header_line and not NO_ROW.match(line):
            problems.note("title lines above the headings, skipped", f"{name}:{number}: {line[:80]!r}")
    if "WID:" in content:  # an empty line takes the place of each post's id
        lines = ((number, part) for number, line in lines for part in POST_ID.split(line))
    read = _sentence_a_line if layout.sentence_a_line else _token_a_line
    return read_tagged(list(read(lines, layout, name, problems)), problems)


def _sentence_a_line(lines: Lines, layout: Layout, name: str, problems: Problems) -> Iterator[TaggedTokens]:
    for number, line in lines:
        cells = _split(line, layout.separator, layout.width) + [""] * layout.width
        text, tags = cells[layout.token], _tags(cells[layout.tag])
        items = text.split("\x02") if "\x02" in text else re.findall("[^ ]+", text)
        tokens = next((each for each in (items, list(text)) if len(each) == len(tags)), None)
        if tokens and tags:
            yield TaggedTokens(name, [number] * len(tags), [token or " " for token in tokens], tags)
        elif any(map(str.strip, cells)) and (tags or not line.startswith("#")):
            fault = f"{len(items)} tokens, but {len(tags)} tags" if tags else f"no tags in {line[:80]!r}"
            problems.error("lines that are not a sentence and a tag for each token", f"{name}:{number}: {fault}")


def _token_a_line(lines: Lines, layout: Layout, name: str, problems: Problems) -> list[TaggedTokens]:
    # Two million lines of characters and tags hold only a few thousand distinct ones.
    parse = cache(lambda line: _parse(line, layout))
    sentences: list[TaggedTokens] = []
    faults: defaultdict[str, list[str]] = defaultdict(list)
    metadata: dict[str, str] = {}
    is_open, sentence_id = False, ""
    for number, line in lines:
        kind, token, tag, own_id = parse(line)
        if kind == BREAK:
            is_open, metadata = False, {}
            continue
        if kind == COMMENT or (kind == BAD_LINE and token == "#" and not is_open):
            metadata.update(METADATA.findall(line))
            is_open &= not metadata  # which is about the sentence below it
            continue
        if kind != TOKEN:
            is_title = kind == NO_TAG and not sentences and len(token) > 1
            faults[BAD_LINE if is_title else kind].append(f"{name}:{number}: {line.rstrip()[:80]!r}")
        if not is_open or (own_id and own_id != sentence_id):
            types, numbers = _parse_types(metadata.get("unlabelled_types", ""), f"{name}:{number}"), list[int]()
            sentences.append(sentence := TaggedTokens(name, numbers, [], [], metadata.get("text"), types))
            is_open, sentence_id, metadata = True, own_id or sentence_id, {}
        numbers.append(number)
        sentence.tokens.append(token)
        sentence.tags.append(tag)
    token_count = sum(len(sentence.tokens) for sentence in sentences)
    if len(untagged := faults[NO_TAG]) >= max(MANY_REPAIRS, MAX_MISSING_TAGS_SHARE * token_count):
        raise ValueError(
            f"{len(untagged):,} of {token_count:,} tokens have no tag, so the format must be wrong. "
            f"Write O outside entities, and {UNLABELLED} where the tag is not known.{first_few(untagged)}"
        )
    problems.error(BAD_LINE, *faults[BAD_LINE])
    for kind, remedy in REMEDIES.items():
        problems.repair(kind, remedy, *faults[kind])
    return sentences


def _parse(line: str, layout: Layout) -> tuple[str, str, str, str]:
    """The kind of line, its token, its tag and its sentence's id."""
    cells = _split(line, layout.separator, layout.width)
    if not "".join(cells).strip() or line.startswith("-DOCSTART-"):
        return COMMENT if layout.ids_are_named else BREAK, "", "", ""
    if len(cells) == 1 and (tag := normal_tag(line)) and line in (OUTSIDE, tag) and line != UNLABELLED:
        return NO_TOKEN, " ", tag, ""  # an editor trimmed the line of a space
    padded = cells + [""] * layout.width
    token, written = padded[layout.token].strip(" ") or " ", padded[layout.tag].strip()
    tag = normal_tag(written)
    is_row = len(cells) == layout.width and not METADATA.match(line) and (tag or token == "#")
    if line.startswith("#") and not is_row and not (tag and "\t" in line and " " not in token):
        return COMMENT, "", "", ""
    if escaped := ESCAPED.fullmatch(token):
        token = chr(int(escaped[1], 16))
    if tag:
        kind = TOO_WIDE if any(map(normal_tag, cells[layout.width :])) else TOKEN
    else:
        kind = BAD_LINE if written or JOINED_TAG.search(token) or (layout.separator or "") not in line else NO_TAG
    return kind, token, tag or OUTSIDE, " ".join(padded[column] for column in layout.ids).strip()


def _parse_types(written: str, place: str) -> list[str]:
    if not written.startswith("["):
        return [name.strip() for name in written.split(",") if name.strip()]
    try:
        return [str(name) for name in json.loads(written)]
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: the unlabelled_types above this line are not a JSON list") from error
