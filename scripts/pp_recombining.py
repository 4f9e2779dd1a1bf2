"""New sentences from the parts of labelled ones."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import rjieba

from wc_lstm_hf.models.pp_columns import object_start
from wc_lstm_hf.models.schemes import Span, outermost

from .pp_data import Labelled

PART_NAME = re.compile(r"(?<=所述)(?:(?![的与和及在为是由用包设位])[一-鿿]){2,7}(?=的|，|；|。|$)")


def _inside(phrases: Sequence[Span], start: int, end: int, offset: int) -> list[Span]:
    return [Span(i - start + offset, j - start + offset, label) for i, j, label in phrases if start <= i and j <= end]


def objects_of(text: str, phrases: list[Span]) -> Iterator[Labelled]:
    """The object of each phrase as a text of its own, which is what `nested=True` asks the model to tag."""
    for start, end, _ in phrases:
        start += object_start(text[start:end])
        yield text[start:end], _inside(phrases, start, end, 0)


def _kind(phrase: str) -> tuple[str, bool]:
    return phrase[: object_start(phrase)], phrase[-1] in "上下中内里间时前后"


def swapped(pairs: Sequence[Labelled], choose: random.Random, share: float = 1.0) -> list[Labelled]:
    """Each sentence with that share of its outermost phrases replaced by others that have the same preposition."""
    pool = defaultdict(list)
    for text, phrases in pairs:
        for start, end, _ in outermost(phrases):
            pool[_kind(text[start:end])].append((text, phrases, start, end))
    made = []
    for text, phrases in pairs:
        new, spans, done = "", [], 0
        for start, end, _ in outermost(phrases):
            new, done, part = new + text[done:start], end, (text, phrases, start, end)
            # 于 takes a place after 位, and a clause after 用.
            if choose.random() < share and text[start] != "于":
                part = choose.choice(pool[_kind(text[start:end])])
            other, its_phrases, first, last = part
            spans += _inside(its_phrases, first, last, len(new))
            new += other[first:last]
        made.append((new + text[done:], spans))
    return made


def recombined(pairs: Sequence[Labelled], nouns: Sequence[str], copies: int, choose: random.Random) -> list[str]:
    """Unlabelled text in the style of `pairs`: other phrases, other nouns, reference numerals and joined clauses."""
    own_nouns = nouns_in([text for text, _ in pairs])
    known = set(own_nouns)

    def varied(word: str) -> str:
        if word not in known or choose.random() > 0.3:
            return word
        compound = choose.choice(own_nouns) if choose.random() < 0.25 else ""
        return compound + choose.choice(choose.choice([own_nouns, own_nouns, nouns]))

    texts = []
    for _ in range(copies):
        copy = ["".join(map(varied, rjieba.cut(text))) for text, _ in swapped(pairs, choose, 0.4)]
        for text in copy:
            if choose.random() < 0.25:
                text = text[:-1] + choose.choice("，，；") + choose.choice(copy)
            if choose.random() < 0.15:
                form = choose.choice(["{}({})", "{}（{}）", "{}{}"])
                text = PART_NAME.sub(lambda name, form=form: form.format(name[0], choose.randint(1, 120)), text)
            texts.append(text)
    return texts


def nouns_in(texts: Sequence[str]) -> list[str]:
    return sorted({word for text in texts for word, tag in rjieba.tag(text) if tag in ("n", "nz") and len(word) > 1})
