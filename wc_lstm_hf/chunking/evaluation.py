"""Scores of chunkers: by cross-validation, as in the paper's Table 3, and on the raw text of a treebank."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import mean

from ..corpora.example import Example
from ..models.pp_columns import PHRASE, Columns, classify, rule_phrases
from ..models.schemes import Span, outermost
from ..tagging.tagger import Tagger
from ..training.evaluation import Judged
from ..training.scores import Scores, score_spans
from .crfpp import Table
from .fitting import Options, fit
from .inputs import Inputs, Item
from .treebanks import ParsedSentence

Predict = Callable[[Sequence[Columns]], Sequence[Sequence[Span]]]
Learn = Callable[[Sequence[Table]], Predict]
Fold = dict[int, Sequence[Span]]  # predictions, by the index of their item


def by_rules(sentences: Sequence[Columns]) -> list[list[Span]]:
    """The rule-based baseline. It reads the words and their parts of speech, and no marks."""
    if any(len(columns) < 2 for columns in sentences):
        raise ValueError("The rules need a column of words and one of parts of speech.")
    classes = ([classify(*pair)[1] for pair in zip(words, pos, strict=True)] for words, pos, *_ in sentences)
    return [outermost([Span(start, end, PHRASE) for start, end in rule_phrases(each)]) for each in classes]


def score_items(predict: Predict, items: Sequence[Item]) -> Scores:
    found = predict([item.table.columns for item in items])
    return score_spans([item.gold for item in items], list(map(Item.locate, items, found)))


def tag_folds(items: Sequence[Item], learn: Learn, folds: int = 5, seed: int = 0) -> Iterator[Fold]:
    """Each fold, as tagged by what the others teach. The folds depend only on the number of items and the seed."""
    if not 2 <= folds <= len(items):
        raise ValueError(f"Cannot split {len(items)} sentences into {folds} folds.")
    shuffled = random.Random(seed).sample(range(len(items)), len(items))
    for fold in range(folds):
        predict = learn([items[index].table for position, index in enumerate(shuffled) if position % folds != fold])
        held_out = shuffled[fold::folds]
        found = predict([items[index].table.columns for index in held_out])
        yield {index: items[index].locate(spans) for index, spans in zip(held_out, found, strict=True)}


def score_fold(items: Sequence[Item], fold: Fold) -> Scores:
    return score_spans([items[index].gold for index in fold], list(fold.values()))


def cross_validate(items: Sequence[Item], learn: Learn, folds: int = 5, seed: int = 0) -> Iterator[Scores]:
    return (score_fold(items, fold) for fold in tag_folds(items, learn, folds, seed))


def in_characters(item: Item, found: Sequence[Span]) -> tuple[str, Sequence[Span], Sequence[Span]]:
    """The text with its gold and its predicted phrases. Where the item counts words, those are joined."""
    if item.offsets:
        return item.gold.text, item.gold.spans, found
    words = item.table.columns[0]
    spelt = replace(item, offsets=list(pairwise(accumulate(map(len, words), initial=0))))
    return "".join(words), spelt.locate(item.gold.spans), spelt.locate(found)


def learner(inputs: Inputs, options: Options | None) -> Learn:
    """What trains a chunker with `options` on each fold. With none, it gives the rule-based baseline."""
    return lambda tables: fit(tables, inputs.templates, inputs.setting, options).spans if options else by_rules


def mean_scores(folds: Sequence[Scores]) -> dict[str, float]:
    return {name: mean(getattr(fold, name) for fold in folds) for name in ("precision", "recall", "f1")}


def tag_treebank(tagger: Tagger, sentences: Sequence[ParsedSentence], nested: bool = False) -> list[Judged]:
    """Each sentence's text, with its gold and its predicted phrases."""
    if PHRASE not in tagger.types:
        raise ValueError(f"The model marks {', '.join(tagger.types)}, and no {PHRASE}.")
    texts, choose = [sentence.text for sentence in sentences], list if nested else outermost
    gold = [choose(sentence.text_phrases()) for sentence in sentences]
    return list(zip(texts, gold, tagger.spans(texts, nested=nested), strict=True))


def score_levels(texts: Sequence[Judged], nested: bool = False) -> dict[str, Scores]:
    """For the outermost phrases and, if `nested`, for those inside them and for all together."""
    gold, found = [spans for _, spans, _ in texts], [list(spans) for _, _, spans in texts]
    levels: dict[str, Callable[[Sequence[Span]], list[Span]]] = {"outermost": outermost}
    if nested:
        levels |= {"nested": _inner, "all": sorted}
    return {
        name: score_spans([Example("", tuple(choose(spans))) for spans in gold], list(map(choose, found)))
        for name, choose in levels.items()
    }


def score_treebank(tagger: Tagger, sentences: Sequence[ParsedSentence], nested: bool = False) -> dict[str, Scores]:
    return score_levels(tag_treebank(tagger, sentences, nested), nested)


def _inner(phrases: Sequence[Span]) -> list[Span]:
    return sorted(set(phrases) - set(outermost(phrases)))
