import json
import socket
import subprocess
import sys

import torch
from click.testing import CliRunner
from safetensors.torch import load_file

from wc_lstm_hf.checkpoints import load_vocabulary
from wc_lstm_hf.cli import main


def test_own_vectors_and_a_dataset_on_disk(toy_data, tmp_path):
    vectors = tmp_path / "words.vec"
    vectors.write_text("2 4\n公司 0.1 0.2 0.3 0.4\n医院 0.5 0.6 0.7 0.8\n", encoding="utf-8")
    from wc_lstm_hf import load_corpus

    load_corpus(toy_data / "train.bio").save_to_disk(tmp_path / "data")
    arguments = ["train", "--train", tmp_path / "data", "--output", tmp_path / "model", "--lexicon", vectors]
    result = CliRunner().invoke(main, [*map(str, arguments), "--epochs", "1", "--strategy", "attention"])
    assert "Overall" in result.stdout
    assert "holding out" in result.stderr
    assert json.loads((tmp_path / "model" / "config.json").read_text())["strategy"] == "attention"
    table = load_file(tmp_path / "model" / "model.safetensors")["wc_lstm.words.embeddings.weight"]
    torch.testing.assert_close(table[2:], torch.arange(1, 9).view(2, 4) / 10)
    assert "--overwrite" in CliRunner().invoke(main, list(map(str, arguments))).stderr


def test_two_processes_train_as_one_does(toy_data, tmp_path):
    sentences = (toy_data / "train.bio").read_text(encoding="utf-8").split("\n\n")[:64]  # whole batches
    (tmp_path / "train.bio").write_text("\n\n".join(sentences), encoding="utf-8")
    arguments = ["train", "--train", str(tmp_path / "train.bio"), "--dev", str(toy_data / "dev.bio")]
    arguments += ["--recipe", "paper", "--epochs", "2", "--dropout", "0", "--adversarial", "0.05"]
    arguments += ["--float32", "--output"]
    assert CliRunner().invoke(main, [*arguments, str(tmp_path / "one")]).exit_code == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port), "-m", "wc_lstm_hf"]
    subprocess.run([*launch, *arguments, tmp_path / "two"], check=True, timeout=200)
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=1e-3)


def test_the_lexicon_has_an_encoding_of_its_own(toy_data, tmp_path):
    (tmp_path / "words.txt").write_text("鑫垚犇\n", encoding="gb18030")
    arguments = ["train", "--train", toy_data / "dev.bio", "--epochs", 1, "--output", tmp_path / "model"]
    arguments += ["--lexicon", tmp_path / "words.txt", "--lexicon-encoding", "gb18030"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    assert "鑫垚犇" in load_vocabulary(tmp_path / "model").lexicon.pairs()


def test_every_command_that_takes_a_model_passes_its_revision_on(toy_data, tmp_path, monkeypatch):
    def download(name, *, revision, **options):
        raise OSError(f"asked for {name} at {revision}")

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    (treebank := tmp_path / "a.conllu").write_text("1\t好\t_\tADJ\t_\t_\t0\troot\t_\t_\n", encoding="utf-8")
    training = ["--train", toy_data / "dev.bio", "--output", tmp_path / "model", "--from"]
    commands = [["train", *training], ["pp", "test", treebank, "--model"], ["pp", "evaluate", treebank, "--model"]]
    for command in [*commands, ["distill", "--teacher", tmp_path, "--unlabelled", treebank, *training]]:
        result = CliRunner().invoke(main, [*map(str, command), "owner/name", "--revision", "v2"])
        assert "asked for owner/name at v2" in result.stderr
