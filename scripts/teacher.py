"""BERT, fine-tuned on our corpus and, each through a head of its own, on the open corpora."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from wc_lstm_hf.corpora.example import Example
from wc_lstm_hf.models.crf import to_numpy
from wc_lstm_hf.models.folding import default_folding
from wc_lstm_hf.models.schemes import Span, spans_to_tags
from wc_lstm_hf.models.states import States
from wc_lstm_hf.tagging.decoding import decoded_spans
from wc_lstm_hf.training.distillation.spelling import PLAINER_MARKS

from .augmenting import Augmenter
from .materials import Materials
from .optimising import Optimiser, batches, mixed_precision
from .own_corpus import NAME_TYPES, TYPES

BERT = "google-bert/bert-base-chinese"
IMITATED_LAYER = 8
STATES = States(TYPES)
OTHER_CORPORA = ("cmner", "uner", "aishell")  # they mark PER, LOC and ORG alone
UNMARKED_ELSEWHERE = ~np.isin(STATES.type_ids, [TYPES.index(kind) for kind in NAME_TYPES])  # O too
KNOWN_MARKS = str.maketrans(PLAINER_MARKS)
SPACE_PLACE = 4
EPOCHS, BATCH_CHARACTERS, LEARNING_RATE, LAYER_DECAY, ADVERSARIAL_STEP = 4, 4096, 1.2e-4, 0.9, 0.02

Inputs = dict[str, Tensor]


@cache
def _tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(BERT).backend_tokenizer


def real_characters(texts: Sequence[str]) -> Tensor:
    lengths = torch.tensor(list(map(len, texts)))
    return torch.arange(int(lengths.max())) < lengths[:, None]


def teacher_inputs(texts: Sequence[str]) -> Inputs:
    """BERT's ids, and for each character its token and whether it starts (1) or ends (2) that token."""
    folded = [text.translate(KNOWN_MARKS) for text in default_folding(digits=False).fold_all(list(texts))]
    encodings, length = _tokenizer().encode_batch(folded), max(map(len, texts))
    ids = np.zeros((len(texts), max(map(len, encodings))), np.int64)
    offsets = np.full((*ids.shape, 2), length + 1)
    for row, encoding in enumerate(encodings):
        ids[row, : len(encoding)], offsets[row, : len(encoding) - 1] = encoding.ids, encoding.offsets[:-1]
    positions = np.arange(length)
    tokens = (offsets[:, None, :, 1] <= positions[:, None]).sum(-1)  # a space goes with the token after it
    starts, ends = np.take_along_axis(offsets, tokens[..., None], 1).transpose(2, 0, 1)
    places = np.where(starts > positions, SPACE_PLACE, (starts == positions) + 2 * (ends == positions + 1))
    arrays = {"ids": ids, "tokens": tokens, "places": places}
    return {name: torch.from_numpy(values) for name, values in arrays.items()} | {"mask": real_characters(texts)}


def best_spans(emissions: Callable[[list[str]], Tensor], texts: Sequence[str]) -> list[list[Span]]:
    """Each text's best legal spans. `emissions` scores the states of a batch's characters, end to end."""
    found, transitions = {}, np.where(STATES.legal, 0.0, -np.inf)
    for batch in batches(texts, 4 * BATCH_CHARACTERS):
        chosen = [texts[index] for index in batch]
        found |= zip(batch, decoded_spans(chosen, to_numpy(emissions(chosen)), STATES, transitions), strict=True)
    return [found[index] for index in range(len(texts))]


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(BERT, add_pooling_layer=False)
        size = self.bert.config.hidden_size
        self.places = nn.Embedding(SPACE_PLACE + 1, size)
        # Our own head, and for each other corpus what it does differently.
        self.head = nn.Sequential(
            nn.Linear(size, size), nn.GELU(), nn.Linear(size, len(STATES) * (1 + len(OTHER_CORPORA)))
        )
        self.eval()

    def forward(self, inputs: Inputs, heads: Tensor | None = None, nudge: Tensor | int = 0) -> tuple[Tensor, Tensor]:
        """For each character, the logits of the CRF's states and the state of the imitated layer."""
        ids, tokens, places = (inputs[name].to(self.bert.device) for name in ("ids", "tokens", "places"))
        with mixed_precision(self.bert.device):
            embedded = self.bert.get_input_embeddings()(ids) + nudge
            layers = self.bert(inputs_embeds=embedded, attention_mask=ids != 0, output_hidden_states=True).hidden_states
            rows = torch.arange(len(ids), device=ids.device)
            middle, last = (layers[layer][rows[:, None], tokens] for layer in (IMITATED_LAYER, -1))
            logits = self.head(last + self.places(places)).float().unflatten(-1, (-1, len(STATES)))
        differences = 0 if heads is None else logits[rows, :, heads] * (heads > 0)[:, None, None]
        return logits[:, :, 0] + differences, middle.float()

    @torch.no_grad()
    def label(self, texts: Sequence[str]) -> list[list[Span]]:
        return best_spans(lambda batch: self(teacher_inputs(batch))[0][real_characters(batch)], texts)


