"""Copies of a labelled sentence must keep their phrases on the right words."""

import random

import pytest

from scripts.pp_data import written
from scripts.pp_recombining import objects_of, read_brackets, swapped, varied


def words(text, phrases):
    return [text[start:end] for start, end, _ in phrases]


def test_brackets_nest():
    assert words(*read_brackets("用[于[对数据]排序]。")) == ["于对数据排序", "对数据"]


@pytest.mark.parametrize("line", ["[在家看书", "在家]看书"])
def test_an_unpaired_bracket_is_refused(line):
    with pytest.raises(ValueError, match="do not pair up"):
        read_brackets(line)


def test_an_object_keeps_the_phrases_inside_it():
    objects = objects_of(*read_brackets("[通过[在管内]加热]除冰"))
    assert [(text, words(text, inner)) for text, inner in objects] == [("在管内加热", ["在管内"]), ("管内", [])]


def test_a_phrase_is_swapped_only_for_one_of_its_kind():
    pairs = [read_brackets(line) for line in ("他[在家里]吃饭", "书放[在桌子上]了", "我[对他]笑")] * 20
    made = {(text, *words(text, phrases)) for text, phrases in swapped(pairs, random.Random(0))}
    frames = [(frame, phrase) for frame in ("他{}吃饭", "书放{}了") for phrase in ("在家里", "在桌子上")]
    assert made == {(frame.format(phrase), phrase) for frame, phrase in frames} | {("我对他笑", "对他")}


def test_varied_phrases_start_at_a_preposition_and_end_before_punctuation():
    pairs = written("technical_software")
    copies = list(varied(pairs, 2, random.Random(0)))
    assert len(copies) == 2 * len(pairs) and len({text for text, _ in copies}) > len(pairs)
    openers = {phrase[0] for pair in pairs for phrase in words(*pair)}
    assert all(phrase[0] in openers and phrase[-1] not in "，；。" for pair in copies for phrase in words(*pair))
