"""The argument types, the options and the table of scores that several commands share."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

import click

from ..training.scores import Scores

CORPUS = click.Path(exists=True, path_type=Path)  # a file, or the folder of a dataset or of brat files
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
output_option = click.option("--output", type=FOLDER, required=True, help="The model's folder.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace a model that is in that folder.")
revision_option = click.option("--revision", help="The branch, tag or commit of a model on the Hub.")

# For each figure: its heading, the width of its column, and its factor and format.
COLUMNS = {
    "precision": ("Precision", 11, 100, ".2f"),
    "recall": ("Recall", 8, 100, ".2f"),
    "f1": ("F1", 8, 100, ".2f"),
    "gold": ("Gold", 9, 1, "d"),
    "predicted": ("Predicted", 11, 1, "d"),
    "correct": ("Correct", 9, 1, "d"),
    "speed": ("Characters/s", 14, 1, ",.0f"),
}


def screen_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def score_table(heading: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    """A line for each row, as `Counts.to_dict` gives it. The first row decides the columns."""
    columns = {key: column for key, column in COLUMNS.items() if key in next(iter(rows.values()))}
    lines = [(heading, "".join(title.rjust(width) for title, width, _, _ in columns.values()))]
    for name, row in rows.items():
        cells = (f"{scale * row[key]:{width}{spec}}" for key, (_, width, scale, spec) in columns.items() if key in row)
        lines.append((name, "".join(cells)))
    widest = max(screen_width(name) for name, _ in lines)
    return "\n".join(name + " " * (widest - screen_width(name)) + figures for name, figures in lines)


def table_by_type(scores: Scores) -> str:
    pooled = scores.groups | {"Overall": scores}
    rows = scores.types | {f"({name})" if name in scores.types else name: counts for name, counts in pooled.items()}
    table = score_table("Type", {name: counts.to_dict() for name, counts in rows.items()})
    if unseen := scores.unseen:
        recall = f"{100 * unseen.recall:.2f} ({unseen.correct} of {unseen.gold})" if unseen.gold else "there are none"
        table += f"\n\nRecall on entities unseen in training: {recall}"
    return table