def _steps(examples: Sequence[tuple[Example, int]]) -> Iterator[tuple[Inputs, Tensor, Tensor]]:
    """Inputs, each text's head, and the states [texts, length, states] that its labels allow."""
    for batch in batches([example.text for example, _ in examples], BATCH_CHARACTERS):
        chosen, heads = zip(*(examples[index] for index in batch), strict=True)
        inputs = teacher_inputs([example.text for example in chosen])
        tags = [spans_to_tags(example.spans, inputs["mask"].shape[1], "bmes") for example in chosen]
        gold = np.array([[STATES.index[tag] for tag in row] for row in tags])
        allowed = np.eye(len(STATES), dtype=bool)[gold]
        allowed[(gold == 0) & (np.array(heads) > 0)[:, None]] = UNMARKED_ELSEWHERE
        yield inputs, torch.tensor(heads), torch.from_numpy(allowed)


def fine_tune(teacher: Teacher, corpora: dict[str, list[Example]], augmenter: Augmenter) -> None:
    """Our own examples count twice, the second time with other names or noise. Adversarial steps regularise."""
    choose, device = random.Random(0), teacher.bert.device
    heads = {name: OTHER_CORPORA.index(name) + 1 if name in OTHER_CORPORA else 0 for name in corpora}
    examples = [(example, heads[name]) for name, corpus in corpora.items() for example in corpus]
    steps = []
    for _ in range(EPOCHS):
        copies = [(augmenter.keeping_labels(example, choose), head) for example, head in examples if not head]
        steps += _steps(examples + copies)
    layers = [teacher.bert.embeddings, *teacher.bert.encoder.layer][::-1]
    groups = [(layer, LEARNING_RATE * LAYER_DECAY**depth) for depth, layer in enumerate(layers)]
    optimiser = Optimiser([*groups, (teacher.head, 1e-3), (teacher.places, 1e-3)], len(steps))
    teacher.train()
    for inputs, step_heads, allowed in steps:
        step_heads, forbidden, mask = step_heads.to(device), ~allowed.to(device), inputs["mask"].to(device)
        nudge = torch.zeros(*inputs["ids"].shape, teacher.bert.config.hidden_size, device=device, requires_grad=True)
        for is_first in (True, False):
            shares = teacher(inputs, step_heads, nudge)[0].log_softmax(-1)
            ((-shares.masked_fill(forbidden, -torch.inf).logsumexp(-1) * mask).sum() / BATCH_CHARACTERS).backward()
            if is_first:
                spread = teacher.bert.get_input_embeddings().weight.detach().std()
                nudge = ADVERSARIAL_STEP * spread * nudge.grad / nudge.grad.std((1, 2), keepdim=True).clamp(min=1e-20)
        optimiser.step()
    teacher.eval()


def trained_teacher(materials: Materials, device: str, with_aishell: bool) -> Teacher:
    """AISHELL overlaps a corpus on which models from the start are scored."""
    corpora = {name: examples for name, examples in materials.labelled.items() if not name.endswith("dev")}
    corpora = {name: examples for name, examples in corpora.items() if with_aishell or "aishell" not in name}
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape of batch
    teacher = Teacher().to(device)
    fine_tune(teacher, corpora, Augmenter(materials, corpora["written"] + corpora["own"]))
    return teacher
