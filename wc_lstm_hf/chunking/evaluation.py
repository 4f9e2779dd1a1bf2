"""Scores of a tagger on the raw text of a treebank."""

from collections.abc import Callable, Sequence

from ..corpora.example import Example
from ..models.pp_columns import PHRASE
from ..models.schemes import Span
from ..tagging.tagger import Tagger
from ..training.scores import Scores, score_spans
from .treebanks import Sentence, outermost


def score_treebank(tagger: Tagger, sentences: Sequence[Sentence], nested: bool = False) -> dict[str, Scores]:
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
