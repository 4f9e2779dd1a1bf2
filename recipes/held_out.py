"""Keeps every public dev and test sentence out of unlabelled training text."""

from msra import msra_splits

from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.training.building import default_folding

SHARED_RUN = 12  # characters in common that count as the same sentence
CORPORA = ["resume/dev*", "resume/test*", "weibo/dev*", "weibo/test*", "cluener/dev*", "uner/*-dev*", "uner/*-test*"]


def runs_of(text):
    text = default_folding()(text).replace(" ", "")
    return {text[start : start + SHARED_RUN] for start in range(max(len(text) - SHARED_RUN, 0) + 1)}


def held_out_filter(data):
    """A function that is true for texts that share no run of characters with a dev or test sentence."""
    _, dev, test = msra_splits(data)
    examples = [example for pattern in CORPORA for file in data.glob(pattern) for example in read_corpus(file)]
    texts = [example.text for example in [*dev, *test, *examples]]
    patents = (data / "pp" / "zh_patentchar-ud-test.conllu").read_text(encoding="utf-8").splitlines()
    texts += [line.removeprefix("# text = ") for line in patents if line.startswith("# text = ")]
    held_out = set().union(*map(runs_of, texts))
    return lambda text: held_out.isdisjoint(runs_of(text))
