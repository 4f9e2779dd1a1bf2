"""Tagged text as self-contained HTML: a page of results, a notebook cell, and a page of errors.

Spans may lie inside each other. Those that come as a mapping, as from `Tagger.spans`, are shown with their scores.
"""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jinja2

from ..models.pp_columns import PHRASE, object_start
from ..models.schemes import Span, outer_first

# Each is as far as can be from those before it, also to a reader who lacks one kind of cone.
COLOURS = (  # noqa: SIM905
    "e90 097 06b c7a 5be d50 ee4 810 5fe 446 97f 9c9 00e b32 6df 049 948 664 ebc b0f e4d 995 0c5 60c f38 "
    "f8d 7e7 68c 805 c1a c98 067 dda cc0 75d c16 744 360 680 718 975 5ba 0db 76a aac fa8 79f 648 a3c 979"
).split()
LINES, COLOURS_A_LINE = ("solid", "dashed", "dotted", "double"), 15  # later colours are closer, so the underline helps
USUAL_TYPES = ("PER", "LOC", "ORG", "PRODUCT", "WORK", "EVENT", "TIME", "MONEY", "PERCENT")
COMMONEST = 20


class Palette(dict[str, str]):
    """Each type's CSS. A usual type has its usual colour if that is free, and any other gets the first free one."""

    def __init__(self) -> None:
        self.taken: set[int] = set()

    def __missing__(self, label: str) -> str:
        usual = [USUAL_TYPES.index(label)] if label in USUAL_TYPES else []
        self.taken.add(place := next(each for each in [*usual, *range(len(self) + 1)] if each not in self.taken))
        colour, line = COLOURS[place % len(COLOURS)], LINES[place // COLOURS_A_LINE % len(LINES)]
        red, green, blue = ((int(digit, 16) / 15) ** 2.2 for digit in colour)
        ink = "000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "fff"  # whichever contrasts more
        return self.setdefault(label, f"--colour: #{colour}; --ink: #{ink}; --line: {line}")


@dataclass
class Highlight:
    """A span with its children: plain text, and the highlights nested in it."""

    span: Span
    score: float | None = None
    children: list["str | Highlight"] = field(default_factory=list)


def _scores(spans: Iterable[Span]) -> dict[Span, float | None]:
    """Each span once, with any score, and before those that it holds."""
    scores = spans if isinstance(spans, Mapping) else dict.fromkeys(spans)
    return {Span(*span): scores[span] for span in sorted(scores, key=outer_first)}


def nest(text: str, spans: Iterable[Span]) -> list[str | Highlight]:
    """Cut `text` into plain pieces and highlights."""
    whole = Highlight(Span(0, len(text), ""))
    enclosing, position = [whole], 0

    def advance(end: int) -> None:
        nonlocal position
        enclosing[-1].children.append(text[position:end])
        position = end

    def close() -> None:
        advance(enclosing[-1].span.end)
        enclosing.pop()

    for span, score in _scores(spans).items():
        while enclosing[-1] is not whole and enclosing[-1].span.end <= span.start:
            close()
        if not 0 <= span.start < span.end <= enclosing[-1].span.end:
            raise ValueError(f"{span} is empty, leaves its text or crosses another span, so it cannot be shown.")
        advance(span.start)
        enclosing[-1].children.append(highlight := Highlight(span, score))
        enclosing.append(highlight)
    while enclosing:
        close()
    return whole.children


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
TEMPLATES.globals.update(nest=nest)
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
NOTEBOOK_PALETTE = Palette()  # a type keeps its colour from cell to cell


def render_fragment(text: str, spans: Iterable[Span]) -> str:
    """One text with its own styles, for `_repr_html_`."""
    return TEMPLATES.get_template("fragment.html").render(text=text, spans=spans, style=NOTEBOOK_PALETTE.__getitem__)


def render_page(results: Iterable[tuple[str, Iterable[Span]]]) -> Iterator[str]:
    """A page of (text, spans), in pieces as `results` yields them: `file.writelines(render_page(results))`."""
    return TEMPLATES.get_template("results.html").generate(results=results, style=Palette().__getitem__)


class Mistake(NamedTuple):
    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        if self.gold is None:
            return "spurious"
        if self.predicted is None:
            return "missed"
        if self.gold.label == self.predicted.label:
            return "wrong boundary"
        return "wrong type" if self.gold[:2] == self.predicted[:2] else "wrong boundary and type"


def find_mistakes(gold: Iterable[Span], predicted: Iterable[Span]) -> list[Mistake]:
    """The mistakes in one text, from left to right.

    A span is paired with those of the other side that overlap it. Where these lie inside each other, with the closest.
    """
    expected, found = set(gold), set(predicted)
    lost, wrong = expected - found, found - expected
    lost_at = defaultdict[int, list[Span]](list)
    for span in lost:
        for position in range(span.start, span.end):
            lost_at[position].append(span)
    pairs = {(other, span) for span in wrong for at in range(span.start, span.end) for other in lost_at.get(at, ())}
    partners = defaultdict[Span, list[Span]](list)
    for one, other in sorted(pairs, key=_distance):
        if _is_clear(one, partners[other]) and _is_clear(other, partners[one]):
            insort(partners[one], other)
            insort(partners[other], one)
    mistakes = [Mistake(span, other) for span in lost for other in partners[span]]
    mistakes += [Mistake(span, None) for span in lost if not partners[span]]
    mistakes += [Mistake(None, span) for span in wrong if not partners[span]]
    return sorted(mistakes, key=lambda mistake: sorted(filter(None, mistake)))


def _distance(pair: tuple[Span, Span]) -> tuple[Any, ...]:
    """By the share of their characters that both hold, and then by their types."""
    one, other = pair
    both = min(one.end, other.end) - max(one.start, other.start)
    return -both / (max(one.end, other.end) - min(one.start, other.start)), one.label != other.label, pair


def _is_clear(span: Span, others: list[Span]) -> bool:
    """Whether it overlaps none of `others`, which are in order and apart."""
    before = bisect_left(others, (span.end,))
    return not before or others[before - 1].end <= span.start


def _gist(text: str, span: Span) -> str:
    """What errors must share to count as one. Phrases hardly ever recur, but their prepositions do."""
    words = text[span.start : span.end]
    return f"{words[: object_start(words)]}…" if span.label == PHRASE else words


def render_errors(results: Iterable[tuple[str, Collection[Span], Collection[Span]]], summary: str) -> Iterator[str]:
    """A page, in pieces, of the mistakes in each (text, gold spans, predicted spans).

    The page holds them as data, and draws only the rows in view.
    """
    texts, errors = list[Any](), list[Any]()  # as errors.js takes them
    correct, confused = Counter[str](), Counter[tuple[str | None, ...]]()
    alike: dict[tuple[Any, ...], list[int]] = {}  # the errors with the same words and types
    for number, (text, *given) in enumerate(results, 1):
        gold, predicted = sides = [_scores(spans) for spans in given]
        correct.update(span.label for span in gold if span in predicted)
        if not (mistakes := find_mistakes(gold, predicted)):
            continue
        for mistake in mistakes:
            confused[tuple(span and span.label for span in mistake)] += 1
            quotes = tuple(span and (_gist(text, span), span.label) for span in mistake)
            alike.setdefault((mistake.kind, *quotes), []).append(len(errors))
            score = predicted[mistake.predicted] if mistake.predicted else None
            errors.append([len(texts), mistake.kind, *mistake, score and round(score, 6)])
        marks = [
            [[*span, score and round(score, 6), span in other] for span, score in side.items()]
            for side, other in zip(sides, sides[::-1], strict=True)
        ]
        texts.append([number, text, *marks])
    types = Counter[str]()
    for pair, count in confused.items():
        types.update(dict.fromkeys(filter(None, pair), count))
    labels, palette = sorted(types | correct), Palette()
    styles = {label: palette[label] for label in sorted(labels, key=lambda label: label not in USUAL_TYPES)}
    commonest = sorted(alike.items(), key=lambda group: -len(group[1]))[:COMMONEST]
    return TEMPLATES.get_template("errors.html").generate(
        data={"texts": texts, "errors": errors, "styles": list(styles.items())},
        kinds=Counter(error[1] for error in errors),
        style=styles.get,
        summary=summary,
        labels=labels,
        types=types,
        correct=correct,
        confused=confused,
        commonest=commonest,
    )
