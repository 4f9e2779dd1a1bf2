"""Texts with placeholders for their names and identifiers. A needless placeholder costs less than a name left in."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..models.folding import INVISIBLE, default_folding, to_codes
from ..models.lexicon import MAX_WORD_LENGTH, Lexicon
from ..models.schemes import Span, outer_first
from ..models.vocabulary import bounds_of
from .decoding import Decoding, ScoredSpans
from .rules.matching import cuts_a_word

PERSON = "PER"
# Chosen on dev. A character is hidden if its probability of lying in an entity of the chosen types reaches THRESHOLD,
# and also SHARE of the highest in its run of such characters, as the words beside a name are always a little likely.
THRESHOLD, SHARE, LIKELY = 0.01, 0.2, 0.5
COMPULSION = 1e4  # in log-odds. Finite, so that a path is left whatever the rules forbid

LAYOUT = re.compile(rf"[ {INVISIBLE}]")  # in folded text
PARTS = re.compile("[·•・.．‧ ]")
DOUBLE_SURNAME = re.compile("欧阳|司马|上官|诸葛|东方|夏侯|皇甫|尉迟|公孙|慕容|司徒|令狐|宇文|长孙|申屠|端木|南宫")
TITLE = re.compile(
    "某|先生|女士|小姐|太太|夫人|同学|同志|老师|教授|博士|师傅|医生|大夫|护士|律师|法官|警官|经理|老板|主任|会计|教练"
    "|[院校局处科部厂店队]长|书记|阿姨|大[爷妈娘叔哥姐]|爷爷|奶奶|婆婆|[总工哥姐叔姨婶氏]"
)
COUNTRY_CODE = re.compile(r"^((00)?86|0)(?=1\d{10}$)")
PLACEHOLDER = re.compile(r"\[[^][\s]{1,100}_\d{1,9}\]")


class Name(NamedTuple):
    """What a placeholder stands for. Of mentions that overlap, the greatest name gives theirs."""

    is_likely: bool
    length: int
    type: str
    key: str


class Mention(NamedTuple):
    start: int
    end: int
    name: Name


def generous_spans(types: Collection[str], threshold: float, decoding: Decoding) -> list[ScoredSpans]:
    """What is to be hidden. It may take a character beside a name, so the likeliest spans inside it come too."""
    results = []
    for wide, best in zip(decoding.best(_favouring(types, threshold, decoding)), decoding.best(), strict=True):
        if wide != best:
            hidden = {at for start, end, label in wide if label in types for at in range(start, end)}
            wide |= {span: score for span, score in best.items() if hidden.issuperset(range(span.start, span.end))}
            wide = {span: wide[span] for span in sorted(wide, key=outer_first)}
        results.append(wide)
    return results


def _favouring(types: Collection[str], threshold: float, decoding: Decoding) -> np.ndarray:
    """A bonus [tokens, states] that puts the tokens that are to be hidden, and no others, in entities of `types`."""
    labels = np.array([*decoding.states.types, ""])[decoding.states.type_ids]
    is_chosen = np.array([label in types for label in labels.tolist()])
    is_name = np.array([label in (PERSON, "LOC", "ORG") for label in labels.tolist()])
    chosen, name = decoding.probabilities(is_chosen, is_chosen & is_name)
    threshold = min(threshold, 1 - 1e-6)  # or rounding errors would decide what is certain
    reaches = chosen >= threshold
    is_first = np.append(True, reaches[1:] != reaches[:-1])
    is_first[decoding.lattice.bounds[:-1]] = True

    def highest_in_run(values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, np.flatnonzero(is_first))[is_first.cumsum() - 1]

    # The model is a little unsure of any long code. What it gives to a name with digits counts only if it is likely.
    codes = default_folding(digits=False).table[to_codes("".join(decoding.texts))[decoding.lattice.starts]]
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    least = np.maximum(threshold, SHARE * highest_in_run(chosen)) + highest_in_run(name * is_digit)
    return np.outer(np.where(reaches & (chosen >= np.minimum(least, LIKELY)), COMPULSION, -COMPULSION), is_chosen)


def find_mentions(
    records: Sequence[Sequence[str]], found: Sequence[ScoredSpans], types: Collection[str]
) -> list[list[Mention]]:
    """For each text, in order and apart: the `types` that were `found` there, and all that its record names."""

    def blanked(placeholder: re.Match[str]) -> str:  # so that redacting again leaves it
        return " " * len(placeholder[0]) if placeholder[0][1:].rpartition("_")[0] in types else placeholder[0]

    texts = [PLACEHOLDER.sub(blanked, text) for record in records for text in record]
    folded = default_folding(digits=False).fold_all(texts)
    mentions: list[list[Mention]] = []
    known: list[dict[str, Name]] = []  # the names of each record
    for record in records:
        own = slice(len(mentions), len(mentions) + len(record))
        spelt = [
            [
                (span, word, score)
                for span, score in spans.items()
                if span.label in types and not (word := text[span.start : span.end]).isspace()
            ]
            for text, spans in zip(folded[own], found[own], strict=True)
        ]
        names = _names([each for spans in spelt for each in spans])
        known.append(names)
        mentions += [[Mention(*span[:2], names[LAYOUT.sub("", word)]) for span, word, _ in spans] for spans in spelt]
    owners = [number for number, record in enumerate(records) for _ in record]
    for index, start, end, word in _occurrences(folded, owners, known):
        if len(word) > 1 or _is_addressed(folded[index], start):
            mentions[index].append(Mention(start, end, known[owners[index]][word]))
    return [_merged(each) if len(each) > 1 else each for each in mentions]


def replaced(records: Sequence[Sequence[str]], mentions: Sequence[list[Mention]]) -> Iterator[list[str]]:
    """The texts of each record, which share one numbering of their placeholders."""
    remaining = iter(mentions)
    for record in records:
        taken, texts = set(PLACEHOLDER.findall("".join(record))), []
        counts: dict[str, int] = {}
        placeholders: dict[tuple[str, str], str] = {}
        for text, own in zip(record, islice(remaining, len(record)), strict=True):
            pieces: list[str] = []
            position = 0
            for start, end, (_, _, label, key) in own:
                while (label, key) not in placeholders:
                    counts[label] = counts.get(label, 0) + 1
                    if (placeholder := f"[{label}_{counts[label]}]") not in taken:
                        placeholders[label, key] = placeholder
                pieces += text[position:start], placeholders[label, key]
                position = end
            texts.append("".join(pieces) + text[position:])
        yield texts


def _names(found: Sequence[tuple[Span, str, float]]) -> dict[str, Name]:
    """What each word that was found stands for, and each short form of a person's name."""
    names: dict[str, Name] = {}
    wholes: dict[str, set[str]] = {}
    for (_, _, label), spelling, score in found:
        word = LAYOUT.sub("", spelling)
        name = Name(score >= LIKELY, len(word), label, _key(word, label))
        names[word] = max(name, names.get(word, name))
        for form in _short_forms(spelling) if label == PERSON else ():
            wholes.setdefault(form, set()).add(word)
    for form, (whole, *others) in wholes.items():
        # A given name stands for the one person who has it. A surname may be a relative's.
        if len(form) > 1 and not others and names[whole].is_likely:
            names[form] = names[whole]
        else:
            names.setdefault(form, Name(False, len(form), PERSON, form))
    return names


