import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from wc_lstm_hf import Tagger, evaluate_tagger, train
from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.tagging.rules.identifiers import IDENTIFIERS, find_identifiers
from wc_lstm_hf.tagging.rules.matching import winners
from wc_lstm_hf.training.recipes import Recipe

WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}
SAMPLES = {
    "PHONE": [
        *("13912345678", "139 1234 5678", "139-1234-5678", "+86 139 1234 5678", "(+86)13912345678", "008613912345678"),
        *("010-62345678", "(021) 6234 5678", "0571 8823 4567", "+86 10 6234 5678", "400-812-3456", "+1 (212) 736-5000"),
        *("013912345678", "139/1234/5678", "139·1234·5678", "139\u202f1234\u202f5678", "+86-(0)10-62345678"),
    ],
    "EMAIL": ["li.lei+work@mail.example.com.cn", "13912345678@example.com", "o'neil@example.com"],
    "URL": [
        "https://example.com/a_(b)/c?d=1&e=%20#f",
        "www.example.museum",
        "example.cn/x",
        "http://10.0.0.1:8080/",
        "bit.ly/3a",
        "Example.COM",
        "https://example.com/用户/甲?q=乙&r=1&t[]=a1",
    ],
    "ID_CARD": [
        "11010519491231002X",
        "11010519491231002x",
        "110105 19491231 002X",
        "110105-1949-1231-002X",
        "1101 0519 4912 3100 2X",
        "11010519491231002×",
    ],
    "BANK_CARD": ["4111111111111111", "4111 1111 1111 1111", "6205-5000-0000-0000-004", "3782 822463 10005"],
    "PLATE": ["京A12345", "粤B·D12345", "沪C 8K2M1", "冀J3852挂", "蘇e12345", "沪A1234领"],
}


def identifiers(text):
    matches = find_identifiers([text])
    return [
        (text[start:end], label, score) for start, end, label, *_, score in sorted(matches[winners(matches)].tolist())
    ]


@pytest.mark.parametrize(("label", "word"), [(label, word) for label, words in SAMPLES.items() for word in words])
def test_each_kind_in_either_width(label, word):
    for spelling in (word, word.translate(WIDE)):
        for text in (spelling, f"见{spelling}，好。", f"（{spelling}）.", f"{spelling} 200份"):
            assert identifiers(text) == [(spelling, label, 1)]


@pytest.mark.parametrize(
    ("before", "word", "label"),
    [
        ("", "110105194912310021", "ID_CARD"),
        ("", "110105491231002", "ID_CARD"),
        ("身份证号：", "11010519491331002", "ID_CARD"),
        ("", "4111 1111 1111 1112", "BANK_CARD"),
        ("账号是", "1001234509006789", "BANK_CARD"),
        ("", "15412345678", "PHONE"),
        ("电话：", "62345678", "PHONE"),
        ("Tel.", "6234.5678", "PHONE"),
        ("", "9558801001234567890", "BANK_CARD"),
        ("账号：", "123456789012", "BANK_CARD"),
        ("", "lilei @ example.com", "EMAIL"),
        ("", "lilei#163.com", "EMAIL"),
        ("", "lilei@163。com", "EMAIL"),
        ("", "粤BABC12", "PLATE"),
    ],
)
def test_what_no_checksum_or_plan_confirms_scores_lower(tagger, before, word, label):
    assert [(each["word"], each["entity_group"], each["score"]) for each in tagger(before + word)] == [
        (word, label, 0.5)
    ]
    assert tagger(before + word, threshold=0.6) == []


