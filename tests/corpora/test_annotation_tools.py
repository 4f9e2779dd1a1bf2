"""To doccano and Label Studio and back. The functions that stand in for the tools follow their source."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.example import Example, Origin
from wc_lstm_hf.corpora.loading import corpus_texts, read_corpus
from wc_lstm_hf.corpora.writers import TOOLS, tool_lines
from wc_lstm_hf.models.schemes import Span

TEXT = "😀\r\n𠮷田在上海"
NAME, CITY = Span(3, 5, "PER"), Span(6, 8, "LOC")


def written(tool, text=TEXT, spans=(NAME, CITY), /, **fields):
    """One text's predictions, as the tool parses them."""
    lines = list(tool_lines([(text, dict.fromkeys(spans, 0.75), Origin(fields, True))], tool))
    return list(map(json.loads, lines)) if tool == "doccano" else json.loads("".join(lines))


def doccano_export(record, labels=None):
    meta = {key: value for key, value in record.items() if key not in ("text", "label")}
    labels = sorted(record["label"] if labels is None else labels)
    return {"id": 1, "text": record["text"], **meta, "label": labels, "Comments": []}


def submitted(task, **annotation):
    (prediction,) = task["predictions"]
    defaults = {"result": prediction["result"], "parent_prediction": 1, "lead_time": 3.2}
    return {"id": 1, "data": task["data"], "predictions": [1], "annotations": [defaults | annotation]}


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)], catch_exceptions=False)


def test_doccano_counts_utf_16():
    (record,) = written("doccano", ticket=7)
    assert (record["text"], record["label"], record["ticket"]) == (TEXT, [[4, 7, "PER"], [8, 10, "LOC"]], 7)


def test_label_studio_counts_code_points():
    (task,) = written("label-studio", TEXT, [NAME], ticket=7)
    value = {"start": 3, "end": 5, "text": "𠮷田", "labels": ["PER"]}
    region = {"id": "r1", "from_name": "label", "to_name": "text", "type": "labels", "value": value, "score": 0.75}
    prediction = {"model_version": "wc-lstm", "result": [region], "score": 0.75}
    assert task == {"data": {"text": TEXT, "ticket": 7}, "predictions": [prediction]}
    assert json.loads("".join(tool_lines([], "label-studio"))) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('李😀𠮷\r\n \u0301\u2028"', max_size=4), min_size=2, max_size=2), st.text("李😀𠮷", min_size=1))
def test_a_reviewed_text_comes_back_as_it_went(save, around, name):
    text, span = name.join(around), Span(len(around[0]), len(around[0] + name), "PER")
    (record,), (task,) = written("doccano", text, [span]), written("label-studio", text, [span])
    ((start, end, _),) = record["label"]
    assert text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == name
    assert read_corpus(save([doccano_export(record)]), unchanged="keep") == [Example(text, (span,))]
    assert read_corpus(save([submitted(task)])) == [Example(text, (span,))]


def test_labels_that_doccano_may_only_have_imported_need_a_choice(save, caplog):
    (record,) = written("doccano")
    corrected, untouched, of_another_user = (doccano_export(record, each) for each in ([[4, 7, "ORG"]], None, []))
    path = save([corrected, untouched, of_another_user])
    with pytest.raises(ValueError, match=r"(?s)2 texts whose pre-annotations.*--unchanged keep.*txt:2.*txt:3"):
        read_corpus(path)
    assert [each.spans for each in read_corpus(path, unchanged="keep")] == [((3, 5, "ORG"),), (NAME, CITY), ()]
    assert len(read_corpus(path, unchanged="skip")) == 1 and "2 texts whose" in caplog.text
    with pytest.raises(ValueError, match="unchanged must be"):
        read_corpus(path, unchanged="yes")


def test_doccano_dropping_inner_spans_is_no_review(save):
    (record,) = written("doccano", "北京大学", [Span(0, 2, "LOC"), Span(0, 4, "ORG")])
    assert record["label"] == [[0, 4, "ORG"], [0, 2, "LOC"]]
    with pytest.raises(ValueError, match="nobody may have reviewed"):
        read_corpus(save([doccano_export(record, [[0, 4, "ORG"]])]))


