"""brat's standoff format: each NAME.txt has its annotations in NAME.ann."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from .drafts import Draft
from .offsets import ANY_UNIT, Mark
from .problems import Problems
from .text_files import numbered_lines, open_text

ENTITY = re.compile(r"T\S*\s+(\S+)\s+(\d+\s+\d+(?:;\d+ \d+)*)(?:\s(.*))?")
OTHER_ANNOTATION = re.compile(r"[REAMN]\d+\S*\s|[#*]")  # relations, events, attributes, normalisations and notes


def read_brat(path: Path, encoding: str, problems: Problems) -> Iterator[Draft]:
    """`path` is a folder, read with its subfolders, or one .ann file."""
    for text_file in sorted(path.rglob("*.txt")):
        if not text_file.with_suffix(".ann").exists():
            problems.note("texts without an .ann file, skipped", str(text_file))
    for annotations in sorted(path.rglob("*.ann")) if path.is_dir() else [path]:
        with open_text(annotations.with_suffix(".txt"), encoding, newline="") as stream:  # offsets count a CR
            text = stream.read()
        marks = list(_marks(annotations, encoding, problems))
        if marks and _counts_byte_order_mark(marks, text):
            marks = [mark._replace(start=mark.start - 1, end=mark.end - 1) for mark in marks]
        yield Draft(str(annotations), text, marks, units=ANY_UNIT)


def _marks(annotations: Path, encoding: str, problems: Problems) -> Iterator[Mark]:
    for number, line in numbered_lines(annotations, encoding):
        place = f"{annotations}:{number}"
        if entity := ENTITY.fullmatch(line):
            label, offsets, quote = entity.groups()
            fragments = [[int(offset) for offset in fragment.split()] for fragment in offsets.split(";")]
            # brat cuts a span into fragments at a line break. The quote shows whether only a break lies between.
            if any(not quote or before[1] > after[0] for before, after in pairwise(fragments)):
                problems.bad_span(f"{place}: {label} at {offsets} is discontinuous")
            else:
                place += " (discontinuous)" if len(fragments) > 1 else ""
                yield Mark(fragments[0][0], fragments[-1][1], label, quote or None, place)
        elif line.strip() and not OTHER_ANNOTATION.match(line):
            raise ValueError(
                f"{place}: expected an annotation such as 'T1<tab>PER 0 2<tab>马云', but found {line[:80]!r}"
            )


def _counts_byte_order_mark(marks: list[Mark], text: str) -> bool:
    """brat counts the byte-order mark that `open_text` removes, and then every span lies one too far right."""
    quotes = [(mark.quote, mark.start) for mark in marks]
    return all(quote and start > 0 and text.startswith(quote, start - 1) for quote, start in quotes) and not any(
        text.startswith(quote or "", start) for quote, start in quotes
    )
