import json
import os
import pickle
import shutil
import subprocess
import sys

import pytest
import torch
from datasets import Dataset, load_from_disk
from hypothesis import given
from hypothesis import strategies as st
from loopback_hub import running_hub
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    pipeline,
)

from wc_lstm_hf import PPChunkerConfig, PPChunkerForTokenClassification, PPChunkerTokenizer, Tagger
from wc_lstm_hf.models.pp_templates import default_templates
from wc_lstm_hf.models.schemes import spans_to_tags

TEXT = "本发明通过采用先进技术而提高生产力。"
TABLE_2 = """
本发明 n N N N
通过 prep 通过 N N
采用 v 通过 N N
先进 a 通过 N N
技术 n 通过 Y N
而 conj 通过 N Y
提高 v 通过 N N
生产力 n 通过 N N
。 punc 通过 N N
"""


def words_of(entities):
    return [(entity["word"], entity["start"], entity["end"]) for entity in entities]


@pytest.fixture(scope="module")
def tokenizer(checkpoint):
    return AutoTokenizer.from_pretrained(checkpoint)


@pytest.fixture(scope="module")
def both(checkpoint):
    return pipeline("ner", model=str(checkpoint), aggregation_strategy="simple"), Tagger.from_pretrained(checkpoint)


def test_table_2_of_the_paper():
    columns = PPChunkerTokenizer.columns(TEXT, right_boundaries=[4])
    assert [" ".join(row) for row in zip(*columns[:5], strict=True)] == TABLE_2.strip().split("\n")


def test_words_give_the_same_features_as_text(tokenizer):
    words, pos, *_ = columns = tokenizer.columns(TEXT)
    raw = tokenizer(TEXT, return_offsets_mapping=True)
    assert [TEXT[start:end] for start, end in raw["offset_mapping"]] == words
    for notes in ({"pos": pos}, {"columns": columns}):
        split = tokenizer(words, is_split_into_words=True, **notes)
        assert (split["feature_ids"], split.word_ids()) == (raw["feature_ids"], list(range(len(words))))
    assert pickle.loads(pickle.dumps(tokenizer))(TEXT) == tokenizer(TEXT)


def test_padding_and_overflow_keep_features_with_their_words(tokenizer):
    whole = tokenizer(TEXT)["feature_ids"]
    assert (
        tokenizer([TEXT, "他"], padding=True, padding_side="left")["feature_ids"][1][-1:]
        == tokenizer("他")["feature_ids"]
    )
    pieces = tokenizer(TEXT, truncation=True, max_length=5, return_overflowing_tokens=True)["feature_ids"]
    assert pieces == [whole[:5], whole[5:]]


def test_every_split_word_is_one_token_even_an_empty_one(tokenizer):
    words = ["他", "", "在", "图书馆", "里"]
    rows = tokenizer.featurizer.rows([tokenizer.columns(words)])[0].tolist()
    windows = tokenizer(words, is_split_into_words=True, truncation=True, max_length=3, return_overflowing_tokens=True)
    assert windows["feature_ids"] == [rows[:3], rows[3:]]
    assert tokenizer.encode(TEXT) == tokenizer(TEXT)["input_ids"] and len(tokenizer.tokenize(TEXT)) == 9


def test_a_chunker_trained_on_marks_refuses_raw_text():
    columns = PPChunkerTokenizer.columns(TEXT, right_boundaries=[4])
    tokenizer = PPChunkerTokenizer.from_corpus([columns], default_templates("paper").lines, setting="marked")
    with pytest.raises(ValueError, match="needs words with their parts of speech and right boundaries"):
        tokenizer(TEXT)
    assert min(map(min, tokenizer(TEXT, right_boundaries=[4])["feature_ids"])) > 0


PIECES = st.sampled_from(
    ["他", "在", "图书馆", "里", "从", "北京", "学习", "。", " ", "\u3000\t", "Ａ1", "𠀀", "[PAD]"]
)


