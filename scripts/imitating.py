"""A WC-LSTM learns the teacher's labels and hidden states, on a balanced stream of open text and copies of it."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from wc_lstm_hf.models.modeling_wc_lstm import WCLSTMForTokenClassification
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.models.vocabulary import Vocabulary

from .mixing import Mix
from .optimising import Optimiser, batches
from .teacher import Inputs, Teacher, best_spans, real_characters, teacher_inputs

logger = logging.getLogger(__name__)

BATCH_CHARACTERS, SORTED_TEXTS, WORKERS = 16_384, 8192, 5


def student_inputs(vocabulary: Vocabulary, texts: Sequence[str], mask: Tensor) -> Inputs:
    encoded = {name: torch.from_numpy(rows) for name, rows in vocabulary.encode(texts).items()}
    return {
        name: rows.new_zeros(*mask.shape, *rows.shape[1:]).index_put((mask,), rows) for name, rows in encoded.items()
    }


class Stream(IterableDataset):
    """Endless batches of inputs for the teacher and for a student."""

    def __init__(self, mix: Mix, vocabulary: Vocabulary) -> None:
        self.mix, self.vocabulary = mix, vocabulary
        vocabulary.encode(["预热"])  # builds the trie once, before the workers fork

    def __iter__(self) -> Iterator[tuple[Inputs, Inputs]]:
        choose = random.Random(worker.seed if (worker := get_worker_info()) else 0)
        while True:
            texts = self.mix.draw(SORTED_TEXTS, choose)
            for batch in batches(texts, BATCH_CHARACTERS):
                inputs = teacher_inputs(chosen := [texts[index] for index in batch])
                yield inputs, student_inputs(self.vocabulary, chosen, inputs["mask"])


class Student(nn.Module):
    """`state_weight` and `label_weight` scale the two losses."""

    def __init__(self, model: WCLSTMForTokenClassification, state_weight: float, label_weight: float) -> None:
        super().__init__()
        self.model, self.state_weight, self.label_weight = model, state_weight, label_weight
        self.to_states = nn.Linear(2 * model.config.hidden_size, 768)

    def forward(self, inputs: Inputs, mask: Tensor) -> Tensor:
        encoder = self.model.wc_lstm
        return encoder.encode(*(rows.to(mask.device) for rows in inputs.values()), mask.sum(1))

    def loss(self, inputs: Inputs, mask: Tensor, shares: Tensor, states: Tensor) -> Tensor:
        """A sum over characters, so that each counts alike in any batch."""
        hidden = self(inputs, mask)
        losses = -self.label_weight * (shares * self.model.classifier(hidden).log_softmax(-1)).sum(-1)
        if self.state_weight:
            losses = losses + self.state_weight * (self.to_states(hidden) - states).square().mean(-1)
        return (losses * mask).sum() / BATCH_CHARACTERS

    @torch.no_grad()
    def label(self, vocabulary: Vocabulary, texts: Sequence[str]) -> list[list[Span]]:
        def emissions(batch: list[str]) -> Tensor:
            mask = real_characters(batch)
            hidden = self(student_inputs(vocabulary, batch, mask), mask.to(self.model.device))
            return self.model.classifier(hidden)[mask]

        return best_spans(emissions, texts)


def imitate(students: Sequence[Student], teacher: Teacher, stream: Stream, steps: int, learning_rate: float) -> None:
    """Several students share the teacher's work."""
    device, spread = teacher.bert.device, None
    optimisers = [Optimiser([(student.to(device).train(), learning_rate)], steps) for student in students]
    on_gpu = device.type == "cuda"
    loader = DataLoader(stream, batch_size=None, num_workers=WORKERS * on_gpu, pin_memory=on_gpu)
    for step, batch in enumerate(islice(loader, steps), 1):
        for_teacher, for_student = ({n: v.to(device, non_blocking=True) for n, v in each.items()} for each in batch)
        mask = for_teacher["mask"]
        with torch.no_grad():
            logits, states = teacher(for_teacher)
            if spread is None:  # a few of BERT's dimensions are far larger than the rest
                spread, mean = torch.std_mean(states[mask], 0)
            targets = logits.softmax(-1), (states - mean) / spread
        losses = [student.loss(for_student, mask, *targets) for student in students]
        for loss, optimiser in zip(losses, optimisers, strict=True):
            loss.backward()
            optimiser.step()
        if step % 500 == 0:
            logger.info(f"Step {step:,} of {steps:,}: loss {', '.join(f'{loss.item():.3f}' for loss in losses)}")
    for student in students:
        student.eval()
