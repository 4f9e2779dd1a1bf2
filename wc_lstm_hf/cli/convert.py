"""`wc-lstm convert`."""

import logging
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from ..corpora.loading import read_corpus
from ..corpora.writers import WRITABLE_SCHEMES, check_target, corpus_lines, write_corpus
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
    type=click.Choice(["conll", "jsonl", "dataset"], case_sensitive=False),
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
    """Check a corpus, and write it as a column file, JSON lines or a dataset.

    TARGET is a file such as out.jsonl, out.conll or out.bmes.gz, or a folder name without a suffix for a dataset.
    Without it, JSON lines go to standard output.
    """
    suffix = "jsonl" if target == "-" else Path(target.lower().removesuffix(".gz")).suffix[1:]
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
        if Path(target).exists() and Path(source).exists() and Path(target).samefile(source):
            raise click.UsageError("TARGET is SOURCE. Converting keeps only texts and spans, so name a new file.")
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
