"""Sentences with their phrases in brackets, and new ones from the parts of labelled ones."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import rjieba

from wc_lstm_hf.chunking.treebanks import outermost
from wc_lstm_hf.models.pp_columns import PHRASE, object_start
from wc_lstm_hf.models.schemes import Span

Labelled = tuple[str, list[Span]]  # a text and all its phrases, nested ones too

PART_NAME = re.compile(r"(?<=所述)(?:(?![的与和及在为是由用包设位于])[一-鿿]){2,8}(?=[的\]])")


def read_brackets(line: str) -> Labelled:
    text, starts, phrases = "", [], []
    for character in line:
        if character == "[":
            starts.append(len(text))
        elif character == "]" and starts:
            phrases.append(Span(starts.pop(), len(text), PHRASE))
        else:
            text += character
    if starts or "]" in text:
        raise ValueError(f"The brackets do not pair up in {line}")
    return text, sorted(phrases)


def _in_brackets(text: str, phrases: list[Span]) -> str:
    characters = list(text)
    for start, end, _ in phrases:
        characters[start], characters[end - 1] = f"[{characters[start]}", f"{characters[end - 1]}]"
    return "".join(characters)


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


def varied(pairs: Sequence[Labelled], copies: int, choose: random.Random) -> Iterator[Labelled]:
    """Copies of patent-style sentences with other phrases, nouns and parts, reference numerals and joined clauses."""
    nouns = sorted({word for text, _ in pairs for word, tag in rjieba.tag(text) if tag == "n" and len(word) > 1})
    parts, known = sorted({name for pair in pairs for name in PART_NAME.findall(_in_brackets(*pair))}), set(nouns)

    def other_noun(word: str) -> str:
        return choose.choice(nouns) if word in known and choose.random() < 0.15 else word

    def other_part(name: re.Match[str]) -> str:
        form = choose.choices(["{}", "{}({})", "{}（{}）", "{}{}"], [20, 1, 1, 1])[0]
        return form.format(choose.choice(parts) if choose.random() < 0.4 else name[0], choose.randint(1, 120))

    for _ in range(copies):
        lines = (PART_NAME.sub(other_part, _in_brackets(*pair)) for pair in swapped(pairs, choose, 0.5))
        copy = ["".join(map(other_noun, rjieba.cut(line))) for line in lines]
        for line in copy:
            is_joined = line[-1] in "。；" and choose.random() < 0.2
            yield read_brackets(line[:-1] + choose.choice("，；") + choose.choice(copy) if is_joined else line)
