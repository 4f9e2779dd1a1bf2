"""What `Tagger.redact` hides in the documents of benchmarks/documents, and what it leaves.

python -m benchmarks.redaction [--split test] [--threshold 0.5 0.05] [--errors]
"""

import argparse
from pathlib import Path

from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.formats.inline import BRACES
from wc_lstm_hf.tagging.redaction import PERSON, THRESHOLD

from .common import print_header, print_row

DOCUMENTS = Path(__file__).with_name("documents")


def documents(split):
    """Each text with its (start, end, type) spans."""
    for marked in (DOCUMENTS / f"{split}.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        marks, removed = [], 0
        for mark in BRACES.finditer(marked):
            marks.append((mark.start() - removed, mark["label"]))
            removed += len(mark[0])
        pairs = zip(marks[::2], marks[1::2], strict=True)
        yield BRACES.sub("", marked), [(start, end, label) for (start, label), (end, _) in pairs]


def places(spans):
    return {place for start, end, *_ in spans for place in range(start, end)}


def report(name, labelled, found, list_errors):
    """A mention counts as hidden if every character of it is. A placeholder is needless if it touches no mention."""
    people, identifiers, needless, spare, others, errors = [], [], 0, 0, 0, []
    for (text, gold), spans in zip(labelled, found, strict=True):
        hidden, marked = places(spans), places(gold)
        for span in gold:
            (people if span[2] == PERSON else identifiers).append(is_hidden := places([span]) <= hidden)
            errors += [] if is_hidden else [("Left", text, *span[:2])]
        stray = [span for span in spans if marked.isdisjoint(places([span]))]
        errors += [("Needless", text, *span[:2]) for span in stray]
        needless, spare, others = needless + len(stray), spare + len(hidden - marked), others + len(text) - len(marked)
    shares = (f"{sum(each) / len(each):.1%} ({sum(each)} of {len(each)})" for each in (people, identifiers))
    print_row(name, *shares, f"{needless} of {sum(map(len, found))}", f"{spare / others:.1%}")
    for kind, text, start, end in errors if list_errors else ():
        print(kind, repr(f"{text[max(start - 6, 0) : start]}[{text[start:end]}]{text[end : end + 6]}"))


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--model", default="ner")
    options.add_argument("--split", choices=["dev", "test"], default="dev")
    options.add_argument("--threshold", type=float, nargs="+", default=[THRESHOLD])
    options.add_argument("--errors", action="store_true", help="list what redaction leaves, or hides needlessly")
    arguments = options.parse_args()
    tagger, labelled = Tagger.from_pretrained(arguments.model, identifiers=True), list(documents(arguments.split))
    texts = [text for text, _ in labelled]
    print_header("Hiding", "Mentions of people", "Identifiers", "Needless placeholders", "Other characters hidden")
    report("What `tag` finds", labelled, tagger.spans(texts, types=[PERSON, *tagger.identifiers]), False)
    for threshold in arguments.threshold:
        found = tagger.mentions_to_hide([[text] for text in texts], threshold, None)
        report(f"`redact`, threshold {threshold}", labelled, found, arguments.errors)
