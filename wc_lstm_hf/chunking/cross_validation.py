"""K-fold cross-validation, as in the paper's Table 3, of the chunker or of a baseline."""

import random
from collections.abc import Callable, Iterator, Sequence

from ..models.pp_columns import PHRASE, Columns, classify, rule_phrases
from ..models.schemes import Span
from ..training.scores import Scores, score_spans
from .crfpp import Table
from .tables import Item
from .treebanks import outermost

Predict = Callable[[Sequence[Columns]], Sequence[Sequence[Span]]]
Learn = Callable[[Sequence[Table]], Predict]


def by_rules(sentences: Sequence[Columns]) -> list[list[Span]]:
    """The rule-based baseline. It reads the words and their parts of speech, and no marks."""
    if any(len(columns) < 2 for columns in sentences):
        raise ValueError("The rules need a column of words and one of parts of speech.")
    classes = ([classify(*pair)[1] for pair in zip(words, pos, strict=True)] for words, pos, *_ in sentences)
    return [outermost([Span(start, end, PHRASE) for start, end in rule_phrases(each)]) for each in classes]


def score_items(predict: Predict, items: Sequence[Item]) -> Scores:
    found = predict([item.table.columns for item in items])
    return score_spans([item.gold for item in items], list(map(Item.locate, items, found)))


def cross_validate(items: Sequence[Item], learn: Learn, folds: int = 5, seed: int = 0) -> Iterator[Scores]:
    """Each fold's scores. The folds depend only on the number of items and the seed."""
    if not 2 <= folds <= len(items):
        raise ValueError(f"Cannot split {len(items)} sentences into {folds} folds.")
    shuffled = random.Random(seed).sample(items, len(items))
    for fold in range(folds):
        training = [item.table for position, item in enumerate(shuffled) if position % folds != fold]
        yield score_items(learn(training), shuffled[fold::folds])
