"""CoNLL-style files: a token and its tag on each line, and a blank line after each sentence."""

import io
import json
import re
from collections.abc import Iterator
from functools import cache

from ..models.schemes import OUTSIDE
from .column_layout import TAG_HEADINGS, Layout, find_layout, split_row
from .drafts import UNLABELLED, Draft
from .problems import Problems, first_few
from .tagged_tokens import MANY_REPAIRS, Sentence, normal_tag, read_sentences

ESCAPED = re.compile(r"<U\+([0-9A-F]{4})>")  # how a tab or a line break is written as a token
METADATA = re.compile(r"# ?(text|unlabelled_types) ?= ?(.*)")
INNER_BOM = re.compile(r"(?<=\n)\ufeff(?=[^\s,;])")  # where files were concatenated
JOINED_TAG = re.compile(r".[BIMESLU][-_]\w|[^\x00-\x7f]O$")
MAX_MISSING_TAGS_SHARE = 0.05


def read_columns(content: str, name: str, tag_column: int | None, problems: Problems) -> Iterator[Draft]:
    content = INNER_BOM.sub("", content)
    layout = find_layout(content, name, tag_column)
    # Two million lines of characters and tags hold only a few thousand distinct ones.
    parse = cache(lambda line: _parse(line.removesuffix("\n"), layout))
    sentences: list[Sentence] = []
    sentence: Sentence | None = None
    lines: list[int] = []
    metadata: dict[str, str] = {}
    incomplete, sentence_id = [], ""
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
                if not sentences and tag.lower() in TAG_HEADINGS:
                    continue
                raise ValueError(
                    f"{name}:{number}: expected a tag such as O or B-PER in column {layout.tag_column + 1} "
                    f"of {line.rstrip()[:80]!r}. A title or comment line must start with #"
                )
            if kind == "token alone" and not sentences and len(token) > 1:
                raise ValueError(f"{name}:{number}: {token[:80]!r} has no tag. A title line must start with #")
            if kind == "token alone" and JOINED_TAG.search(token):
                raise ValueError(f"{name}:{number}: {token[:80]!r} needs a separator between the token and its tag")
            incomplete.append((kind, f"{name}:{number}: {line.rstrip()[:40]!r}"))
        if layout.sentence_column is not None and kind == "token":
            own_id = split_row(line, layout.separator, layout.width)[layout.sentence_column].strip()
            if own_id not in ("", sentence_id):
                sentence, sentence_id, metadata = None, own_id, {} if sentence else metadata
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
    fields = split_row(line, layout.separator, layout.width)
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


def _parse_types(written: str, place: str) -> list[str]:
    if not written.startswith("["):
        return [name.strip() for name in written.split(",") if name.strip()]
    try:
        return [str(name) for name in json.loads(written)]
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: the unlabelled_types above this line are not a JSON list") from error
