"""Copies of texts with other names, other words and noise, so that a model learns contexts and not only names."""

import random
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span

from .materials import Materials

SOUNDS = "哈哈哈哈呵嘿嘻啊呜嗯哦哇啦吼哼唉咩喵呀嗷"
EMOTICONS = "哈哈 嘻嘻 呵呵 偷笑 泪 爱你 心 鼓掌 害羞 可怜 抓狂 赞 月亮 蛋糕 兔子 熊猫 晕 汗 酷 good"
REMARKS = "我去 天哪 么么哒 亲们 妈呀 楼主 小编 求关注 转发 回复 沙发 拜拜 加油 给力 无语"
ENGLISH = "the a you is and to of my love good day new so what happy life style with this time thank best"
UNKNOWN_SYMBOLS = range(0xF0000, 0xFFFFE)  # so many that they stay unknown to the model, as most emoji are
PUNCTUATION = re.compile("[，。、；：！？,;!?“”「」《》（）]")
CLAUSE_END = re.compile("[，。；！？,;]")
HALF_WIDTH = str.maketrans("，。；：！？（）“”", ',.;:!?()""')


def joined(parts: Iterable[Example]) -> Example:
    text, spans = "", []
    for part in parts:
        spans += [Span(start + len(text), end + len(text), kind) for start, end, kind in part.spans]
        text += part.text
    return Example(text, tuple(spans))


def entity(name: str, kind: str) -> Example:
    return Example(name, (Span(0, len(name), kind),))


def parts_of(example: Example) -> list[Example]:
    """Its entities and the text between them, by turns."""
    parts, free = [], 0
    for start, end, kind in example.spans:
        parts += [Example(example.text[free:start]), entity(example.text[start:end], kind)]
        free = end
    return [*parts, Example(example.text[free:])]


def noise(choose: random.Random) -> Example:
    """A model that has never seen laughter, links and emoticons takes them for names."""
    letters = "".join(choose.choices(string.ascii_letters + string.digits, k=choose.randint(5, 9)))
    kinds = {
        choose.choice(SOUNDS) * choose.choice([2, 2, 3, 3, 4, 5, 6, 9]) + choose.choice(["", "", "，", "~", "！"]): 5,
        f"[{choose.choice(EMOTICONS.split())}]" * choose.randint(1, 2): 2,
        choose.choice(REMARKS.split()) + choose.choice(["", "，", "！"]): 2,
        f"http://{choose.choice(['t.cn', 'example.com', 'url.cn', 'www.example.org/a'])}/{letters} ": 2,
        choose.choice(["", " "]).join(choose.choices(ENGLISH.split(), k=choose.randint(1, 7))) + " ": 1,
    }
    return Example(choose.choices(list(kinds), list(kinds.values()))[0])


def symbols(choose: random.Random) -> Example:
    return Example("".join(map(chr, choose.sample(UNKNOWN_SYMBOLS, choose.choice([0, 0, 0, 1, 1, 2])))))


class Augmenter:
    def __init__(self, materials: Materials, examples: Iterable[Example]) -> None:
        """Names come from the lists in `materials`, and from `examples`."""
        self.listed: dict[str, list[list[str]]] = materials.read("names")
        self.seen = defaultdict(list)
        for name, kind in sorted({(e.text[start:end], kind) for e in examples for start, end, kind in e.spans}):
            self.seen[kind, min(len(name), 4)].append(name)  # short forms have contexts of their own
        words, rows, by_row = materials.read("words"), materials.features["spacy_rows"], defaultdict(list)
        for index in np.flatnonzero(rows >= 0).tolist():
            by_row[rows[index]].append(words[index])
        self.similar = {word: group for group in by_row.values() for word in group}  # they share a vector in spaCy

    def _name_like(self, name: str, kind: str, choose: random.Random, listed_share: float) -> str:
        is_listed = kind in self.listed and len(name) > 1 and choose.random() < listed_share
        pool = choose.choice(self.listed[kind]) if is_listed else self.seen[kind, min(len(name), 4)] or [name]
        first, second = choose.choices(pool, k=2)
        is_spliced = kind == "PER" and choose.random() < 0.3
        return first[: len(first) // 2] + second[len(second) // 2 :] if is_spliced else first

    def _with_other_names(self, example: Example, choose: random.Random, listed_share: float) -> Example:
        return joined(
            entity(self._name_like(part.text, part.spans[0].label, choose, listed_share), part.spans[0].label)
            if part.spans and choose.random() < 0.6
            else part
            for part in parts_of(example)
        )

    def _with_noise(self, example: Example, choose: random.Random) -> Example:
        draw = choose.random()
        if draw < 0.15:  # as in speech, queries and headlines
            gap = choose.choice(["", "", " "])
            return joined(p if p.spans else Example(PUNCTUATION.sub(gap, p.text)) for p in parts_of(example))
        if draw < 0.25:
            return joined([*(noise(choose) for _ in range(choose.randint(0, 1))), example, noise(choose)])
        if draw < 0.32:
            return Example(example.text.translate(HALF_WIDTH), example.spans)
        if draw < 0.35:
            return joined(each for part in parts_of(example) for each in (part, symbols(choose)))
        return example

    def keeping_labels(self, example: Example, choose: random.Random) -> Example:
        copy = self._with_noise(self._with_other_names(example, choose, 0.15), choose)
        return copy if copy.text.strip() else example

    def for_the_teacher(self, example: Example, choose: random.Random) -> str:
        """Freer changes, after which only the teacher can say what the labels are."""
        import rjieba

        draw = choose.random()
        if draw < 0.02 and example.spans:
            return self._list_of_names(example.spans, choose)
        if draw < 0.7:
            example = self._with_other_names(example, choose, 0.45)
        text = self._with_noise(example, choose).text
        if draw > 0.45:
            words = rjieba.cut(text)
            text = "".join(choose.choice(self.similar.get(w, [w])) if choose.random() < 0.3 else w for w in words)
        if choose.random() < 0.12:
            text = choose.choice(CLAUSE_END.split(text))
        return text.strip() or example.text

    def _list_of_names(self, spans: Sequence[Span], choose: random.Random) -> str:
        kind = choose.choice(spans).label
        names = [self._name_like("名" * choose.randint(2, 4), kind, choose, 0.45) for _ in range(choose.randint(1, 6))]
        return choose.choice("  、，/").join(names)
