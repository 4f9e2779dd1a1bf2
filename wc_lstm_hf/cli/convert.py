"""`wc-lstm convert`."""

import logging
import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ..corpora.formats.brat import text_file
from ..corpora.loading import read_corpus
from ..corpora.text_files import plain_suffix
from ..corpora.writers import TOOLS, WRITABLE_SCHEMES, check_target, corpus_lines, write_corpus
from .corpus_options import corpus_options

logger = logging.getLogger(__name__)

COLUMN_SUFFIXES = ("conll", "txt", "tsv", "iob", "iob2", *WRITABLE_SCHEMES)
FORMAT_OF_SUFFIX = {"": "dataset", "jsonl": "jsonl", "json": "jsonl", **dict.fromkeys(COLUMN_SUFFIXES, "conll")}


@click.command()
@click.argument("source")
@click.argument("target", default="-")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["conll", "jsonl", "dataset", *TOOLS], case_sensitive=False),
    help="What to write.  [default: by the name of TARGET]",
)
@click.option(
    "--scheme",
    type=click.Choice(WRITABLE_SCHEMES, case_sensitive=False),
    help="The tags of a column file.  [default: by the name of TARGET, or bio]",
)
@click.option("--overwrite", is_flag=True, help="Replace TARGET if it is a file or a saved dataset.")
@corpus_options
def convert(
    source: str, target: str, format_: str | None, scheme: str | None, overwrite: bool, reading: dict[str, Any]
) -> None:
    """Check a corpus, and write it as a column file, JSON lines, a dataset, or a file for an annotation tool.

    TARGET is a file such as out.jsonl, out.conll or out.bmes.gz, or a folder name without a suffix for a dataset.
    Without it, JSON lines go to standard output.
    """
    suffix = "jsonl" if target == "-" else plain_suffix(target)[1:]
    if scheme and not format_ and (target == "-" or FORMAT_OF_SUFFIX.get(suffix) != "jsonl"):
        format_ = "conll"
    format_ = format_ or FORMAT_OF_SUFFIX.get(suffix)
    if format_ is None:
        raise click.UsageError(f"The name {target} does not say what to write. Add --format.")
    if scheme and format_ != "conll":
        raise click.UsageError(f"--scheme is for column files, but the output is {format_}.")
    if target == "-" and format_ == "dataset":
        raise click.UsageError("A dataset needs a folder as TARGET.")
    scheme = scheme or (suffix if suffix in WRITABLE_SCHEMES else "bio")
    if target != "-":
        if _files(Path(target)) & _input_files(source):
            raise click.UsageError("TARGET is SOURCE, or shares a file with it. Name a new file.")
        check_target(Path(target), overwrite)

    examples = read_corpus(source, **reading)
    if target == "-":
        lines = corpus_lines(examples, format_, scheme)
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    else:
        write_corpus(examples, target, format_, scheme, overwrite)
    types = Counter(span.label for example in examples for span in example.spans)
    by_type = "".join(f"\n  {label}: {count:,}" for label, count in types.most_common())
    logger.info(f"Texts: {len(examples):,}. Spans: {types.total():,}{by_type}")


def _files(path: Path) -> set[tuple[int, int]]:
    """The device and inode of the path and of all that it holds, which no link or spelling disguises."""
    found = [each.stat() for each in (path, *path.rglob("*")) if each.exists()]
    return {(status.st_dev, status.st_ino) for status in found}


def _input_files(source: str) -> set[tuple[int, int]]:
    if source != "-":
        path = Path(source)
        return _files(path) | (_files(text_file(path)) if path.suffix.lower() == ".ann" else set())
    with suppress(OSError):  # standard input need not be a file of the system
        status = os.fstat(sys.stdin.fileno())
        return {(status.st_dev, status.st_ino)}
    return set()
