"""Texts into chunks, passages into batches of similar length, and batches onto threads."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

STREAM_CHARACTERS = 200_000
CHARACTERS_AT_ONCE = 49_152  # in all threads together. Each takes some kilobytes while the network runs

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def map_batches(
    work: Callable[[list[int]], Iterable[Result]], lengths: Sequence[int], characters: int, threads: int | None
) -> list[Result]:
    """Group the indices of `lengths` into batches, and return what `work` gives for each index, in order."""
    if len(lengths) == 1:  # one sentence a call
        return list(work([0]))
    batches = group_by_length(lengths, characters)
    if threads == 1 or len(batches) < 2 or sum(lengths) <= characters:
        done = list(map(work, batches))
    else:
        from joblib import cpu_count  # it knows a container's quota, and is too slow an import for one sentence

        largest = max(len(batch) * lengths[batch[0]] for batch in batches)
        with ThreadPoolExecutor(min(threads or cpu_count(), max(CHARACTERS_AT_ONCE // largest, 1))) as pool:
            done = list(pool.map(work, batches))
    results = dict(zip(chain.from_iterable(batches), chain.from_iterable(done), strict=True))
    return [results[index] for index in range(len(lengths))]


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


def chunk_arrivals(
    items: Iterable[Item], characters: int = STREAM_CHARACTERS, length: Callable[[Any], int] = len
) -> Iterator[list[Item]]:
    """Like `chunk_stream`, but a chunk is what has arrived so far. Another thread waits for the rest."""
    arrived: list[Item] = []
    size, changed, ended = 0, threading.Condition(), Future[None]()

    def read() -> None:
        nonlocal size
        _held = sys.stdin  # or an exiting Python would close it under this thread's read, and abort
        try:
            for item in items:
                with changed:
                    while size >= characters:
                        changed.wait()
                    arrived.append(item)
                    size += length(item) + 1
                    changed.notify()
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)
        with changed:
            changed.notify()

    threading.Thread(target=read, daemon=True).start()  # a daemon, as an open pipe must not keep the process alive
    while True:
        with changed:
            changed.wait_for(lambda: arrived or ended.done())
            chunk, size = arrived.copy(), 0
            arrived.clear()
            changed.notify()
        if not chunk:
            return ended.result()
        yield chunk
