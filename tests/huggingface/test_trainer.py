"""The stock Trainer and collator."""

import os
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from huggingface import toy
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification

from wc_lstm_hf.corpora.arrow_datasets import to_dataset
from wc_lstm_hf.models.schemes import Span, bio_labels
from wc_lstm_hf.training.encoding import encode_dataset
from wc_lstm_hf.training.model_card import Source
from wc_lstm_hf.training.trainer_card import ModelCardCallback


def weights_after(trainer, **options):
    trainer.train(**options)
    return trainer.model.state_dict()


def test_training_learns_entities_and_transitions(trained):
    assert trained.evaluate()["eval_f1"] > 0.9
    assert trained.model.crf.transitions.abs().max() > 0.1
    assert trained.predict(trained.eval_dataset).predictions.shape[::2] == (len(toy.DEV), len(toy.LABELS))


def test_the_best_model_is_loaded_at_the_end(tmp_path):
    # The lowest F1 counts as best, so that the best model is sure not to be the last.
    choice = {"load_best_model_at_end": True, "metric_for_best_model": "f1", "greater_is_better": False}
    trainer = toy.new_trainer(toy.new_model(), tmp_path, eval_strategy="epoch", save_strategy="epoch", **choice)
    trainer.add_callback(ModelCardCallback(trainer, data=[Source("Toy corpus", "training", "Apache-2.0")]))
    weights = weights_after(trainer)
    history = [entry["eval_f1"] for entry in trainer.state.log_history if "eval_f1" in entry]
    assert trainer.evaluate()["eval_f1"] == min(history) < history[-1]
    torch.testing.assert_close(weights, load_file(f"{trainer.state.best_model_checkpoint}/model.safetensors"))

    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results[-1].metric_value == round(min(history), 4)
    assert all(part in card.text for part in ("| ORG |", "| Toy corpus |", "| learning_rate | 0.03 |"))


def test_the_card_leaves_the_stock_trainer_as_it_is_and_says_so_on_a_push(tmp_path):
    trainer = toy.new_trainer(toy.new_model(), tmp_path)
    before = dict(vars(trainer))
    trainer.add_callback(ModelCardCallback(trainer))
    assert vars(trainer).keys() == before.keys()
    with pytest.warns(UserWarning, match="CardTrainer"):
        trainer.callback_handler.on_push_begin(trainer.args, trainer.state, trainer.control)


def test_gradient_accumulation_equals_one_large_batch(tmp_path):
    def run(size, steps):
        batches = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps}
        trainer = toy.new_trainer(toy.new_model(dropout=0.0), tmp_path, **batches, **toy.WHOLE_BATCH_SGD)
        # 1, except in transformers 5.4, which has accelerate divide every model's loss by the steps a second time.
        trainer.args.learning_rate *= trainer.accelerator.gradient_accumulation_steps
        return weights_after(trainer)

    torch.testing.assert_close(run(4, 4), run(16, 1))


def test_resuming_after_a_kill_gives_the_uninterrupted_weights(tmp_path):
    command = [sys.executable, toy.__file__, "interrupted", tmp_path / "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert "waiting\n" in process.stdout
        process.kill()
    assert [path.name for path in (tmp_path / "killed").iterdir()] == ["checkpoint-5"]

    resumed = toy.new_trainer(toy.new_model(), tmp_path / "killed", **toy.INTERRUPTIBLE)
    torch.nn.init.zeros_(resumed.model.classifier.weight)  # a run that began again would end elsewhere
    weights = weights_after(resumed, resume_from_checkpoint=True)
    expected = weights_after(toy.new_trainer(toy.new_model(), tmp_path / "whole", **toy.INTERRUPTIBLE))
    torch.testing.assert_close(weights, expected, atol=1e-4, rtol=0)


def test_two_processes_equal_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, *torchrun, toy.__file__, "distributed", tmp_path / "two"]
    subprocess.run(command, env=environment, check=True, timeout=300)

    alone = toy.new_trainer(toy.new_model(dropout=0.0, strategy="attention"), tmp_path / "one", **toy.WHOLE_BATCH_SGD)
    torch.testing.assert_close(load_file(tmp_path / "two" / "model.safetensors"), weights_after(alone))
    assert f"| {sum(len(example.spans) for example in toy.DEV)} |" in (tmp_path / "two" / "README.md").read_text()


def test_settings_that_would_bypass_the_crf_loss_are_refused(tmp_path):
    smoothed = toy.new_trainer(toy.new_model(), tmp_path, label_smoothing_factor=0.1)
    own_loss = toy.new_trainer(toy.new_model(), tmp_path)
    own_loss.compute_loss_func = lambda outputs, labels, **_: torch.nn.functional.cross_entropy(
        outputs.logits.flatten(0, 1), labels.flatten()
    )
    for trainer in (smoothed, own_loss):
        with pytest.raises(ValueError, match="bypass the CRF loss"):
            trainer.train()


def test_an_illegal_gold_sequence_is_refused(tmp_path):
    trainer = toy.new_trainer(toy.new_model(), tmp_path)
    trainer.train_dataset = [{**toy.TOKENIZER("在杭州"), "labels": [0, 4, 4]}]  # O I-LOC I-LOC
    with pytest.raises(ValueError, match="not a legal sequence"):
        trainer.train()


def test_grouping_by_length_leaves_the_scores_alone(trained, tmp_path):
    grouped = toy.new_trainer(trained.model, tmp_path, train_sampling_strategy="group_by_length")
    assert grouped.evaluate()["eval_f1"] == trained.evaluate()["eval_f1"]


def test_unlabelled_types_pass_through_the_stock_collator(trained):
    def loss(unlabelled_types):
        examples = [replace(example, spans=(), unlabelled_types=unlabelled_types) for example in toy.DEV]
        dataset = encode_dataset(to_dataset(examples), toy.TOKENIZER, toy.LABELS)
        return trained.evaluate(dataset)["eval_loss"]

    assert loss(("PER", "LOC", "ORG")) == pytest.approx(0, abs=1e-4)
    assert loss(("PER",)) > 1


def test_fine_tuning_with_other_labels(checkpoint, tmp_path):
    def renamed(examples):
        names = {"PER": "PER", "LOC": "地点", "ORG": "UNIT"}
        return [replace(e, spans=tuple(Span(*span[:2], names[span.label]) for span in e.spans)) for e in examples]

    id2label = dict(enumerate(bio_labels(["UNIT", "地点", "PER", "UNUSED"])))
    model = AutoModelForTokenClassification.from_pretrained(checkpoint, id2label=id2label)
    trainer = toy.new_trainer(model, tmp_path, renamed(toy.TRAIN), renamed(toy.DEV))
    assert 0.2 < trainer.evaluate()["eval_recall"] < 0.6  # it still knows PER
    trainer.train()
    trainer.save_model()
    result = trainer.predict(trainer.eval_dataset)
    assert result.metrics["test_f1"] > 0.9

    reloaded = AutoModelForTokenClassification.from_pretrained(tmp_path)
    assert reloaded.config.label2id == {label: index for index, label in id2label.items()}
    again = toy.new_trainer(reloaded, tmp_path, [], []).predict(trainer.eval_dataset)
    torch.testing.assert_close(again.predictions, result.predictions)
