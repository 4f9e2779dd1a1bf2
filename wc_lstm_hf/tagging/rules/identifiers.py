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

DASHES, SPACES = "－‐‑–—―−", "\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"
MARKS = {mark: chr(ord(mark) + 0xFEE0) for mark in "@._+/:=&%#~?()[]*'"}  # each with its other forms
MARKS |= {"-": DASHES, " ": SPACES, "·": "・•", "X": "×Ⅹⅹ"}
FOLDING = NARROW | {ord(other): mark for mark, others in MARKS.items() for other in others}
PROVINCE = "[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼滬雲遼魯蘇贛晉陝閩貴粵寧瓊]"
DIGIT, LETTER = "[0-9０-９]", "[A-Za-zＡ-Ｚａ-ｚ]"
# What every identifier holds and most texts do not. It starts with one class, which `re` scans for quickly.
SIGN = re.compile(
    rf"[0-9０-９@＠.．/／{PROVINCE[1:-1]}](?:(?<={DIGIT})(?:[- .．/／·・•()（）{DASHES}{SPACES}]{{0,3}}{DIGIT}){{6}}"
    rf"|(?<=[@＠])|(?<=[.．]){LETTER}{{2}}|(?<=[:：][/／])|(?<={PROVINCE})\s?{LETTER})"
)

GAP = "(?: ?--? ?|  ?)"
# Not part of a longer number, a fraction or a sum. The 1. of a numbered list starts no fraction.
START, END = r"(?<![\d¥￥$])(?<!\b0\.)", r"(?!\d)"
OWN_START, OWN_END = f"{START}(?<![a-z])", r"(?![a-z\d])"  # nor of a code such as SF1384920571162
# Only a phone number is short enough to be an amount. A column of floats leaves .0 after one.
NO_AMOUNT = r"(?!\.(?:[1-9]|\d\d)(?!\d)|%|[美欧日港]?元(?![旦宵月]))"
CHINA = rf"(?:(?:(?:\+|00)?86|\((?:\+|00)?86\)){GAP}?(?:\(0\) ?)?)"
MOBILE = (
    rf"1[3-9]\d(?:{GAP}?\d{{4}}{GAP}?\d{{4}}|[./·]\d{{4}}[./·]\d{{4}}"
    rf"|{GAP}\d{{3}}{GAP}\d{{5}}|\d{GAP}\d{{3}}{GAP}\d{{4}}|\d{GAP}\d{{4}}{GAP}\d{{3}})"
    r"|1 ?[3-9]\d{8} ?\d"  # what `passages` leaves of a space between all digits
)
AREA = r"(?:10|2\d|[3-9]\d\d)"
LANDLINE = rf"(?:{CHINA}?(?:0{AREA}|\(0{AREA}\))|{CHINA}(?:{AREA}|\({AREA}\))){GAP}?[2-9]\d{{2,3}}{GAP}?\d{{4}}"
LOCAL = r"(?!20)[2-8]\d{6,7}"
SERVICE = rf"[48]00(?:{GAP}?\d){{7}}"
ABROAD = rf"(?:(?:\+|00)[1-9]\d{{0,2}}|\(\+[1-9]\d{{0,2}}\))(?:(?:{GAP}|\.| ?\(|\) ?)?\d){{6,13}}"
CALLING = (
    r"[电電][话話]|手[机機]|座[机機]|[传傳]真|致[电電]|[拨撥]打|[热熱][线線]|[联聯][系繫]方式|\btel|(?<!i)phone|fax"
)
BIRTHDAY = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
LONG_NUMBER = (
    rf"\d{{15,19}}|\d{{4}}(?:(?:{GAP}|\.)\d{{4}}){{3}}(?:{GAP}?\d{{1,3}})?"
    rf"|\d{{4}}{GAP}\d{{6}}{GAP}\d{{5}}|\d{{6}}{GAP}\d{{10,13}}"
)
# The cards of UnionPay, Visa, Mastercard, JCB and American Express. Any other needs its checksum.
ISSUED = re.compile(r"62\d{14,17}|(4\d{3}|60\d\d|9558)\d{12}(\d{3})?|(5[1-5]|35)\d{14}|3[47]\d{13}")
SERIAL = r"[a-k][a-z\d]\d{4}|\d{5}[a-k]|[a-z\d]{4}[a-z\d挂学警领港澳掛學領]"  # the first two of electric vehicles
HOST = r"(?:[a-z\d][a-z\d-]{0,62}+\.){1,8}"
MAILBOX = r"(?<!\w)\w[\w.%+'-]{0,63}+"
DISGUISED = r"(?: ?@ ?|#|[(\[]at[)\]])(?:[a-z\d-]{1,63}+[.。]){1,4}(?:com|cn|net)\b"
ENDINGS = (
    "com|cn|net|org|edu|gov|io|co|cc|me|tv|ly|top|xyz|vip|shop|site|club|link|tech|online|info|biz|app|ai"
    "|hk|tw|mo|jp|kr|sg|uk|de|fr|ru|be|COM|CN"
)
TELLING_HOST = rf"(?:www\.{HOST}[a-z]{{2,24}}|{HOST}(?-i:{ENDINGS}))"
# Chinese belongs to an address only where more of the address follows.
PATH_PART = r"\([\w\-.~%]{1,100}\)|(?<=[/=])[一-鿿]{1,30}+(?=/|[?&]\w{1,50}=)"
PATH = rf"(?:(?:[\w\-.~:/?#@!$&*+,;=%]|\[]|{PATH_PART}){{0,2000}}(?:[\w/=#&%~+-]|{PATH_PART}))"
AFTER_HOST = rf"(?![a-z\d@])(?::\d{{2,5}})?(?:/{PATH}?|[?#]\w{PATH})?"


