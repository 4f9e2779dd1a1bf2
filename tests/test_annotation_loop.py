"""Runs the commands of docs/annotation.md. The toy corpus's labels stand in for the annotator."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner

from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.corpora.writers import write_corpus
from wc_lstm_hf.training.recipes import Recipe

PAGE = (Path(__file__).parents[1] / "docs" / "annotation.md").read_text(encoding="utf-8")


def run(line):
    command, _, target = line.removeprefix("wc-lstm ").partition(" > ")
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    if target:
        Path(target).write_bytes(result.stdout_bytes)
    return result.stdout


def corrected(task, gold):
    text = task["data"]["text"]
    values = ({"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in gold[text])
    result = [{"from_name": "label", "to_name": "text", "type": "labels", "value": value} for value in values]
    return task | {"annotations": [{"result": result, "parent_prediction": 1, "lead_time": 4.5}]}


def test_twice_round_the_loop(toy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Recipe, "sized_for", lambda self, *_: replace(self, epochs=4, batch_size=16))
    examples, test = read_corpus(toy_data / "train.bio"), read_corpus(toy_data / "dev.bio")
    rows = (f'{number},"{example.text}"\n' for number, example in enumerate(examples + test))
    Path("tickets.csv").write_text("ticket,body\n" + "".join(rows), encoding="utf-8")
    write_corpus(test, "test.jsonl", "jsonl")
    gold, project, printed = {example.text: example.spans for example in examples}, [], ""

    for number, block in enumerate(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL), 1):
        printed += "".join(map(run, block.splitlines()))
        if (batch := Path(f"batch-{number}.json")).exists():
            project += [corrected(task, gold) for task in json.loads(batch.read_bytes())]
            Path(f"export-{number}.json").write_text(json.dumps(project), encoding="utf-8")

    assert sorted(int(task["data"]["ticket"]) for task in project) == list(range(len(examples)))
    assert set(read_corpus("export-2.json")) == set(examples)
    assert float(re.findall(r"Overall +\S+ +\S+ +(\S+)", printed)[-1]) > 80
    assert printed.count("95% interval of F1") == 4 and Path("errors.html").exists()
