"""From the files that a user names to templates, and to the columns that a chunker sees in each of the settings."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..corpora.example import Example
from ..corpora.loading import read_corpus
from ..models.pp_columns import COLUMNS, build_columns, segment
from ..models.pp_templates import DEFAULT_TEMPLATES, Templates, default_templates
from ..models.schemes import Span, outermost
from .crfpp import Table, read_tables, read_templates
from .treebanks import ParsedSentence, is_treebank, read_treebank


@dataclass(frozen=True)
class Item:
    """A table to train on or to tag, and what to score its predictions against."""

    table: Table
    gold: Example
    offsets: Sequence[tuple[int, int]] | None = None  # of each word in `gold.text`, if `gold` counts characters

    def locate(self, spans: Sequence[Span]) -> Sequence[Span]:
        """Spans counted in words, as `gold` counts them."""
        offsets = self.offsets
        return (
            [Span(offsets[start][0], offsets[end - 1][1], label) for start, end, label in spans] if offsets else spans
        )


def table_item(table: Table) -> Item:
    return Item(table, Example("", tuple(table.spans)))


def text_item(example: Example) -> Item:
    """For training, a phrase that ends inside a word grows to hold it. It is still scored as it was labelled."""
    words, pos, offsets = segment(example.text)
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    spans = [Span(bisect_right(ends, start), bisect_left(starts, end), label) for start, end, label in example.spans]
    table = Table(build_columns(words, pos), outermost([span for span in spans if span.start < span.end]))
    return Item(table, example, offsets)


def treebank_items(sentences: Sequence[ParsedSentence], setting: str) -> list[Item]:
    """As in the paper, only the sentences that hold a phrase, except in the raw-text setting."""
    if setting == "text":
        return [text_item(sentence.example()) for sentence in sentences]
    items = []
    for sentence in sentences:
        if spans := outermost(sentence.phrases):
            marks = [span.end - 1 for span in spans] if setting == "marked" else None
            items.append(table_item(Table(build_columns(sentence.words, sentence.pos, marks), spans)))
    return items


class Inputs(NamedTuple):
    items: list[Item]
    templates: Templates
    setting: str


def read_inputs(
    files: Sequence[Path],
    setting: str | None = None,
    template: str | None = None,
    transitions: bool | None = None,
    encoding: str = "utf-8",
) -> Inputs:
    """
    Args:
        setting: By default "text" for treebanks, JSON and datasets, and "columns" for other files.
        template: A CRF++ template file, or a built-in name. By default the paper's if the input has a person's marks.
        transitions: Add or drop the B template.
    """
    holds_text = is_treebank(files[0]) or files[0].is_dir() or re.search(r"\.(json|parquet)", files[0].name.lower())
    setting = setting or ("text" if holds_text else "columns")
    template = template or ("paper" if setting in ("marked", "columns") else "context")
    templates = default_templates(template) if template in DEFAULT_TEMPLATES else read_templates(template, encoding)
    if transitions is not None:
        templates = Templates([line for line in templates.lines if line[0] != "B"] + ["B"] * transitions)
    if setting != "columns" and templates.width > len(COLUMNS):
        raise ValueError(f"{template} reads column {templates.width - 1}, but the last column is {len(COLUMNS) - 1}.")
    items = [item for file in files for item in read_items(file, setting, templates.width, encoding)]
    return Inputs(items, templates, setting)


def read_items(file: Path, setting: str, width: int, encoding: str = "utf-8") -> list[Item]:
    if is_treebank(file) != (setting != "columns") and setting != "text":
        wanted = "a CRF++ column file" if setting == "columns" else "a treebank named *.conllu or *.parsed"
        raise ValueError(f"{file}: the setting {setting!r} takes {wanted}.")
    if is_treebank(file):
        if items := treebank_items(read_treebank(file, encoding), setting):
            return items
        raise ValueError(f"{file} holds no phrase.")
    if setting == "columns":
        return list(map(table_item, read_tables(file, width, encoding)))
    examples = read_corpus(file, encoding=encoding)
    if any(example.unlabelled or example.unlabelled_types for example in examples):
        raise ValueError(f"{file} is partly labelled. `wc-lstm train` can learn from that, but `pp train` cannot.")
    return [text_item(example) for example in examples if example.text.strip()]
