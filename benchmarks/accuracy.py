"""Train and score on the public corpora. Finished runs are kept in --runs, so the command resumes.

python -m benchmarks.accuracy defaults msra options paper paper-msra skip-gram skip-gram-msra
"""

import logging
import multiprocessing
import random
import shutil
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from scripts.msra import msra_splits
from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.recipes import RECIPES, Recipe
from wc_lstm_hf.training.run_folder import fingerprint
from wc_lstm_hf.training.train import hold_out, train

from . import starts
from .common import parser, print_header, print_row, remembered

FILES = {
    "Resume": ["resume/train.char.bmes", "resume/dev.char.bmes", "resume/test.char.bmes"],
    "Weibo": ["weibo/train.char.bmes", "weibo/dev.char.bmes", "weibo/test.char.bmes"],
    "UNER": [f"uner/zh_gsdsimp-ud-{split}.iob2" for split in ("train", "dev", "test")],
    "CLUENER": ["cluener/train.json", None, "cluener/dev.json"],  # its test labels are not public
}
# Liu et al. (2019), Tables 3, 4, 5 and 9: P / R / F1, and for Weibo NE / NM / F1.
PAPER = {
    "Resume": {
        "none": "93.26 / 93.44 / 93.35",
        "shortest": "94.97 / 94.91 / 94.94",
        "longest": "95.27 / 95.15 / 95.21",
        "average": "95.09 / 94.97 / 95.03",
        "attention": "95.14 / 94.79 / 94.96",
        "longest, random word vectors": "94.51",
    },
    "Weibo": {
        "none": "47.98 / 57.94 / 52.88",
        "shortest": "52.99 / 65.75 / 59.20",
        "longest": "52.55 / 67.41 / 59.84",
        "average": "53.19 / 64.17 / 58.67",
        "attention": "49.86 / 65.31 / 57.51",
        "longest, random word vectors": "54.94",
    },
    "MSRA": {"none": "89.61 / 86.98 / 88.37", "average": "94.58 / 92.91 / 93.74"},
}


class Row(NamedTuple):
    corpus: str
    name: str
    recipe: Recipe
    seeds: int = 3
    paper: str = ""
    start: Callable = starts.bundled


def changed(recipe, **config):
    return replace(recipe, config=recipe.config | config)


def paper_rows(corpus, recipe, seeds):
    return [
        Row(corpus, name, changed(recipe, strategy=name.split(",")[0]), seeds, figures)._replace(
            start=starts.random_word_vectors if "random" in name else starts.bundled
        )
        for name, figures in PAPER[corpus].items()
    ]


def skip_gram_row(corpus, strategy, recipe, seeds, note=""):
    recipe = changed(recipe, strategy=strategy)
    return Row(corpus, f"{strategy}, skip-gram{note}", recipe, seeds, PAPER[corpus][strategy], starts.skip_gram_vectors)


DEFAULT = RECIPES["default"]
MSRA_ADAMW = replace(RECIPES["paper-large"], epochs=6, batch_size=32, optimizer="adamw", learning_rate=0.008)
MSRA_LONGER = changed(replace(MSRA_ADAMW, epochs=20), freeze_word_embeddings=True)
ADAMW = RECIPES["paper-adamw"]
ABLATIONS = {
    ", SGD": RECIPES["paper"],
    ", AdamW": ADAMW,
    ", AdamW, frozen words": changed(ADAMW, freeze_word_embeddings=True),
    ", AdamW at a third of the rate": replace(ADAMW, learning_rate=0.003),
}
OPTIONS = {
    "no adversarial steps": (replace(DEFAULT, adversarial=0.0), starts.bundled),
    "frozen vectors": (changed(DEFAULT, freeze_word_embeddings=True, freeze_char_embeddings=True), starts.bundled),
    "untrained encoder": (replace(DEFAULT, encoder_share=0.6), starts.untrained_encoder),
    "plain vectors": (replace(DEFAULT, learning_rate=0.006, from_vectors=True), starts.bundled),
}
SUITES = {
    "defaults": [Row(corpus, "defaults", DEFAULT) for corpus in [*FILES, "MSRA 1500", "CLUENER 1500"]],
    "msra": [Row("MSRA", "defaults", DEFAULT, 1)],
    "options": [
        Row(corpus, name, recipe, start=start)
        for corpus in ("Weibo", "MSRA 1500", "CLUENER 1500")
        for name, (recipe, start) in ({"defaults": (DEFAULT, starts.bundled)} | OPTIONS).items()
    ],
    "skip-gram": [
        skip_gram_row(corpus, "longest", recipe, 3, note)
        for corpus in ("Weibo", "Resume")
        for note, recipe in ABLATIONS.items()
    ],
    "skip-gram-msra": [
        skip_gram_row("MSRA", "average", MSRA_ADAMW, 1),
        skip_gram_row("MSRA", "average", MSRA_LONGER, 1, ", frozen words, 20 epochs"),
    ],
    "paper": [row for corpus in ("Resume", "Weibo") for row in paper_rows(corpus, RECIPES["paper-adamw"], 3)],
    "paper-msra": paper_rows("MSRA", MSRA_ADAMW, 1),
}


