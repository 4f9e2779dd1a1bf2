"""What all commands share: their output's encoding, and their errors."""

import errno
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from safetensors import SafetensorError

from wc_lstm_hf.cli import main

COMMAND = [sys.executable, "-m", "wc_lstm_hf"]


def test_standard_output_is_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "gold.bio").write_text("北 B-地名\n京 I-地名\n", encoding="utf-8")
    command = [*COMMAND, "evaluate", tmp_path / "gold.bio", "--dictionary", tmp_path / "terms.tsv"]
    (tmp_path / "terms.tsv").write_text("北京\t地名\n", encoding="utf-8")
    printed = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "地名" in printed.stdout.decode()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["tag", "北京"], ["pp", "templates", "context"]])
def test_output_to_a_full_disk_says_so_once(arguments):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: The disk is full: [Errno 28] No space left on device\n")


def torchs_failure():
    error = RuntimeError("unexpected pos 64 vs 0")
    error.__context__ = RuntimeError("PytorchStreamWriter failed writing file data/0: file write failed")
    return error


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)), "The disk is full: "),
        (SafetensorError("I/O error: No space left on device (os error 28)"), "The disk is full: "),
        (torchs_failure(), "The disk is full: "),
        (EOFError("Ran out of input"), "Ran out of input"),
        (ModuleNotFoundError("No module named 'torch'"), "This needs a library that is not installed: No module"),
    ],
)
def test_failures_get_a_message(failure, message, monkeypatch):
    def fail(**_):
        raise failure

    monkeypatch.setattr(main.commands["export"], "callback", fail)
    result = CliRunner().invoke(main, ["export", "--output", "unused"])
    assert result.exit_code == 1 and result.stderr.startswith(f"Error: {message}")


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(main.commands["export"], "callback", lambda **_: 1 / 0)
    assert isinstance(CliRunner().invoke(main, ["export", "--output", "unused"]).exception, ZeroDivisionError)