@pytest.mark.parametrize(
    "text",
    [
        *("订单202403150087421", "SF1384920571162", "13912345678元", "0.13912345678", "2019 2020 2021 2022", "ASP.NET"),
        *(
            "2024-03-15 10:30",
            "10.24.3.117",
            "版本2.3.1",
            "全新Mate40",
            "@小王",
            "报告.pdf",
            "9787020002207",
            "12345678",
            "iPhone 15 128 256",
        ),
    ],
)
def test_other_numbers_and_codes_are_left(text):
    assert identifiers(text) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("13912345678元旦再打", ["13912345678"]),
        ("4111111111111111元", ["4111111111111111"]),
        ("13912345678.0", ["13912345678"]),
        ("13912345678.00", []),
        ("电话13912345678 3号楼", ["13912345678"]),
        ("卡号4111 1111 1111 1111 12/25", ["4111 1111 1111 1111"]),
        ("11010519491231002X13912345678", ["11010519491231002X", "13912345678"]),
        ("010-62345678/62345679", ["010-62345678", "62345679"]),
        ("example.com/打不开？为什么", ["example.com/"]),
    ],
)
def test_what_follows_neither_hides_an_identifier_nor_joins_it(text, words):
    assert [word for word, *_ in identifiers(text)] == words


def test_an_item_of_a_numbered_list_is_no_fraction():
    assert [label for _, label, _ in identifiers("1.13912345678；10.4111111111111111")] == ["PHONE", "BANK_CARD"]


def test_neighbours_stay_apart_and_layout_hides_nothing(tagger):
    assert [word for word, *_ in identifiers("13912345678 13912345679/13912345670")] == [
        f"1391234567{n}" for n in "890"
    ]
    for word in ("1 3 9 1 2 3 4 5 6 7 8", "139\u200b12345678"):
        assert [each["word"] for each in tagger(f"请打：{word}", types="PHONE")] == [word]
    assert [each["start"] for each in tagger("的" * 1020 + "13912345678" + "的" * 99, types="PHONE")] == [1020]


@pytest.mark.parametrize(
    "unit",
    ["1", "1 ", "+1", "a.", "a@", "a-", "http://", "京A", "0", "电话1234567", "(", "a.cn/(", "a#", "a.cn/甲", "1-"],
)
def test_hostile_texts_end(unit):
    """At this length, a quadratic search would take minutes."""
    matches = find_identifiers(["@" + unit * (100_000 // len(unit))])
    assert (matches["end"] - matches["start"] < 3000).all()


def test_they_are_types_like_others_and_the_dictionary_comes_first(tagger):
    text = "王小明的电话是13912345678。"
    assert set(IDENTIFIERS) < set(tagger.types)
    assert [each["entity_group"] for each in tagger(text)] == ["PER", "PHONE"]
    assert Tagger.from_pretrained(dictionary={"13912345678": "HOTLINE"})(text)[1]["entity_group"] == "HOTLINE"
    assert "PHONE" not in Tagger.from_pretrained("pp").types
    assert Tagger.from_pretrained("pp", identifiers=True)(text, types="PHONE") == tagger(text, types="PHONE")
    printed = CliRunner().invoke(main, ["tag", text, "--no-identifiers"]).stdout
    assert "PHONE" not in [each["entity_group"] for each in json.loads(printed)["entities"]]
    assert evaluate_tagger(tagger, [Example(text, (Span(0, 3, "PER"),))]).scores.f1 == 1


@pytest.mark.parametrize(("keep_types", "kept"), [(True, ["URL", "ID_CARD", "BANK_CARD", "PLATE"]), (False, [])])
def test_fine_tuning_keeps_those_that_the_corpus_does_not_teach(tmp_path, keep_types, kept):
    examples = [
        Example("打13912345678，看example.cn", (Span(1, 12, "TEL"),)),
        Example("写信给我", (Span(0, 2, "email"),)),
    ]
    train(examples, examples, tmp_path, start="ner", keep_types=keep_types, recipe=Recipe(epochs=1))
    assert Tagger.from_pretrained(tmp_path).identifiers == kept


def test_no_library_is_imported_until_a_number_needs_it():
    code = "import sys, wc_lstm_hf; wc_lstm_hf.Tagger.from_pretrained()('2024年在杭州'); print(*sys.modules)"
    assert not {"phonenumbers", "stdnum", "re2"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
