"""What `Tagger` returns."""

from collections.abc import Iterable
from typing import TypedDict

from .decoding import ScoredSpan


class Entity(TypedDict):
    entity_group: str
    word: str
    start: int
    end: int
    score: float


class Entities(list[Entity]):
    """A list of the entities in `text`, which a notebook shows highlighted."""

    __slots__ = ("text",)
    text: str

    @classmethod
    def of(cls, text: str, spans: Iterable[ScoredSpan], threshold: float = 0.0) -> "Entities":
        entities = cls(
            {"entity_group": kind, "word": text[start:end], "start": start, "end": end, "score": score}
            for start, end, kind, score in spans
            if score >= threshold
        )
        entities.text = text
        return entities

    def _repr_html_(self) -> str:
        from .html import render_fragment

        return render_fragment(self.text, self)


class Reading(TypedDict):
    """One way to tag a whole text."""

    probability: float
    entities: Entities
