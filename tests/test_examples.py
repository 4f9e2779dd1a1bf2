"""Run each script in examples/: in this process, to import torch once, unless it needs a Hub of its own."""

import csv
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from datasets import load_from_disk
from fastapi.testclient import TestClient
from huggingface_hub import ModelCard
from loopback_hub import running_hub

from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
TRAIN, DEV = EXAMPLES / "data" / "train.bio", EXAMPLES / "data" / "dev.bio"


def run(script, *arguments):
    with patch.object(sys, "argv", [script, *map(str, arguments)]):
        return runpy.run_path(str(EXAMPLES / script))


def f1(corpus, model):
    result = CliRunner().invoke(main, ["evaluate", str(corpus), "--model", str(model), "--json", "--engine", "torch"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["f1"]


@pytest.fixture(scope="module")
def finetuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finetuned")
    run("finetune_with_trainer.py", TRAIN, DEV, folder)
    return folder


def test_finetune_with_trainer(finetuned):
    on_the_card = ModelCard.load(finetuned / "README.md").data.eval_results[-1].metric_value
    assert round(f1(DEV, finetuned), 4) == on_the_card > 0.9


def test_dataset_on_disk(tmp_path):
    run("dataset_on_disk.py", TRAIN, tmp_path / "dataset", tmp_path / "model")
    assert "forward_word_ids" in load_from_disk(tmp_path / "dataset").column_names
    assert f1(DEV, tmp_path / "model") > 0.8
    assert f1(tmp_path / "dataset", tmp_path / "model") > 0.9  # the commands read such a dataset too


def test_labels_by_word(tmp_path):
    run("labels_by_word.py", tmp_path)
    found = Tagger.from_pretrained(tmp_path, engine="torch")("李明买了一台咖啡机。")
    assert [(entity["word"], entity["entity_group"]) for entity in found] == [("李明", "PER"), ("咖啡机", "PRODUCT")]


def test_push_to_hub(finetuned, tmp_path):
    with running_hub(tmp_path) as hub:
        command = [sys.executable, "-X", "utf8", EXAMPLES / "push_to_hub.py", finetuned, "team/model"]
        output = subprocess.check_output(command, env=hub.environment, encoding="utf-8", timeout=300)
    assert "'word': '杭州'" in output
    assert hub.repos["team/model"] == {path.name: path.read_bytes() for path in finetuned.iterdir() if path.is_file()}


@pytest.mark.parametrize("bundled", [True, False])
def test_tag_with_pipeline(finetuned, capsys, bundled):
    run("tag_with_pipeline.py", *([] if bundled else [finetuned]))
    found = [line.rsplit(" ", 1)[0] for line in capsys.readouterr().out.splitlines()]
    assert found == ["王芳 PER 0 2", "杭州 LOC 3 5", "李明 PER 0 2", "北京 LOC 6 8"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("001,\n002,好。\n003,王芳在杭州工作。\n", [["003", "PER", "王芳", "0"], ["003", "LOC", "杭州", "3"]]),
        ("001,\n", []),
    ],
)
def test_tag_with_pandas(tmp_path, rows, expected):
    (tmp_path / "in.csv").write_text("id,text\n" + rows, encoding="utf-8-sig")
    run("tag_with_pandas.py", tmp_path / "in.csv", tmp_path / "out.csv")
    header, *found = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert header == ["id", "text", "entity_group", "word", "start", "end", "score"]
    assert [[row[0], *row[2:5]] for row in found] == expected


def test_serve_with_fastapi(tagger):
    service = run("serve_with_fastapi.py")
    client, texts = TestClient(service["app"], headers={"content-type": "application/json"}), ["王芳在杭州工作。", ""]
    body = json.dumps({"texts": texts}).encode().ljust(service["MAX_BYTES"])
    for content in (body, iter([body[:9], body[9:]])):
        assert client.post("/tag", content=content).json() == {"entities": tagger(texts)}
    assert client.post("/tag", content=body + b" ").status_code == 413
    chunked = client.post("/tag", content=iter([body, b" "]))
    assert (chunked.status_code, chunked.request.headers.get("content-length")) == (413, None)
    assert client.post("/tag", json={"texts": [None]}).status_code == 422


def test_tag_with_ray(tagger, tmp_path):
    pytest.importorskip("ray.data")
    texts = ["王芳在杭州工作。", "", "今天下雨。"]
    pq.write_table(pa.table({"text": texts}), tmp_path / "texts.parquet")
    # Ray stays on the loopback address, and reports to nobody.
    private = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    private["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"  # the default 8 take minutes to start on two cores
    command = [sys.executable, EXAMPLES / "tag_with_ray.py", tmp_path / "texts.parquet", tmp_path / "tagged"]
    subprocess.run(command, env=private, check=True, timeout=200)
    rows = pq.read_table(tmp_path / "tagged").to_pylist()
    assert {row["text"]: row["entities"] for row in rows} == dict(zip(texts, tagger(texts), strict=True))


def test_the_page_of_other_tools(capsys):
    pytest.importorskip("spacy")
    page = (EXAMPLES.parent / "docs" / "other-tools.md").read_text(encoding="utf-8")
    for code in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(code, {})
    assert re.findall(r"'([一-鿿]+)'", capsys.readouterr().out) == ["王芳", "杭州", "北京", "王芳", "杭州"]
