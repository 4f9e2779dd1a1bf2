import pytest
from hypothesis import given
from hypothesis import strategies as st

from wc_lstm_hf import Dictionary, Tagger
from wc_lstm_hf.tagging.passages import CORE, cut_passages

SENTENCES = ["王小明在杭州的浙江大学读书，今年就要毕业了。", "“你去过哈尔滨吗？”", "李建国说，他只到过上海和南京！"]
PARAGRAPH = "".join(SENTENCES * 4)
COMPANIES = ["中国石油天然气集团公司", "中国建筑工程总公司", "中国移动通信集团公司", "中国人民保险集团公司"]


def read(text):
    return [passage.text for passage in cut_passages([text])]


def names(entities, tolerance=1e-6):
    scores = (pytest.approx(each["score"], abs=tolerance) for each in entities)
    return [("".join(each["word"].split()), each["entity_group"], next(scores)) for each in entities]


def wrapped(text, width, separator):
    return separator.join(text[start : start + width] for start in range(0, len(text), width))


def test_a_document_gives_what_its_sentences_do(tagger):
    expected = [name for sentence in SENTENCES * 4 for name in names(tagger(sentence))]
    assert names(tagger(PARAGRAPH)) == names(tagger("\n".join(SENTENCES * 4))) == expected


@pytest.mark.parametrize(("width", "separator"), [(1, " "), (1, "\u3000"), (30, "\n"), (17, " \r\n  "), (21, "\f")])
def test_layout_changes_no_name(tagger, width, separator):
    for text in (SENTENCES[0], PARAGRAPH):
        assert names(tagger(wrapped(text, width, separator))) == names(tagger(text))


def test_offsets_are_those_of_the_original(tagger):
    found = tagger("\ufeff李建国已经离开上\u200b海，飞往哈尔\n滨。")
    assert [each["word"] for each in found] == ["李建国", "上\u200b海", "哈尔\n滨"]


@pytest.mark.parametrize("separator", ["\n", "\r\n", " ", "\t", "\u3000"])
@pytest.mark.parametrize("words", [["张伟", "王芳", "李建国", "刘洋"], ["北京", "上海", "哈尔滨"], COMPANIES])
def test_the_names_of_a_list_stay_apart(tagger, words, separator):
    assert [each["word"] for each in tagger(separator.join(words))] == words


@pytest.mark.parametrize(
    ("text", "parted"),
    [("北京 上海 New York 南京⼤ 天津", [2, 5, 14, 18]), ("他在 Apple 公司上班", []), ("北京 上海 2024 年", [2])],
)
def test_spaces_beside_latin_names_part_them_in_a_list_alone(tagger, text, parted, monkeypatch):
    emissions = tagger.emitter([text]).emissions
    monkeypatch.setattr("wc_lstm_hf.tagging.emitters.JOINING_COST", 0)
    assert (emissions < tagger.emitter([text]).emissions).any(1).nonzero()[0].tolist() == parted


@pytest.mark.parametrize(
    "lines",
    [
        ["获奖单位：", *COMPANIES, "特此通知。"],
        ["张伟，男，北京市朝阳区", "王芳，女，上海市徐汇区", "刘洋，男，南京市鼓楼区"],
        [f"张伟，2026年1月{day}日，北京市朝阳区建国路{day}号院" for day in (11, 12, 13)],
        ["浙江大学举行毕业典礼", SENTENCES[0]],
    ],
)
def test_lists_rows_and_headlines_are_not_wrapped_lines(lines):
    assert read("\n".join(lines)) == lines


def test_what_is_read_together():
    assert read("他在那里住了三年，后来去了New\nYork。") == ["他在那里住了三年，后来去了New York。"]
    unfinished = "王小明在杭州的浙江大学读书，今年就要毕业了，" * 3
    assert read(wrapped(unfinished, 30, "\n")) == [unfinished]
    assert read("\ufeff" + wrapped(" ".join(SENTENCES[0]), 29, "\n")) == SENTENCES[:1]
    assert read("\u202a北\u200e京大\u200d学\u202c") == ["北京大学"]
    assert read("好看！推荐。") == ["好看！推荐。"]
    assert read(PARAGRAPH + "他看了《你好！明天》。")[-1] == "他看了《你好！明天》。"


@pytest.mark.parametrize(
    ("before", "word"),
    [
        (PARAGRAPH, "你好！明天"),
        ("缺乏", "维生素 B 族 片"),
        ("的" * (CORE - 2), "阿莫西林"),
        ("的" * (CORE - 2), "药" * 256),
    ],
    ids=["sentence end", "spaces", "seam", "long word at a seam"],
)
def test_a_dictionary_word_is_neither_cut_nor_changed(tagger, before, word):
    (spans,) = Tagger(tagger.emitter, {word: "TERM"}).spans([before + word + "的" * 300])
    assert [span for span in spans if span.label == "TERM"] == [(len(before), len(before + word), "TERM")]


def test_a_dictionary_word_is_found_across_layout(tagger):
    drugs = Tagger(tagger.emitter, {"阿莫西林": "DRUG"})
    assert [each["word"] for each in drugs("医生看过以后，给他开了阿莫\n西林。\n阿 莫 西 林")] == [
        "阿莫\n西林",
        "阿 莫 西 林",
    ]


def test_a_sentence_without_end_loses_nothing_at_the_seams(tagger):
    repeats = 3 * CORE // 10
    assert [each["word"] for each in tagger("王小明在哈尔滨工作，" * repeats)] == ["王小明", "哈尔滨"] * repeats


def test_the_readings_of_several_lines_combine_theirs(tagger):
    first, second = (tagger.n_best(line, 6) for line in ("长安汽车", "青禾很好"))
    readings = tagger.n_best("长安汽车\n青禾很好", 6)
    products = sorted((one["probability"] * other["probability"] for one in first for other in second), reverse=True)
    assert [reading["probability"] for reading in readings] == pytest.approx(products[:6])
    assert names(readings[0]["entities"], 2e-4) == names(tagger("长安汽车\n青禾很好"), 2e-4)


@given(
    st.lists(st.sampled_from([*"甲a。，《》 \n\r\u200b\ud800", "乙丙丁戊己庚辛壬", "子" * 70]), max_size=30).map(
        "".join
    )
)
def test_every_visible_character_is_in_one_core(text):
    passages = list(cut_passages([text], Dictionary({"甲。甲", "a a", "子子子"}, type="X").match, core=20))
    reported = [(each.positions[at], each.text[at]) for each in passages for at in each.core]
    visible = [(at, character) for at, character in enumerate(text) if character not in " \n\r\u200b"]
    assert [pair for pair in reported if not pair[1].isspace()] == visible
