import csv
import gzip
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from decimal import Decimal

import pyarrow
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.text_records import text_records

RECORDS = [
    {"id": "007", "text": '王小明说："你好,\t朋友。"\r\n他住在杭州。'},
    {"id": "8", "text": ""},
    {"id": "9", "text": "她去了北京。"},
]


def run(*arguments, **options):
    return CliRunner().invoke(main, ["tag", *map(str, arguments)], catch_exceptions=False, **options)


def printed(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def saved(records, kind):
    if kind == "jsonl":
        return "".join(json.dumps(record) + "\n" for record in records).encode()
    if kind == "parquet":
        parquet.write_table(pyarrow.Table.from_pylist(records), packed := io.BytesIO())
        return packed.getvalue()
    writer = csv.DictWriter(table := io.StringIO(), records[0], delimiter={"csv": ",", "tsv": "\t"}.get(kind, kind))
    writer.writeheader()
    writer.writerows(records)
    return table.getvalue().encode("utf-8-sig")


@pytest.mark.parametrize("kind", ["jsonl", "csv", "tsv", "parquet"])
def test_records_come_back_whole_with_their_entities(kind, tagger, tmp_path):
    expected = [record | {"entities": tagger(record["text"])} for record in RECORDS]
    assert [[each["word"] for each in record["entities"]] for record in expected] == [["王小明", "杭州"], [], ["北京"]]
    content = saved(RECORDS, kind)
    for name, data in {f"a.{kind}": content, f"B.{kind.upper()}.gz": gzip.compress(content)}.items():
        (tmp_path / name).write_bytes(data)
        assert printed(run("--input", tmp_path / name)) == expected
    if kind != "parquet":
        assert printed(run("--field", "text", input=content)) == expected


@given(st.lists(st.text("北a\"',;|\t\r\n \\\u2028"), min_size=1), st.sampled_from(["jsonl", "csv", "tsv", ";"]))
def test_any_texts_survive_their_file(tmp_path_factory, texts, kind):
    records = [{"title": text[::-1], "id": str(number), "text": text} for number, text in enumerate(texts)]
    (path := tmp_path_factory.getbasetemp() / "records").write_bytes(saved(records, kind))
    read = list(text_records(path, ["text", "title"], "utf-8"))
    assert [record.texts for record in read] == [[text, text[::-1]] for text in texts]
    assert [json.loads(record.json_with("id", 0)) for record in read] == [record | {"id": 0} for record in records]


def test_entities_are_replaced_only_when_asked_and_the_rest_stays_as_written():
    line = '{"sum": 0.1234567890123456789010, "entities": [1], "more": {"entities": 1e999}, "text": null}'
    refused = run("--field", "text", input=line)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "standard input:1: the record already has 'entities'" in refused.stderr
    assert run("--field", "text", "--overwrite", input=line).stdout == line.replace("[1]", "[]") + "\n"
    assert run("--field", "text", "--entities-field", "new", input=line).stdout == line[:-1] + ', "new": []}\n'


def test_parquet_values_that_json_lacks(tmp_path):
    record = {"text": None, "day": date(2024, 5, 6), "sum": Decimal("1.10"), "raw": b"\xff", "x": [float("nan"), 0.5]}
    (tmp_path / "a.parquet").write_bytes(saved([record], "parquet"))
    assert printed(run("--input", tmp_path / "a.parquet")) == [
        {"text": None, "day": "2024-05-06", "sum": "1.10", "raw": "/w==", "x": ["NaN", 0.5], "entities": []}
    ]


def test_a_date_beyond_pythons_is_a_message(tmp_path):
    table = pyarrow.table({"text": [""], "end": pyarrow.array([2**62], pyarrow.timestamp("us"))})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert "a.parquet: a column holds a date" in run("--input", tmp_path / "a.parquet").stderr


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("工单,,\n\nid,Text ,\n1,甲,\n,,\n\n2,乙,\n", ["甲", "乙"]),
        ('id\ttext\n1\t"十四五"规划\nid\ttext\n2\t5"屏\n', ['"十四五"规划', '5"屏']),
        ('text\n甲,乙\n\n"丙\n丁"\n', ["甲,乙", "", "丙\n丁"]),
        ("id,text\n1," + '"' + "长" * 200_000 + '"', ["长" * 200_000]),
        ("", []),
        ('"工单\n编号",text,a|b|c|d\n1,甲,\n', ["甲"]),
        ("text,a|b|c|d\n甲,\n\ufefftext,a|b|c|d\n乙,\n", ["甲", "乙"]),
    ],
    ids=["title", "own quotes", "one column", "long", "empty", "line break in a heading", "concatenated"],
)
def test_tables_as_people_save_them(content, texts, tmp_path):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    assert [record.texts[0] for record in text_records(tmp_path / "a.csv", ["text"], "utf-8")] == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,body\n1,text\n", "a.csv:1: no field 'text'. The fields are 'id', 'body'"),
        ("a.tsv", "他在北京\n她在杭州\n", "For plain lines without a heading"),
        ("a.csv", 'id,text\n1,"甲\n乙"\n2,丙,丁\n', "a.csv:4: 3 cells under 2 headings"),
        ("a.tsv", "id\ttext\n1\t甲\n乙\n", "a.tsv:3: 1 cells under 2 headings"),
        ("a.csv", 'id,text\n1,"甲\n2,乙\n', "a.csv:2: a quote is not closed"),
        ("a.csv", "id,text,id\n", "a.csv:1: two columns are named 'id'"),
        ("a.jsonl", '{"text": ""}\n\n{"body": "甲"}\n', "a.jsonl:3: no field 'text'. The fields are 'body'"),
        ("a.jsonl", '{"text": ["甲"]}', "a.jsonl:1: the field 'text' holds ['甲']"),
        ("a.jsonl", '{"text": "甲', "a.jsonl:1: expected one JSON object a line"),
        ("a.json", '[{"text": "甲"}]', "a.json:1: expected one JSON object a line"),
        ("a.parquet", "text", "a.parquet: not a complete Parquet file"),
        ("a.xlsx", "PK", "save a spreadsheet as CSV"),
        ("a.txt", '\n{"text": "甲"}\n', "a.txt:2: this is JSON"),
    ],
)
def test_bad_records_name_the_place_and_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    result = run("--input", tmp_path / name)
    assert result.exit_code == 1
    assert message in result.stderr


def test_piped_json_stops_with_advice_but_braces_are_text():
    result = run(input=saved(RECORDS, "jsonl"))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--field text" in result.stderr
    assert printed(run(input='{"十四五"}规划'))[0]["text"] == '{"十四五"}规划'


def test_fields_with_other_options():
    assert "北\tB-LOC" in run("--field", "text", "--format", "conll", input=saved(RECORDS, "csv")).stdout.replace(
        " ", "\t"
    )
    assert run("--field", "a", "--field", "b").exit_code == run("北京", "--field", "a").exit_code == 2


def test_a_piped_record_is_answered_before_the_input_closes():
    command = [sys.executable, "-m", "wc_lstm_hf", "tag", "--field", "text"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with ThreadPoolExecutor(1) as reader, subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        for record in RECORDS:
            print(json.dumps(record), file=process.stdin, flush=True)
            answer = reader.submit(process.stdout.readline)
            assert wait([answer], timeout=120).done or process.kill()
            assert json.loads(answer.result())["id"] == record["id"]