@cache
def splits(data, corpus):
    """Train, dev and test. "MSRA 1500" has that many of MSRA's training sentences."""
    name, _, size = corpus.partition(" ")
    if name == "MSRA":
        examples, dev, test = msra_splits(data)
    else:
        examples, dev, test = (file and read_corpus(data / file) for file in FILES[name])
    if dev is None:
        examples, dev = hold_out(examples)
    return random.Random(0).sample(examples, int(size)) if size else examples, dev, test


def test_figures(folder, examples, test):
    tagger, seen = Tagger.from_pretrained(folder, engine="torch"), {example.text for example in examples}
    scores = score(tagger, test)
    new = score(tagger, [example for example in test if example.text not in seen])
    groups = {name: counts.f1 for name, counts in scores.groups.items()}
    return {"P": scores.precision, "R": scores.recall, "F1": scores.f1, "new": new.f1} | groups


def result(data, runs, device, row, seed):
    logging.getLogger("wc_lstm_hf").setLevel(logging.ERROR)
    folder = runs / f"{row.corpus}, {row.name}, seed {seed}"

    def trained():
        examples, dev, test = splits(data, row.corpus)
        options = row.start(data, runs, seed) | {"recipe": row.recipe, "seed": seed, "device": device}
        dev_f1 = train(examples, dev, folder, overwrite=True, **options).f1
        figures = {"dev": dev_f1} | test_figures(folder, examples, test)
        shutil.rmtree(folder)
        return figures

    return remembered(runs / f"{folder.name}, {fingerprint([row.recipe, starts.version()])}.json", trained)


def results(rows, given):
    """For each row, the figures of each of its seeds."""
    run = partial(result, given.data, given.runs, given.device)
    with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("spawn")) as pool:
        started = [[pool.submit(run, row, seed) for seed in range(row.seeds)] for row in rows]
        yield from ([future.result() for future in futures] for futures in started)


def training_parser(description):
    options = parser(description)
    options.add_argument("--runs", type=Path, default=Path("runs/accuracy"))
    options.add_argument("--jobs", type=int, default=1, help="runs side by side; set OMP_NUM_THREADS=1 with it")
    options.add_argument("--device", default="cpu")
    return options


def summary(results, key):
    """The mean and the standard deviation over seeds."""
    values = [100 * each[key] for each in results if key in each]
    spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 and key in ("dev", "F1") else ""
    return f"{statistics.mean(values):.2f}{spread}" if values else ""


if __name__ == "__main__":
    options = training_parser(__doc__)
    options.add_argument("suites", nargs="+", choices=SUITES)
    given = options.parse_args()
    rows = [row for suite in given.suites for row in SUITES[suite]]
    print_header("Corpus", "Model", "Dev F1", "P", "R", "Test F1", "NE", "NM", "Texts not in train", "Paper")
    for row, seeds in zip(rows, results(rows, given), strict=True):
        figures = (summary(seeds, key) for key in ("dev", "P", "R", "F1", "NE", "NM", "new"))
        print_row(row.corpus, row.name, *figures, row.paper)
