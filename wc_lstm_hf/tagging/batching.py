"""Long texts into overlapping passages, and passages into batches of similar length."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..models.lexicon import MAX_WORD_LENGTH

CORE = 4096  # a text up to this long is decoded whole
MARGIN = MAX_WORD_LENGTH  # context on both sides of a core, enough for any dictionary word that starts within it


class Passage(NamedTuple):
    text: str
    owner: int  # which text it is from
    offset: int  # where it starts there
    core: int  # where, in the owner, the part starts whose entities it reports


def cut_passages(texts: Sequence[str]) -> list[Passage]:
    """In order. Blank text has none."""
    passages = []
    for owner, text in enumerate(texts):
        for core in range(0, len(text), CORE):
            offset = max(core - MARGIN, 0)
            if not (piece := text[offset : core + CORE + MARGIN]).isspace():
                passages.append(Passage(piece, owner, offset, core))
    return passages


def group_by_length(lengths: Sequence[int], characters: int) -> list[list[int]]:
    """Indices in batches of about `characters`, padding included. Longest first, so that threads finish together."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    batches, first = [], 0
    while first < len(order):
        longest = lengths[order[first]]
        size = max(characters // longest, 4)  # with fewer rows, each step mostly waits for the weights
        batch = [index for index in order[first : first + size] if 2 * lengths[index] >= longest]
        batches.append(batch)
        first += len(batch)
    return batches


def chunk_stream(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    chunk, size = [], 0
    for text in texts:
        chunk.append(text)
        size += len(text) + 1
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
