import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.tagging.redaction import find_mentions, replaced

TEXT = "王小明住在杭州，电话是13912345678。"
HIDDEN = "[PER_1]住在杭州，电话是[PHONE_1]。"


def given_found(text, *words):
    """Redaction where only the first mention of each word was found."""
    spans = {Span(text.index(word), text.index(word) + len(word), "PER"): 1.0 for word in words}
    ((result,),) = replaced([[text]], find_mentions([[text]], [spans], ["PER"]))
    return result


def run(*arguments, **options):
    result = CliRunner().invoke(main, ["tag", "--format", "redacted", *map(str, arguments)], **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes


def test_people_and_identifiers_by_default_or_the_types_asked_for(tagger):
    assert tagger.redact(TEXT) == Tagger.from_pretrained(types="LOC", identifiers=False).redact(TEXT) == HIDDEN
    assert tagger.redact(TEXT, types=["LOC"]) == TEXT.replace("杭州", "[LOC_1]")
    assert tagger.redact(["", " \n", TEXT, "今天下雨。"]) == ["", " \n", HIDDEN, "今天下雨。"]
    assert tagger.redact("见example.cn/?to=13912345678", types="PHONE") == "见example.cn/?to=[PHONE_1]"
    with pytest.raises(ValueError, match="no type PER"):
        Tagger.from_pretrained("pp").redact(TEXT)
    with pytest.raises(ValueError, match="no type 'NAME'"):
        tagger.redact(TEXT, types=["NAME"])


def test_one_name_or_number_has_one_placeholder(tagger):
    text = "王小明说，李建国的电话是139 1234 5678。李建国说，是+86 13912345678，不是13912345679。[PHONE_2]"
    assert (
        tagger.redact(text) == "[PER_1]说，[PER_2]的电话是[PHONE_1]。[PER_2]说，是[PHONE_1]，不是[PHONE_3]。[PHONE_2]"
    )


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("张志远、張志遠、张 志\n远、志远", ["张志远"], "[PER_1]、[PER_1]、[PER_1]、[PER_1]"),
        ("张志远、张总、小张、一张纸", ["张志远"], "[PER_1]、[PER_2]总、小[PER_2]、一张纸"),
        ("张志远、李志远、志远", ["张志远", "李志远"], "[PER_1]、[PER_2]、[PER_3]"),
        ("约翰·史密斯、史密斯、欧阳晴、欧阳", ["约翰·史密斯", "欧阳晴"], "[PER_1]、[PER_1]、[PER_2]、[PER_2]"),
        ("Li Na, LI, ｌｉ, like", ["Li Na"], "[PER_1], [PER_1], [PER_1], like"),
        ("王芳、王芳芳", ["王芳", "王芳芳"], "[PER_1]、[PER_2]"),
    ],
)
def test_every_mention_of_a_name_that_was_found_once(text, words, expected):
    assert given_found(text, *words) == expected


@given(st.text("甲乙丙 \n", min_size=2, max_size=30), st.integers(2, 4))
def test_no_mention_survives(text, length):
    if len(name := "".join(text[:length].split())) > 1 and text[:length] == text[:length].strip():
        assert name not in "".join(given_found(text, text[:length]).split())


def test_a_low_threshold_hides_what_tagging_misses(tagger):
    readings = {
        text: tagger.n_best(text, 50)
        for text in (f"请联系{name}处理。" for name in ("严正", "成诚", "谈笑", "时雨", "向前", "安静"))
    }
    doubted = [
        text
        for text, (best, *others) in readings.items()
        if not best["entities"]
        and any(
            (e["start"], e["end"], e["entity_group"]) == (3, 5, "PER") and e["score"] > 0.03
            for r in others
            for e in r["entities"]
        )
    ]
    assert doubted
    assert all(text[3:5] not in tagger.redact(text) and text == tagger.redact(text, 0.9) for text in doubted)


def test_a_name_is_known_also_where_a_doubtful_neighbour_is_hidden_with_it(tagger):
    texts = [
        name + rest for name in ("李明", "王芳", "陈东", "何平") for rest in ("生气了。", "华为手机坏了", "天天来。")
    ]
    widened = 0
    for text, found, (hidden, *_) in zip(
        texts, tagger(texts), tagger.mentions_to_hide([[text] for text in texts], 0.01, None), strict=True
    ):
        if found and found[0]["word"] == text[:2] and found[0]["score"] > 0.5:
            assert hidden.name.key == text[:2]
            widened += hidden.end > 2
    assert widened