def _after(words: str, number: str) -> str:
    """A number of no telling shape, which the words before it name."""
    return rf"(?:{words})[号號码碼]{{0,2}}[是为為:.( ]{{0,3}}(?P<named>{number}){OWN_END}"


def _digits(text: str) -> str:
    return re.sub(r"[^\dX]", "", text.upper())


def _phone(text: str) -> float:
    import phonenumbers

    try:
        number = phonenumbers.parse(text.replace("·", " "), "CN")
    except phonenumbers.NumberParseException:
        return 0
    if phonenumbers.is_valid_number(number):
        return SURE
    is_plain = text.isdecimal() and text[0] != "1"  # as likely to be the number of an order
    return DOUBTFUL if not is_plain and phonenumbers.is_possible_number(number) else 0


def _id_card(text: str) -> float:
    from stdnum.cn.ric import calc_check_digit

    if not re.fullmatch(rf"[1-8]\d{{5}}(19|20){BIRTHDAY}\d{{3}}.?", number := _digits(text)):
        return 0
    return SURE if len(number) == 18 and calc_check_digit(number) == number[-1] else DOUBTFUL


def _bank_card(text: str) -> float:
    from stdnum import luhn

    number = _digits(text)
    if ISSUED.fullmatch(number):
        return SURE if luhn.is_valid(number) else DOUBTFUL
    return SURE if len(number) in (16, 19) and re.match("[4-69]|2[2-7]", number) and luhn.is_valid(number) else 0


def _plate(text: str) -> float:
    digits = sum(map(str.isdecimal, text))
    return SURE if digits >= 3 else DOUBTFUL if digits == 2 and text.isupper() else 0  # unlike 新Mate40


# Each has a function that scores it. 0 is no match, unless the text around it has `named` it.
SHAPES: list[tuple[str, str, Callable[[str], float]]] = [
    ("PHONE", rf"{START}(?:{CHINA}|0)?(?:{MOBILE}){END}{NO_AMOUNT}", _phone),
    ("PHONE", rf"{OWN_START}(?:{LANDLINE}|{SERVICE}){OWN_END}{NO_AMOUNT}", _phone),
    ("PHONE", rf"{OWN_START}{ABROAD}{END}{NO_AMOUNT}", _phone),
    ("PHONE", _after(CALLING, r"\d(?:[ .-]?\d){6,11}") + NO_AMOUNT, _phone),
    ("PHONE", rf"\((?=\d{{8}})(?P<named>{LOCAL})\)", _phone),  # which follows a name
    ("PHONE", rf"0{AREA}[-) ]{{1,2}}{LOCAL}[/、或](?P<named>{LOCAL}(?:[/、或]{LOCAL}){{0,5}}){END}", _phone),
    ("EMAIL", rf"{MAILBOX}@{HOST}[a-z]{{2,24}}", lambda _: SURE),
    ("EMAIL", MAILBOX + DISGUISED, lambda _: DOUBTFUL),
    ("URL", rf"(?:https?|ftp)://(?:[\w.:%-]{{1,100}}+@)?[\w.-]{{0,255}}[a-z\d]{AFTER_HOST}", lambda _: SURE),
    ("URL", rf"(?<![\w@-])(?<![a-z\d]\.){TELLING_HOST}{AFTER_HOST}", lambda _: SURE),
    ("ID_CARD", rf"{START}[1-8](?:{GAP}?\d){{16}}{GAP}?(?:\d{END}|[x*])", _id_card),
    ("ID_CARD", rf"{OWN_START}[1-6][1-7]\d{{4}}{BIRTHDAY}\d{{3}}{OWN_END}", lambda _: DOUBTFUL),  # old: no checksum
    ("ID_CARD", _after("身份[证證]|[证證]件", r"\d(?:[ -]?\d){13,17}[ -]?[\dx]"), _id_card),
    ("BANK_CARD", rf"{OWN_START}(?:{LONG_NUMBER}){OWN_END}", _bank_card),
    ("BANK_CARD", _after("卡|[账帳賬][户戶号號]", rf"\d{{12,23}}|{LONG_NUMBER}"), _bank_card),
    ("PLATE", rf"{PROVINCE} ?[a-z] ?[·.-]? ?(?:{SERIAL}){OWN_END}", _plate),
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
            score = judge(text[start:end]) or (DOUBTFUL if match.lastgroup else 0)
            if score < SURE:  # the last group of digits may belong to what follows
                shorter = (cut for cut in range(end - 1, start + 6, -1) if text[cut] == " " and text[cut - 1].isdigit())
                end, score = next(((cut, SURE) for cut in shorter if judge(text[start:cut]) == SURE), (end, score))
            if score:
                yield start, end, label, score
            position = end if score else start + 1
