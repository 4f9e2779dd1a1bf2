"""F1 of the bundled tagger and the peers on many kinds of text, in one run.

python -m benchmarks.general [--model FOLDER]

Weibo counts its named entities only, with GPE as LOC.
"""

import gzip
import json
from functools import partial

from scripts.general_tests import general_tests, score_types
from scripts.open_corpora import training_corpora
from scripts.own_corpus import held_out_set, training_sets
from wc_lstm_hf.training.scores import score_spans

from . import systems
from .common import parser, print_header, print_row

RECOGNIZERS = {"TIME": "DateTimeModel", "MONEY": "CurrencyModel", "PERCENT": "PercentModel"}
NO_TIME = ("datetimeV2.duration", "datetimeV2.set")  # by our guidelines


def names(data, model):
    corpora = general_tests(data)
    print_header("PER, LOC and ORG", *corpora)
    for name, load in {"Tagger": partial(systems.tagger, model), "LAC": systems.lac, "spaCy": systems.spacy}.items():
        tag = load()
        scores = (score_types(gold, tag([example.text for example in gold])) for gold in corpora.values())
        print_row(name, *(f"{100 * result.f1:.2f}" for result in scores))


def dates_and_sums(data, model):
    tag = systems.tagger(model)
    print_header("Recognizers-Text's cases", "Spans", "Found exactly", "Found in part")
    for kind, file in RECOGNIZERS.items():
        cases, exact, partly = (
            json.loads(gzip.decompress((data / "recognizers" / f"{file}.json.gz").read_bytes())),
            [],
            [],
        )
        for case, found in zip(cases, tag([case["Input"] for case in cases]), strict=True):
            for first, last in ((r["Start"], r["End"]) for r in case["Results"] if r["TypeName"] not in NO_TIME):
                exact.append((first, last + 1, kind) in found)
                partly.append(any(start <= last and first < end and label == kind for start, end, label in found))
        print_row(kind, len(exact), *(f"{sum(each) / len(each):.0%}" for each in (exact, partly)))


def agreement(data):
    first = {example.text: example for split in ("dev", "test") for example in held_out_set(data, split)}
    again = held_out_set(data, "relabelled")
    gold, found = [first[example.text] for example in again], [example.spans for example in again]
    print_header("Our labels against a second labelling", "All types", "PER, LOC and ORG")
    print_row(f"{len(again)} passages", *(f"{100 * how(gold, found).f1:.2f}" for how in (score_spans, score_types)))

    ours, theirs = training_sets(data), training_corpora(data)
    spans = {example.text: example.spans for examples in ours.values() for example in examples}
    print_header("Our labels against a corpus's own, on its training text", "Passages", "PER, LOC and ORG")
    for name in ("aishell", "cmner"):
        if gold := [example for example in theirs[name] if example.text in spans]:
            scores = score_types(gold, [spans[example.text] for example in gold])
            print_row(name.upper(), len(gold), f"{100 * scores.f1:.2f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--model", default="ner")
    given = options.parse_args()
    names(given.data, given.model)
    dates_and_sums(given.data, given.model)
    agreement(given.data)
