"""Keeps every public dev and test sentence out of unlabelled training text."""

from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.folding import default_folding

from .msra import msra_splits

SHARED_RUN = 12  # characters in common that count as the same sentence
CORPORA = ["resume/dev*", "resume/test*", "weibo/dev*", "weibo/test*", "cluener/dev*", "uner/*-dev*", "uner/*-test*"]


def overlap_filter(held_out, fold):
    """A function that is true for texts that, folded, share no run of characters with any of `held_out`."""

    def runs_of(text):
        text = fold(text)
        return {text[start : start + SHARED_RUN] for start in range(max(len(text) - SHARED_RUN, 0) + 1)}

    runs = set().union(*map(runs_of, held_out))
    return lambda text: runs.isdisjoint(runs_of(text))


def held_out_filter(data):
    _, dev, test = msra_splits(data)
    examples = [example for pattern in CORPORA for file in data.glob(pattern) for example in read_corpus(file)]
    texts = [example.text for example in [*dev, *test, *examples]]
    patents = (data / "pp" / "zh_patentchar-ud-test.conllu").read_text(encoding="utf-8").splitlines()
    texts += [line.removeprefix("# text = ") for line in patents if line.startswith("# text = ")]
    return overlap_filter(texts, lambda text: default_folding()(text).replace(" ", ""))