def _key(word: str, label: str) -> str:
    """The same for each way to write one number."""
    if label not in ("PHONE", "ID_CARD", "BANK_CARD", "PLATE"):
        return word
    return COUNTRY_CODE.sub("", re.sub(r"\W", "", word))


def _short_forms(name: str) -> list[str]:
    """The surname and the given name, or the parts of a foreign one."""
    if len(parts := PARTS.split(name)) > 1 and max(map(len, parts)) > 1:
        return [LAYOUT.sub("", part) for part in parts if len(part) > 1]
    name = LAYOUT.sub("", name)
    if name.isascii() or not 2 <= len(name) <= 4:
        return []
    if name[0] in "小老阿":
        return [name[1:]]
    if len(name) == 4 or DOUBLE_SURNAME.match(name):
        return [part for part in (name[:2], name[2:]) if len(part) == 2 and "某" not in part]
    return [name[0], name[1:]] if len(name) == 3 and "某" not in name else [name[0]]


def _is_addressed(text: str, at: int) -> bool:
    """Whether a name of one character is used as one here, as in 王先生 and 小王, and not in 王国."""
    return bool(TITLE.match(text, at + 1)) or (at > 0 and text[at - 1] in "小老阿姓")


def _occurrences(
    folded: Sequence[str], owners: Sequence[int], known: Sequence[Collection[str]]
) -> Iterator[tuple[int, int, int, str]]:
    """The text, start and end of each word that the text's owner knows, also where layout parts it."""
    if not (listed := list({word for words in known for word in words if 0 < len(word) <= MAX_WORD_LENGTH})):
        return
    joined, bounds = "".join(folded), bounds_of(folded)
    codes = to_codes(joined)
    kept = np.delete(np.arange(len(codes)), [match.start() for match in LAYOUT.finditer(joined)])
    found = Lexicon("\n".join([*listed, ""])).find(codes[kept], kept.searchsorted(bounds))
    found[:, 0], found[:, 1] = kept[found[:, 0]], kept[found[:, 1] - 1] + 1
    indices, numbers = bounds.searchsorted(found[:, 0], "right") - 1, {word: at for at, word in enumerate(listed)}
    pairs = [numbers[word] * len(known) + at for at, words in enumerate(known) for word in words if word in numbers]
    is_known = np.isin(found[:, 2] * len(known) + np.take(owners, indices), pairs)  # most are another record's
    is_wanted = is_known & ~cuts_a_word(found[:, :2], codes, bounds)
    found, indices = found[is_wanted], indices[is_wanted]
    found[:, :2] -= bounds[indices, None]
    for index, (start, end, number) in zip(indices.tolist(), found.tolist(), strict=True):
        yield index, start, end, listed[number]


def _merged(mentions: list[Mention]) -> list[Mention]:
    merged: list[Mention] = []
    for mention in sorted(set(mentions)):
        if merged and mention.start < (last := merged[-1]).end:
            merged[-1] = Mention(last.start, max(last.end, mention.end), max(last.name, mention.name))
        else:
            merged.append(mention)
    return merged
