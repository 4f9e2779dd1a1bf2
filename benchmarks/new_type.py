"""What adding a type to the bundled tagger costs its own types.

python -m benchmarks.new_type

It learns CLUENER's "position" from 400 sentences in which nothing else is marked.
"""

import tempfile
from dataclasses import replace

from scripts.general_tests import score_types
from scripts.msra import msra_splits
from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.train import train

from .common import parser, print_header, print_row

NEW_TYPE, SEEDS = "position", 3
MARKED, PLAIN, HELD_OUT = 300, 100, 200  # sentences to learn with the type and without it, and of each to score


def main(data):
    corpus = read_corpus(data / "cluener" / "train.json")
    corpus = [replace(item, spans=tuple(span for span in item.spans if span.label == NEW_TYPE)) for item in corpus]
    marked, plain = [item for item in corpus if item.spans], [item for item in corpus if not item.spans]
    examples, dev = marked[:MARKED] + plain[:PLAIN], marked[MARKED:][:HELD_OUT] + plain[PLAIN:][:HELD_OUT]
    news = msra_splits(data)[1]

    def old_types(model):
        found = Tagger.from_pretrained(model, engine="torch").spans(item.text for item in news)
        return f"{100 * score_types(news, found).f1:.2f}"

    print_header("Model", "PER, LOC and ORG on MSRA dev", f"{NEW_TYPE} on held-out CLUENER")
    print_row("ner", old_types("ner"), "")
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            scores = train(examples, dev, folder, start="ner", seed=seed)
            print_row(f"with {NEW_TYPE}, seed {seed}", old_types(folder), f"{100 * scores.f1:.2f}")


if __name__ == "__main__":
    main(parser(__doc__).parse_args().data)
