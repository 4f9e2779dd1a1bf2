"""Scores of chunkers: by cross-validation, as in the paper's Table 3, and on the raw text of a treebank."""

import random
from collections.abc import Callable, Iterator, Sequence
from statistics import mean

from ..corpora.example import Example
from ..models.pp_columns import PHRASE, Columns, classify, rule_phrases
from ..models.schemes import Span
from ..tagging.tagger import Tagger
from ..training.scores import Scores, score_spans
from .crfpp import Table
from .fitting import Options, fit
from .inputs import Inputs, Item
from .treebanks import ParsedSentence, outermost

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


def learner(inputs: Inputs, options: Options | None) -> Learn:
    """What trains a chunker with `options` on each fold. With none, it gives the rule-based baseline."""
    return lambda tables: fit(tables, inputs.templates, inputs.setting, options).spans if options else by_rules


def mean_scores(folds: Sequence[Scores]) -> dict[str, float]:
    return {name: mean(getattr(fold, name) for fold in folds) for name in ("precision", "recall", "f1")}


def score_treebank(tagger: Tagger, sentences: Sequence[ParsedSentence], nested: bool = False) -> dict[str, Scores]:
    """For the outermost phrases and, if `nested`, for those inside them and for all together."""
    if PHRASE not in tagger.types:
        raise ValueError(f"The model marks {', '.join(tagger.types)}, and no {PHRASE}.")
    gold = [sentence.text_phrases() for sentence in sentences]
    found = [list(spans) for spans in tagger.spans([sentence.text for sentence in sentences], nested=nested)]
    levels: dict[str, Callable[[Sequence[Span]], list[Span]]] = {"outermost": outermost}
    if nested:
        levels |= {"nested": _inner, "all": sorted}
    return {
        name: score_spans([Example("", tuple(choose(spans))) for spans in gold], list(map(choose, found)))
        for name, choose in levels.items()
    }


def _inner(phrases: Sequence[Span]) -> list[Span]:
    return sorted(set(phrases) - set(outermost(phrases)))