@pytest.mark.parametrize("tool", TOOLS)
def test_nested_spans_go_and_come_back(save, tool):
    spans = Span(1, 5, "ORG"), Span(1, 3, "LOC")
    batch = convert(save([{"text": "😀北京大学", "spans": spans}]), "--nested", "all", "--format", tool).stdout
    assert read_corpus(save(batch, "batch.json"), nested="all")[0].spans == spans


def test_a_project_with_relations_or_graphemes(save):
    (record,) = written("doccano")
    entities = [{"id": 1, "label": "PER", "start_offset": 4, "end_offset": 7}]
    export = {key: value for key, value in record.items() if key != "label"} | {"entities": entities, "relations": []}
    assert read_corpus(save([export]))[0].spans == (NAME,)
    assert read_corpus(save([doccano_export(record, [[2, 4, "PER"]])]), offsets="graphemes")[0].spans == (NAME,)


def test_label_studios_predictions_are_no_labels(save):
    (task,) = written("label-studio")
    with pytest.raises(ValueError, match="holds no annotated text"):
        read_corpus(save([task]))
    copied = submitted(task, lead_time=None, updated_at="2")
    with pytest.raises(ValueError, match="nobody may have reviewed"):
        read_corpus(save([copied]))
    assert read_corpus(save([copied]), unchanged="keep")[0].spans == (NAME, CITY)
    copied["annotations"] += submitted(task, result=[], updated_at="1")["annotations"]
    assert read_corpus(save([copied]))[0].spans == ()


@pytest.mark.parametrize("tool", TOOLS)
def test_no_field_is_lost_or_misread(save, tool, caplog):
    fields = {"label": "投诉", "original_label": 1, "data": {"a": 1}, "answer": "reject", "spans": [[0, 1, "A"]]}
    (record,) = written(tool, ratio=float("nan"), issues=[{"labels": ["bug"]}], **fields)
    kept = record.get("data", record)
    assert [kept["original_original_label"], kept["original_label"], kept["original_data"]] == ["投诉", 1, {"a": 1}]
    assert kept["ratio"] == "NaN" and "'data' is now 'original_data'" in caplog.text
    export = doccano_export(record) if tool == "doccano" else submitted(record)
    assert read_corpus(save([export]), unchanged="keep") == [Example(TEXT, (NAME, CITY))]


@pytest.mark.parametrize("tool", TOOLS)
def test_empty_texts_are_counted(tool, caplog):
    assert written(tool, " ", []) == [] and "1 empty texts" in caplog.text


@pytest.mark.parametrize("tool", TOOLS)
def test_the_texts_of_a_batch_can_be_listed(save, tool):
    assert corpus_texts(save(written(tool))) == [TEXT]
    with pytest.raises(ValueError, match=r"file\.txt:1"):
        corpus_texts(save([{"body": TEXT}]))


def test_convert_carries_the_fields_from_tool_to_tool(save, tmp_path):
    source = save([{"Ticket": 7, "Text": TEXT, "tags": ["news"], "spans": [NAME], "unlabelled_types": ["ORG"]}])
    convert(source, tmp_path / "a.json", "--format", "label-studio")
    (task,) = json.loads((tmp_path / "a.json").read_bytes())
    assert task["data"] == {"text": TEXT, "Ticket": 7, "tags": ["news"], "unlabelled_types": ["ORG"]}
    record = json.loads(convert(tmp_path / "a.json", "--format", "doccano").stdout)
    assert record == task["data"] | {"label": [[4, 7, "PER"]], "wc_lstm_offsets": "utf-16"}
    assert "*.json" in convert(source, tmp_path / "a.jsonl", "--format", "label-studio").stderr


@pytest.mark.parametrize("tool", TOOLS)
def test_convert_leaves_predictions_as_predictions(save, tool):
    entity = {"entity_group": "PER", "word": "𠮷田", "start": 3, "end": 5, "score": 0.9}
    source = save([{"text": "好", "entities": []}, {"text": TEXT, "entities": [entity]}])
    with pytest.raises(ValueError, match=r"2 texts whose pre-annotations|holds no annotated text"):
        read_corpus(save(convert(source, "--format", tool).stdout, "batch.json"))
