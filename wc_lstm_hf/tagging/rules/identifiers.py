"""Phone numbers, addresses on the net, ID numbers, bank cards and licence plates, found by their shapes.

Every repetition is bounded or starts only where its run does, so time is linear. The libraries that check a number are
imported when the first one turns up.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from ...corpora.example import Example
from .matching import MATCH, NO_MATCHES
from .patterns import NARROW

logger = logging.getLogger(__name__)

IDENTIFIERS = ("PHONE", "EMAIL", "URL", "ID_CARD", "BANK_CARD", "PLATE")
SURE, DOUBTFUL = 1.0, 0.5  # doubtful: the shape is right, but no checksum or numbering plan confirms it

MARKS = dict(zip("＠．＿＋／：＝＆％＃～？（）－‐‑–—−\u3000\xa0・•", "@._+/:=&%#~?()------  ··", strict=True))
FOLDING = NARROW | str.maketrans(MARKS)
PROVINCE = "[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼滬雲遼魯蘇贛晉陝閩貴粵寧瓊]"
DIGIT, LETTER = "[0-9０-９]", "[A-Za-zＡ-Ｚａ-ｚ]"
# What every identifier holds and most texts do not. It starts with one class, which `re` scans for quickly.
SIGN = re.compile(
    rf"[0-9０-９@＠.．/／{PROVINCE[1:-1]}](?:(?<={DIGIT})(?:[- .)（）(－‐‑–—−\u3000\xa0．]{{0,3}}{DIGIT}){{6}}"
    rf"|(?<=[@＠])|(?<=[.．]){LETTER}{{2}}|(?<=[:：][/／])|(?<={PROVINCE})\s?{LETTER})"
)

GAP = "(?: ?- ?|  ?)"
# Not part of a longer number, a fraction or a sum. The 1. of a numbered list starts no fraction.
START, END = r"(?<![\d¥￥$])(?<!\b0\.)", r"(?!\d|\.\d{1,2}(?!\d)|%|[美欧日港]?元)"
OWN_START, OWN_END = f"{START}(?<![a-z])", f"{END}(?![a-z])"  # nor of a code such as SF1384920571162
CHINA = rf"(?:(?:(?:\+|00)?86|\((?:\+|00)?86\)){GAP}?)"
MOBILE = (
    rf"1[3-9]\d(?:{GAP}?\d{{4}}{GAP}?\d{{4}}|\.\d{{4}}\.\d{{4}}"
    rf"|{GAP}\d{{3}}{GAP}\d{{5}}|\d{GAP}\d{{3}}{GAP}\d{{4}}|\d{GAP}\d{{4}}{GAP}\d{{3}})"
    r"|1 ?[3-9]\d{8} ?\d"  # what `passages` leaves of a space between all digits
)
AREA = r"(?:10|2\d|[3-9]\d\d)"
LANDLINE = rf"(?:{CHINA}?(?:0{AREA}|\(0{AREA}\))|{CHINA}(?:{AREA}|\({AREA}\))){GAP}?[2-9]\d{{2,3}}{GAP}?\d{{4}}"
SERVICE = rf"[48]00(?:{GAP}?\d){{7}}"
ABROAD = rf"(?:(?:\+|00)[1-9]\d{{0,2}}|\(\+[1-9]\d{{0,2}}\))(?:(?:{GAP}|\.| ?\(|\) ?)?\d){{6,13}}"
CALLING = "[电電][话話]|手[机機]|座[机機]|[传傳]真|致[电電]|[拨撥]打|tel|phone|fax"
BIRTHDAY = rf"\d\d{GAP}?(?:0[1-9]|1[0-2]){GAP}?(?:0[1-9]|[12]\d|3[01])"
LONG_NUMBER = (
    rf"\d{{15,19}}|\d{{4}}(?:{GAP}\d{{4}}){{3}}(?:{GAP}?\d{{1,3}})?"
    rf"|\d{{4}}{GAP}\d{{6}}{GAP}\d{{5}}|\d{{6}}{GAP}\d{{10,13}}"
)
# The cards of UnionPay, Visa, Mastercard, JCB and American Express. Any other needs its checksum.
ISSUED = re.compile(r"62\d{14,17}|4\d{15}(\d{3})?|(5[1-5]|35)\d{14}|3[47]\d{13}")
SERIAL = r"[a-k][a-z\d]\d{4}|\d{5}[a-k]|[a-z\d]{4}[a-z\d挂学警港澳掛學]"  # the first two of electric vehicles
HOST = r"(?:[a-z\d][a-z\d-]{0,62}+\.){1,8}"
ENDINGS = "com|cn|net|org|edu|gov|io|co|cc|me|tv|top|xyz|vip|shop|site|info|biz|app|ai|hk|tw|mo|jp|kr|sg|uk"
PATH = r"(?:(?:[\w\-.~:/?#@!$&*+,;=%]|\([\w\-.~%]{1,100}\)){0,2000}(?:[\w/=#&%~+-]|\([\w\-.~%]{1,100}\)))"
AFTER_HOST = rf"(?![a-z\d@])(?::\d{{2,5}})?(?:/{PATH}?|[?#]\w{PATH})?"


def _after(words: str, number: str) -> str:
    """A number of no telling shape, which the words before it name."""
    return rf"(?:{words})[号號码碼]{{0,2}}[是为為:( ]{{0,3}}(?P<named>{number}){OWN_END}"


def _digits(text: str) -> str:
    return re.sub(r"[^\dX]", "", text.upper())


def _phone(text: str) -> float:
    import phonenumbers

    try:
        number = phonenumbers.parse(text, "CN")
    except phonenumbers.NumberParseException:
        return 0
    if phonenumbers.is_valid_number(number):
        return SURE
    is_plain = text.isdecimal() and text[0] != "1"  # as likely to be the number of an order
    return DOUBTFUL if not is_plain and phonenumbers.is_possible_number(number) else 0


def _id_card(text: str) -> float:
    from stdnum.cn.ric import calc_check_digit

    number = _digits(text)
    return SURE if len(number) == 18 and calc_check_digit(number) == number[-1] else DOUBTFUL


def _bank_card(text: str) -> float:
    from stdnum import luhn

    number = _digits(text)
    if ISSUED.fullmatch(number):
        return SURE if luhn.is_valid(number) else DOUBTFUL
    return SURE if len(number) in (16, 19) and re.match("[4-69]|2[2-7]", number) and luhn.is_valid(number) else 0


def _plate(text: str) -> float:
    return SURE if len(_digits(text).replace("X", "")) >= 3 else 0  # unlike 新Mate40


# Each has a score, or a function that gives one. 0 is no match.
SHAPES: list[tuple[str, str, float | Callable[[str], float]]] = [
    ("PHONE", rf"{START}{CHINA}?(?:{MOBILE}){END}|{OWN_START}(?:{LANDLINE}|{SERVICE}){OWN_END}", _phone),
    ("PHONE", rf"{OWN_START}{ABROAD}{END}", _phone),
    ("PHONE", _after(CALLING, r"\d(?:[ -]?\d){6,11}"), DOUBTFUL),
    ("PHONE", r"\((?P<named>(?!20)[2-8]\d{7})\)", DOUBTFUL),  # a local number, which follows a name
    ("EMAIL", rf"(?<!\w)\w[\w.%+-]{{0,63}}+@{HOST}[a-z]{{2,24}}", SURE),
    ("URL", rf"(?:https?|ftp)://(?:[\w.:%-]{{1,100}}+@)?[\w.-]{{0,255}}[a-z\d]{AFTER_HOST}", SURE),
    ("URL", rf"(?<![\w@-])(?<![a-z\d]\.)(?:www\.{HOST}[a-z]{{2,24}}|{HOST}(?-i:{ENDINGS})){AFTER_HOST}", SURE),
    ("ID_CARD", rf"{START}[1-8]\d{{5}}{GAP}?(?:19|20){BIRTHDAY}{GAP}?\d{{3}}[\dx]{END}", _id_card),
    ("ID_CARD", rf"{OWN_START}[1-6][1-7]\d{{4}}{BIRTHDAY}\d{{3}}{OWN_END}", DOUBTFUL),  # the old ones have no checksum
    ("ID_CARD", _after("身份[证證]|[证證]件", r"\d(?:[ -]?\d){13,17}[ -]?[\dx]"), _id_card),
    ("BANK_CARD", rf"{OWN_START}(?:{LONG_NUMBER}){OWN_END}", _bank_card),
    ("BANK_CARD", _after("卡|[账帳賬][户戶号號]", LONG_NUMBER), DOUBTFUL),
    ("PLATE", rf"{PROVINCE} ?[a-z][ ·.-]?(?:{SERIAL})(?![a-z\d])", _plate),
]


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(shape, re.ASCII | re.IGNORECASE)


def find_identifiers(texts: Sequence[str], types: Collection[str] = IDENTIFIERS) -> np.ndarray:
    """A `Matcher`. Of matches of the same characters, the surest comes first."""
    found, offset = [], 0
    for text in texts:
        if SIGN.search(text):
            for start, end, label, score in _matches(text.translate(FOLDING), types):
                found.append((offset + start, offset + end, label, "force", 0, score))
        offset += len(text)
    return np.array(sorted(found, key=lambda match: -match[-1]), MATCH) if found else NO_MATCHES


def uncontested(types: Collection[str], examples: Iterable[Example]) -> list[str]:
    """Those of the `types` that a corpus leaves to the patterns, which would overrule what it teaches of the others."""
    balance, taught = Counter[str](), set[str]()
    for example in examples if types else ():
        taught.update(span.label.upper() for span in example.spans)
        for start, end, label, *_ in find_identifiers([example.text], types).tolist():
            balance[label] += 1 if any(span.start < end and start < span.end for span in example.spans) else -1
    if contested := [label for label in types if label in taught or balance[label] > 0]:
        logger.info(f"The data labels {', '.join(contested)} its own way: the model takes over from the patterns.")
    return [label for label in types if label not in contested]


def _matches(text: str, types: Collection[str]) -> Iterator[tuple[int, int, str, float]]:
    for label, shape, judge in SHAPES:
        position = 0
        while label in types and (match := _compiled(shape).search(text, position)):
            start, end = match.span(match.lastgroup or 0)
            score = judge(text[start:end]) if callable(judge) else judge
            if callable(judge) and score < SURE:  # the last group of digits may belong to what follows
                shorter = (cut for cut in range(end - 1, start + 6, -1) if text[cut] == " " and text[cut - 1].isdigit())
                end, score = next(((cut, SURE) for cut in shorter if judge(text[start:cut]) == SURE), (end, score))
            if score:
                yield start, end, label, score
            position = end if score else start + 1
