"""Copies of sentences with other names in them, so that a model must learn the contexts and not only the names."""

import random
from collections import defaultdict

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span

from .chatter import joined


def with_swapped_names(examples):
    """Each distinct name of a type is as likely as another, and half of the people's are spliced from two."""
    choose, pools = random.Random(0), defaultdict(list)

    def pool_of(name, kind):
        return pools[kind, min(len(name), 4)]  # short forms have contexts of their own

    for name, kind in sorted({(e.text[start:end], kind) for e in examples for start, end, kind in e.spans}):
        pool_of(name, kind).append(name)

    def another(name, kind):
        first, second = choose.choices(pool_of(name, kind), k=2)
        is_spliced = kind == "PER" and choose.random() < 0.5
        new = first[: len(first) // 2] + second[len(second) // 2 :] if is_spliced else first
        return Example(new, (Span(0, len(new), kind),))

    def swapped(example):
        parts, free = [], 0
        for start, end, kind in example.spans:
            parts += [Example(example.text[free:start]), another(example.text[start:end], kind)]
            free = end
        return joined([*parts, Example(example.text[free:])])

    return [swapped(example) for example in examples if example.spans]
