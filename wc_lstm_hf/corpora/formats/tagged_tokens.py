"""Tokens and tags, from column files or from `tokens` and `ner_tags`, turned into a text and its spans."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from ...models.schemes import OUTSIDE, Span, spans_to_tags, split_tag, tags_to_spans
from ..example import UNLABELLED, Draft, RawSpan
from ..problems import Problems, first_few

TAG = re.compile(r"([BIMESLU])[-_](\S[^\x00-\x1f]*)", re.IGNORECASE)
TYPE_FIRST_TAG = re.compile(r"([^\s/,;\x02]+)[-_]([BIMESLU])")
SYNONYMS = str.maketrans("MLU", "IES")  # BMES and BILOU are BIOES under other letters
LATIN = re.compile(r"[0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052fＡ-Ｚａ-ｚ]")
WITH_POSITION = re.compile(r"(.)\ufffd*([0-9]{1,4})")  # Weibo has a run of U+FFFD for one lost character

# Repairs mean a wrong format once there are this many, and they touch this share of the spans.
MANY_REPAIRS, MANY_REPAIRS_SHARE = 10, 0.2


class TaggedTokens(NamedTuple):
    source: str
    lines: Sequence[int]  # of each token
    tokens: list[str]
    tags: list[str]  # as `normal_tag` spells them
    text: str | None = None
    unlabelled_types: Sequence[str] = ()

    def place(self, token: int = 0) -> str:
        return f"{self.source}:{self.lines[token]}"


@lru_cache(maxsize=4096)
def normal_tag(tag: str) -> str | None:
    """ "B-PER" for "B-PER", "b_PER" or "PER-B"; None if this is no tag."""
    tag = tag.strip()
    if tag.upper() in (OUTSIDE, UNLABELLED):
        return tag.upper()
    if match := TAG.fullmatch(tag):
        return f"{match[1].upper()}-{match[2]}"
    return f"{match[2]}-{match[1]}" if (match := TYPE_FIRST_TAG.fullmatch(tag)) else None


def read_tagged(sentences: Sequence[TaggedTokens], problems: Problems) -> Iterator[Draft]:
    """Takes a whole file, because its scheme and its kind of token show only there."""
    spans = [tags_to_spans(OUTSIDE if tag == UNLABELLED else tag for tag in each.tags) for each in sentences]
    report_illegal_sequences(sentences, spans, problems)
    if _have_positions(sentences):
        sentences = [each._replace(tokens=[_split_position(token)[0] for token in each.tokens]) for each in sentences]
    lengths = Counter(len(token) for sentence in sentences for token in sentence.tokens)
    word_level = lengths[1] < 0.9 * lengths.total()

    for sentence, token_spans in zip(sentences, spans, strict=True):
        text, tokens = sentence.text, sentence.tokens
        starts = None if text is None else find_tokens(tokens, text)
        if text is None or starts is None:
            if text is not None:
                problems.repair("texts that differ from their tokens", "rebuilt from the tokens", sentence.place())
            text, starts = join_tokens(tokens, word_level)
        if UNLABELLED in sentence.tags:
            token_spans += tags_to_spans(f"I-{tag}" if tag == UNLABELLED else OUTSIDE for tag in sentence.tags)
        raw = [RawSpan(starts[a], starts[b - 1] + len(tokens[b - 1]), label) for a, b, label in token_spans]
        yield Draft(sentence.place(), text, raw, sentence.unlabelled_types)


def report_illegal_sequences(
    sentences: Sequence[TaggedTokens], spans: Sequence[Sequence[Span]], problems: Problems, usual: str = "bio"
) -> str:
    """Return the scheme that explains the most spans, and report those that it would spell differently."""
    spellings = [
        (sentence, span, "".join(tag[0] for tag in sentence.tags[span.start : span.end]), touching)
        for sentence, own in zip(sentences, spans, strict=True)
        for span, touching in zip(own, touches_same_type(own), strict=True)
    ]
    shapes = Counter((prefixes, touching) for _, _, prefixes, touching in spellings)

    def misfits(scheme: str) -> int:
        count = sum(n for shape, n in shapes.items() if not _is_legal(*shape, scheme))
        is_lax = scheme in ("iob1", "bieo") and scheme != usual  # these two would excuse the commonest mistakes
        return count * (10 if is_lax else 1)

    is_bmes = any("M" in prefixes for prefixes, _ in shapes)
    scheme = min(("bioes", "bio") if is_bmes else ("bio", "bioes", "iob1", "bieo"), key=misfits)
    illegal = {shape for shape in shapes if not _is_legal(*shape, scheme)}
    places = [
        f"{sentence.place(span.start)}: {' '.join(sentence.tags[span.start : span.end][:12])}"
        for sentence, span, prefixes, touching in spellings
        if (prefixes, touching) in illegal
    ]
    if len(places) >= max(MANY_REPAIRS, MANY_REPAIRS_SHARE * len(spellings)):
        raise ValueError(
            f"{len(places):,} of {len(spellings):,} spans have illegal tag sequences, so the format must be wrong. "
            f"A file keeps to one scheme: BIO, IOB1, BMES, BIOES or BILOU.{first_few(places)}"
        )
    problems.repair("illegal tag sequences", "repaired as conlleval reads them", *places)
    return scheme


def touches_same_type(spans: Sequence[Span]) -> list[bool]:
    """Whether each span directly follows one of its own type: the only place where IOB1 writes a B."""
    pairs = pairwise([Span(-1, -1, ""), *spans])
    return [before.end == span.start and before.label == span.label for before, span in pairs]


def _is_legal(prefixes: str, touching: bool, scheme: str) -> bool:
    length = len(prefixes)
    if scheme == "iob1":
        return prefixes == ("B" if touching else "I") + "I" * (length - 1)
    expected = spans_to_tags([Span(0, length, "")], length, scheme)
    return prefixes.translate(SYNONYMS) == "".join(split_tag(tag)[0] for tag in expected)


def _split_position(token: str) -> tuple[str, int]:
    match = WITH_POSITION.fullmatch(token)
    return (match[1], int(match[2])) if match else (token, -1)


def _have_positions(sentences: Sequence[TaggedTokens]) -> bool:
    """Whether the tokens are Weibo's: a character, then its position in its word."""
    counting = total = 0
    for sentence in sentences:
        positions = [_split_position(token)[1] for token in sentence.tokens]
        if -1 in positions:
            return False
        counting += sum(position in (0, before + 1) for before, position in pairwise([-1, *positions]))
        total += len(positions)
    return counting > 0.9 * total


def find_tokens(tokens: list[str], text: str) -> Sequence[int] | None:
    """Where each token starts, if `text` is the tokens and white space."""
    starts, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return None
        starts.append(start)
        end = start + len(token)
    return None if text[end:].strip() else starts


def join_tokens(tokens: Sequence[str], word_level: bool) -> tuple[str, Sequence[int]]:
    """Chinese words are written without spaces, but two Latin words need one between them."""
    text = "".join(tokens)
    if len(text) == len(tokens) and not word_level:
        return text, range(len(tokens))
    pieces = [
        token + " "
        if (word_level or len(token + following) > 2) and LATIN.match(token[-1]) and LATIN.match(following)
        else token
        for token, following in pairwise([*tokens, ""])
    ]
    return "".join(pieces), list(accumulate(map(len, pieces), initial=0))
