"""Scores of a tagger on the raw text of a treebank."""

from collections.abc import Sequence

from ...corpora.example import Example
from ...corpora.treebanks import Sentence, outermost
from ...tagging.tagger import Tagger
from ..evaluation import entity_span
from ..scores import Scores, score_spans


def score_treebank(tagger: Tagger, sentences: Sequence[Sentence], nested: bool = False) -> dict[str, Scores]:
    """For the outermost phrases and, if `nested`, for those inside them and for all together."""
    gold = [sentence.text_phrases() for sentence in sentences]
    found = [list(map(entity_span, each)) for each in tagger([sentence.text for sentence in sentences], nested=nested)]
    levels = {"outermost": outermost, "nested": lambda spans: set(spans) - set(outermost(spans)), "all": list}
    return {
        name: score_spans([Example("", tuple(choose(spans))) for spans in gold], [list(choose(s)) for s in found])
        for name, choose in list(levels.items())[: 3 if nested else 1]
    }
