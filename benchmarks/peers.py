"""Speed, F1 and memory of us and the peers on MSRA test, from Python strings to entities, in one run.

python -m benchmarks.peers [--chart docs/speed.svg]
"""

import tempfile
import time
from functools import partial

import numpy as np

from scripts.msra import msra_test

from . import systems
from .common import in_fresh_process, parser, peak_megabytes, print_header, print_row, speed

SINGLE_CALLS = 1000
BERT_SAMPLE = 15  # every fifteenth sentence


def measure(load, texts, repeats):
    tag = load()
    bulk = speed(tag, texts, repeats)
    latencies = []
    for text in texts[:: len(texts) // SINGLE_CALLS or 5]:
        started = time.perf_counter()
        tag([text])
        latencies.append(1000 * (time.perf_counter() - started))
    return bulk, np.percentile(latencies, [50, 99]), tag(texts) if repeats > 1 else None, peak_megabytes()


def save_paper_size_model(folder, examples):
    """Trained for a moment, only so that it finds entities at a realistic rate."""
    from dataclasses import replace

    from wc_lstm_hf.training.recipes import RECIPES
    from wc_lstm_hf.training.train import train

    train(examples, None, folder, recipe=replace(RECIPES["paper-adamw"], epochs=2))


def prepare_engines(*models):
    for model in models:
        for engine in ("auto", "float32"):
            systems.tagger(model, engine=engine)(["北京"])


def main(data, chart):
    # Not at the top, where they would count towards each system's memory.
    from scripts.general_tests import score_types
    from scripts.open_corpora import uner

    test = msra_test(data)
    texts = [example.text for example in test]
    with tempfile.TemporaryDirectory() as small:
        in_fresh_process(save_paper_size_model, small, uner(data, "train"))
        in_fresh_process(prepare_engines, "ner", small)
        contestants = {
            "LAC": (systems.lac, texts, 2),
            "LAC's network alone, batched": (systems.lac_network, texts, 5),
            "Tagger": (systems.tagger, texts, 5),
            "Tagger, float32": (partial(systems.tagger, engine="float32"), texts, 3),
            "Tagger, torch": (partial(systems.tagger, engine="torch"), texts, 3),
            "Tagger, one thread": (partial(systems.tagger, threads=1), texts, 3),
            "Tagger, paper-size model": (partial(systems.tagger, small), texts, 5),
            "Stock pipeline, batch 64": (systems.stock_pipeline, texts, 2),
            "spaCy": (systems.spacy, texts, 2),
            "BERT-base pipeline": (systems.bert, texts[::BERT_SAMPLE], 1),
        }
        print_header("System", "Characters/s", "Against LAC", "One sentence, ms: median", "99%", "F1", "Peak MB")
        points = {}
        for name, contestant in contestants.items():
            bulk, (median, slowest), found, memory = in_fresh_process(measure, *contestant)
            f1 = 100 * score_types(test, found).f1 if found and "paper" not in name else None
            points[name] = bulk, f1
            figures = f"{bulk:,.0f}", f"{bulk / points['LAC'][0]:.3g}", f"{median:.2f}", f"{slowest:.2f}"
            print_row(name, *figures, "" if f1 is None else f"{f1:.2f}", f"{memory:,.0f}")
    if chart:
        from .chart import draw

        draw(points, chart)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--chart", help="write F1 against speed to this SVG file")
    main(**vars(arguments.parse_args()))
