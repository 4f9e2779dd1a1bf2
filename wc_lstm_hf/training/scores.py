"""Strict span scores: a prediction is correct when its start, end and type all equal a gold span's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..corpora.example import Example
from ..models.schemes import Span

# The WC-LSTM paper scores Weibo's named entities and nominal mentions apart.
GROUP_SUFFIXES = {"NE": ".NAM", "NM": ".NOM"}
RESAMPLES = 2000


def ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    gold: int
    predicted: int
    correct: int

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.gold + other.gold, self.predicted + other.predicted, self.correct + other.correct)

    @property
    def precision(self) -> float:
        return ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return ratio(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return ratio(2 * self.correct, self.gold + self.predicted)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("precision", "recall", "f1", "gold", "predicted", "correct")}


@dataclass(frozen=True)
class Scores(Counts):
    """The micro-averaged counts, and their breakdown."""

    types: dict[str, Counts] = field(default_factory=dict)
    unseen: Counts | None = None  # of the spans whose text is no entity of the training set
    # How many texts have each pair of (correct spans, gold and predicted spans together).
    tallies: Mapping[tuple[int, int], int] = field(default_factory=dict, repr=False)

    @cached_property
    def f1_interval(self) -> tuple[float, float]:
        """Where F1 on endless texts of the same kind lies, with 95% confidence."""
        if not self.gold + self.predicted:
            return 0.0, 1.0
        # Resampling sees no doubt in one long text, or in a few without an error. The count of spans still does.
        ends = [*_wilson_interval(self), *(_bootstrap_interval(self.tallies) if self.tallies else ())]
        return min(ends), max(ends)

    def of_types(self, names: Iterable[str]) -> Counts:
        return sum((self.types[name] for name in names), Counts(0, 0, 0))

    @property
    def groups(self) -> dict[str, Counts]:
        members = {group: [name for name in self.types if name.endswith(end)] for group, end in GROUP_SUFFIXES.items()}
        return {group: self.of_types(names) for group, names in members.items() if names}

    def to_dict(self) -> dict[str, Any]:
        result = super().to_dict() | {"f1_interval": list(self.f1_interval)}
        result["types"] = {name: counts.to_dict() for name, counts in self.types.items()}
        if self.groups:
            result["groups"] = {name: counts.to_dict() for name, counts in self.groups.items()}
        if self.unseen:
            result["unseen"] = {name: getattr(self.unseen, name) for name in ("recall", "gold", "correct")}
        return result


def _bootstrap_interval(tallies: Mapping[tuple[int, int], int]) -> list[float]:
    """Of F1, over the texts. Those with the same tally are drawn together, so a million cost little more than ten."""
    import numpy as np  # which `wc-lstm --help` does without

    pairs, texts = map(np.array, zip(*sorted(tallies.items()), strict=True))
    draw = np.random.default_rng(0).multinomial
    correct, spans = np.transpose([draw(texts.sum(), texts / texts.sum()) @ pairs for _ in range(RESAMPLES)])
    return np.quantile(2 * correct[spans > 0] / spans[spans > 0], [0.025, 0.975]).tolist()


def _wilson_interval(counts: Counts, z: float = 1.96) -> list[float]:
    """Of F1, if all spans were independent. F1 is 2s / (1 + s), for the share s of all distinct spans that is right."""
    right, total = counts.correct, counts.gold + counts.predicted - counts.correct
    centre, reach = right + z**2 / 2, z * (right * (total - right) / total + z**2 / 4) ** 0.5
    return [2 * end / (total + z**2 + end) for end in (max(centre - reach, 0), min(centre + reach, total + z**2))]


def judged_spans(example: Example, predicted: Iterable[Span]) -> list[Span]:
    """The predictions that the annotation confirms or refutes. It is silent on unlabelled regions and types."""
    gold = set(example.spans)
    unknown = {position for start, end in example.unlabelled for position in range(start, end)}
    return [
        span
        for span in dict.fromkeys(map(Span._make, predicted))
        if span in gold
        or not (span.label in example.unlabelled_types or unknown.issuperset(range(span.start, span.end)))
    ]


def score_spans(
    gold: Sequence[Example], predicted: Sequence[Iterable[Span]], seen: Iterable[Example] | None = None
) -> Scores:
    """Score one list of spans for each example. With `seen`, the training set, also give recall on new entities."""
    if len(gold) != len(predicted):
        raise ValueError(f"There are {len(gold)} gold texts but predictions for {len(predicted)}.")
    seen_words = {example.text[start:end] for example in seen or () for start, end, _ in example.spans}
    in_gold, in_predicted, in_both = Counter[str](), Counter[str](), Counter[str]()
    tallies, unseen = Counter[tuple[int, int]](), Counts(0, 0, 0)
    for example, spans in zip(gold, predicted, strict=True):
        expected, found = set(map(Span._make, example.spans)), set(judged_spans(example, spans))
        tallies[len(expected & found), len(expected) + len(found)] += 1
        sides = expected, found, expected & found
        for counter, side in zip((in_gold, in_predicted, in_both), sides, strict=True):
            counter.update(span.label for span in side)
        if seen is not None:
            unseen += Counts(*(sum(example.text[a:b] not in seen_words for a, b, _ in side) for side in sides))
    labels = sorted(in_gold | in_predicted)
    return Scores(
        gold=in_gold.total(),
        predicted=in_predicted.total(),
        correct=in_both.total(),
        types={label: Counts(in_gold[label], in_predicted[label], in_both[label]) for label in labels},
        unseen=None if seen is None else unseen,
        tallies=tallies,
    )
