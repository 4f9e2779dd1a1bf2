"""Training and tagging time from columns to phrases, beside python-crfsuite with its feature extraction.

OMP_NUM_THREADS=1 python -m benchmarks.pp_speed

Both run on one core, on four fifths of Sinica, with the same templates. CRFsuite's own stopping rule runs long after
its F1 has settled, so each system is also given just the iterations that bring it within 0.3 of CRFsuite's final F1.
"""

import logging
import random
import time
from functools import partial

from wc_lstm_hf.chunking.evaluation import score_items
from wc_lstm_hf.chunking.fitting import Options, fit
from wc_lstm_hf.chunking.inputs import read_inputs

from . import pp_crfsuite
from .common import parser, seconds

ITERATIONS, TOLERANCE = (5, 8, 12, 16, 20, 25, 30, 40, 50, 70, 100), 0.003


def compare(file, setting):
    items, templates, _ = read_inputs([file], setting)
    shuffled = random.Random(0).sample(items, len(items))
    test, tables = shuffled[::5], [item.table for position, item in enumerate(shuffled) if position % 5]
    sentences = [item.table.columns for item in items]

    def crfsuite(iterations=10_000):
        return pp_crfsuite.learn(tables, templates, max_iterations=iterations)

    def chunker(iterations=10_000):
        return fit(tables, templates, setting, Options(maxiter=iterations)).spans

    chunker(1)(sentences)  # compiles the kernels, or loads them
    goal = None
    for learn in crfsuite, chunker:
        started, predict = time.perf_counter(), learn()
        full_seconds = time.perf_counter() - started
        f1 = score_items(predict, test).f1
        goal = goal or f1 - TOLERANCE
        enough = next((count for count in ITERATIONS if score_items(learn(count), test).f1 >= goal), 10_000)
        words_a_second = sum(len(columns[0]) for columns in sentences) / seconds(partial(predict, sentences), 5)
        print(
            f"| {setting} | {learn.__name__} | {full_seconds:.2f} s, F1 {100 * f1:.2f} "
            f"| {seconds(partial(learn, enough)):.2f} s, {enough} iterations | {words_a_second:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    logging.disable(logging.WARNING)  # about stopping early, which is the point here
    print("| Setting | System | Training to convergence | Training to equal F1 | Words tagged a second |")
    for setting in "marked", "words":
        compare(data / "pp/sinica.parsed", setting)
