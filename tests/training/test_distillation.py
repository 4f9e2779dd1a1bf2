import json

import pytest
import torch
from click.testing import CliRunner
from transformers import BertConfig, BertForTokenClassification, BertModel, BertTokenizer

from wc_lstm_hf import Tagger
from wc_lstm_hf.cli import main
from wc_lstm_hf.corpora.loading import read_corpus
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.distillation import distill
from wc_lstm_hf.training.distillation.teacher import Teacher

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def save_tiny_bert(folder, model_class, tokens, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "max_position_embeddings": 24}
    model = model_class(BertConfig(vocab_size=len(SPECIAL + tokens), **sizes, **settings))
    BertTokenizer({token: index for index, token in enumerate(SPECIAL + tokens)}).save_pretrained(folder)
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def lookup_teacher(tmp_path_factory):
    """A classifier without layers, whose label depends on the token alone."""
    folder, labels = tmp_path_factory.mktemp("teacher"), ["O", "B-LOC", "I-LOC", "B-ORG"]
    by_token = {"在": "O", "北": "B-LOC", "京": "I-LOC", "open": "B-ORG", "##ai": "O"}
    model = save_tiny_bert(
        folder, BertForTokenClassification, list(by_token), num_hidden_layers=0, id2label=dict(enumerate(labels))
    )
    rows = [0] * len(SPECIAL) + [labels.index(label) for label in by_token.values()]
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(32)[rows]
    model.classifier.weight.data = torch.eye(32)[:4]
    model.save_pretrained(folder)
    return folder


def test_subwords_spaces_and_windows_map_back_to_characters(lookup_teacher):
    unit = "😀 OpenAI在北京"
    expected = [
        Span(len(unit) * n + s, len(unit) * n + e, kind)
        for n in range(200)
        for s, e, kind in [(2, 8, "ORG"), (9, 11, "LOC")]
    ]
    assert Teacher(lookup_teacher)([unit * 200, " ", "北京"]) == [expected, [], [Span(0, 2, "LOC")]]


def test_an_interrupted_labelling_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(distill, "SHARD_CHARACTERS", 1)
    asked = []

    def teacher(texts):
        asked.extend(texts)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return [[Span(0, 1, text)] for text in texts]

    with pytest.raises(KeyboardInterrupt):
        distill.label_texts(teacher, "one", "甲乙丙", tmp_path)
    assert distill.label_texts(teacher, "one", "甲乙丙", tmp_path) == [[Span(0, 1, text)] for text in "甲乙丙"]
    assert asked == list("甲乙乙丙")


def test_types_that_differ_need_a_map(lookup_teacher):
    teacher = Teacher(lookup_teacher)
    with pytest.raises(ValueError, match="--teacher-label-map"):
        distill.type_names(teacher, ["LOC", "NT"], {})
    assert distill.type_names(teacher, ["LOC", "NT", "NR"], {"ORG": "NT"}) == {"LOC": "LOC", "ORG": "NT"}


def test_the_command_fine_tunes_an_encoder_and_trains_a_student(toy_data, tmp_path):
    texts = [example.text for example in read_corpus(toy_data / "train.bio")]
    save_tiny_bert(tmp_path / "encoder", BertModel, sorted(set("".join(texts))), num_hidden_layers=1)
    held_out = read_corpus(toy_data / "dev.bio")[0].text
    (tmp_path / "raw.txt").write_text("\n".join([held_out, *(f"据说{text}" for text in texts[:40])]), encoding="utf-8")
    arguments = ["distill", "--train", toy_data / "train.bio", "--dev", toy_data / "dev.bio", "--epochs", 4]
    arguments += ["--teacher", tmp_path / "encoder", "--teacher-epochs", 25, "--teacher-learning-rate", 0.01]
    arguments += ["--unlabelled", tmp_path / "raw.txt", "--output", tmp_path / "student"]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    f1 = {line.split()[0]: float(line.split()[3]) for line in result.stdout.splitlines()[1:]}
    assert f1["teacher"] > 50
    assert f1["student"] > 85
    (labels,) = (tmp_path / "student-cache").glob("labels-*.json")
    assert len(json.loads(labels.read_text())) == len(set(texts[:40]))
    assert Tagger.from_pretrained(tmp_path / "student")(texts[0])
    assert "| wc_lstm_hf start |" in (tmp_path / "student" / "README.md").read_text(encoding="utf-8")
    again = CliRunner().invoke(main, [*map(str, arguments), "--overwrite"], catch_exceptions=False)
    assert "Fine-tuning" in result.stderr
    assert "Fine-tuning" not in again.stderr


def test_a_teacher_needs_its_tokenizer(lookup_teacher, tmp_path):
    BertForTokenClassification.from_pretrained(lookup_teacher).save_pretrained(tmp_path)
    with pytest.raises(OSError, match="tokenizer"):
        Teacher(tmp_path)
