"""`wc-lstm tag`"""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click

from .tagger_options import tagger_options


def json_lines(results: Iterable[Any]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    return (encode({"text": entities.text, "entities": entities}) + "\n" for entities in results)


def column_lines(results: Iterable[Any]) -> Iterator[str]:
    from ..corpora.example import Example
    from ..corpora.writers import conll_lines
    from ..training.evaluation import entity_span

    for entities in results:
        yield "\n".join(conll_lines(Example(entities.text, tuple(map(entity_span, entities))))) + "\n"


def html_page(results: Iterable[Any]) -> Iterator[str]:
    from ..tagging.html import render_page

    return render_page((entities.text, entities) for entities in results)


FORMATS = {"jsonl": json_lines, "conll": column_lines, "html": html_page}


@click.command()
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option(
    "--input",
    "file",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="A file with one text a line. With no TEXT, standard input.",
)
@click.option("--format", "output_format", type=click.Choice(list(FORMATS)), default="jsonl")
@click.option("--encoding", default="utf-8", help="Encoding of the input and dictionaries. Output is UTF-8.")
@tagger_options
def tag(texts: tuple[str, ...], file: str | None, output_format: str, encoding: str, tagger: Any) -> None:
    """Find the entities in each TEXT, or in each line of a file."""
    from ..corpora.text_files import numbered_lines

    if texts and file:
        raise click.UsageError("Give either TEXT or --input.")
    lines = texts or (line for _, line in numbered_lines(file or "-", encoding))
    is_typed = not texts and file in (None, "-") and sys.stdin.isatty()
    output = sys.stdout.buffer
    for piece in FORMATS[output_format](map(tagger, lines) if is_typed else tagger.stream(lines)):
        output.write(piece.encode("utf-8", "backslashreplace"))
        if is_typed:
            output.flush()
    output.flush()
