"""The argument types, the options, the table of scores and the page of errors that several commands share."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import click

from ..training.scores import Scores

CORPUS = click.Path(exists=True, path_type=Path)  # a file, or the folder of a dataset or of brat files
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)
PAGE_MARK = b"body > .wc-lstm"  # in the styles at the top of each of our pages


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator for several, in the order in which they would stand above a command."""
    return lambda command: reduce(lambda decorated, decorator: decorator(decorated), reversed(decorators), command)


def page_path(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """A place for the page that costs the user nothing. No corpus, dictionary or model looks like such a page."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    if path and path.is_file():
        with path.open("rb") as file:
            if (top := file.read(2000)) and not (top.lstrip().startswith(b"<!doctype html>") and PAGE_MARK in top):
                raise click.BadParameter(f"this would overwrite {path}, which is not a page that wc-lstm wrote.")
    return path


html_option = click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=page_path,
    help="Write a page of the errors here.",
)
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


def interval_line(scores: Scores, name: str = "F1") -> str:
    low, high = scores.f1_interval
    return f"95% interval of {name}: {100 * low:.2f} to {100 * high:.2f}"


def table_by_type(scores: Scores) -> str:
    pooled = scores.groups | {"Overall": scores}
    rows = scores.types | {f"({name})" if name in scores.types else name: counts for name, counts in pooled.items()}
    table = score_table("Type", {name: counts.to_dict() for name, counts in rows.items()})
    table += f"\n\n{interval_line(scores)}"
    if unseen := scores.unseen:
        recall = f"{100 * unseen.recall:.2f} ({unseen.correct} of {unseen.gold})" if unseen.gold else "there are none"
        table += f"\nRecall on entities unseen in training: {recall}"
    return table


def write_errors(path: Path, texts: Iterable[Any], name: str, scores: Scores) -> None:
    """`texts` are those of `render_errors`, from the corpus `name`."""
    from ..tagging.html import render_errors

    figures = f"precision {100 * scores.precision:.2f}, recall {100 * scores.recall:.2f}, F1 {100 * scores.f1:.2f}"
    path.write_text("".join(render_errors(texts, f"{name}: {figures}. {interval_line(scores)}.")), encoding="utf-8")
