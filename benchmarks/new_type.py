"""What adding a type to the bundled tagger costs its own types.

python -m benchmarks.new_type

It learns CLUENER's "movie" from 400 sentences in which nothing else is marked.
"""

import tempfile
from dataclasses import replace

from scripts.msra import msra_splits
from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.evaluation import score
from wc_lstm_hf.training.train import train

from .common import parser, print_header, print_row

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    corpus = read_corpus(data / "cluener" / "train.json")
    corpus = [replace(item, spans=tuple(span for span in item.spans if span.label == "movie")) for item in corpus]
    marked, plain = [item for item in corpus if item.spans], [item for item in corpus if not item.spans]
    news = msra_splits(data)[1]

    def old_types(model):
        return (
            f"{100 * score(Tagger.from_pretrained(model, engine='torch'), news).of_types(['PER', 'LOC', 'ORG']).f1:.2f}"
        )

    print_header("Model", "PER, LOC and ORG on MSRA dev", "movie on held-out CLUENER")
    print_row("ner", old_types("ner"), "")
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            scores = train(marked[:300] + plain[:100], marked[300:500] + plain[100:300], folder, start="ner", seed=seed)
            print_row(f"with movie, seed {seed}", old_types(folder), f"{100 * scores.f1:.2f}")