@given(st.lists(st.lists(PIECES, max_size=8).map("".join), min_size=1, max_size=3))
def test_the_pipeline_and_the_tagger_agree(both, texts):
    ner, tagger = both
    assert list(map(words_of, ner(texts, batch_size=2))) == list(map(words_of, tagger(texts)))


def test_spaces_stay_inside_a_phrase(both):
    for tag in both:
        assert words_of(tag("他 在 图书馆\u3000里 学习。")) == [("在 图书馆\u3000里", 2, 9)]


def test_trainer_learns_from_a_dataset_on_disk(examples, tables, tmp_path):
    tokenizer = PPChunkerTokenizer.from_corpus([example.text for example in examples])
    model = PPChunkerForTokenClassification(PPChunkerConfig(**tokenizer.config_fields()))
    tags = [spans_to_tags(table.spans, len(table.columns[0])) for table in tables]
    labels = [[model.config.label2id[tag] for tag in each] for each in tags]
    dataset = Dataset.from_dict({"text": [example.text for example in examples], "labels": labels})
    dataset.map(lambda batch: tokenizer(batch["text"]), batched=True).save_to_disk(tmp_path / "data")
    arguments = TrainingArguments(
        tmp_path / "run", learning_rate=0.05, num_train_epochs=2, report_to="none", use_cpu=True
    )
    collator = DataCollatorForTokenClassification(tokenizer)
    trainer = Trainer(model, arguments, collator, load_from_disk(tmp_path / "data"), processing_class=tokenizer)
    trainer.train()
    trainer.save_model(tmp_path / "model")
    assert model.crf.transitions.any() and not model.weights[0].any()
    assert words_of(Tagger.from_pretrained(tmp_path / "model")("学生从北京出发。")) == [("从北京", 2, 5)]


def test_transitions_stay_off_and_labels_can_change(checkpoint):
    labels = dict(enumerate(["O", "B-PP", "I-PP", "B-NP", "I-NP"]))
    before = AutoModelForTokenClassification.from_pretrained(checkpoint)
    after = AutoModelForTokenClassification.from_pretrained(checkpoint, transitions=False, id2label=labels)
    assert before.crf.transitions.requires_grad and not after.crf.transitions.requires_grad
    assert after.weights.shape[1] == 7 and torch.equal(after.weights[:, :2], before.weights[:, :2])


@pytest.mark.parametrize("name", ["features.safetensors", "model.safetensors"])
def test_a_truncated_file_is_named(checkpoint, name, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(OSError, match=f"{name} is truncated"):
        Tagger.from_pretrained(folder)


def test_loading_from_a_subfolder(checkpoint, tokenizer, tmp_path):
    shutil.copytree(checkpoint, tmp_path / "chunker")
    assert AutoTokenizer.from_pretrained(tmp_path, subfolder="chunker")(TEXT) == tokenizer(TEXT)
    model = AutoModelForTokenClassification.from_pretrained(tmp_path, subfolder="chunker")
    assert model.weights.equal(AutoModelForTokenClassification.from_pretrained(checkpoint).weights)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
def test_the_features_follow_the_umask(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    assert (tmp_path / "features.safetensors").stat().st_mode == (tmp_path / "tokenizer_config.json").stat().st_mode


PUSH = """
import sys, wc_lstm_hf
from transformers import AutoModelForTokenClassification, AutoTokenizer
for kind in AutoModelForTokenClassification, AutoTokenizer:
    kind.from_pretrained(sys.argv[1]).push_to_hub("team/chunker")
"""
LOAD_WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["wc_lstm_hf"] = None
from transformers import pipeline
ner = pipeline("ner", model="team/chunker", trust_remote_code=True, aggregation_strategy="simple")
print(json.dumps([entity["word"] for entity in ner("他在图书馆里学习。")]))
"""


def test_push_and_load_as_remote_code(checkpoint, tmp_path):
    with running_hub(tmp_path) as hub:
        for script in PUSH, LOAD_WITHOUT_THE_PACKAGE:
            done = subprocess.run([sys.executable, "-c", script, checkpoint], env=hub.environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == ["在图书馆里"]
