"""Any Hugging Face token classifier as a source of spans."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification, AutoTokenizer

from ...devices import checked_device, has_bfloat16
from ...models.schemes import OUTSIDE, Span, tags_to_spans
from ...models.tokenization_wc_lstm import WCLSTMTokenizer
from ...tagging.batching import group_by_length
from .windows import Window, cut_windows

BATCH_TOKENS = 2048


def spelled_tag(label: str) -> str:
    """A teacher's label as a tag. A bare type, as in the IO scheme, continues a span."""
    if label == OUTSIDE or (label[:1] in "BIMESLU" and label[1:2] in ("-", "_")):
        return label
    return f"I-{label}"


def load_tokenizer(name: str | Path) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name)
    if isinstance(tokenizer, WCLSTMTokenizer):
        raise ValueError(f"{name} is a WC-LSTM. Label the text with `wc-lstm tag --model`, and train on its output.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # what transformers makes up when the files are missing
        raise OSError(f"{name} lacks the files of its tokenizer.")
    return tokenizer


class Teacher:
    def __init__(self, name: str | Path, device: str = "cpu") -> None:
        dtype = torch.bfloat16 if has_bfloat16(checked_device(device)) else torch.float32
        self.tokenizer = load_tokenizer(name)
        self.model = AutoModelForTokenClassification.from_pretrained(name, dtype=dtype).to(device)
        self.tags = {index: spelled_tag(label) for index, label in self.model.config.id2label.items()}
        self.types = sorted({tag[2:] for tag in self.tags.values() if tag != OUTSIDE})

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        windows = cut_windows(texts, self.model, self.tokenizer)
        units: list[list[tuple[int, int, str]]] = [[] for _ in texts]
        for window, labels in zip(windows, self._label_tokens(windows), strict=True):
            tagged = units[window.owner]
            # Where windows overlap, each speaks for the half in which it has more context.
            seam = (window.units[0].start + tagged[-1][1]) // 2 if tagged and window.units else 0
            while tagged and seam and tagged[-1][0] >= seam:
                tagged.pop()
            free = tagged[-1][1] if tagged else 0
            tagged += [(start, end, self.tags[labels[token]]) for token, start, end in window.units if start >= free]
        return [
            [
                Span(tagged[first][0], tagged[end - 1][1], kind)
                for first, end, kind in tags_to_spans(t for *_, t in tagged)
            ]
            for tagged in units
        ]

    @torch.inference_mode()
    def _label_tokens(self, windows: Sequence[Window]) -> list[list[int]]:
        labels: list[list[int]] = [[] for _ in windows]
        for batch in group_by_length([max(len(window.input_ids), 1) for window in windows], BATCH_TOKENS):
            rows = [torch.tensor(windows[index].input_ids or [0]) for index in batch]
            ids = pad_sequence(rows, True, self.tokenizer.pad_token_id or 0).to(self.model.device)
            mask = pad_sequence(list(map(torch.ones_like, rows)), True).to(self.model.device)
            for index, row in zip(batch, self.model(ids, attention_mask=mask).logits.argmax(-1).tolist(), strict=True):
                labels[index] = row
        return labels
