"""A balanced mix of the open text, and of copies with other names and noise, for a teacher to label."""

import random
from collections.abc import Callable, Iterable, Sequence

from wc_lstm_hf import Tagger
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.tagging.selection import doubts

from .augmenting import Augmenter
from .materials import Materials
from .raw_text import LONGEST, sample

LABELLED_CHARACTERS = 400_000  # of each source are labelled in advance, so that their names can be swapped
# Each source's share. The small ones that resemble users' text get most, mostly as copies.
SHARES = {"written": 22, "cmner": 9, "finre": 6, "aishell": 10, "uner": 1, "open/xquad_ntrex": 3}
SHARES |= {"open/dialog_kdconv": 3, "open/dialog_crosswoz": 1, "open/court_judgements": 5, "open/gov_work_reports": 4}
SHARES |= {"open/laws": 1, "open/taiwan_md": 6, "open/tw_president_news": 5, "open/tw_tainan_news": 5}
SHARES |= {"open/wiki_cmrc2018": 6, "open/wiki_drcd": 3, "open/wiki_dump_parts": 3, "open/wiki_on_this_day": 2}
SHARES |= {"open/wiki_cpp_sentences": 4, "open/wiki_common_voice": 4}
OVERHEAD = 20  # characters added to each text's length, or the shortest would be the most doubtful

Labeller = Callable[[Sequence[str]], Iterable[Iterable[Span]]]


class Mix:
    def __init__(self, texts: dict[str, list[str]], materials: Materials, label: Labeller) -> None:
        self.texts, self.labelled = texts, {}
        for source, passages in texts.items():
            chosen = sample(passages, LABELLED_CHARACTERS)
            self.labelled[source] = list(map(Example, chosen, map(tuple, label(chosen))))
        self.augmenter = Augmenter(materials, (example for each in self.labelled.values() for example in each))

    def draw(self, count: int, choose: random.Random) -> list[str]:
        sources = choose.choices(list(self.texts), [SHARES[source] for source in self.texts], k=count)
        return [self._passage(source, choose) for source in sources]

    def _passage(self, source: str, choose: random.Random) -> str:
        is_small = len(self.labelled[source]) == len(self.texts[source])
        if choose.random() < (0.15 if is_small else 0.65):
            return choose.choice(self.texts[source])
        return self.augmenter.for_the_teacher(choose.choice(self.labelled[source]), choose)[: LONGEST + 20]


def most_doubtful_first(tagger: Tagger, texts: Sequence[str]) -> list[str]:
    """By the tagger's doubt for their length."""
    doubt = {text: each.sum() / (len(text) + OVERHEAD) for text, each in zip(texts, doubts(tagger, texts), strict=True)}
    return sorted(texts, key=doubt.__getitem__, reverse=True)
