"""Fine-tune BERT to point from each preposition to the end of its phrase, and label raw text with it.

python -m scripts.pp_teacher --data ../shared/data --output runs/pp_silver.jsonl
"""

import json
import random
from pathlib import Path

import click
import rjieba
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from wc_lstm_hf.chunking.treebanks import outermost, read_treebank
from wc_lstm_hf.models.pp_columns import PHRASE, PREPOSITIONS
from wc_lstm_hf.models.schemes import Span
from wc_lstm_hf.training.scores import score_spans

from .pp_data import HELD_OUT, Labelled, labelled_text, raw_sentences

BERT = "google-bert/bert-base-chinese"
FROZEN_LAYERS, LAYERS = 4, 9  # syntax is in the middle layers, and the others only cost time
EPOCHS, BATCH_CHARACTERS, POINTER_SIZE = 3, 512, 128


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(BERT)
        self.bert = AutoModel.from_pretrained(BERT, num_hidden_layers=LAYERS, attention_probs_dropout_prob=0.0)
        nn.ModuleList([self.bert.embeddings, *self.bert.encoder.layer[:FROZEN_LAYERS]]).requires_grad_(False)
        self.pointer = nn.Linear(self.bert.config.hidden_size, 4 * POINTER_SIZE + 1)

    @torch.no_grad()
    def lower(self, texts: list[str]) -> tuple[Tensor, Tensor]:
        """The frozen layers' output and the attention mask, with one token for each character."""
        plain = str.maketrans("“”‘’—…", "\"\"''-.")  # BERT's vocabulary lacks these
        tokens = [["[CLS]", *(c.lower() for c in text.translate(plain)), "[SEP]"] for text in texts]
        rows = [torch.tensor(self.tokenizer.convert_tokens_to_ids(row)) for row in tokens]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        hidden, mask = self.bert.embeddings(ids), (ids > 0)[:, None, None]
        for layer in self.bert.encoder.layer[:FROZEN_LAYERS]:
            hidden = layer(hidden, mask)
        return hidden, mask

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """[texts, characters, 1 + characters]: for each start, the logit of no phrase and of each exclusive end."""
        for layer in self.bert.encoder.layer[FROZEN_LAYERS:]:
            hidden = layer(hidden, mask)
        start, start_after, last, after, none = self.pointer(hidden).float().split(POINTER_SIZE, dim=-1)
        ends = start[:, 1:-1] @ last[:, 1:-1].mT + start_after[:, 1:-1] @ after[:, 2:].mT
        offsets = torch.arange(ends.shape[1]) - torch.arange(ends.shape[1])[:, None]
        ends = ends.float() / POINTER_SIZE**0.5 - 2 * offsets.clamp(min=1).log()  # most phrases are short
        return torch.cat([none[:, 1:-1] + 4, ends.masked_fill((offsets < 1) | ~mask[:, 0, :, 2:], -torch.inf)], -1)


def batches(texts: list[str]) -> list[list[int]]:
    groups: list[list[int]] = [[]]
    for index in sorted(range(len(texts)), key=lambda index: len(texts[index])):
        if len(groups[-1]) * len(texts[index]) > BATCH_CHARACTERS:
            groups.append([])
        groups[-1].append(index)
    return groups


def train(teacher: Teacher, examples: list[Labelled]) -> None:
    steps = []
    for batch in batches([text for text, _ in examples]):
        with torch.autocast("cpu"):
            hidden, mask = teacher.eval().lower([examples[index][0] for index in batch])
        targets = torch.where(mask[:, 0, 0, 2:], 0, -100)
        for row, index in enumerate(batch):
            for start, end, _ in examples[index][1]:
                targets[row, start] = end
        steps.append((hidden, mask, targets))
    groups = [{"params": teacher.bert.encoder.parameters(), "lr": 1e-4}, {"params": teacher.pointer.parameters()}]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(steps) // 5, EPOCHS * len(steps))
    teacher.train()
    for _ in range(EPOCHS):
        for hidden, mask, targets in random.sample(steps, len(steps)):
            with torch.autocast("cpu"):
                logits = teacher(hidden, mask)
            nn.functional.cross_entropy(logits.mT, targets).backward()
            nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


@torch.inference_mode()
def label(teacher: Teacher, texts: list[str]) -> list[list[Span]]:
    phrases: list[list[Span]] = [[] for _ in texts]
    for batch in batches(texts):
        shares = teacher(*teacher.lower([texts[index] for index in batch])).softmax(-1)
        for row, start in (shares[..., 0] < 0.5).nonzero().tolist():
            phrases[batch[row]].append(Span(start, int(shares[row, start, 1:].argmax()) + 1, PHRASE))
    return phrases


def prepositions_in(text: str) -> int:
    return sum(word in PREPOSITIONS or word.endswith("于") for word in rjieba.cut(text))


def texts_to_label(data: Path) -> list[str]:
    return [text for name in ("wikipedia", "statutes") for text in raw_sentences(data, name) if prepositions_in(text)]


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--output", type=click.Path(path_type=Path), required=True)
def main(data: Path, output: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    gsd, technical = labelled_text(data)
    teacher = Teacher()
    train(
        teacher, [(text, spans) for text, spans in gsd + technical if spans or 30 * prepositions_in(text) >= len(text)]
    )
    teacher.eval().to(torch.bfloat16)
    dev = [sentence.example() for sentence in read_treebank(data / HELD_OUT["GSDSimp dev"])]
    found = label(teacher, [example.text for example in dev])
    click.echo(f"GSDSimp dev F1 of the teacher: {100 * score_spans(dev, list(map(outermost, found))).f1:.2f}")

    texts = texts_to_label(data)
    with output.open("w", encoding="utf-8") as file:
        for start in range(0, len(texts), 1000):
            block = texts[start : start + 1000]
            for text, phrases in zip(block, label(teacher, block), strict=True):
                print(json.dumps({"text": text, "phrases": phrases}, ensure_ascii=False), file=file, flush=True)


if __name__ == "__main__":
    main()
