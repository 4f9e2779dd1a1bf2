"""`wc-lstm tag`"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click

from ..models.schemes import Span
from .corpus_options import split_names
from .tagger_options import tagger_options

Tagged = tuple[str, dict[Span, float]]


def json_lines(results: Iterable[Tagged]) -> Iterator[str]:
    from ..tagging.tagger import Entities

    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    return (encode({"text": text, "entities": Entities.of(text, spans)}) + "\n" for text, spans in results)


def column_lines(results: Iterable[Tagged]) -> Iterator[str]:
    from ..corpora.example import Example
    from ..corpora.writers import conll_lines

    return ("\n".join(conll_lines(Example(text, tuple(spans)))) + "\n" for text, spans in results)


def html_page(results: Iterable[Tagged]) -> Iterator[str]:
    from ..tagging.html import render_page

    return render_page(results)


FORMATS = {"jsonl": json_lines, "conll": column_lines, "html": html_page}


def refuse_files(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    for text in texts:
        if text == "-" or os.path.isfile(text):
            raise click.UsageError(f"{text} is a file. Write --input {text}, or pipe that name in to tag it as a text.")
    return texts


@click.command()
@click.argument("texts", nargs=-1, metavar="[TEXT]...", callback=refuse_files)
@click.option(
    "--input",
    "file",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="A file with one text a line. With no TEXT, standard input.",
)
@click.option("--types", metavar="A,B,...", multiple=True, callback=split_names, help="Leave out all other types.")
@click.option("--format", "output_format", type=click.Choice(list(FORMATS)), default="jsonl")
@click.option("--encoding", default="utf-8", help="Encoding of the input and dictionaries. Output is UTF-8.")
@tagger_options
def tag(
    texts: tuple[str, ...], file: str | None, types: tuple[str, ...], output_format: str, encoding: str, tagger: Any
) -> None:
    """Find the entities in each TEXT, or in each line of a file."""
    from ..corpora.text_files import numbered_lines
    from ..tagging.batching import chunk_arrivals

    if texts and file:
        raise click.UsageError("Give either TEXT or --input.")
    tagger.types = types or None

    def results() -> Iterator[Tagged]:
        for chunk in [texts] if texts else chunk_arrivals(line for _, line in numbered_lines(file or "-", encoding)):
            yield from zip(chunk, tagger.spans(chunk), strict=True)
            sys.stdout.flush()  # whoever writes to the pipe may wait for these answers

    sys.stdout.writelines(FORMATS[output_format](results()))
