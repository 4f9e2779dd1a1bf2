"""`wc-lstm tag`"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..corpora.example import Example, Origin
from ..corpora.text_files import plain_suffix
from ..corpora.text_records import Layout, Record, default_fields, plain_texts, rewrite_parquet, text_records, to_json
from ..corpora.writers import TOOLS, conll_lines, tool_lines
from ..models.schemes import Span
from .common import CORPUS
from .corpus_options import split_names
from .tagger_options import tagger_options

Tagged = tuple[str, dict[Span, float]]


def json_lines(results: Iterable[Tagged], name: str = "entities") -> Iterator[str]:
    from ..tagging.tagger import Entities

    return (to_json({"text": text, name: Entities.of(text, spans)}) + "\n" for text, spans in results)


def column_lines(results: Iterable[Tagged]) -> Iterator[str]:
    return ("\n".join(conll_lines(Example(text, tuple(spans)))) + "\n" for text, spans in results)


def html_page(results: Iterable[Tagged]) -> Iterator[str]:
    from ..tagging.html import render_page

    return render_page(results)


def tool_file(results: Iterable[Any], tool: str) -> Iterator[str]:
    """After its text and its spans, a result may have its record's other fields."""
    tasks = ((text, spans, Origin(dict(*fields), is_predicted=True)) for text, spans, *fields in results)
    return (f"{line}\n" for line in tool_lines(tasks, tool))


FORMATS: dict[str, Callable[[Iterable[Tagged]], Iterator[str]]] = {
    "jsonl": json_lines,
    "conll": column_lines,
    "html": html_page,
    **{tool: partial(tool_file, tool=tool) for tool in TOOLS},
}


def refuse_files(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    for text in texts:
        if text == "-" or os.path.isfile(text):
            raise click.UsageError(f"{text} is a file. Write --input {text}, or pipe that name in to tag it as a text.")
    return texts


def tagged_texts(tagger: Any, chunks: Iterable[Sequence[str]]) -> Iterator[Tagged]:
    for chunk in chunks:
        yield from zip(chunk, tagger.spans(chunk), strict=True)
        sys.stdout.flush()  # whoever writes to the pipe may wait for these answers


def record_chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    from ..tagging.batching import chunk_arrivals

    # The other fields cost no tagging, but they do take memory.
    for chunk in chunk_arrivals(records, length=lambda record: sum(map(len, record.texts)) + len(record.source) // 32):
        yield chunk
        sys.stdout.flush()


def tagged_records(tagger: Any, records: Iterable[Record]) -> Iterator[tuple[Record, Tagged]]:
    for chunk in record_chunks(records):
        yield from zip(chunk, tagged_texts(tagger, [[record.texts[0] for record in chunk]]), strict=True)


def write_redacted(
    tagger: Any, texts: Sequence[str], file: str, fields: Sequence[str], types: Sequence[str], encoding: str
) -> None:
    """In the input's own format."""
    from ..tagging.batching import chunk_arrivals
    from ..tagging.redaction import THRESHOLD

    redact = partial(tagger.redact_records, threshold=tagger.threshold or THRESHOLD, types=types or None)
    redact([])  # so that a wrong type stops it before anything is written
    if plain_suffix(file) == ".parquet":
        rewrite_parquet(file, fields, redact, sys.stdout.buffer)
    elif fields:
        chunks = record_chunks(text_records(file, fields, encoding, layout := Layout()))
        pairs = (pair for chunk in chunks for pair in zip(chunk, redact(each.texts for each in chunk), strict=True))
        sys.stdout.writelines(layout.lines(pairs, fields))
    else:
        for chunk in [texts] if texts else chunk_arrivals(plain_texts(file, encoding)):
            sys.stdout.writelines(f"{text}\n" for (text,) in redact([text] for text in chunk))
            sys.stdout.flush()


def record_lines(results: Iterable[tuple[Record, Tagged]], name: str, overwrite: bool) -> Iterator[str]:
    from ..tagging.tagger import Entities

    for record, tagged in results:
        if name in record.fields and not overwrite:
            raise ValueError(
                f"{record.place}: the record already has {name!r}. "
                "Name a new field with --entities-field, or replace this one with --overwrite"
            )
        yield record.json_with(name, Entities.of(*tagged)) + "\n"


@click.command()
@click.argument("texts", nargs=-1, metavar="[TEXT]...", callback=refuse_files)
@click.option(
    "--input",
    "file",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="One text a line, or records: .jsonl, .csv, .tsv or .parquet. With no TEXT, standard input.",
)
@click.option("--field", "fields", metavar="NAME", multiple=True, help="Read records, and tag this field, not `text`.")
@click.option("--entities-field", metavar="NAME", default="entities", help="The field that the entities go in.")
@click.option("--overwrite", is_flag=True, help="Replace that field in a record that has it.")
@click.option("--types", metavar="A,B,...", multiple=True, callback=split_names, help="Leave out all other types.")
@click.option("--nested", type=click.Choice(["outermost", "all"]), default="outermost", help="The levels to give.")
@click.option("--format", "output_format", type=click.Choice([*FORMATS, "redacted"]), default="jsonl")
@click.option("--pick", type=click.IntRange(min=1), metavar="N", help="Only the N texts most worth labelling next.")
@click.option("--exclude", type=CORPUS, multiple=True, help="Leave out the texts of this corpus. May be repeated.")
@click.option("--encoding", default="utf-8", help="Encoding of the input and dictionaries. Output is UTF-8.")
@tagger_options
def tag(
    texts: tuple[str, ...],
    file: str | None,
    fields: tuple[str, ...],
    entities_field: str,
    overwrite: bool,
    types: tuple[str, ...],
    nested: str,
    output_format: str,
    pick: int | None,
    exclude: tuple[Path, ...],
    encoding: str,
    tagger: Any,
) -> None:
    """Find the entities in each TEXT, or in each line or record of a file. --format redacted hides them."""
    from ..tagging.batching import chunk_arrivals
    from ..tagging.selection import selected

    if texts and (file or fields):
        raise click.UsageError("Give either TEXT or --input. --field goes with a file or with standard input.")
    file = file or "-"
    fields = fields or default_fields(file)
    if output_format == "redacted":
        if pick or exclude:
            raise click.UsageError("--format redacted keeps every text, so it takes neither --pick nor --exclude.")
        return write_redacted(tagger, texts, file, fields, types, encoding)
    if len(fields) > 1:
        raise click.UsageError("Give one --field. For a second, tag the output again with another --entities-field.")
    tagger.types, tagger.nested = types or None, nested == "all"
    if tagger.nested:
        tagger.spans([])  # so that a flat model refuses before anything is read or written
    select = partial(selected, tagger, count=pick, exclude=exclude, encoding=encoding)
    write = partial(json_lines, name=entities_field) if output_format == "jsonl" else FORMATS[output_format]
    if fields:
        results = tagged_records(tagger, select(text_records(file, fields, encoding), lambda record: record.texts[0]))
        if output_format == "jsonl":
            lines = record_lines(results, entities_field, overwrite)
        elif output_format in TOOLS:
            lines = tool_file(((*tagged, record.fields_but(fields[0])) for record, tagged in results), output_format)
        else:
            lines = write(tagged for _, tagged in results)
    else:
        lines = write(
            tagged_texts(
                tagger, [list(select(texts))] if texts else chunk_arrivals(select(plain_texts(file, encoding)))
            )
        )
    sys.stdout.writelines(lines)
