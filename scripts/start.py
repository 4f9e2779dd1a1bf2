"""Build the bundled `start`: tables that know words, and an encoder that has learned to imitate BERT. It needs a GPU.

python -m scripts.start --output runs/start

A word's vector is a learned function of what BERT, published vectors and lists say about it. So words that the open
text lacks get vectors as good as the others, and only the finished table ships.
"""

import argparse
import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wc_lstm_hf import WCLSTMConfig, WCLSTMForTokenClassification, WCLSTMTokenizer
from wc_lstm_hf.models.folding import default_folding
from wc_lstm_hf.models.schemes import bio_labels
from wc_lstm_hf.models.vocabulary import Vocabulary

from .imitating import Stream, Student, imitate
from .materials import Materials
from .mixing import Mix
from .optimising import batches, mixed_precision
from .own_corpus import TYPES
from .teacher import Teacher, teacher_inputs, trained_teacher

SHAPE = {"strategy": "joined", "both_word_ends": True, "projection_size": 96, "hidden_size": 128}
SHAPE |= {"char_embedding_size": 64, "word_embedding_size": 32, "quantized_words": True}
PRETRAINING = {"dropout": 0.04, "word_dropout": 0.02}
FINE_TUNING = {"dropout": 0.1, "word_dropout": 0.05, "freeze_char_embeddings": False, "freeze_word_embeddings": True}
STEPS, LEARNING_RATE, STATE_WEIGHT, LABEL_WEIGHT = 2500, 4e-3, 1.0, 1.0
RESERVED_ROWS, LEAST_CHARACTER_COUNT, LONGEST_FLAGGED = 2, 3, 8
LEVELS = 15  # on each side of 0. More would compress less in the wheel


def build_vocabulary(materials: Materials) -> Vocabulary:
    text = "".join(text for each in materials.texts.values() for text in each) + "".join(materials.read("words"))
    codes, counts = np.unique(list(map(ord, default_folding()(text))), return_counts=True)
    characters = map(chr, codes[counts >= LEAST_CHARACTER_COUNT])
    return Vocabulary.build(characters, materials.read("words"), slots=3, folding=default_folding())


