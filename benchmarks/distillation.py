"""Distil BERT over raw text that stands in for a user's own, and score the teacher and its students.

python -m benchmarks.distillation Weibo --characters 2000000 --seeds 3 [--device cuda]

The teacher and its labels are kept in --runs, so the command resumes.
"""

import logging
import random
import tempfile
import time
from pathlib import Path

from scripts.held_out import usable
from scripts.raw_text import passages, sample, sources
from wc_lstm_hf.training.distillation.distill import distill, teacher_scores
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.train import read_splits

from .accuracy import FILES, splits, summary, test_figures
from .common import parser, print_header, print_row

NEWS = ["news_crud_2023", "news_events", "news_xinwen_lianbo"]
SIMILAR_TEXT = {"Weibo": ["weibo"]}  # the other corpora are nearest to the news


def raw_text(data, names, characters):
    files = [f"unlicensed/{name}" for name in names]
    if unknown := set(files) - set(sources(data, "unlicensed")):
        raise SystemExit(f"{data / 'raw'} has no {', '.join(sorted(unknown))}.")
    return sample([text for file in files for text in usable(data, passages(data, file))], characters)


def main(data, corpus, sentences, characters, text, seeds, device, runs, **teaching):
    examples, dev, test = splits(data, corpus)
    examples, dev = read_splits(examples, dev)
    examples = random.Random(0).sample(examples, sentences) if sentences else examples
    texts = raw_text(data, text or SIMILAR_TEXT.get(corpus, NEWS), characters)
    teacher, students, minutes = Teacher(**teaching), [], []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            results = distill(examples, dev, texts, teacher, Path(folder), cache=runs, seed=seed, device=device)
            minutes.append((time.perf_counter() - started) / 60)
            students.append({"dev": results["student"].scores.f1} | test_figures(folder, examples, test))
    on_test = teacher_scores(teacher.prepare(examples, dev, runs, device), test)
    teachers = [{"dev": results["teacher"].scores.f1, "F1": on_test.f1}]

    title = f"{corpus}, {len(examples):,} sentences, {sum(map(len, texts)):,} raw characters"
    print_header(title, "Dev F1", "Test F1", "Texts not in train")
    for name, figures in {"Teacher": teachers, "Student": students}.items():
        print_row(name, *(summary(figures, key) for key in ("dev", "F1", "new")))
    print(f"\nThe first seed took {minutes[0]:.1f} minutes on {device}, with whatever {runs} already held.")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("wc_lstm_hf").setLevel(logging.INFO)
    options = parser(__doc__)
    options.add_argument("corpus", choices=[*FILES, "MSRA"])
    options.add_argument("--sentences", type=int, help="train on a random choice of so many")
    options.add_argument("--characters", type=int, default=2_000_000, help="of raw text")
    options.add_argument(
        "--text", nargs="+", help="files of raw/unlicensed, such as weibo; by default the most similar"
    )
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--teacher", dest="name", default="google-bert/bert-base-chinese")
    options.add_argument("--layer", type=int, help="the teacher's last layer")
    options.add_argument("--fine-tune", action="store_true", help="train the whole teacher")
    options.add_argument("--no-partner", dest="partner", action="store_false", help="the head labels alone")
    options.add_argument(
        "--hard-labels", dest="soft_labels", action="store_false", help="only the teacher's best guess"
    )
    options.add_argument("--device", default="cpu")
    options.add_argument("--runs", type=Path, default=Path("runs/distillation"))
    main(**vars(options.parse_args()))
