"""Teach the start more of a teacher's labels, with its word table frozen. It needs a GPU.

The result can take the start's place in `scripts.ner_finish`.

python -m scripts.ner --output runs/ner
"""

import argparse
import logging
from pathlib import Path

import torch

from wc_lstm_hf import WCLSTMForTokenClassification, WCLSTMTokenizer, pretrained_path
from wc_lstm_hf.models.schemes import bio_labels

from .imitating import Stream, Student, imitate
from .materials import Materials
from .own_corpus import TYPES
from .start import FINE_TUNING
from .teacher import trained_teacher

STEPS, LEARNING_RATE = 12_000, 5e-3
SETTINGS = {"dropout": 0.03, "word_dropout": 0.02, "freeze_char_embeddings": False}


def new_student(start: str | Path) -> Student:
    labels = dict(enumerate(bio_labels(TYPES)))
    return Student(WCLSTMForTokenClassification.from_pretrained(start, id2label=labels, **SETTINGS), 0.0, 1.0)


def save_tagger(student: Student, tokenizer: WCLSTMTokenizer, output: Path) -> None:
    student.model.config.update(FINE_TUNING)  # for whoever trains it further
    student.model.save_pretrained(output)
    tokenizer.save_pretrained(output)


def main(start: str, output: Path, device: str) -> None:
    torch.manual_seed(0)
    materials, tokenizer = Materials(), WCLSTMTokenizer.from_pretrained(start)
    teacher, student = trained_teacher(materials, device, with_aishell=True), new_student(start)
    imitate([student], teacher, Stream(materials.texts, materials, teacher, tokenizer.vocabulary), STEPS, LEARNING_RATE)
    save_tagger(student, tokenizer, output)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", default=pretrained_path("start"))
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--device", default="cuda")
    main(**vars(parser.parse_args()))
