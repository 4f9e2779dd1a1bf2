"""What the benchmarks share."""

import argparse
import gc
import json
import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def parser(description):
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public corpora")
    return arguments


def seconds(work, repeats=3):
    """The median time of `work()`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def speed(tag, texts, repeats=3):
    """Characters a second, after a call that warms up."""
    tag([text[:200] for text in texts[:32]])
    return sum(map(len, texts)) / seconds(lambda: tag(texts), repeats)


def speed_share(work, reference, rounds):
    """The speed of `work()` against that of `reference()`. They take turns, as a shared machine's speed drifts."""

    def timed(run):
        gc.collect()  # or one would pay for the other's garbage
        return seconds(run, 1)

    work(), reference()
    return statistics.median(timed(reference) / timed(work) for _ in range(rounds))


def peak_megabytes(process="self"):
    """From Linux's own count, which unlike getrusage starts afresh in a child process."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def in_fresh_process(function, *arguments):
    """So that no system inherits another's memory or spinning threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def remembered(file, compute):
    """What `compute()` gives, kept in `file` as JSON."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(compute()))
    return json.loads(file.read_bytes())


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
