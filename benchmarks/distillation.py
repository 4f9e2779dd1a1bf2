"""Distil BERT over raw text that stands in for a user's own, and score the teacher and its students.

python -m benchmarks.distillation Weibo "CLUENER 1500" CLUENER "MSRA 1500" MSRA [--device cuda]
python -m benchmarks.distillation "CLUENER 1500" --options
python -m benchmarks.distillation "CLUENER 1500" --text own

The teacher's work and each student's scores are kept in --runs, so the command resumes. Corpora with the same raw text
share the teacher's reading of it, and so the principal axes of the first of them to be run.
"""

import logging
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from scripts.held_out import unlicensed_text
from scripts.raw_text import NEWS, sample, sources
from wc_lstm_hf.training.distillation.distill import distill, teacher_scores
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.recipes import RECIPES

from . import starts
from .accuracy import splits, summary, test_figures
from .common import parser, print_header, print_row, remembered

SIMILAR_TEXT = {"Weibo": ["weibo"], "CLUENER": ["news_headlines"]}  # chosen on dev. The others take the news
OWN_TEXT = "own"  # for "MSRA 1500", all of MSRA's training text, without its labels
OPTIONS = {"hard labels": {"soft_labels": False}, "no partner": {"partner": False}}
LAYERS = (4, 12)  # only their teachers are scored, as each would have to read the raw text again


def raw_text(data, corpus, names, characters):
    if names == [OWN_TEXT]:
        return sample([example.text for example in splits(data, corpus.split()[0])[0]], characters)
    if unknown := {f"unlicensed/{name}" for name in names} - set(sources(data, "unlicensed")):
        raise SystemExit(f"{data / 'raw'} has no {', '.join(sorted(unknown))}.")
    return unlicensed_text(data, names, characters)


def student_figures(corpus, texts, teacher, runs, seed, device):
    (examples, dev, test), started = corpus, time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        results = distill(examples, dev, texts, teacher, Path(folder), cache=runs, seed=seed, device=device)
        logging.warning(f"That took {(time.perf_counter() - started) / 60:.1f} minutes, with what {runs} already held.")
        return {"dev": results["student"].scores.f1} | test_figures(folder, examples, test)


def cells(corpus, texts, teacher, seeds, runs, device):
    examples, dev, test = corpus
    tagger = teacher.prepare(examples, dev, runs, device)
    teachers = [{"dev": teacher_scores(tagger, dev).f1, "F1": teacher_scores(tagger, test).f1}]
    cache = tagger.cache.depending_on(corpus, texts, teacher, RECIPES["student"], RECIPES["finish"], starts.version())
    students = [
        remembered(
            cache.depending_on(seed).path("figures", ".json"),
            partial(student_figures, corpus, texts, teacher, runs, seed, device),
        )
        for seed in range(seeds)
    ]
    return *(summary(teachers, key) for key in ("dev", "F1")), *(summary(students, key) for key in ("dev", "F1", "new"))


def main(data, corpora, characters, text, seeds, options, device, runs, **teaching):
    teacher = Teacher(**teaching)
    rows = {"defaults": (teacher, seeds)}
    if options:
        rows |= {name: (replace(teacher, **changes), seeds) for name, changes in OPTIONS.items()}
        rows |= {f"layer {layer}": (replace(teacher, layer=layer), 0) for layer in LAYERS}
    print_header("Corpus", "Teacher", "Its dev F1", "Its test F1", "Student's dev F1", "Test F1", "Texts not in train")
    for corpus in corpora:
        names = text or SIMILAR_TEXT.get(corpus.split()[0], NEWS)
        texts = raw_text(data, corpus, names, characters)
        for name, row in rows.items():
            print_row(corpus, name, *cells(splits(data, corpus), texts, *row, runs / names[0], device))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("wc_lstm_hf").setLevel(logging.INFO)
    arguments = parser(__doc__)
    arguments.add_argument("corpora", nargs="+", help="as `benchmarks.accuracy` names them")
    arguments.add_argument("--characters", type=int, default=2_000_000, help="of raw text, at most")
    arguments.add_argument(
        "--text", nargs="+", help=f"files of raw/unlicensed, or {OWN_TEXT}; by default the most similar"
    )
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--options", action="store_true", help="also with each of the teacher's options changed")
    arguments.add_argument("--teacher", dest="name", default="google-bert/bert-base-chinese")
    arguments.add_argument("--fine-tune", action="store_true", help="train the whole teacher")
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--runs", type=Path, default=Path("runs/distillation"))
    main(**vars(arguments.parse_args()))
