"""A nested model against a flat one, on two corpora with nested entities. An interrupted benchmark resumes.

python -m benchmarks.nested

CNERTA's training file is not at hand, so its valid file is the training data, less a tenth as the dev set. CMeEE-V2's
dev file is split 4,000 / 500 / 500. Speed is that of the test texts on one thread, by processor time.
"""

import logging
import random
import statistics
import time
from dataclasses import replace
from pathlib import Path

from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import outermost
from wc_lstm_hf.training.scores import score_spans
from wc_lstm_hf.training.train import hold_out, train

from .common import parser, print_header, print_row, remembered

SPEED_CHARACTERS, SPEED_ROUNDS = 100_000, 7


def cnerta(data):
    examples, test = (read_corpus(data / f"cnerta.{split}.json.gz", nested="all") for split in ("valid", "test"))
    return *hold_out(examples), test


def cmeee(data):
    examples = read_corpus(data / "CMeEE-V2_dev.json.gz", nested="all", skip_bad_spans=True)  # a few spans cross
    random.Random(0).shuffle(examples)
    tenth = len(examples) // 10
    return examples[2 * tenth :], examples[:tenth], examples[tenth : 2 * tenth]


CORPORA = {"CNERTA": cnerta, "CMeEE-V2": cmeee}


def flattened(examples):
    return [replace(example, spans=tuple(outermost(example.spans))) for example in examples]


def figures(tagger, gold):
    found = tagger.spans(example.text for example in gold)
    inner = [replace(example, spans=tuple({*example.spans} - {*outermost(example.spans)})) for example in gold]
    every = score_spans(gold, found)
    return {
        "Outermost F1": score_spans(flattened(gold), list(map(outermost, found))).f1,
        "Inner recall": score_spans(inner, found).recall,
        "P, all levels": every.precision,
        "F1, all levels": every.f1,
    }


def trained(folder, examples, dev, seed, nested):
    if not (folder / "config.json").exists():
        train(*((examples, dev) if nested else map(flattened, (examples, dev))), folder, seed=seed)
    tagger = Tagger.from_pretrained(folder, threads=1)
    tagger.nested = nested
    return tagger


def speed_share(flat, nested, texts):
    """The two take turns, so that whatever else the machine does slows both."""
    texts = texts * round(max(SPEED_CHARACTERS / sum(map(len, texts)), 1))

    def seconds(tagger):
        started = time.process_time()
        tagger(texts)
        return time.process_time() - started

    return statistics.median(seconds(flat) / seconds(nested) for _ in range(SPEED_ROUNDS))


def result(runs, corpus, splits, seed):
    """The figures of the flat and of the nested model."""
    name, (examples, dev, test) = f"{corpus}, seed {seed}", splits

    def measured():
        kinds = {"flat": False, "nested": True}
        taggers = {kind: trained(runs / f"{name}, {kind}", examples, dev, seed, kinds[kind]) for kind in kinds}
        rows = {kind: figures(tagger, test) | {"Speed": 1} for kind, tagger in taggers.items()}
        rows["nested"]["Speed"] = speed_share(*taggers.values(), [example.text for example in test])
        return rows

    return remembered(runs / f"{name}.json", measured)


def summary(values):
    """The mean and the standard deviation over seeds, in percent."""
    spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{spread}"


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--runs", type=Path, default=Path("runs/nested"))
    options.add_argument("--seeds", type=int, default=2)
    given = options.parse_args()
    logging.getLogger("wc_lstm_hf").setLevel(logging.ERROR)
    given.runs.mkdir(parents=True, exist_ok=True)
    columns = "Outermost F1", "Inner recall", "P, all levels", "F1, all levels", "Speed"
    print_header("Corpus", "Model", *columns)
    for corpus, read in CORPORA.items():
        splits = read(given.data / "nested")
        seeds = [result(given.runs, corpus, splits, seed) for seed in range(given.seeds)]
        for kind in ("flat", "nested"):
            print_row(corpus, kind, *(summary([each[kind][column] for each in seeds]) for column in columns))
