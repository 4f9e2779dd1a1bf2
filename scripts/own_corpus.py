"""The project's model-labelled corpus, which follows docs/entity-types.md.

A file labels/*.tsv has a line for each passage of the raw text: a hash of the passage, its domain, and its spans.
A file labels/written/*.txt holds model-written sentences, with their entities marked as {{TYPE:name}}.
"""

import hashlib
import random
import re
from functools import cache
from pathlib import Path

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import Span

from .open_corpora import corpus_texts
from .raw_text import passages, reserved_blocks, sources

LABELS = Path(__file__).parent / "labels"
NAME_TYPES = ("PER", "LOC", "ORG")  # all that the public corpora share with ours
TYPES = (*NAME_TYPES, "PRODUCT", "WORK", "EVENT", "TIME", "MONEY", "PERCENT")
BUSINESS = re.compile("公司|股|市场|企业|银行|集团|营收|融资|销量|品牌")
# How many of the 500 dev passages each source gives. Test takes twice as many.
DOMAINS = {
    "news": {
        "unlicensed/news_crud_2023": 55,
        "unlicensed/news_xinwen_lianbo": 30,
        "unlicensed/news_headlines": 25,
        "unlicensed/news_events": 15,
        "open/tw_tainan_news": 10,
    },
    "business": {"unlicensed/news_crud_2023": 45, "unlicensed/news_events": 35},
    "social": {"unlicensed/weibo": 65, "open/dialog_kdconv": 10, "open/dialog_crosswoz": 10},
    "law": {"open/court_judgements": 45, "open/laws": 15},
    "science": {"unlicensed/science_abstracts": 35, "unlicensed/patent_text": 10},
    "queries": {"unlicensed/queries_ecom_video": 50},
    "encyclopedia": {"open/wiki_cmrc2018": 15, "open/wiki_cpp_sentences": 20, "open/wiki_drcd": 10},
}


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@cache
def held_out_passages(data: Path, split: str) -> dict[str, str]:
    """The passages of "dev" or "test", each with its domain. Dev draws on every third block, and test on the rest."""
    chosen: dict[str, str] = {}
    for domain, counts in DOMAINS.items():
        for source, count in counts.items():
            blocks = [
                block for n, block in enumerate(reserved_blocks(data, source)) if (n % 3 == 0) == (split == "dev")
            ]
            taken = {*chosen, *(held_out_passages(data, "dev") if split == "test" else ())}
            texts = sorted({text for block in blocks for text in block if len(text) >= 4} - taken)
            texts = [text for text in texts if domain != "business" or BUSINESS.search(text)]
            chosen |= dict.fromkeys(random.Random(0).sample(texts, count * (1 if split == "dev" else 2)), domain)
    return chosen


def _labelled(file: Path, texts: dict[str, str]) -> list[Example]:
    examples = []
    for line in file.read_text(encoding="utf-8").splitlines():
        key, _, *spans = line.split("\t")
        found = (Span(int(start), int(end), label) for start, end, label in map(str.split, spans))
        examples.append(Example(texts[key], tuple(found)))
    return examples


def held_out_set(data: Path, name: str) -> list[Example]:
    """One of "dev", "test" and "relabelled", which is a fifth of both, labelled again without sight of the first."""
    texts = {text_hash(text): text for split in ("dev", "test") for text in held_out_passages(data, split)}
    return _labelled(LABELS / f"{name}.tsv", texts)


def training_sets(data: Path) -> dict[str, list[Example]]:
    """The written sentences, and the real ones. Those from AISHELL stand apart, as the start may not see them."""
    pools = {source: passages(data, source) for source in sources(data, "open")} | corpus_texts(data)
    texts = {text_hash(text): text for pool in pools.values() for text in pool}
    real = [example for file in sorted(LABELS.glob("train_*.tsv")) for example in _labelled(file, texts)]
    spoken = set(pools["aishell"])
    return {
        "written": [example for file in sorted(LABELS.glob("written/*.txt")) for example in read_corpus(file)],
        "own": [example for example in real if example.text not in spoken],
        "own aishell": [example for example in real if example.text in spoken],
    }