def standardised(table: Tensor) -> Tensor:
    spread, mean = torch.std_mean(table[:: len(table) // 50_000 + 1].float(), 0)
    return ((table - mean) / spread.clamp(min=0.2)).bfloat16()


@torch.no_grad()
def bert_features(teacher: Teacher, entries: list[str]) -> Tensor:
    """What the teacher makes of each entry alone: the mean state, and the labels of its first and last characters."""
    order, rows = [], []
    for batch in batches(entries, 65_536):
        inputs = teacher_inputs([entries[index] for index in batch])
        (logits, states), mask = teacher(inputs), inputs["mask"].to(teacher.bert.device)
        shares, lengths = logits.log_softmax(-1).clamp(min=-10), mask.sum(1)
        means = (states * mask[..., None]).sum(1) / lengths[:, None]
        rows.append(torch.cat([means, shares[:, 0], shares[torch.arange(len(batch)), lengths - 1]], 1).half())
        order += batch
    return standardised(torch.cat(rows)[np.argsort(order)])


def word_sources(materials: Materials, teacher: Teacher) -> dict[str, Tensor]:
    words, device = materials.read("words"), teacher.bert.device
    features = {name: torch.from_numpy(values).to(device) for name, values in materials.features.items()}
    lengths = torch.tensor([min(len(word), LONGEST_FLAGGED) for word in words], device=device)
    sources = {"bert": bert_features(teacher, words), "lists": standardised(features["counts"].T)}
    sources["length"] = 3 * nn.functional.one_hot(lengths).bfloat16()
    for name in ("spacy", "synonyms"):
        rows = features[f"{name}_rows"]
        sources[name] = standardised(features[f"{name}_table"])[rows] * (rows >= 0)[:, None]
    return sources


def character_sources(vocabulary: Vocabulary, teacher: Teacher) -> dict[str, Tensor]:
    characters = list(vocabulary.characters)
    embedded = teacher.bert.get_input_embeddings().weight.detach()[teacher_inputs(characters)["ids"][:, 1]]
    return {"bert": bert_features(teacher, characters), "embedding": standardised(embedded)}


class ComputedEmbedding(nn.Module):
    """Stands in for a table while it is learned, as a function of fixed features."""

    def __init__(self, sources: dict[str, Tensor], size: int) -> None:
        super().__init__()
        self.features = nn.functional.pad(torch.cat(list(sources.values()), 1), (0, 0, RESERVED_ROWS, 0))
        layers = [nn.Linear(self.features.shape[1], 1024), nn.GELU(), nn.Linear(1024, 512), nn.GELU()]
        self.network = nn.Sequential(nn.Dropout(0.1), *layers, nn.LayerNorm(512), nn.Linear(512, size))
        self.reserved = nn.Parameter(torch.zeros(RESERVED_ROWS, size))

    def forward(self, ids: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        with mixed_precision(ids.device):
            vectors = self.network(self.features[distinct].float()).float()
        reserved = nn.functional.embedding(distinct.clamp(max=RESERVED_ROWS - 1), self.reserved)
        return nn.functional.embedding(places, torch.where(distinct[:, None] < RESERVED_ROWS, reserved, vectors).tanh())

    @torch.no_grad()
    def table(self) -> Tensor:
        return torch.cat([self(ids) for ids in torch.arange(len(self.features)).to(self.features.device).split(65_536)])


def new_model(tokenizer: WCLSTMTokenizer, **settings: Any) -> WCLSTMForTokenClassification:
    labels = dict(enumerate(bio_labels(TYPES)))
    return WCLSTMForTokenClassification(WCLSTMConfig(**tokenizer.config_fields(), id2label=labels, **SHAPE, **settings))


def new_student(tokenizer: WCLSTMTokenizer, characters: dict[str, Tensor], words: dict[str, Tensor]) -> Student:
    model = new_model(tokenizer, **PRETRAINING, freeze_word_embeddings=True)
    model.wc_lstm.char_embeddings = ComputedEmbedding(characters, model.config.char_embedding_size)
    model.wc_lstm.words.embeddings = ComputedEmbedding(words, model.config.word_embedding_size)
    return Student(model, STATE_WEIGHT, LABEL_WEIGHT)


def finished(student: Student, tokenizer: WCLSTMTokenizer) -> WCLSTMForTokenClassification:
    """The student's model, with tables in place of the networks that compute them."""
    encoder = student.model.wc_lstm
    model, words = new_model(tokenizer, **FINE_TUNING), encoder.words.embeddings.table()
    scale = words.abs().amax(0) / LEVELS
    weights = {name: values for name, values in student.model.state_dict().items() if "embeddings." not in name}
    weights["wc_lstm.char_embeddings.weight"] = encoder.char_embeddings.table()
    weights["wc_lstm.words.embeddings.weight"], weights["wc_lstm.words.embeddings.scale"] = (
        (words / scale).round(),
        scale,
    )
    model.load_state_dict(weights)
    return model


def save_start(student: Student, tokenizer: WCLSTMTokenizer, output: Path) -> None:
    encoder = finished(student, tokenizer).wc_lstm
    encoder.config.update({"head_types": None, "id2label": {0: "O"}, "label2id": {"O": 0}})
    encoder.save_pretrained(output)
    tokenizer.save_pretrained(output)


def main(output: Path, device: str) -> None:
    torch.manual_seed(0)
    materials = Materials()
    teacher, vocabulary = trained_teacher(materials, device, with_aishell=False), build_vocabulary(materials)
    tokenizer = WCLSTMTokenizer(vocabulary)
    student = new_student(tokenizer, character_sources(vocabulary, teacher), word_sources(materials, teacher))
    texts = {source: each for source, each in materials.texts.items() if source != "aishell"}
    imitate([student], teacher, Stream(Mix(texts, materials, teacher.label), vocabulary), STEPS, LEARNING_RATE)
    save_start(student, tokenizer, output)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--device", default="cuda")
    main(**vars(parser.parse_args()))
