"""The teacher's slow work, kept on disk in shards so that an interrupted run resumes."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ...checkpoints import replacing
from ...corpora.example import Example
from ...corpora.vectors import Vectors
from ...tagging.batching import chunk_stream
from ..run_folder import fingerprint
from ..start import Start
from ..trainer import progress_bar

logger = logging.getLogger(__name__)

SHARD_CHARACTERS = 50_000  # an interrupted run loses at most this much reading


class Cache(NamedTuple):
    folder: Path
    key: str = ""  # the fingerprint of all that the results depend on

    def depending_on(self, *parts: object) -> "Cache":
        return Cache(self.folder, fingerprint([self.key, *parts]))

    def path(self, name: str, suffix: str = "") -> Path:
        return self.folder / f"{name}-{self.key}{suffix}"

    def array(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Computed once, and then mapped from its file."""
        if not (file := self.path(name, ".npy")).exists():
            np.save(content := BytesIO(), compute())  # numpy's own writing does not say that a disk is full
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(file) as staged:
                staged.write_bytes(content.getbuffer())
        try:
            return np.load(file, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise OSError(f"{file} is truncated or damaged. Delete it, and it is computed again.") from error

    def shards(
        self, name: str, examples: Sequence[Example], compute: Callable[[list[str]], np.ndarray]
    ) -> Iterator[tuple[list[str], np.ndarray]]:
        """The texts a shard at a time, with `compute(texts)`. It says how long those that are not cached will take."""

        def keyed() -> Iterator[tuple[list[str], Cache, int]]:
            for texts in chunk_stream((example.text for example in examples), SHARD_CHARACTERS):
                shard = self.depending_on(texts)
                yield texts, shard, 0 if shard.path(name, ".npy").exists() else sum(map(len, texts))

        total, done, started = sum(work for *_, work in keyed()), 0, time.monotonic()
        with progress_bar(total > 0, total=total, unit="char", unit_scale=True) as bar:
            for texts, shard, work in keyed():
                values = shard.array(name, partial(compute, texts))
                before, done = done, done + work
                bar.update(work)
                if work and done < total and bar.disable and (not before or 10 * before // total < 10 * done // total):
                    left = tqdm.format_interval((time.monotonic() - started) * (total - done) / done)
                    logger.info(f"The teacher has read {done:,} of {total:,} characters. Time left: {left}.")
                yield texts, values


def files_version(folder: Path) -> list[tuple[str, int, int]]:
    files = sorted(filter(Path.is_file, folder.iterdir()))
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def start_version(start: Start) -> Iterator[object]:
    """Changes when the start does. An array's own text shows only its corners."""
    yield start.folder and files_version(start.folder), start.types, start.settings
    for table in (start.lexicon, start.char_vectors):
        yield from (table.words, table.rows.tobytes(), table.table.tobytes()) if isinstance(table, Vectors) else [table]
