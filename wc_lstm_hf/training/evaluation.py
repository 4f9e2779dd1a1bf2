"""Judge a tagger against a corpus, after checking that the two mean the same things by their types."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ..corpora.example import Example
from ..corpora.loading import Corpus, read_corpus
from ..models.schemes import Span
from ..tagging.html import find_mistakes
from ..tagging.tagger import Tagger
from .scores import Scores, judged_spans, score_spans

logger = logging.getLogger(__name__)

Judged = tuple[str, Sequence[Span], dict[Span, float]]  # a text, its gold spans, and the predictions that counted


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    texts: list[Judged]
    only_in_gold: list[str]  # types that the model cannot produce
    only_in_model: list[str]  # types that the gold data never marks


def listed(types: Iterable[str]) -> str:
    return ", ".join(sorted(types))


def types_in(examples: Iterable[Example]) -> list[str]:
    return sorted({span.label for example in examples for span in example.spans})


def is_nested(examples: Iterable[Example]) -> bool:
    return any(example.is_nested for example in examples)


def score(tagger: Tagger, gold: Sequence[Example], seen: Sequence[Example] | None = None) -> Scores:
    """The scores alone, whatever types the two sides have."""
    nested = tagger.finds_nested and is_nested(gold)
    return score_spans(gold, tagger.spans([example.text for example in gold], nested=nested), seen)


def unshared_types(
    gold: Sequence[Example], model_types: set[str], chosen: Collection[str]
) -> tuple[list[str], list[str]]:
    """The types that only the gold data has, and those that only the model has. Raises if no fair score exists."""
    gold_types = set(types_in(gold))
    both = f"The gold types are {listed(gold_types)}; the model's are {listed(model_types)}."
    if not gold_types:
        raise ValueError("The gold data marks no entity, so there is nothing to score. A treebank needs --model pp.")
    if unknown := set(chosen) - gold_types - model_types:
        raise ValueError(f"--types names {listed(unknown)}, which neither side has. {both}")
    if chosen:
        gold_types, model_types = gold_types.intersection(chosen), model_types.intersection(chosen)
    never_labelled = set.intersection(*(set(example.unlabelled_types) for example in gold))
    only_in_gold, only_in_model = sorted(gold_types - model_types), sorted(model_types - gold_types - never_labelled)
    if not gold_types & model_types:
        remedy = "Rename gold types with --label-map GOLD=MODEL,..."
        raise ValueError(f"The gold data and the model name their types differently. {both} {remedy}")
    return only_in_gold, only_in_model


def check_synonyms(
    gold: Sequence[Example], tagged: Sequence[Iterable[Span]], only_in_gold: list[str], only_in_model: list[str]
) -> None:
    """Stop where most entities of a type that the model lacks are found under one that the gold data lacks."""
    totals, pairs = Counter[str](), Counter[tuple[str, str]]()
    for example, found in zip(gold, tagged, strict=True):
        lost = [span for span in example.spans if span.label in only_in_gold]
        mistakes = find_mistakes(lost, [span for span in found if span.label in only_in_model])
        totals.update(span.label for span in lost)
        called = {(one, other.label) for one, other in mistakes if one and other}  # once, if it is found in pieces
        pairs.update((span.label, name) for span, name in called)
    if renames := {old: new for (old, new), count in sorted(pairs.items()) if count > totals[old] / 2}:
        found_as = ", ".join(f"{pairs[old, new]} of {totals[old]} {old} as {new}" for old, new in renames.items())
        raise ValueError(
            f"The gold data and the model seem to name a type differently: the model marks {found_as}. "
            f"If they mean the same, add --label-map {','.join(map('='.join, renames.items()))}. "
            f"If not, name the types to score, as in --types {','.join(sorted(set(types_in(gold)) - set(renames)))}"
        )


def evaluate_tagger(
    tagger: Tagger, gold: Corpus, seen: "Corpus | None" = None, types: Collection[str] = ()
) -> Evaluation:
    """
    Args:
        gold: What `load_corpus` returns, a path, or a list of examples. If it is nested, every level is scored.
        seen: The training set, in the same forms. It adds recall on the entities that it lacks.
        types: Those to score. By default, those that `gold` marks.
    """
    gold, seen = read_corpus(gold), None if seen is None else read_corpus(seen)
    types = [types] if isinstance(types, str) else types
    only_in_gold, only_in_model = unshared_types(gold, set(tagger.types), types)
    scored, nested = set(types or types_in(gold)), is_nested(gold)
    if nested and not tagger.finds_nested:
        logger.warning("The gold data has nested entities, and this flat model can find only one level of them.")
    gold = [replace(item, spans=tuple(span for span in item.spans if span.label in scored)) for item in gold]
    tagged = tagger.spans([example.text for example in gold], nested=nested and tagger.finds_nested)
    if only_in_gold and only_in_model and not types:
        check_synonyms(gold, tagged, only_in_gold, only_in_model)
    texts: list[Judged] = []
    for example, found in zip(gold, tagged, strict=True):
        judged = judged_spans(example, (span for span in found if span.label in scored))
        texts.append((example.text, example.spans, {span: found[span] for span in judged}))
    scores = score_spans(gold, [predicted for _, _, predicted in texts], seen)

    if only_in_gold:
        logger.warning(f"The model cannot produce {listed(only_in_gold)}: each such gold entity counts as missed.")
    if unmarked := {span.label for found in tagged for span in found}.intersection(only_in_model):
        fate = "counts as wrong" if types else "is left out, unless --types names it"
        logger.warning(f"The gold data never marks {listed(unmarked)}: each such prediction {fate}.")
    if len(shared := sorted(scores.types.keys() - {*only_in_gold, *only_in_model})) < len(scores.types):
        logger.warning(f"With --types {','.join(shared)}, F1 is {100 * scores.of_types(shared).f1:.2f}.")
    return Evaluation(scores, texts, only_in_gold, only_in_model)
