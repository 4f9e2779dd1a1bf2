"""Pushing to a loopback Hub, and loading back by id with and without the package."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from loopback_hub import running_hub
from transformers import pipeline

TEXT = "王芳在南京市的青禾研究所工作。"
REPORT = f"""
def report(repo, **options):
    from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification, AutoTokenizer, pipeline
    autos = AutoConfig, AutoTokenizer, AutoModel, AutoModelForTokenClassification
    classes = [type(auto.from_pretrained(repo, **options)) for auto in autos]
    entities = pipeline("ner", model=repo, aggregation_strategy="simple", **options)({TEXT!a})
    packages = sorted({{each.__module__.split(".")[0] for each in classes}})
    return {{"classes": [each.__name__ for each in classes], "packages": packages, "entities": entities}}
"""
PUSH = """
from huggingface import toy
from huggingface_hub import create_repo, upload_folder
from transformers import AutoModelForTokenClassification, AutoTokenizer
from wc_lstm_hf.training.trainer_card import CardTrainer

checkpoint, output = sys.argv[1:]
model = AutoModelForTokenClassification.from_pretrained(checkpoint)
model.push_to_hub("team/plain")
AutoTokenizer.from_pretrained(checkpoint).push_to_hub("team/plain")
toy.TOKENIZER.save_pretrained(output, push_to_hub=True, repo_id="team/tokenizer")

create_repo("team/nested")
upload_folder(repo_id="team/nested", folder_path=checkpoint, path_in_repo="ner")
assert AutoTokenizer.from_pretrained("team/nested", subfolder="ner")("南京市") == toy.TOKENIZER("南京市")
assert AutoModelForTokenClassification.from_pretrained("team/nested", subfolder="ner").labels == toy.LABELS

trainer = toy.new_trainer(model, output, kind=CardTrainer, max_steps=1, learning_rate=0, hub_model_id="team/trained")
trainer.add_callback(toy.ModelCardCallback(trainer))
trainer.train()
trainer.push_to_hub(license="mit")
result = [report("team/plain"), report("team/trained"), report("team/plain", trust_remote_code=True)]
"""
WITHOUT_THE_PACKAGE = """
sys.modules["wc_lstm_hf"] = None  # any import of it now raises
from transformers import AutoModelForTokenClassification, AutoTokenizer

checkpoint, output = sys.argv[1:]
for auto in (AutoModelForTokenClassification, AutoTokenizer):
    auto.from_pretrained("team/trained", trust_remote_code=True).save_pretrained(output)
model = AutoModelForTokenClassification.from_pretrained(checkpoint, trust_remote_code=True, num_labels=3)
model.config.id2label = {0: "O", 1: "B-LOC", 2: "I-LOC"}
assert model.config.head_types == ["LOC"]
result = [report(source, trust_remote_code=True) for source in ("team/plain", checkpoint, output)]
"""


def run(script, hub, *arguments):
    script = f"import json, sys{REPORT}{script}print(json.dumps(result, default=float))"
    command = [sys.executable, "-c", script, *arguments]
    output = subprocess.check_output(command, env=hub.environment, cwd=Path(__file__).parents[1], timeout=300)
    return json.loads(output.splitlines()[-1])


def check(report, checkpoint):
    expected = pipeline("ner", model=checkpoint, aggregation_strategy="simple")(TEXT)
    assert report["classes"] == ["WCLSTMConfig", "WCLSTMTokenizer", "WCLSTMModel", "WCLSTMForTokenClassification"]
    assert expected and report["entities"] == [pytest.approx(entity, abs=1e-5) for entity in expected]


def test_push_and_load_by_id(trained, checkpoint, tmp_path):
    with running_hub(tmp_path / "cache") as hub:
        installed = run(PUSH, hub, checkpoint, tmp_path / "trainer")
        remote = run(WITHOUT_THE_PACKAGE, hub, checkpoint, tmp_path / "saved-again")
    for report in installed + remote:
        check(report, checkpoint)
    assert all(report["packages"] == ["wc_lstm_hf"] for report in installed[:2])
    assert all(report["packages"] == ["transformers_modules"] for report in remote)
    assert {"vocabulary.json", "lexicon.txt", "tokenization_base.py"} <= hub.repos["team/tokenizer"].keys()

    card = ModelCard(hub.repos["team/trained"]["README.md"].decode())
    assert (card.data.model_name, card.data.license) == ("team/trained", "mit")
    assert card.data.eval_results[-1].metric_value == round(trained.evaluate()["eval_f1"], 4)
    assert "| ORG |" in card.text and str(Path(checkpoint).parent) not in card.content
