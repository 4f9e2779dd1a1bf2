"""One labelled text: a `Draft` as its file states it, and an `Example` as every writer, trainer and scorer takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..models.schemes import Span, outermost

UNLABELLED = "?"  # as a tag or as a span's label: nothing is known about this stretch of text
# Marks the datasets that `load_corpus` made, whose offsets and nesting need no second examination.
DESCRIPTION = "Texts and spans. Offsets count code points, and ends are exclusive."
# Of a dictionary's entries. They stand here so that the command can list them without importing numpy.
DEFAULT_MODE = "prefer"
MODES = (DEFAULT_MODE, "force", "hint", "block")


class Origin(NamedTuple):
    """What an annotation tool is told about a text, apart from its spans."""

    fields: Mapping[str, Any] = {}  # the other ones of its record
    is_predicted: bool = False


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    spans: tuple[Span, ...] = ()  # in code points, in the order of `outer_first`. They may nest, but never cross
    unlabelled: tuple[tuple[int, int], ...] = ()  # (start, end) regions about which nothing is known
    unlabelled_types: tuple[str, ...] = ()  # types that may occur outside the spans without being marked
    origin: Origin = field(default_factory=Origin, compare=False, repr=False)

    @property
    def is_nested(self) -> bool:
        return len(outermost(self.spans)) < len(self.spans)


class RawSpan(NamedTuple):
    """A span with its file's own offsets."""

    start: int
    end: int
    label: str
    quote: str | None = None
    place: str | None = None  # if it has a line of its own


class Draft(NamedTuple):
    place: str  # "file:line"
    text: str
    spans: Sequence[RawSpan]
    unlabelled_types: Sequence[str] = ()
    units: Sequence[str] = ()  # what a tool's offsets may count; empty where they are known to be ours
    origin: Origin = Origin()
    tokens: Sequence[str] = ()  # of a record that has them beside its text, so that its offsets may count them

    @property
    def is_quoted(self) -> bool:
        quoted = {span.quote is not None for span in self.spans if span.quote or span.label != UNLABELLED}
        return quoted == {True}
