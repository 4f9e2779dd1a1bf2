"""F1 of the bundled tagger and the peers away from MSRA's news, and on other spellings of it, in one run.

python -m benchmarks.robustness

Weibo counts its named entities only, with GPE as LOC. No system has seen UNER's or Weibo's labels. The kinds
of chatter in `scripts/chatter.py` follow from errors on Weibo dev.
"""

from scripts.other_tests import other_tests
from wc_lstm_hf.training.scores import score_spans

from . import systems
from .common import parser, print_header, print_row

if __name__ == "__main__":
    corpora = other_tests(parser(__doc__).parse_args().data)
    print_header("System", *corpora)
    for name, load in {"Tagger": systems.tagger, "LAC": systems.lac, "spaCy": systems.spacy}.items():
        tag = load()
        scores = (score_spans(gold, tag([example.text for example in gold])) for gold in corpora.values())
        print_row(name, *(f"{100 * result.f1:.2f}" for result in scores))
