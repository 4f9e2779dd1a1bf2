"""Laughter, links, emoticons and mentions for edited text. A model that has never seen them takes them for names."""

import random
import string

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span

SOUNDS = "哈哈哈哈呵嘿嘻啊呜嗯哦哇啦吼哼唉咩喵呀嗷"
EMOTICONS = "哈哈 嘻嘻 呵呵 偷笑 泪 爱你 心 鼓掌 害羞 可怜 抓狂 赞 月亮 蛋糕 兔子 熊猫 晕 汗 酷 good"
REMARKS = "我去 天哪 么么哒 亲们 妈呀 楼主 小编 求关注 转发 回复 沙发 拜拜 加油 给力 无语"
ENGLISH = "the a you is and to of my love good day new so what happy life style with this time thank best"


def noise(choose):
    letters = "".join(choose.choices(string.ascii_letters + string.digits, k=choose.randint(5, 9)))
    kinds = {
        choose.choice(SOUNDS) * choose.choice([2, 2, 3, 3, 4, 5, 6, 9]) + choose.choice(["", "", "，", "~", "！"]): 5,
        f"[{choose.choice(EMOTICONS.split())}]" * choose.randint(1, 2): 2,
        choose.choice(REMARKS.split()) + choose.choice(["", "，", "！"]): 2,
        f"http://{choose.choice(['t.cn', 'example.com', 'url.cn', 'www.example.org/a'])}/{letters}": 2,
        choose.choice(["", " "]).join(choose.choices(ENGLISH.split(), k=choose.randint(1, 7))): 1,
    }
    return Example(choose.choices(list(kinds), list(kinds.values()))[0])


def mention(choose, names):
    before, (name, kind) = choose.choice(["@", "//@", "回复@"]), choose.choice(names)
    return Example(before + name + choose.choice("：: "), (Span(len(before), len(before) + len(name), kind),))


def joined(parts):
    text, spans = "", []
    for part in parts:
        spans += [Span(start + len(text), end + len(text), kind) for start, end, kind in part.spans]
        text += part.text
    return Example(text, tuple(spans))


def with_chatter(examples, count):
    """`count` of the short `examples`, each between pieces of chatter."""
    choose = random.Random(0)
    names = sorted({(e.text[start:end], kind) for e in examples for start, end, kind in e.spans if kind != "LOC"})
    names = [pair for pair in names if 2 <= len(pair[0]) <= 6]

    def chatter():
        return [mention(choose, names) if choose.random() < 0.2 else noise(choose) for _ in range(choose.randint(0, 2))]

    def unstopped(example):
        text = example.text.rstrip("。") if choose.random() < 0.5 else example.text
        return Example(text, tuple(span for span in example.spans if span.end <= len(text)))

    short = [example for example in examples if len(example.text) <= 30]
    return [joined([*chatter(), unstopped(example), *chatter()]) for example in choose.sample(short, count)]