def test_a_record_shares_its_names_and_other_texts_do_not(tagger):
    own = Tagger(tagger.emitter, [("经理下雨", "PER", "force"), (re.compile("(?<=叫)下雨"), "PER", "force")])
    assert own.redact(["他叫下雨", "今天下雨。"]) == ["他叫[PER_1]", "今天下雨。"]
    assert own.redact_records([["今天下雨。", "他叫下雨"]]) == [["今天[PER_1]。", "他叫[PER_1]"]]
    assert Tagger(tagger.emitter, [("王小明", "", "block")]).redact(TEXT).startswith("王小明")


def test_lines_stay_lines():
    assert run(input=f"{TEXT}\n\n下雨了。\n").decode() == f"{HIDDEN}\n\n下雨了。\n"
    assert run(TEXT, "--types", "PHONE").decode() == TEXT.replace("13912345678", "[PHONE_1]") + "\n"


def test_json_lines_change_in_the_named_fields_alone():
    line = '{"a": %s, "sum": 0.10, "B": %s, "c": null, "d": "王小明"}\n'
    source = line % (json.dumps(TEXT), '"王小明"')
    assert run("--field", "a", "--field", "b", "--field", "c", input=source).decode() == line % (
        f'"{HIDDEN}"',
        '"[PER_1]"',
    )


@pytest.mark.parametrize(("separator", "mark", "end"), [(",", "\ufeff", "\r\n"), (";", "", "\n"), ("\t", "", "\n")])
def test_a_table_keeps_its_layout_and_runs_no_formula(separator, mark, end):
    def table(*rows):
        return (mark + "".join(separator.join(row) + end for row in [("id", "=x", "text"), *rows])).encode()

    source = table(("007", "-1.5", f'"{TEXT}\r"""'), ("@A1", " =1+1", ""), ("+1+1", "-", "=1"))
    expected = table(("007", "-1.5", f'"{HIDDEN}\r"""'), ("'@A1", "' =1+1", ""), ("'+1+1", "'-", "'=1"))
    assert run("--field", "text", input=source) == expected.replace(b"=x", b"'=x")
    assert run("--field", "text", input=table()) == table().replace(b"=x", b"'=x")


def test_a_table_from_another_encoding_gets_the_mark_that_excel_needs():
    result = run("--field", "内容", "--encoding", "gbk", input=f"内容\r\n{TEXT}\r\n".encode("gbk"))
    assert result == f"内容\r\n{HIDDEN}\r\n".encode("utf-8-sig")


def test_a_repeated_key_keeps_no_name():
    assert run("--field", "a", input='{"a": "王小明", "a": ""}') == b'{"a": "", "a": ""}\n'


def test_parquet_keeps_its_schema(tmp_path):
    columns = {
        "id": pyarrow.array([1, 2, 3], pyarrow.int8()),
        "text": pyarrow.array([TEXT, None, ""]).dictionary_encode(),
    }
    parquet.write_table(table := pyarrow.table(columns), tmp_path / "a.parquet")
    result = parquet.read_table(io.BytesIO(run("--input", tmp_path / "a.parquet")))
    assert result.schema == table.schema and result.to_pydict() == {"id": [1, 2, 3], "text": [HIDDEN, None, ""]}


def test_a_missing_second_field_stops_before_any_row():
    result = CliRunner().invoke(main, "tag --format redacted --field text --field title", input=f"id,text\n1,{TEXT}\n")
    assert (result.exit_code, result.stdout) == (1, "") and "no field 'title'" in result.stderr


def test_the_page_runs_as_it_is_written(toy_data, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "redaction.md").read_text(encoding="utf-8")
    shutil.copy(toy_data / "tickets.csv", tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=environment, check=True)
    before, after, strict = (
        (tmp_path / f"{name}.csv").read_text("utf-8") for name in ("tickets", "redacted", "strict")
    )
    secrets = re.compile(r"林晓东|晓东|赵敏|孙立军|1234.?5678|example|京A|\d{17}|1111")
    assert len(secrets.findall(before)) > 10 and not secrets.search(after + strict)
    assert "DD204817" in after and "DD204817" not in strict
    assert [row[:1] for row in csv.reader(io.StringIO(after))] == [row[:1] for row in csv.reader(io.StringIO(before))]
    shown_before, shown_after = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    assert before.startswith(shown_before) and after.startswith(shown_after)


def test_a_threshold_of_one_does_not_hang_on_rounding(tagger):
    texts, types = ["李伟和王晓燕在南京市见面。", "刘桂英的电话是13912345678。"], ["PER", "LOC", "PHONE"]
    strictest = tagger.redact(texts, 1.0, types=types)
    assert strictest == tagger.redact(texts, 1 - 1e-6, types=types) and "[PHONE_1]" in strictest[1]
