"""Time and peak memory of loading 700,000 vectors of 50 dimensions, and a dictionary of a million entries.

python benchmarks/vectors.py
"""

import gzip
import resource
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path
from sys import platform
from tempfile import TemporaryDirectory

import numpy as np

from wc_lstm_hf.corpora.dictionaries import read_dictionary, write_dictionary
from wc_lstm_hf.corpora.vectors import read_vectors

WORDS, SIZE, ENTRIES = 700_000, 50, 1_000_000


def words(count: int) -> Iterator[str]:
    return islice(map("".join, product(map(chr, range(0x4E00, 0x4E00 + 100)), repeat=3)), count)


def generate(folder: Path) -> None:
    # Vectors repeat, which makes the files quick to write and no quicker to parse.
    vectors = np.random.default_rng(0).normal(0, 0.3, (5000, SIZE)).astype("<f4")
    spelled = [" ".join(f"{value:.6f}" for value in vector) for vector in vectors]
    with open(folder / "text", "wb") as text, open(folder / "binary", "wb") as binary:
        for stream in (text, binary):
            stream.write(f"{WORDS} {SIZE}\n".encode())
        for index, word in enumerate(words(WORDS)):
            text.write(f"{word} {spelled[index % len(vectors)]}\n".encode())
            binary.write(f"{word} ".encode() + vectors[index % len(vectors)].tobytes() + b"\n")
    with open(folder / "text", "rb") as text, gzip.open(folder / "text.gz", "wb", compresslevel=1) as packed:
        shutil.copyfileobj(text, packed)
    write_dictionary(folder / "dictionary", ((word, "ORG", "force") for word in words(ENTRIES)))


def measure(read: Callable[[Path], object], path: Path) -> None:
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if platform == "darwin" else 1024)
    print(f"| {path.name} | {seconds:.1f} s | {peak / 1e6:.0f} MB |", flush=True)


def main() -> None:
    # A new process for each step, so that each peak is its own.
    with TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(generate, Path(name)).result()
        print("| File | Time | Peak memory |\n| --- | --- | --- |", flush=True)
        for file in ("text", "text.gz", "binary"):
            pool.submit(measure, read_vectors, Path(name, file)).result()
        pool.submit(measure, read_dictionary, Path(name, "dictionary")).result()


if __name__ == "__main__":
    main()
