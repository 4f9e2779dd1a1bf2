"""From the files that a user names to sentences and templates."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..corpora.loading import read_corpus
from ..models.pp_columns import COLUMNS
from ..models.pp_templates import DEFAULT_TEMPLATES, Templates, default_templates
from .crfpp import read_tables, read_templates
from .tables import Item, table_item, text_item, treebank_items
from .treebanks import is_treebank, read_treebank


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
