"""The files of CRF++: templates, data (a word a line, an empty line after each sentence) and `crf_test`'s output."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ..corpora.formats.tagged_tokens import TaggedTokens, report_illegal_sequences
from ..corpora.problems import Problems
from ..corpora.text_files import FilePath, blocks, file_name, numbered_lines
from ..models.crf_kernels import n_best, posteriors, viterbi
from ..models.pp_columns import PHRASE, Columns, build_columns
from ..models.pp_features import UNKNOWN, Featurizer
from ..models.pp_templates import Templates, parse_template
from ..models.schemes import OUTSIDE, Span, spans_to_tags, tags_to_spans
from ..tagging.linear_chunker import LinearChunker

CELL = re.compile(r"[^ \t]+")  # str.split would also drop a word that is a full-width space
TAG = re.compile(r"O|([BIMESLU])(?:[-_](.+))?", re.IGNORECASE)
BATCH_SENTENCES = 1000
POS_CELL = (0, 1)  # the macro for a word's own part of speech
LEAST_WORDS = 50


class Table(NamedTuple):
    """One labelled sentence."""

    columns: Columns
    spans: Sequence[Span]  # in words, not overlapping
    tags: Sequence[str] = ()  # as its file spells them


def read_templates(path: FilePath, encoding: str = "utf-8") -> Templates:
    lines, place = [], file_name(path)
    numbered = list(numbered_lines(path, encoding))
    try:
        for number, line in numbered:
            if line.strip() and not line.lstrip().startswith("#"):
                place = f"{file_name(path)}:{number}"
                parse_template(line.strip())
                lines.append(line.strip())
        place = file_name(path)
        return Templates(lines)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


def read_column_file(path: FilePath, min_width: int, encoding: str, advice: str = "") -> Iterator[tuple[int, Columns]]:
    """Each sentence's first line number and its columns, of which every line must have the same number."""
    width, first_line = 0, 0
    for block in blocks(numbered_lines(path, encoding)):
        rows = [CELL.findall(line) for _, line in block]
        for (number, line), row in zip(block, rows, strict=True):
            if not width:
                width, first_line = len(row), number
            if len(row) != width or width < min_width:
                expected = f"{width} columns, as on line {first_line},"
                if width < min_width:
                    expected = f"at least {min_width} columns"
                raise ValueError(
                    f"{file_name(path)}:{number}: expected {expected} with spaces or tabs between them, "
                    f"but found {len(row)} in {line[:60]!r}{advice if width < min_width else ''}"
                )
        yield block[0][0], list(zip(*rows, strict=True))


def read_tables(path: FilePath, min_width: int = 1, encoding: str = "utf-8") -> list[Table]:
    """Training data: at least `min_width` columns, then the tag. A tag without a type, such as B, is a PP's."""
    tables, sentences = [], []
    advice = ". Give a --template that reads fewer, or --setting text for an ordinary corpus"
    for first_line, (*columns, tags) in read_column_file(path, min_width + 1, encoding, advice):
        typed = []
        for number, tag in enumerate(tags, first_line):
            if not (match := TAG.fullmatch(tag)):
                raise ValueError(
                    f"{file_name(path)}:{number}: the last column must be a tag such as B, I, E, O or B-PP, "
                    f"not {tag[:60]!r}. The format has no title line"
                )
            typed.append(f"{match[1].upper()}-{match[2] or PHRASE}" if match[1] else OUTSIDE)
        tables.append(Table(columns, tags_to_spans(typed), tags))
        sentences.append(TaggedTokens(file_name(path), range(first_line, first_line + len(tags)), [], typed))
    if not tables:
        raise ValueError(f"{file_name(path)}: no sentences")
    problems = Problems()
    if report_illegal_sequences(sentences, [table.spans for table in tables], problems, usual="bieo") == "iob1":
        raise ValueError(f"{file_name(path)}: phrases start with I, as in IOB1. Start each with B")
    problems.report()
    return tables


def format_table(table: Table, width: int) -> str:
    """The first `width` columns, and the paper's tags."""
    tags = [tag.removesuffix(f"-{PHRASE}") for tag in spans_to_tags(table.spans, len(table.columns[0]), "bieo")]
    # A plain space would start another cell.
    return format_columns([[cell.replace(" ", "\u00a0") for cell in cells] for cells in [*table.columns[:width], tags]])


