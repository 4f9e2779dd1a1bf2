"""Saving, the Auto classes, and damaged checkpoints."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from huggingface import toy
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification, AutoTokenizer, pipeline
from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

from wc_lstm_hf import WCLSTMConfig, WCLSTMForTokenClassification, WCLSTMModel, WCLSTMTokenizer, models

FILES = ["config.json", "model.safetensors", "vocabulary.json", "lexicon.txt", "tokenizer_config.json"]
ERRORS = OSError, ValueError  # the pipeline wraps a model's OSError in a ValueError
TEXT = "王芳在南京市的青禾研究所工作。"


@pytest.fixture
def copy(checkpoint, tmp_path):
    return Path(shutil.copytree(checkpoint, tmp_path / "copy"))


def test_auto_classes(trained, checkpoint):
    classes = AutoConfig, AutoTokenizer, AutoModel, AutoModelForTokenClassification
    _, tokenizer, base, model = loaded = [auto.from_pretrained(checkpoint) for auto in classes]
    assert list(map(type, loaded)) == [WCLSTMConfig, WCLSTMTokenizer, WCLSTMModel, WCLSTMForTokenClassification]
    assert tokenizer(TEXT) == toy.TOKENIZER(TEXT)
    torch.testing.assert_close(model.state_dict(), trained.model.state_dict(), atol=0, rtol=0)
    inputs = tokenizer(TEXT, return_tensors="pt")
    torch.testing.assert_close(model(**inputs).logits, trained.model.eval()(**inputs).logits)
    torch.testing.assert_close(base(**inputs).last_hidden_state, model.base_model(**inputs).last_hidden_state)


def test_a_checkpoint_is_safetensors_and_text_with_a_version(tmp_path):
    toy.new_model().save_pretrained(tmp_path)
    toy.TOKENIZER.save_pretrained(tmp_path)
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".py"} == set(FILES)
    for name in ("config.json", "vocabulary.json"):
        assert json.loads((tmp_path / name).read_bytes())["format_version"] == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
@pytest.mark.parametrize(("umask", "options"), [(0o022, {}), (0o027, {"max_shard_size": "5KB", "variant": "small"})])
def test_saved_files_follow_the_umask(tmp_path, umask, options):
    before = os.umask(umask)
    try:
        toy.new_model().save_pretrained(tmp_path, **options)
        toy.TOKENIZER.save_pretrained(tmp_path)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir() if path.suffix != ".py"} == {0o666 & ~umask}


def test_loading_from_a_subfolder(trained, copy):
    autos = AutoConfig, AutoTokenizer, WCLSTMTokenizer, AutoModel, AutoModelForTokenClassification
    config, *tokenizers, base, model = (auto.from_pretrained(copy.parent, subfolder=copy.name) for auto in autos)
    assert config.head_types == ["PER", "LOC", "ORG"]
    assert all(tokenizer(TEXT) == toy.TOKENIZER(TEXT) for tokenizer in tokenizers)
    torch.testing.assert_close(base.state_dict(), trained.model.base_model.state_dict())
    torch.testing.assert_close(model.state_dict(), trained.model.state_dict())


@pytest.mark.parametrize(
    "names",  # a model's module is loaded after that of its config
    [
        "configuration_wc_lstm",
        "configuration_wc_lstm modeling_wc_lstm",
        "tokenization_wc_lstm",
        "modeling_pp_chunker",
        "tokenization_pp_chunker",
    ],
)
def test_remote_code_names_every_module_that_it_needs(names):
    files = [str(Path(models.__file__).with_name(f"{name}.py")) for name in names.split()]
    named = {name for file in files for name in get_relative_imports(file)}
    assert {Path(file).stem for file in get_relative_import_files(files[-1])} <= named


def test_a_head_on_a_saved_encoder_is_initialised(trained, tmp_path):
    trained.model.base_model.save_pretrained(tmp_path)
    model = AutoModelForTokenClassification.from_pretrained(tmp_path, id2label={0: "O", 1: "B-X", 2: "I-X"})
    torch.testing.assert_close(model.base_model.state_dict(), trained.model.base_model.state_dict())
    assert model.classifier.weight.abs().max() < 1 and not model.crf.transitions.any()
    inputs = toy.TOKENIZER("杭州", return_tensors="pt")
    assert 0 < model(**inputs, labels=torch.tensor([[1, 2]])).loss < 10


@pytest.mark.parametrize(("kind", "table"), [("word", "words.embeddings"), ("char", "char_embeddings")])
def test_frozen_vectors_stay_frozen(tmp_path, kind, table):
    toy.new_model(**{f"freeze_{kind}_embeddings": True}).save_pretrained(tmp_path)
    model = AutoModelForTokenClassification.from_pretrained(tmp_path)
    frozen = [name for name, parameter in model.named_parameters() if not parameter.requires_grad]
    assert frozen == [f"wc_lstm.{table}.weight"]


def test_the_order_of_labels_changes_no_entity(checkpoint):
    model = AutoModelForTokenClassification.from_pretrained(checkpoint, id2label=dict(enumerate(toy.LABELS[::-1])))
    words = [
        [(entity["word"], entity["entity_group"]) for entity in ner(TEXT, aggregation_strategy="simple")]
        for ner in (pipeline("ner", model=model, tokenizer=checkpoint), pipeline("ner", model=checkpoint))
    ]
    assert words[0] == words[1] == [("王芳", "PER"), ("南京市", "LOC"), ("青禾研究所", "ORG")]


def test_labels_that_are_not_bio_are_refused(checkpoint):
    with pytest.raises(ValueError, match="BIO labels"):
        AutoModelForTokenClassification.from_pretrained(checkpoint, id2label=dict(enumerate(["O", "B-X", "E-X"])))


def test_labels_need_names_before_the_model_runs(checkpoint):
    model = AutoModelForTokenClassification.from_pretrained(checkpoint, num_labels=3)
    with pytest.raises(ValueError, match="Pass id2label"):
        model(**toy.TOKENIZER(TEXT, return_tensors="pt"))


def test_renaming_a_type_on_the_config_keeps_what_it_learned(checkpoint, tmp_path):
    model = AutoModelForTokenClassification.from_pretrained(checkpoint)
    model.config.id2label = {index: label.replace("ORG", "UNIT") for index, label in enumerate(toy.LABELS)}
    model.save_pretrained(tmp_path)
    ner = pipeline("ner", model=str(tmp_path), tokenizer=checkpoint, aggregation_strategy="simple")
    assert [entity["entity_group"] for entity in ner(TEXT)] == ["PER", "LOC", "UNIT"]


@pytest.mark.parametrize("name", FILES[:4])
def test_a_missing_file_is_named(copy, name):
    (copy / name).unlink()
    with pytest.raises(ERRORS, match=name):
        pipeline("ner", model=str(copy))


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("name", FILES[:4])
def test_a_truncated_file_is_named(copy, name, kept):
    content = (copy / name).read_bytes()
    (copy / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ERRORS, match=name):
        pipeline("ner", model=str(copy))


@pytest.mark.parametrize("names", [*([name] for name in FILES[:4]), FILES[:2], FILES[2:]], ids="+".join)
def test_files_of_another_checkpoint_are_noticed(copy, tmp_path, names):
    """The other checkpoint has the same shapes, so that only its contents can give it away."""
    other = WCLSTMTokenizer.from_corpus([example.text for example in toy.TRAIN], toy.WORDS[::-1])
    other.save_pretrained(tmp_path / "other")
    config = AutoConfig.from_pretrained(copy, **other.config_fields())
    AutoModelForTokenClassification.from_config(config).save_pretrained(tmp_path / "other")
    for name in names:
        shutil.copy(tmp_path / "other" / name, copy)
    with pytest.raises(ERRORS, match=r"(another|different) checkpoint"):
        pipeline("ner", model=str(copy))


def test_missing_weights_are_not_made_up(copy):
    weights = load_file(copy / "model.safetensors")
    del weights["crf.transitions"]
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(ERRORS, match=r"lacks crf\.transitions"):
        pipeline("ner", model=str(copy))


@pytest.mark.parametrize("name", ["config.json", "vocabulary.json"])
def test_a_later_format_is_refused(copy, name):
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_bytes()) | {"format_version": 99}))
    with pytest.raises(ValueError, match="format version 99"):
        pipeline("ner", model=str(copy))


def test_the_tokenizer_keeps_its_lexicon_without_its_config(copy):
    (copy / "tokenizer_config.json").unlink()
    assert AutoTokenizer.from_pretrained(copy)(TEXT) == toy.TOKENIZER(TEXT)


def test_the_model_never_runs_without_word_ids(trained):
    with pytest.raises(ValueError, match="forward_word_ids"):
        trained.model(toy.TOKENIZER(TEXT, return_tensors="pt")["input_ids"])
