"""Word vectors: word2vec text and binary, GloVe, fastText .vec and spaCy pipelines."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .dictionaries import read_word_list
from .text_files import FilePath, numbered_lines, open_bytes

logger = logging.getLogger(__name__)

HEADER = re.compile(r"\s*([0-9]+)[ \t]+([0-9]+)\s*")
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
LINES_AT_ONCE = 10_000
# Bytes that do not decode become surrogates. word2vec cuts a long word at a fixed byte, also inside a character.
LENIENT = "surrogateescape"
BAD_BYTE, CUT_WORD = re.compile("[\udc80-\udcff]"), re.compile("[^\udc80-\udcff]+[\udc80-\udcff]{1,3}")


class Vectors(NamedTuple):
    """`table[rows[i]]` is the float32 vector of `words[i]`. Words are distinct, and may share a row."""

    words: list[str]
    rows: np.ndarray
    table: np.ndarray


def read_lexicon(source: FilePath, encoding: str = "utf-8") -> Vectors | list[str]:
    """Vectors in any format, or else the words of a word list."""
    if _pipeline_folder(source) or _is_binary(source):
        return read_vectors(source, encoding)
    with closing(numbered_lines(source, encoding, LENIENT)) as lines:
        top = list(islice((line for _, line in lines if line.strip()), 3))
    # A word list has at most a count or a weight after each word.
    longest = max(map(_count_numbers, top), default=0)
    has_header = len(top) > 1 and HEADER.fullmatch(top[0])
    if longest > 3 or (longest > 1 and (has_header or "." in "".join(top))) or (has_header and top[1].count(" ") > 3):
        return read_vectors(source, encoding)
    return read_word_list(source, encoding)


def read_vectors(source: FilePath, encoding: str = "utf-8") -> Vectors:
    """`source` is a file, a spaCy pipeline's folder, or the name of an installed pipeline."""
    if folder := _pipeline_folder(source):
        return _read_spacy(folder)
    try:
        words, table = (_read_binary if _is_binary(source) else _read_text)(source, encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from error
    if len(broken := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise ValueError(f"{source}: the vector of {words[broken[0]]!r} holds NaN or infinity")
    cut = list(filter(BAD_BYTE.search, words))
    if wrong := [word for word in cut if len(cut) == len(words) or not CUT_WORD.fullmatch(word)]:
        number = words.index(wrong[0]) + 1
        raise ValueError(f"{source}: word {number} is not {encoding} text. Name its encoding with --encoding")
    if cut:
        logger.warning(f"{source}: skipped {len(cut):,} words that are cut inside a character, such as {cut[0]!r}")
    rows: dict[str, int] = {}
    for row, word in enumerate(words):
        if not (cut and BAD_BYTE.search(word)):
            rows.setdefault(word, row)
    if repeated := len(words) - len(cut) - len(rows):
        logger.warning(f"{source}: {repeated:,} repeated words keep their first vector")
    return Vectors(list(rows), np.arange(len(rows)), table if len(rows) == len(words) else table[list(rows.values())])


def _count_numbers(line: str) -> int:
    """How many numbers end the line, after at least one field for the word."""
    fields = re.split("[ \t]+", line.rstrip(" \t"))[:0:-1]
    return next((count for count, field in enumerate(fields) if not NUMBER.fullmatch(field)), len(fields))


def _read_text(path: FilePath, encoding: str) -> tuple[list[str], np.ndarray]:
    lines: Iterator[tuple[int, str]] = (each for each in numbered_lines(path, encoding, LENIENT) if each[1].strip())
    number, first = next(lines, (1, ""))
    if header := HEADER.fullmatch(first):
        size = int(header[2])
    else:
        size, lines = _count_numbers(first), chain([(number, first)], lines)
    if not size:
        raise ValueError(f"{path}:{number}: expected a word and its vector, but found {first[:80]!r}")
    words: list[str] = []
    blocks = []
    while block := list(islice(lines, LINES_AT_ONCE)):
        entries = [_split_entry(line, size, path, number) for number, line in block]
        words += [word for word, _ in entries]
        try:
            blocks.append(_parse_numbers([values for _, values in entries]).reshape(-1, size))
        except ValueError as error:
            number = next((number for number, line in block if _count_numbers(line) < size), block[0][0])
            raise ValueError(f"{path}:{number}: expected a word and {size} numbers") from error
    if not words or (header and int(header[1]) != len(words)):
        raise ValueError(
            f"{path}: the first line announces {first.split()[0]} words, but {len(words)} follow. "
            "If the file was cut on purpose, remove that line"
        )
    return words, np.concatenate(blocks)


def _parse_numbers(lines: list[str]) -> np.ndarray:
    """Arrow parses floats several times as fast as NumPy does."""
    import pyarrow
    from pyarrow import compute

    return compute.split_pattern(pyarrow.array(lines), " ").flatten().cast(pyarrow.float32()).to_numpy()


def _split_entry(line: str, size: int, path: FilePath, number: int) -> tuple[str, str]:
    word, _, values = line.rstrip(" \t").replace("\t", " ").partition(" ")
    if word and values.count(" ") == size - 1 and "  " not in values:
        return word, values
    # The word is a space or has spaces in it, or the columns are padded.
    fields = line.rsplit(maxsplit=size)
    if len(fields) == size and line[0].isspace():
        fields.insert(0, line[0])
    if len(fields) <= size or _count_numbers(line) > size:
        raise ValueError(f"{path}:{number}: expected a word and {size} numbers, but found {_count_numbers(line)}")
    return fields[0].strip(" \t") or " ", " ".join(fields[1:])


def _is_binary(path: FilePath) -> bool:
    with open_bytes(path) as stream:
        start = stream.read(1 << 16)
    if start.startswith(FASTTEXT_MODEL):
        raise ValueError(f"{path} is a fastText model. Use the .vec file that comes with it")
    header, _, body = start.partition(b"\n")
    if not HEADER.fullmatch(header.decode("latin-1")):
        if str(path).endswith((".bin", ".bin.gz")) and b"\0" in start:
            raise ValueError(f"{path}: binary vectors must start with a line that gives their count and size")
        return False
    first = body.lstrip().partition(b"\n")[0]
    return b"\0" in body or bool(first and not re.search(rb"[ \t][-+.,\w]+\s*$", first))


def _read_binary(path: FilePath, encoding: str) -> tuple[list[str], np.ndarray]:
    """After the header, each word is followed by a space, little-endian floats and perhaps a line end."""
    with open_bytes(path) as stream:
        count, size = map(int, stream.readline().split())
        words: list[str] = []
        table, pending, position = bytearray(), b"", 0
        while len(words) < count:
            space = pending.find(b" ", position)
            if space < 0 or len(pending) < space + 1 + 4 * size:
                if not (more := stream.read(1 << 22)):
                    raise ValueError(f"{path} is cut short: it announces {count} words, but holds {len(words)}")
                pending, position = pending[position:] + more, 0
                continue
            words.append(pending[position:space].lstrip(b"\n").decode(encoding, LENIENT))
            position = space + 1 + 4 * size
            table += pending[space + 1 : position]
        if not words or not size or (pending[position:] + stream.read(16)).strip():
            raise ValueError(f"{path} does not hold the {count} vectors of size {size} that its first line announces")
    return words, np.frombuffer(table, "<f4").reshape(count, size)


def _pipeline_folder(source: FilePath) -> Path | None:
    """The vocab folder of a spaCy pipeline, found without running the package's code. None for a file."""
    folder = Path(source)
    if not folder.exists() and str(source).isidentifier():
        spec = find_spec(str(source))
        if not (spec and spec.origin):
            raise ValueError(f"{source} is neither a file nor an installed spaCy pipeline")
        folder = Path(spec.origin).parent
    if not folder.is_dir():
        return None
    for pattern in ("key2row", "vocab/key2row", "*/vocab/key2row"):
        for found in sorted(folder.glob(pattern)):
            return found.parent
    raise ValueError(f"{source} is a folder or package, but not a spaCy pipeline with vectors")


def _read_spacy(vocab: Path) -> Vectors:
    try:
        import srsly
        from spacy.strings import StringStore
    except ImportError as error:
        raise ValueError(f"{vocab}: reading a spaCy pipeline needs `pip install spacy`") from error
    row_of_key = srsly.read_msgpack(vocab / "key2row")
    strings = StringStore().from_disk(vocab / "strings.json")
    found = {strings[key]: row for key, row in row_of_key.items() if key in strings}
    if not found:
        raise ValueError(f"{vocab.parent} has no word vectors. The md and lg pipelines do")
    if len(found) < len(row_of_key):
        logger.warning(f"{vocab}: skipped {len(row_of_key) - len(found):,} vectors whose words are not recorded")
    table = np.load(vocab / "vectors", allow_pickle=False).astype(np.float32, copy=False)
    return Vectors(list(found), np.array(list(found.values())), table)
