import os

import pytest

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.corpora.loading import load_corpus, read_corpus
from wc_lstm_hf.corpora.text_files import numbered_lines
from wc_lstm_hf.models.schemes import Span


def test_a_path_a_dataset_and_examples_are_all_corpora(save):
    examples = [Example("李雷", (Span(0, 2, "PER"),))]
    assert read_corpus(examples) is examples
    assert read_corpus(tuple(examples)) == read_corpus(load_corpus(examples)) == examples
    assert read_corpus(save("李 B-PER\n雷 I-PER\n")) == examples
    with pytest.raises(ValueError, match="not to a list of examples"):
        read_corpus(examples, label_map={"PER": "NAME"})


@pytest.mark.parametrize("new_name", ["O", "?"])
def test_a_dropped_type_is_not_unlabelled(save, new_name):
    [example] = read_corpus(save("李 B-PER\n"), label_map={"PER": new_name}, unlabelled_types=["PER", "ORG"])
    assert example.unlabelled_types == ("ORG",)


def test_options_name_types_as_on_the_command_line(save, caplog):
    path = save("李 B-PER\n")
    assert read_corpus(path, unlabelled_types="ORG, per")[0].unlabelled_types == ("ORG", "per")
    assert "both PER and per" in caplog.text
    with pytest.raises(ValueError, match="O to drop it"):
        read_corpus(path, label_map={"PER": ""})


def test_piped_lines_are_yielded_as_they_arrive(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # so that reading ahead fails instead of hanging
    with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        lines = numbered_lines("-")
        for number, line in enumerate(["\n", "a\r\n", "李雷\n"], 1):
            pipe.write(line.encode())
            assert next(lines) == (number, line.rstrip())
        lines.close()
