"""WC-LSTM (Liu et al., NAACL 2019). Comments cite the paper's equations."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput, TokenClassifierOutput

from .checkpoint_format import BLANK_ROW, PADDING_ROW, SKIPPED
from .configuration_wc_lstm import WCLSTMConfig
from .encoders import ByteDropout, WordEncoder, reordering
from .modeling_crf import CRFTokenClassifier, StrictlyLoadedModel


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

    _keys_to_ignore_on_load_unexpected: Any = [r"^classifier\.", r"^crf\.", r"^signature$"]  # noqa: RUF012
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
        word_vectors = self.words.vectors * (2 if config.both_word_ends else 1) if self.words else 0
        input_size = config.char_embedding_size + config.word_embedding_size * word_vectors
        self.inputs_tap = nn.Identity()  # where adversarial training hooks in
        self.projection = nn.Linear(input_size, config.projection_size) if config.projection_size else None
        input_size = config.projection_size or input_size
        self.forward_lstm = nn.LSTM(input_size, config.hidden_size, batch_first=True)  # (9), (10)
        self.backward_lstm = nn.LSTM(input_size, config.hidden_size, batch_first=True)
        self.dropout = ByteDropout(config.dropout)
        self.post_init()
        self.apply_freezing()

    def apply_freezing(self) -> None:
        if self.config.quantized_words and not self.config.freeze_word_embeddings and self.device.type != "meta":
            self.config.quantized_words = False  # bytes cannot be trained
            if self.words:
                self.words.embeddings = self.words.embeddings.widened()
        self.char_embeddings.requires_grad_(not self.config.freeze_char_embeddings)
        if self.words:
            self.words.embeddings.requires_grad_(not self.config.freeze_word_embeddings)

    def _finish_loading(self, missing: set[str]) -> None:
        super()._finish_loading(missing)
        self.apply_freezing()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.char_embeddings

    def _lstm_input(self, *vectors: Tensor) -> Tensor:
        joined = self.dropout(self.inputs_tap(torch.cat(vectors, -1)))
        return self.projection(joined).tanh() if self.projection else joined

    def lstm_inputs(self, char_rows: Tensor, forward_words: Tensor, backward_words: Tensor) -> tuple[Tensor, Tensor]:
        """What each direction reads at each character. These may lie in any layout, as no neighbour matters yet."""
        characters, word_ids = self.char_embeddings(char_rows), torch.stack([forward_words, backward_words], -2)
        if self.config.both_word_ends:
            words = [self.words(word_ids).flatten(-2)] if self.words else []
            return (shared := self._lstm_input(characters, *words)), shared
        words = self.words(word_ids).unbind(-2) if self.words else []
        return self._lstm_input(characters, *words[:1]), self._lstm_input(characters, *words[1:])

    def encode(self, char_rows: Tensor, forward_words: Tensor, backward_words: Tensor, lengths: Tensor) -> Tensor:
        """Equation 11, for rows padded on the right.

        Packing would leave oneDNN's fast path. Instead each row is reversed within its length, so that in both
        directions the padding comes after the text and cannot reach it.
        """
        positions = torch.arange(char_rows.shape[1], device=char_rows.device)
        last = lengths.unsqueeze(1) - 1
        reverse = reordering(torch.where(positions <= last, last - positions, positions))
        forward, backward = self.lstm_inputs(char_rows, forward_words, backward_words)
        forward, backward = self.forward_lstm(forward)[0], self.backward_lstm(reverse(backward))[0]
        return torch.cat([forward, reverse(backward)], -1)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        forward_word_ids: Tensor | None = None,
        backward_word_ids: Tensor | None = None,
        return_dict: bool = True,
        inside_word: Tensor | None = None,
    ) -> BaseModelOutput | tuple[Tensor, ...]:
        """`input_ids` and `attention_mask` are [batch, length], and the word ids [batch, length, slots].

        `inside_word`, which the tokenizer adds for split words, concerns only a head's labels. Gaps are passed over
        as padding is, so their states mean nothing.
        """
        if forward_word_ids is None or backward_word_ids is None:
            if self.words:
                raise ValueError("WC-LSTM needs forward_word_ids and backward_word_ids, as WCLSTMTokenizer gives.")
            forward_word_ids = backward_word_ids = input_ids.unsqueeze(-1)  # never looked at
        mask = real_tokens(input_ids, attention_mask) & ~gaps_of(input_ids, forward_word_ids)
        inputs = self.char_rows[input_ids], forward_word_ids.clamp(min=0), backward_word_ids.clamp(min=0)
        if not input_ids.numel():
            hidden = self.char_embeddings.weight.new_zeros(*input_ids.shape, 2 * self.config.hidden_size)
        elif (mask[:, 1:] > mask[:, :-1]).any():  # padding or gaps before text: move them behind, and back afterwards
            order = (~mask).argsort(dim=1, stable=True)
            move, move_back = reordering(order), reordering(order.argsort(1))
            hidden = move_back(self.encode(inputs[0].gather(1, order), move(inputs[1]), move(inputs[2]), mask.sum(1)))
        else:
            hidden = self.encode(*inputs, mask.sum(1))
        output = BaseModelOutput(last_hidden_state=hidden)
        return output if return_dict else output.to_tuple()


def real_tokens(input_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
    return input_ids != PADDING_ROW if attention_mask is None else attention_mask.bool()


def gaps_of(input_ids: Tensor, word_ids: Tensor | None) -> Tensor:
    return torch.zeros_like(input_ids, dtype=torch.bool) if word_ids is None else word_ids[..., 0] == SKIPPED


def cut_into_groups(lengths: Sequence[int], step_cost: int = 16) -> list[list[int]]:
    """Rows, cut into groups wherever that spares more padding than another pass costs: `step_cost` rows a step."""
    groups: list[list[int]] = []
    for done, row in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)):
        if not groups or (lengths[groups[-1][0]] - lengths[row]) * (len(lengths) - done) > step_cost * lengths[row]:
            groups.append([])
        groups[-1].append(row)
    return groups


class WCLSTMForTokenClassification(CRFTokenClassifier, WCLSTMPreTrainedModel):
    """WC-LSTM-CRF. `CRFTokenClassifier.crf_output` describes the labels and the output."""

    config_class = WCLSTMConfig
    state_axes: ClassVar[dict[str, int]] = {"classifier.weight": 0, "classifier.bias": 0}

    def __init__(self, config: WCLSTMConfig) -> None:
        super().__init__(config)
        self.wc_lstm = WCLSTMModel(config)
        self.dropout = ByteDropout(config.dropout)
        self.classifier = nn.Linear(2 * config.hidden_size, self.heads * len(self.crf.states))  # (12)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        CRFTokenClassifier._init_weights(self, module)
        WCLSTMPreTrainedModel._init_weights(self, module)

    def _finish_loading(self, missing: set[str]) -> None:
        super()._finish_loading(missing)
        self.wc_lstm.apply_freezing()

    def _move_scores(self, axes: Iterable[tuple[str, int]], sources: Sequence[int]) -> None:
        super()._move_scores(axes, sources)
        self.classifier.out_features = len(self.classifier.weight)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        forward_word_ids: Tensor | None = None,
        backward_word_ids: Tensor | None = None,
        labels: Tensor | None = None,
        unmarked_tags: Tensor | None = None,
        return_dict: bool = True,
        inside_word: Tensor | None = None,
        inner_tags: Tensor | None = None,
        teacher_emissions: Tensor | None = None,
    ) -> TokenClassifierOutput | tuple[Tensor, ...]:
        mask, gaps = real_tokens(input_ids, attention_mask), gaps_of(input_ids, forward_word_ids)
        blank = self.wc_lstm.char_rows[input_ids] == BLANK_ROW
        emissions = self._emissions(input_ids, mask, forward_word_ids, backward_word_ids)
        output = self.crf_output(
            emissions, mask, labels, unmarked_tags, blank, inside_word, gaps, inner_tags, teacher_emissions
        )
        return output if return_dict else output.to_tuple()

    def _emissions(self, input_ids: Tensor, mask: Tensor, *word_ids: Tensor | None) -> Tensor:
        """The pipeline's batches are not sorted by length, so most of a CPU's work would go into their padding."""

        def of_part(*part: Any) -> Tensor:
            inputs = (None if values is None else values[part] for values in (input_ids, mask, *word_ids))
            return self.classifier(self.dropout(self.wc_lstm(*inputs).last_hidden_state))

        whole = torch.is_grad_enabled() or self.device.type != "cpu"
        if whole or len(groups := cut_into_groups(mask.sum(1).tolist())) < 2:
            return of_part(...)
        emissions = torch.zeros(*mask.shape, self.classifier.out_features)
        for group in groups:
            part = torch.tensor(group)[:, None], mask[group].any(0).nonzero().flatten()
            emissions[part] = of_part(*part).float()
        return emissions


WCLSTMModel.register_for_auto_class("AutoModel")
WCLSTMForTokenClassification.register_for_auto_class("AutoModelForTokenClassification")
