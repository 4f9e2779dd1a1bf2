"""A teacher for the bundled tagger: a BiLSTM-CRF on MSRA that reads frozen BERT states beside its own embeddings.

Fine-tuning BERT on MSRA takes hours on a CPU. This takes minutes, and labels any text whose states are cached.
"""

import torch
from torch import nn

from wc_lstm_hf import WCLSTMForTokenClassification, WCLSTMTokenizer, pretrained_path
from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.schemes import bio_labels, tags_to_spans
from wc_lstm_hf.tagging.batching import group_by_length
from wc_lstm_hf.tagging.devices import has_bfloat16
from wc_lstm_hf.training.encoding import collate, encode_examples
from wc_lstm_hf.training.scores import score_spans

from .msra import msra_pieces
from .optimising import optimise
from .teacher_states import DIMENSIONS, read_states

LABELS = bio_labels(["LOC", "ORG", "PER"])
EPOCHS, LEARNING_RATE = 4, 3e-3


class Teacher(nn.Module):
    def __init__(self):
        super().__init__()
        start = pretrained_path("start")
        self.vocabulary = WCLSTMTokenizer.from_pretrained(start).vocabulary
        self.model = WCLSTMForTokenClassification.from_pretrained(start, id2label=dict(enumerate(LABELS)))
        encoder = self.model.wc_lstm
        encoder.char_embeddings.register_forward_hook(
            lambda _, __, vectors: torch.cat([0.3 * self.states, vectors], -1)
        )
        for lstm in (encoder.forward_lstm, encoder.backward_lstm):  # the new inputs start with no say
            lstm.weight_ih_l0 = nn.Parameter(nn.functional.pad(lstm.weight_ih_l0.data, (DIMENSIONS, 0)))
            lstm.input_size += DIMENSIONS

    def encode(self, examples, states):
        encoded = encode_examples(examples, self.vocabulary, LABELS)
        return [features | {"states": states[e.text].numpy()} for features, e in zip(encoded, examples, strict=True)]

    def forward(self, batch, with_loss=True):
        inputs = collate(batch)
        self.states = inputs.pop("states").float()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            return self.model(**inputs if with_loss else inputs | {"labels": None})

    @torch.no_grad()
    def label(self, states):
        """The texts of `states` as model-labelled examples."""
        texts = list(states)
        dataset, labelled = self.encode([Example(text) for text in texts], states), {}
        for batch in group_by_length(list(map(len, texts)), 4096):
            paths = self([dataset[index] for index in batch], with_loss=False).logits.argmax(-1).tolist()
            for index, path in zip(batch, paths, strict=True):
                labelled[index] = tuple(tags_to_spans(LABELS[label] for label in path[: len(texts[index])]))
        return [Example(text, labelled[index]) for index, text in enumerate(texts)]


def train_teacher(data, folder):
    torch.manual_seed(0)
    (train, dev), states = msra_pieces(data), read_states(folder, "msra")
    teacher = Teacher().train()
    dataset = teacher.encode(train, states)

    def report():
        found = {example.text: example.spans for example in teacher.label({e.text: states[e.text] for e in dev})}
        return f"dev F1 {score_spans(dev, [found[example.text] for example in dev]).f1:.2%}"

    def loss_of(indices):
        return teacher([dataset[index] for index in indices]).loss

    optimise(teacher, loss_of, [len(piece.text) for piece in train], EPOCHS, LEARNING_RATE, 0.01, report)
    return teacher
