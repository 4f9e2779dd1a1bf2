"""F1 on raw text, in character spans and with the sentences that hold no phrase.

python -m benchmarks.pp_raw_text

All but the bundled model train on GSD train and our model-labelled sentences alone. jieba segments them for the
feature models.
"""

import tempfile
from dataclasses import replace

from scripts.pp import PARTNER
from scripts.pp_data import HELD_OUT, flat, labelled_sets
from wc_lstm_hf import Tagger
from wc_lstm_hf.chunking.evaluation import by_rules, score_items, score_treebank
from wc_lstm_hf.chunking.fitting import Options, fit
from wc_lstm_hf.chunking.inputs import text_item, treebank_items
from wc_lstm_hf.chunking.treebanks import read_treebank
from wc_lstm_hf.models.pp_templates import default_templates
from wc_lstm_hf.training.train import train

from . import pp_crfsuite
from .common import parser

RECIPE = replace(PARTNER, epochs=8, batch_size=32)


def print_row(name, scores):
    print(f"| {name} | {' | '.join(f'{100 * each.f1:.1f}' for each in scores)} |", flush=True)


def main(data):
    treebanks = [read_treebank(data / file) for file in HELD_OUT.values()]
    held_out = [treebank_items(sentences, "text") for sentences in treebanks]
    examples = flat([pair for pairs in labelled_sets(data).values() for pair in pairs])
    tables = [text_item(example).table for example in examples]
    learners = {
        "Rules": lambda: by_rules,
        "CRFsuite": lambda: pp_crfsuite.learn(tables, pp_crfsuite.NO_CANDIDATES, max_iterations=100),
        "Feature CRF": lambda: fit(tables, default_templates("context"), "text", Options(eta=1e-3)).spans,
    }
    print(f"| Trained on {len(tables):,} sentences | {' | '.join(HELD_OUT)} |\n| --- | ---: | ---: | ---: |")
    for name, learn in learners.items():
        predict = learn()
        print_row(name, [score_items(predict, items) for items in held_out])
    with tempfile.TemporaryDirectory() as folder:
        dev = [sentence.example() for sentence in treebanks[0]]
        train(examples, dev, folder, recipe=RECIPE)
        for name, model in {"WC-LSTM": folder, "Bundled": "pp"}.items():
            tagger = Tagger.from_pretrained(model)
            print_row(name, [score_treebank(tagger, sentences)["outermost"] for sentences in treebanks])


if __name__ == "__main__":
    main(parser(__doc__).parse_args().data)
