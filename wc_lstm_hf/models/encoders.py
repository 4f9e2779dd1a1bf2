"""The layers of which WC-LSTM's encoder is made. Comments cite the equations of Liu et al. (NAACL 2019)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .checkpoint_format import PADDING_ROW, UNKNOWN_ROW
from .configuration_wc_lstm import WCLSTMConfig


def is_learning(module: nn.Module) -> bool:
    """Not `training` alone: a pipeline runs the model that Trainer left in train mode as it is, under no_grad."""
    return module.training and torch.is_grad_enabled()


class ByteDropout(nn.Module):
    """Dropout from one random byte a value. On a CPU, nn.Dropout's draws cost half as much as the LSTM."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.threshold = round(probability * 256)

    def forward(self, values: Tensor) -> Tensor:
        if not (self.threshold and is_learning(self)):
            return values
        draws = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: values.numel()].view(values.shape).ge_(self.threshold)
        return values * kept.to(values.dtype).mul_(256 / (256 - self.threshold))


class QuantizedEmbedding(nn.Module):
    """A frozen table of one byte a value."""

    weight: Tensor
    scale: Tensor

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(rows, size, dtype=torch.int8))
        self.register_buffer("scale", torch.ones(size))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).to(self.scale.dtype) * self.scale

    def widened(self) -> nn.Embedding:
        return nn.Embedding.from_pretrained(self.weight * self.scale)


class WordEncoder(nn.Module):
    """The words at each character [..., slots] as one vector [..., size]. With no word, the padding vector."""

    def __init__(self, config: WCLSTMConfig) -> None:
        super().__init__()
        self.strategy, self.word_dropout = config.strategy, config.word_dropout
        table = QuantizedEmbedding if config.quantized_words else nn.Embedding
        self.embeddings: Any = table(config.word_vocab_size, config.word_embedding_size)  # (2)
        self.vectors = 3 if self.strategy == "joined" else 1  # how many of the table's lie side by side in the result
        if self.strategy == "attention":
            self.attention = nn.Sequential(  # (7)
                nn.Linear(config.word_embedding_size, config.attention_size, bias=False),
                nn.Tanh(),
                nn.Linear(config.attention_size, 1, bias=False),
            )

    def forward(self, word_ids: Tensor) -> Tensor:
        matched = word_ids != PADDING_ROW
        if self.word_dropout and is_learning(self):
            drawn = word_ids if self.strategy == "joined" else word_ids[..., :1]
            dropped = torch.rand_like(drawn, dtype=torch.float32) < self.word_dropout
            word_ids = word_ids.masked_fill(matched & dropped, UNKNOWN_ROW)
        if self.strategy == "shortest":
            return self.embeddings(word_ids[..., 0])  # (3)
        count = matched.long().sum(-1, keepdim=True).clamp(min=1)
        if self.strategy == "longest":
            return self.embeddings(word_ids.gather(-1, count - 1).squeeze(-1))  # (4)
        if self.strategy == "joined":
            return self.embeddings(torch.cat([word_ids[..., :2], word_ids.gather(-1, count - 1)], -1)).flatten(-2)
        vectors = self.embeddings(word_ids)  # (6)
        # Any weighted mean of padding vectors is the padding vector, so the first slot stands for them all.
        used = torch.arange(word_ids.shape[-1], device=word_ids.device) < count
        if self.strategy == "average":
            weights = used.to(vectors.dtype) / count  # (5)
        else:
            weights = self.attention(vectors).squeeze(-1).masked_fill(~used, -torch.inf).softmax(-1)  # (7)
        return (weights.unsqueeze(-1) * vectors).sum(-2)  # (5), (8)


def reordering(order: Tensor) -> Callable[[Tensor], Tensor]:
    """The function from values [batch, length, size] to `values[b, order[b, t]]`."""
    batch, length = order.shape
    rows = order + length * torch.arange(batch, device=order.device).unsqueeze(1)
    return lambda values: nn.functional.embedding(rows, values.reshape(-1, int(values.shape[-1])))  # int: for tracing
