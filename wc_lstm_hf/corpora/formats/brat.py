"""Folders of .ann files: brat's, which hold the offsets into NAME.txt, and YEDDA's, which hold the marked-up text."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..example import Draft, RawSpan
from ..offsets import CODE_POINTS
from ..problems import Problems
from ..text_files import open_text
from .inline import YEDDA, read_marked_up

ENTITY = re.compile(r"T\S*\s+(\S+)\s+(\d+\s+\d+(?:;\d+ \d+)*)(?:\s(.*))?")
OTHER_ANNOTATION = re.compile(r"[REAMN]\d+\S*\s|[#*]")  # relations, events, attributes, normalisations and notes


def read_ann_files(path: Path, encoding: str, problems: Problems) -> Iterator[Draft]:
    """`path` is a folder, read with its subfolders, or one .ann file."""
    files = sorted(path.rglob("*.ann")) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{path} is neither a saved dataset nor a folder of .ann files. Name one file in it")
    for text in sorted(set(path.rglob("*.txt")) - set(map(text_file, files))):
        problems.note("texts without an .ann file, skipped", str(text))
    for file in files:
        try:
            yield from _read_file(file, encoding, problems)
        except (ValueError, OSError) as error:
            problems.error("files that cannot be read", str(error))


def text_file(annotations: Path) -> Path:
    """a.txt, for a.ann and for a.txt.ann."""
    text = annotations.with_suffix(".txt")
    return annotations.with_suffix("") if text.name.endswith(".txt.txt") and not text.exists() else text


def _read_file(file: Path, encoding: str, problems: Problems) -> Iterator[Draft]:
    with open_text(file, encoding) as stream:
        content = stream.read()
    lines = content.split("\n")
    if not any(map(ENTITY.fullmatch, lines)) and (text_file(file).name == file.stem or YEDDA.search(content)):
        yield from read_marked_up(content, YEDDA, str(file), problems)
        return
    spans = _spans(lines, file, problems)
    with open_text(text_file(file), encoding, newline="") as stream:  # offsets count a CR
        yield Draft(str(file), stream.read(), spans, units=CODE_POINTS)


def _spans(lines: list[str], file: Path, problems: Problems) -> list[RawSpan]:
    spans: list[RawSpan] = []
    missing = 0  # characters by which the last quote falls short of its offsets
    for number, line in enumerate(lines, 1):
        place = f"{file}:{number}"
        if entity := ENTITY.fullmatch(line):
            label, offsets, quote = entity.groups()
            start, *inner, end = map(int, re.split(r"[\s;]+", offsets))
            if inner:  # brat cuts a span into fragments at a line break. The quote shows whether more lies between.
                spans.append(RawSpan(start, end, label, quote or "", f"{place} (discontinuous)"))
            else:
                spans.append(RawSpan(start, end, label, quote or None, place))
            missing = end - start - len(quote) if quote and not inner else 0
        elif missing > len(line) and "\t" not in line:  # a line break inside the quote
            spans[-1] = spans[-1]._replace(quote=f"{spans[-1].quote}\n{line}".rstrip())
            missing -= len(line) + 1
        elif line.strip() and not OTHER_ANNOTATION.match(line):
            problems.error("lines that are no annotation such as 'T1<tab>PER 0 2<tab>马云'", f"{place}: {line[:80]!r}")
    return spans
