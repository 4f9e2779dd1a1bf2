"""Speed, F1 and memory of us and the peers, each as shipped and at its best, in one run.

python -m benchmarks.peers [--chart docs/speed.svg]

Speed is that on MSRA test, from Python strings to entities. The first run also builds some models, in runs/peers.
"""

import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np

from . import encoders, systems
from .common import in_fresh_process, parser, peak_megabytes, print_header, print_row

SECONDS, SINGLE_CALLS = 3, 1000  # a system reads the texts again and again for so long, and at least once
RUN = 16  # a slow system reads a sample: runs of so many sentences of similar length, which batch as well as all do
CORPORA = ("MSRA test", "Weibo test")
LAC_NETWORK, SPACY_ON_ALL_CORES = "LAC's network alone, batched", "spaCy, a process a core"


def sample(texts, share):
    """One run in `share`, spread evenly over the lengths."""
    ordered = sorted(texts, key=len)
    starts = range(0, len(ordered), RUN)
    return [text for start in starts[share // 2 :: share] or starts for text in ordered[start : start + RUN]]


def timed(tag, texts):
    started = time.perf_counter()
    return tag(texts), time.perf_counter() - started


def measure(load, texts, others=None):
    """Characters a second, the milliseconds of one sentence, peak memory, and the entities of `texts` and `others`."""
    tag, times = load(), []
    tag(texts[:8])
    while sum(times) < SECONDS or not times:
        found, seconds = timed(tag, texts)
        times.append(seconds)
    bulk, memory = sum(map(len, texts)) / statistics.median(times), peak_megabytes()
    latencies = [1000 * timed(tag, [text])[1] for text in texts[:1] + texts[:: len(texts) // SINGLE_CALLS or 4]]
    return bulk, np.percentile(latencies[1:], [50, 99]), memory, [found, tag(others)] if others else []


def prepare(data, small, transformers):
    """What is missing of the models, and the engines of ours."""
    if not (small / "config.json").exists():  # trained for a moment, only so that it finds entities at a realistic rate
        from dataclasses import replace

        from scripts.open_corpora import uner
        from wc_lstm_hf.training.recipes import RECIPES
        from wc_lstm_hf.training.train import train

        train(uner(data, "train"), None, small, recipe=replace(RECIPES["paper-adamw"], epochs=2))
    for model in ("ner", small):
        systems.tagger(model)(["北京"])
    for name, file in transformers.items():
        if not file.exists():
            encoders.save_int8(encoders.SHAPES[name], file)


def main(data, runs, chart):
    # Not at the top, where they would count towards each system's memory.
    from scripts.general_tests import score_types, weibo_test
    from scripts.msra import msra_test

    tests = dict(zip(CORPORA, (msra_test(data), weibo_test(data)), strict=True))
    both = texts, _ = [[example.text for example in test] for test in tests.values()]
    small, transformers = runs / "paper-size", {name: runs / f"{name}.onnx" for name in encoders.SHAPES}
    in_fresh_process(prepare, data, small, transformers)
    # The three whose ratios matter most come together, so that the machine changes least between them.
    contestants = {
        "LAC": (systems.lac, *both),
        "Tagger": (systems.tagger, *both),
        LAC_NETWORK: (systems.lac_network, texts),
        "Tagger, float32": (partial(systems.tagger, engine="float32"), *both),
        "Tagger, torch": (partial(systems.tagger, engine="torch"), *both),
        "Tagger, one thread": (partial(systems.tagger, threads=1), *both),
        "Tagger, paper-size model": (partial(systems.tagger, small), texts),
        "Stock pipeline, batch 64": (systems.stock_pipeline, *both),
        "spaCy": (systems.spacy, *both),
        SPACY_ON_ALL_CORES: (partial(systems.spacy, on_all_cores=True), texts),
        **{
            f"{name}, int8, batched": (partial(systems.transformer, file), sample(texts, 15))
            for name, file in transformers.items()
        },
        "BERT-base pipeline": (systems.bert, texts[::50]),
    }
    figures = "Characters/s", "Against LAC", "One sentence, ms: median", "99%", "Peak MB"
    print_header("System", *figures, *(f"F1, {corpus}" for corpus in tests))
    speeds, scores = {}, {}
    for name, contestant in contestants.items():
        speeds[name], (median, slowest), memory, found = in_fresh_process(measure, *contestant)
        f1 = scores[name] = {
            corpus: 100 * score_types(tests[corpus], spans).f1 for corpus, spans in zip(tests, found, strict=False)
        }
        figures = f"{speeds[name]:,.0f}", f"{speeds[name] / speeds['LAC']:.3g}", f"{median:.2f}", f"{slowest:.2f}"
        print_row(name, *figures, f"{memory:,.0f}", *(f"{f1[corpus]:.2f}" if f1 else "" for corpus in tests))

    best = {
        "wc_lstm_hf Tagger": (speeds["Tagger"], scores["Tagger"]),
        "LAC, timed without decoding": (speeds[LAC_NETWORK], scores["LAC"]),
        "spaCy": (max(speeds["spaCy"], speeds[SPACY_ON_ALL_CORES]), scores["spaCy"]),
        **{f"{name}, int8": (speeds[f"{name}, int8, batched"], {}) for name in transformers},
    }
    print_header("Peer at its best", "Tagger is so many times as fast")
    for name, (speed, _) in list(best.items())[1:]:
        print_row(name, f"{speeds['Tagger'] / speed:.3g}")
    if chart:
        from .chart import draw

        draw(best, chart)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=Path, default=Path("runs/peers"))
    arguments.add_argument("--chart", help="draw speed and F1 in this SVG file")
    main(**vars(arguments.parse_args()))
