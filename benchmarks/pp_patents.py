"""What real patents add to the bundled chunker: the defaults of `wc-lstm distill --from pp`, over `patent_text`.

python -m benchmarks.pp_patents [--epochs 10]

The labelled data is GSD train and our model-labelled sentences. Our dev set of patents chooses the epochs, and no raw
passage overlaps it or PatentChar. The result may not be shipped, as the text has no licence.
"""

import logging
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from scripts.held_out import unlicensed_text
from scripts.pp_data import HELD_OUT, flat, labelled_sets, own_dev
from scripts.teacher import BERT
from wc_lstm_hf import Tagger
from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.training.distillation.distill import distill
from wc_lstm_hf.training.distillation.teacher import Teacher
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.recipes import RECIPES

from .common import parser, print_header, print_row


def main(data, model, characters, teacher, epochs, seeds, runs):
    examples = flat([pair for pairs in labelled_sets(data).values() for pair in pairs])
    dev, texts = flat(own_dev(data, "patents")), unlicensed_text(data, ["patent_text"], characters)
    test = [sentence.example() for sentence in read_treebank(data / HELD_OUT["PatentChar"])]

    def report(name, scores_of):
        print_row(name, *(f"{100 * scores_of(each).f1:.1f}" for each in (dev, test)))

    print_header(f"With {sum(map(len, texts)):,} raw characters", "Our dev set of patents", "PatentChar")
    report(model, partial(score, Tagger.from_pretrained(model)))
    options = {"cache": runs, "start": model, "recipe": replace(RECIPES["student"], epochs=epochs)}
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            distill(examples, dev, texts, Teacher(teacher), Path(folder), seed=seed, **options)
            report(f"Distilled, seed {seed}", partial(score, Tagger.from_pretrained(folder)))


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("wc_lstm_hf").setLevel(logging.INFO)
    options = parser(__doc__)
    options.add_argument("--model", default="pp")
    options.add_argument("--characters", type=int, default=1_000_000, help="of raw text, at most")
    options.add_argument("--teacher", default=BERT)
    options.add_argument("--epochs", type=int, default=RECIPES["student"].epochs)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--runs", type=Path, default=Path("runs/pp-cache"))
    main(**vars(options.parse_args()))
