import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf.chunking.evaluation import by_rules
from wc_lstm_hf.models.pp_columns import COLUMNS, build_columns, segment
from wc_lstm_hf.models.pp_features import FeatureIndex
from wc_lstm_hf.models.pp_templates import Templates, hash_strings

LINES = ["U01:%x[-2,0]/%x[0,1]", "U%x[1,0]", "U%x[-1,0]", "U%x[0,0]%x[0,1]", "Ubias", "U9:ABC%x[3,1]123"]
cell = st.text("a在/_B-1𠀀", min_size=1, max_size=3)


def expand(line, rows, word):
    """The string that CRF++ builds."""

    def value(macro):
        row = word + int(macro[1])
        return f"_B{row}" if row < 0 else f"_B+{row - len(rows) + 1}" if row >= len(rows) else rows[row][int(macro[2])]

    return re.sub(r"%x\[(-?\d+),(\d+)\]", value, line)


@given(st.lists(st.lists(st.tuples(cell, cell), min_size=1, max_size=5), min_size=1, max_size=4), st.integers(1, 3))
def test_features_are_the_strings_of_crfpp_that_pass_the_cut_off(sentences, freq):
    strings = [expand(line, rows, word) for rows in sentences for word in range(len(rows)) for line in LINES]
    keys, _ = Templates(LINES).keys([list(zip(*rows, strict=True)) for rows in sentences])
    assert keys.ravel().tolist() == hash_strings(strings)[:, 0].tolist()
    counts, index = Counter(strings), FeatureIndex.count(keys, freq)
    assert len(index) - 1 == sum(count >= freq for count in counts.values())
    assert (index.rows(keys).ravel() > 0).tolist() == [counts[string] >= freq for string in strings]


def test_the_index_grows():
    keys = np.unique(np.random.default_rng(0).integers(0, 2**64, 20_000, np.uint64))
    assert FeatureIndex(keys[::2]).rows(keys).tolist() == [0 if i % 2 else i // 2 + 1 for i in range(len(keys))]


@given(st.text(st.sampled_from("在位于此的中，。 \n\u3000Aｂ1İ𠀀\ud800\x00"), max_size=30))
def test_words_cover_all_but_white_space(text):
    words, pos, offsets = segment(text)
    assert "".join(text[start:end] for start, end in offsets) == "".join(text.split())
    assert [len(column) for column in build_columns(words, pos)] == [len(words)] * len(COLUMNS)


def test_a_preposition_is_split_from_its_verb():
    assert segment("它位于北京，由于下雨").words == ["它", "位", "于", "北京", ",", "由于", "下雨"]


@pytest.mark.parametrize(
    ("tagged", "expected"),
    [
        ("他/r 在/prep 明亮/a 教室/n 里/f 看/v 书/n", [(1, 5)]),
        ("对/ADP 买/VERB 的/PART 书/NOUN 很/ADV 满意/VERB", [(0, 4)]),
        ("從/P19 家/Ncb 向/P62 東/Nab ，/punc 走/VA11", [(0, 2), (2, 4)]),
    ],
)
def test_rule_baseline(tagged, expected):
    columns = list(zip(*(word.split("/") for word in tagged.split()), strict=True))
    assert [span[:2] for span in by_rules([columns])[0]] == expected
