"""CoNLL-style files: a token and its tag on each line, and a blank line after each sentence."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..models.schemes import OUTSIDE, split_tag
from .drafts import UNLABELLED, Draft
from .problems import Problems, first_few
from .tagged_tokens import MANY_REPAIRS, Sentence, normal_tag, read_sentences

ESCAPED = re.compile(r"<U\+([0-9A-F]{4})>")  # how a tab or a line break is written as a token
METADATA = re.compile(r"# ?(text|unlabelled_types) ?= ?(.*)")
HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "标签"}
PHRASE_TYPES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "QP", "LCP", "DNP"}
MAX_MISSING_TAGS_SHARE = 0.05


class Layout(NamedTuple):
    separator: str | None  # None: tabs or, on a line without one, spaces
    width: int
    token_column: int
    tag_column: int


def read_columns(content: str, name: str, tag_column: int | None, problems: Problems) -> Iterator[Draft]:
    layout = _find_layout(content, name, tag_column)
    # Two million lines of characters and tags hold only a few thousand distinct ones.
    parse = cache(lambda line: _parse(line.removesuffix("\n"), layout))
    sentences: list[Sentence] = []
    sentence: Sentence | None = None
    lines: list[int] = []
    metadata: dict[str, str] = {}
    incomplete = []
    for number, line in enumerate(io.StringIO(content), 1):
        kind, token, tag = parse(line)
        if kind != "token":
            if kind == "break":
                sentence, metadata = None, {}
                continue
            if kind == "comment" or (kind == "unknown tag" and token == "#" and sentence is None):
                if match := METADATA.match(line):
                    metadata[match[1]] = match[2]
                continue
            if kind == "unknown tag":
                if not sentences and tag.lower() in HEADINGS:
                    continue
                raise ValueError(
                    f"{name}:{number}: expected a tag such as O or B-PER in column {layout.tag_column + 1} "
                    f"of {line.rstrip()[:80]!r}. A title or comment line must start with #"
                )
            if kind == "token alone" and not sentences and len(token) > 1:
                raise ValueError(f"{name}:{number}: {token[:80]!r} has no tag. A title line must start with #")
            incomplete.append((kind, f"{name}:{number}: {line.rstrip()[:40]!r}"))
        if sentence is None:
            lines = []
            types = _parse_types(metadata.get("unlabelled_types", ""), f"{name}:{number}")
            sentence = Sentence(name, lines, [], [], metadata.get("text"), types)
            sentences.append(sentence)
        lines.append(number)
        sentence.tokens.append(token)
        sentence.tags.append(tag)

    _report_incomplete(incomplete, sum(len(sentence.tokens) for sentence in sentences), problems)
    return read_sentences(sentences, problems)


def _report_incomplete(incomplete: list[tuple[str, str]], token_count: int, problems: Problems) -> None:
    untagged = [place for kind, place in incomplete if kind == "token alone"]
    if len(untagged) >= max(MANY_REPAIRS, MAX_MISSING_TAGS_SHARE * token_count):
        raise ValueError(
            f"{len(untagged):,} of {token_count:,} tokens have no tag, so the format must be wrong. "
            f"Write O outside entities, and {UNLABELLED} where the tag is not known.{first_few(untagged)}"
        )
    for kind, place in incomplete:
        if kind == "token alone":
            problems.repair("tokens without a tag", "read as O", place)
        else:
            problems.repair("tags without a token", "read as a space", place)


def _parse(line: str, layout: Layout) -> tuple[str, str, str]:
    """The kind of line, its token and its tag."""
    if not line.replace(layout.separator or " ", "").strip() or line.startswith("-DOCSTART-"):
        return "break", "", ""
    fields = _split(line, layout.separator, layout.width)
    if len(fields) == 1 and (tag := normal_tag(line)) and line in (OUTSIDE, tag) and line != UNLABELLED:
        return "tag alone", " ", tag  # an editor trimmed the line of a space
    padded = fields + [""] * (layout.tag_column + 1)
    token, written = padded[layout.token_column], padded[layout.tag_column].strip()
    tag = normal_tag(written)
    if line.startswith("#"):
        is_row = len(fields) == layout.width and not METADATA.match(line) and (tag or token == "#")
        if not is_row and not (tag and "\t" in line and " " not in token):
            return "comment", "", ""
    token = token.strip(" ") or " "
    if escaped := ESCAPED.fullmatch(token):
        token = chr(int(escaped[1], 16))
    if tag:
        return "token", token, tag
    return ("unknown tag", token, written) if written else ("token alone", token, OUTSIDE)


def _split(line: str, separator: str | None, width: int = 2) -> list[str]:
    if separator:
        return next(csv.reader([line[:10_000]], delimiter=separator))
    if "\t" in line:
        return line.split("\t")
    fields = [field for field in line.split(" ") if field]  # split() would also drop a full-width space
    return [" ", *fields] if line.startswith(" ") and len(fields) < width else fields


def _find_layout(content: str, name: str, tag_column: int | None) -> Layout:
    counts = Counter(io.StringIO(content))
    lines = {line.removesuffix("\n"): n for line, n in counts.items() if line.strip() and "-DOCSTART-" not in line}
    lines = {line: n for line, n in lines.items() if not line.startswith("#")} or lines
    for separator in (None, ",", ";", "\t"):  # the last three with CSV quoting
        widths: Counter[int] = Counter()
        cells: Counter[tuple[int, str]] = Counter()
        for line, count in lines.items():
            fields = _split(line, separator)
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
    # Universal NER and CoNLL-U number their tokens.
    numbered = sum(n for line, n in lines.items() if re.match(r"\s*\d+[\s,;]", line))
    token_column = int(columns[0] > 1 and numbered > 0.9 * sum(lines.values()))
    return Layout(separator, max(widths.most_common(1)[0][0], columns[0] + 1), token_column, columns[0])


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


def _parse_types(written: str, place: str) -> list[str]:
    if not written.startswith("["):
        return [name.strip() for name in written.split(",") if name.strip()]
    try:
        return [str(name) for name in json.loads(written)]
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: the unlabelled_types above this line are not a JSON list") from error