def format_columns(columns: Columns) -> str:
    """One sentence, with the empty line that ends it."""
    return "".join("\t".join(row) + "\n" for row in zip(*columns, strict=True)) + "\n"


def crf_test(
    chunker: LinearChunker, path: FilePath, encoding: str = "utf-8", verbosity: int = 0, best: int = 0
) -> Iterator[str]:
    """One block for each sentence of a column file, or for each of its `best` likeliest readings.

    `verbosity` 1 adds the probability of the reading and of each tag, and 2 that of every other tag too. For a chunker
    that was trained on text or words, the columns after the first two are built where they are missing.
    """
    featurizer = chunker.featurizer
    width = featurizer.templates.width
    needed = 2 if featurizer.setting in ("text", "words") else width
    sentences = (columns for _, columns in read_column_file(path, needed, encoding))
    for number, batch in enumerate(iter(lambda: list(islice(sentences, BATCH_SENTENCES)), [])):
        complete = [columns if len(columns) >= width else build_columns(columns[0], columns[1]) for columns in batch]
        if number == 0:
            _check_parts_of_speech(featurizer, complete, file_name(path))
        emissions, bounds = chunker.emissions(complete)
        if not (verbosity or best):
            tags = np.array(chunker.state_tags)[viterbi(emissions, bounds, chunker.transitions)].tolist()
            for columns, (start, end) in zip(batch, pairwise(bounds.tolist()), strict=True):
                yield format_columns([*columns, tags[start:end]])
            continue
        log_z, marginals, _, _ = posteriors(emissions, bounds, chunker.transitions)
        for columns, total, (start, end) in zip(batch, log_z, pairwise(bounds), strict=True):
            paths, scores = n_best(emissions[start:end], chunker.transitions, best or 1)
            for rank, (path, probability) in enumerate(zip(paths, np.exp(scores - total), strict=True)):
                heading = f"# {rank} {probability:.6f}\n" if best else f"# {probability:.6f}\n"
                added = _tag_columns(chunker.state_tags, path, marginals[start:end], verbosity)
                yield heading + format_columns([*columns, *added])


def _check_parts_of_speech(featurizer: Featurizer, sentences: Sequence[Columns], name: str) -> None:
    """Refuse a tag set that the chunker never saw, with which it would find few phrases and show no sign of it.

    A chunker keeps only the hashes of its features, so a tag counts as seen if it is part of any known feature.
    """
    readers = {
        index: each.macros for index, each in enumerate(featurizer.templates.unigrams) if POS_CELL in each.macros
    }
    tags = np.array([tag for columns in sentences for tag in columns[1]] if readers else [])
    # Where the tag is only ever joined to other cells, a few new words would look like a new tag set.
    if len(tags) < (1 if [POS_CELL] in readers.values() else LEAST_WORDS):
        return
    is_known = (featurizer.rows(sentences)[0][:, list(readers)] != UNKNOWN).any(1)
    unseen = Counter(tag for tag in tags[~np.isin(tags, tags[is_known])].tolist() if tag.isascii())
    if unseen.total() > len(tags) / 2:
        raise ValueError(
            f"{name}: {unseen.total() / len(tags):.0%} of the words have a part of speech that the chunker never saw, "
            f"such as {', '.join(tag for tag, _ in unseen.most_common(5))}. It needs the tag set of its training data"
            + (", which is jieba's. For raw text, use `wc-lstm tag`." if featurizer.setting == "text" else ".")
        )


def _tag_columns(state_tags: list[str], path: np.ndarray, marginals: np.ndarray, verbosity: int) -> list[list[str]]:
    tags = [state_tags[state] for state in path]
    if not verbosity:
        return [tags]
    # States that the training file spelled alike, such as I and E in a BIO file, share their probability.
    shares = {tag: marginals[:, np.equal(state_tags, tag)].sum(1) for tag in sorted(set(state_tags))}
    chosen = [f"{tag}/{shares[tag][word]:.6f}" for word, tag in enumerate(tags)]
    return [chosen, *([f"{tag}/{share:.6f}" for share in column] for tag, column in shares.items() if verbosity > 1)]
