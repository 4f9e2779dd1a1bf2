"""Strict span scores: a prediction is correct when its start, end and type all equal a gold span's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..corpora.example import Example
from ..models.schemes import Span

# The WC-LSTM paper scores Weibo's named entities and nominal mentions apart.
GROUP_SUFFIXES = {"NE": ".NAM", "NM": ".NOM"}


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
class Unseen:
    """The gold entities whose text is no entity of the training set, and how many of them were found."""

    gold: int
    correct: int

    @property
    def recall(self) -> float:
        return ratio(self.correct, self.gold)

    def to_dict(self) -> dict[str, Any]:
        return {"recall": self.recall, "gold": self.gold, "correct": self.correct}


@dataclass(frozen=True)
class Scores(Counts):
    """The micro-averaged counts, and their breakdown."""

    types: dict[str, Counts] = field(default_factory=dict)
    unseen: Unseen | None = None

    def of_types(self, names: Iterable[str]) -> Counts:
        return sum((self.types[name] for name in names), Counts(0, 0, 0))

    @property
    def groups(self) -> dict[str, Counts]:
        members = {group: [name for name in self.types if name.endswith(end)] for group, end in GROUP_SUFFIXES.items()}
        return {group: self.of_types(names) for group, names in members.items() if names}

    def to_dict(self) -> dict[str, Any]:
        result = super().to_dict() | {"types": {name: counts.to_dict() for name, counts in self.types.items()}}
        if self.groups:
            result["groups"] = {name: counts.to_dict() for name, counts in self.groups.items()}
        if self.unseen:
            result["unseen"] = self.unseen.to_dict()
        return result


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
    unseen_found: list[bool] = []
    for example, spans in zip(gold, predicted, strict=True):
        found = set(judged_spans(example, spans))
        in_predicted.update(span.label for span in found)
        for span in example.spans:
            in_gold[span.label] += 1
            in_both[span.label] += span in found
            if example.text[span.start : span.end] not in seen_words:
                unseen_found.append(span in found)
    labels = sorted(in_gold | in_predicted)
    return Scores(
        gold=in_gold.total(),
        predicted=in_predicted.total(),
        correct=in_both.total(),
        types={label: Counts(in_gold[label], in_predicted[label], in_both[label]) for label in labels},
        unseen=None if seen is None else Unseen(len(unseen_found), sum(unseen_found)),
    )
