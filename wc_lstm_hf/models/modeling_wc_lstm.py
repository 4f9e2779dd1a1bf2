"""WC-LSTM (Liu et al., NAACL 2019). Comments cite the paper's equations."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput, TokenClassifierOutput

from .checkpoint_format import BLANK_ROW, PADDING_ROW, UNKNOWN_ROW
from .configuration_wc_lstm import WCLSTMConfig
from .modeling_crf import CRFTokenClassifier, StrictlyLoadedModel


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


class WordEncoder(nn.Module):
    """The words at each character [..., slots] as one vector [..., size]. With no word, the padding vector."""

    def __init__(self, config: WCLSTMConfig) -> None:
        super().__init__()
        self.strategy, self.word_dropout = config.strategy, config.word_dropout
        self.embeddings = nn.Embedding(config.word_vocab_size, config.word_embedding_size)  # (2)
        if self.strategy == "attention":
            self.attention = nn.Sequential(  # (7)
                nn.Linear(config.word_embedding_size, config.attention_size, bias=False),
                nn.Tanh(),
                nn.Linear(config.attention_size, 1, bias=False),
            )

    def forward(self, word_ids: Tensor) -> Tensor:
        matched = word_ids != PADDING_ROW
        if self.word_dropout and is_learning(self):
            dropped = torch.rand_like(word_ids[..., :1], dtype=torch.float32) < self.word_dropout
            word_ids = word_ids.masked_fill(matched & dropped, UNKNOWN_ROW)
        if self.strategy == "shortest":
            return self.embeddings(word_ids[..., 0])  # (3)
        count = matched.long().sum(-1, keepdim=True).clamp(min=1)
        if self.strategy == "longest":
            return self.embeddings(word_ids.gather(-1, count - 1).squeeze(-1))  # (4)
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


class WCLSTMPreTrainedModel(StrictlyLoadedModel):
    config_class = WCLSTMConfig
    base_model_prefix = "wc_lstm"

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            bound = math.sqrt(3 / module.embedding_dim)  # the paper's footnote 3
            initialization.uniform_(module.weight, -bound, bound)
        elif isinstance(module, nn.LSTM | nn.Linear):  # the paper is silent: torch's defaults
            bound = (module.hidden_size if isinstance(module, nn.LSTM) else module.in_features) ** -0.5
            for parameter in module.parameters():
                initialization.uniform_(parameter, -bound, bound)


class WCLSTMModel(WCLSTMPreTrainedModel):
    """Characters and their lexicon words to `last_hidden_state` [batch, length, 2 * hidden_size]."""

    _auto_class: Any = "AutoModel"
    _keys_to_ignore_on_load_unexpected = {r"^classifier\.", r"^crf\.", r"^signature$"}  # noqa: RUF012
    char_rows: Tensor

    def __init__(self, config: WCLSTMConfig) -> None:
        super().__init__(config)
        config.check()
        # Either class writes both entries, so that AutoModel also opens a checkpoint with a head, and the reverse.
        config.auto_map = {
            "AutoModel": "modeling_wc_lstm.WCLSTMModel",
            "AutoModelForTokenClassification": "modeling_wc_lstm.WCLSTMForTokenClassification",
        }
        variant_rows = map(int, config.variant_rows.split())
        self.register_buffer("char_rows", torch.tensor([*range(config.char_vocab_size), *variant_rows]))
        self.char_embeddings = nn.Embedding(config.char_vocab_size, config.char_embedding_size)  # (1)
        self.words = None if config.strategy == "none" else WordEncoder(config)
        word_vectors = 0 if self.words is None else 2 if config.both_word_ends else 1
        input_size = config.char_embedding_size + config.word_embedding_size * word_vectors
        self.forward_lstm = nn.LSTM(input_size, config.hidden_size, batch_first=True)  # (9), (10)
        self.backward_lstm = nn.LSTM(input_size, config.hidden_size, batch_first=True)
        self.dropout = ByteDropout(config.dropout)
        self.post_init()
        self.apply_freezing()

    def apply_freezing(self) -> None:
        self.char_embeddings.requires_grad_(not self.config.freeze_char_embeddings)
        if self.words:
            self.words.embeddings.requires_grad_(not self.config.freeze_word_embeddings)

    def _finish_loading(self, missing: set[str]) -> None:
        super()._finish_loading(missing)
        self.apply_freezing()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.char_embeddings

    def encode(self, char_rows: Tensor, forward_words: Tensor, backward_words: Tensor, lengths: Tensor) -> Tensor:
        """Equation 11, for rows padded on the right. Exported engines are traced from this.

        Packing would leave oneDNN's fast path. Instead each row is reversed within its length, so that in both
        directions the padding comes after the text and cannot reach it.
        """
        positions = torch.arange(char_rows.shape[1], device=char_rows.device)
        last = lengths.unsqueeze(1) - 1
        reverse = reordering(torch.where(positions <= last, last - positions, positions))
        forward = backward = characters = self.char_embeddings(char_rows)
        if self.words:
            ending, starting = self.words(forward_words), self.words(backward_words)
            if self.config.both_word_ends:
                forward = backward = torch.cat([characters, ending, starting], -1)
            else:
                forward, backward = torch.cat([characters, ending], -1), torch.cat([characters, starting], -1)
        forward = self.forward_lstm(self.dropout(forward))[0]
        backward = self.backward_lstm(self.dropout(reverse(backward)))[0]
        return torch.cat([forward, reverse(backward)], -1)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        forward_word_ids: Tensor | None = None,
        backward_word_ids: Tensor | None = None,
        return_dict: bool = True,
    ) -> BaseModelOutput | tuple[Tensor, ...]:
        """`input_ids` and `attention_mask` are [batch, length], and the word ids [batch, length, slots]."""
        if forward_word_ids is None or backward_word_ids is None:
            if self.words:
                raise ValueError("WC-LSTM needs forward_word_ids and backward_word_ids, as WCLSTMTokenizer gives.")
            forward_word_ids = backward_word_ids = input_ids.unsqueeze(-1)  # never looked at
        mask = real_tokens(input_ids, attention_mask)
        inputs = self.char_rows[input_ids], forward_word_ids, backward_word_ids
        if not input_ids.numel():
            hidden = self.char_embeddings.weight.new_zeros(*input_ids.shape, 2 * self.config.hidden_size)
        elif (mask[:, 1:] > mask[:, :-1]).any():  # padding before the text: move it behind, and back afterwards
            order = (~mask).argsort(dim=1, stable=True)
            move, move_back = reordering(order), reordering(order.argsort(1))
            hidden = move_back(self.encode(inputs[0].gather(1, order), move(inputs[1]), move(inputs[2]), mask.sum(1)))
        else:
            hidden = self.encode(*inputs, mask.sum(1))
        output = BaseModelOutput(last_hidden_state=hidden)
        return output if return_dict else output.to_tuple()


def real_tokens(input_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
    return input_ids != PADDING_ROW if attention_mask is None else attention_mask.bool()


class WCLSTMForTokenClassification(CRFTokenClassifier, WCLSTMPreTrainedModel):
    """WC-LSTM-CRF. `CRFTokenClassifier.crf_output` describes the labels and the output."""

    config_class = WCLSTMConfig
    state_axes: ClassVar[dict[str, int]] = {"classifier.weight": 0, "classifier.bias": 0}

    def __init__(self, config: WCLSTMConfig) -> None:
        super().__init__(config)
        self.wc_lstm = WCLSTMModel(config)
        self.dropout = ByteDropout(config.dropout)
        self.classifier = nn.Linear(2 * config.hidden_size, len(self.crf.states))  # (12)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        CRFTokenClassifier._init_weights(self, module)
        WCLSTMPreTrainedModel._init_weights(self, module)

    def _finish_loading(self, missing: set[str]) -> None:
        super()._finish_loading(missing)
        self.classifier.out_features = len(self.crf.states)
        self.wc_lstm.apply_freezing()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        forward_word_ids: Tensor | None = None,
        backward_word_ids: Tensor | None = None,
        labels: Tensor | None = None,
        unmarked_tags: Tensor | None = None,
        return_dict: bool = True,
    ) -> TokenClassifierOutput | tuple[Tensor, ...]:
        mask = real_tokens(input_ids, attention_mask)
        hidden = self.wc_lstm(input_ids, mask, forward_word_ids, backward_word_ids).last_hidden_state
        blank = self.wc_lstm.char_rows[input_ids] == BLANK_ROW
        output = self.crf_output(self.classifier(self.dropout(hidden)), mask, labels, unmarked_tags, blank)
        return output if return_dict else output.to_tuple()
