"""What general dictionaries, text from PDFs, whole documents and lists cost, in F1 on MSRA's PER, LOC and ORG.

python -m benchmarks.hard_input [--split holdout|test] [--model M]

The cost is the F1 on the plain sentences, or for a list on its names given one by one, less the F1 in that case.
"""

import random
from collections import Counter

from transformers import pipeline

from scripts.general_tests import score_types
from scripts.msra import msra_splits
from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.folding import look_alikes
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.scores import score_spans

from .common import parser, print_header, print_row


def f1_of(examples, found):
    return 100 * score_types(examples, found).f1


def f1(tagger, examples):
    return f1_of(examples, tagger.spans([example.text for example in examples]))


def broken(examples, separator, width):
    """With `separator` after every `width` characters."""

    def moved(position):
        return position + position // width * len(separator)

    return [
        Example(
            separator.join(example.text[start : start + width] for start in range(0, len(example.text), width)),
            tuple(Span(moved(start), moved(end - 1) + 1, label) for start, end, label in example.spans),
        )
        for example in examples
    ]


def joined(examples, count, separator=""):
    documents = []
    for first in range(0, len(examples), count):
        text, spans = "", []
        for example in examples[first : first + count]:
            spans += [Span(start + len(text), end + len(text), label) for start, end, label in example.spans]
            text += example.text + separator
        documents.append(Example(text, tuple(spans)))
    return documents


def with_radicals(examples):
    """Each character that a radical looks like is replaced by it."""
    radicals = {ord(character): radical for radical, character in look_alikes().items() if radical < "\u3000"}
    return [Example(example.text.translate(radicals), example.spans) for example in examples]


def mentions(examples):
    """Each (name, type), the commonest first."""
    counts = Counter((example.text[start:end], label) for example in examples for start, end, label in example.spans)
    return [pair for pair, _ in counts.most_common()]


def report_texts(tagger, examples):
    names = [Example(name, (Span(0, len(name), label),)) for name, label in mentions(examples)]
    random.Random(0).shuffle(names)
    by_type = sorted(names, key=lambda name: name.spans[0].label)
    documents = joined(examples, 50)
    sentences, alone = f1(tagger, examples), f1(tagger, names)
    print_header("Text", "F1", "Cost")
    for name, case, plain in [
        ("Plain sentences", examples, sentences),
        ("Radicals for every character that has one", with_radicals(examples), sentences),
        ("A line break every 30 characters", broken(examples, "\n", 30), sentences),
        ("A space between all characters", broken(examples, " ", 1), sentences),
        ("Documents of 50 sentences, one a line", joined(examples, 50, "\n"), sentences),
        ("The same, with nothing between the sentences", documents, sentences),
        ("The same, with a line break every 30 characters", broken(documents, "\n", 30), sentences),
        ("Lists of 10 names, one a line", joined(names, 10, "\n"), alone),
        ("Lists of 10 names, between spaces", joined(names, 10, " "), alone),
        ("The same, each list of one type", joined(by_type, 10, " "), alone),
    ]:
        score = f1(tagger, case)
        print_row(name, f"{score:.2f}", f"{plain - score:.2f}")


def report_pipeline(folder, examples):
    """Spaces between all characters are what `evaluate`'s evaluator gives the stock pipeline."""
    ner = pipeline("ner", str(folder), aggregation_strategy="simple", device="cpu")

    def score(case):
        found = ner([example.text for example in case], batch_size=32)
        return f1_of(case, [[Span(each["start"], each["end"], each["entity_group"]) for each in one] for one in found])

    plain, spaced = score(examples), score(broken(examples, " ", 1))
    print_header(f"The stock pipeline, on {len(examples)} of the sentences", "F1", "Cost")
    print_row("Plain sentences", f"{plain:.2f}", "0.00")
    print_row("A space between all characters", f"{spaced:.2f}", f"{plain - spaced:.2f}")


def report_dictionaries(tagger, examples, train, gazetteers):
    plain, found = f1(tagger, examples), tagger.spans([example.text for example in examples])
    missed = [
        Example(each.text, tuple(set(each.spans) - set(spans))) for each, spans in zip(examples, found, strict=True)
    ]
    dictionaries = {
        "The 20 commonest places of the training set": (
            [pair for pair in mentions(train) if pair[1] == "LOC"][:20],
            None,
        ),
        "THUOCL's places": (gazetteers / "THUOCL_diming.txt", "LOC"),
        "The company list": (gazetteers / "company_short_names.txt", "ORG"),
        "The gold names": (dict(reversed(mentions(examples))), None),  # a name of several types gets its commonest
        "The gold names that the model misses": (dict(reversed(mentions(missed))), None),
    }
    print_header(
        "Dictionary", "Entries", "Cost with `prefer`", "With `force`", "Missed names found, `prefer`", "`force`"
    )
    for name, (source, label) in dictionaries.items():
        costs, recalls = [], []
        for mode in ("prefer", "force"):
            steered = Tagger(tagger.emitter, Dictionary(source, type=label, mode=mode))
            costs.append(f"{plain - f1(steered, examples):.2f}")
            recalls.append(f"{score_spans(missed, steered.spans([each.text for each in missed])).recall:.0%}")
        print_row(name, f"{len(steered.dictionary):,}", *costs, *recalls)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--split", choices=["holdout", "test"], default="holdout")
    options.add_argument("--model", default="ner")
    arguments = options.parse_args()
    train, holdout, test = msra_splits(arguments.data)
    tagger, examples = Tagger.from_pretrained(arguments.model), test if arguments.split == "test" else holdout
    report_texts(tagger, examples)
    report_pipeline(tagger.folder, examples[::5])
    report_dictionaries(tagger, examples, train, arguments.data / "gazetteers")
