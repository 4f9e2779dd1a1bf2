"""The CRF as a torch layer (equations 13 to 15 of the WC-LSTM paper)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .crf_kernels import posteriors, viterbi
from .states import InnerStates, States


def to_numpy(scores: Tensor) -> np.ndarray:
    """Emissions are small, so the kernels serve every device and precision from the CPU."""
    return scores.detach().to("cpu", torch.float64).numpy()


def flatten(emissions: Tensor, mask: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """A padded batch as the kernels take it: the rows of real tokens, and where each sequence starts."""
    if emissions.ndim != 3 or emissions.shape[:2] != mask.shape:
        raise ValueError(
            f"Expected emissions [batch, length, states] and a mask [batch, length], "
            f"got {list(emissions.shape)} and {list(mask.shape)}."
        )
    return to_numpy(emissions)[mask.cpu().numpy()], _bounds(mask)


def _bounds(mask: Tensor) -> np.ndarray:
    return np.append(0, mask.cpu().numpy().sum(1).cumsum())


def _without(forbidden: np.ndarray, scores: Tensor) -> Tensor:
    return scores.masked_fill(torch.from_numpy(forbidden).to(scores.device), -torch.inf)


def unflatten(rows: np.ndarray, mask: Tensor) -> Tensor:
    """Undo `flatten`, with zeros for padding."""
    padded = np.zeros((*mask.shape, *rows.shape[1:]), rows.dtype)
    padded[mask.cpu().numpy()] = rows
    return torch.from_numpy(padded)


class _NegativeLogLikelihood(torch.autograd.Function):
    """log Z - log Z(allowed paths). Each term's gradient is its marginals, so no graph is recorded.

    Where a teacher's emissions are `taught`, they weigh the allowed paths, and the loss is the divergence from that.
    """

    @staticmethod
    def forward(
        ctx: Any,
        emissions: Tensor,
        transitions: Tensor,
        bounds: np.ndarray,
        allowed: np.ndarray,
        taught: np.ndarray | None,
    ) -> Tensor:
        rows = to_numpy(emissions)
        wanted = rows if taught is None else np.where(np.isnan(taught), rows, taught)
        log_z, marginals, counts, _ = posteriors(rows, bounds, to_numpy(transitions))
        gold_z, gold_marginals, gold_counts, _ = posteriors(
            np.where(allowed, wanted, -np.inf), bounds, to_numpy(transitions)
        )
        if (impossible := np.flatnonzero((gold_z == -np.inf) & np.isfinite(log_z))).size:
            raise ValueError(
                f"The labels in row {impossible[0]} of the batch are not a legal sequence: I-X must follow B-X or I-X. "
                "load_corpus repairs such tags, and -100 marks a label as unknown."
            )
        ctx.save_for_backward(
            torch.from_numpy(marginals - gold_marginals).to(emissions),
            torch.from_numpy(counts - gold_counts).to(transitions),
        )
        precision = torch.promote_types(emissions.dtype, torch.float32)
        # log Z(allowed paths) then counts the teacher's scores in the place of the model's own.
        excess = 0 if taught is None else (gold_marginals * np.where(gold_marginals > 0, wanted - rows, 0)).sum()
        return emissions.new_tensor((log_z - gold_z).sum() + excess, dtype=precision)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        by_emissions, by_transitions = ctx.saved_tensors
        return gradient * by_emissions, gradient * by_transitions, None, None, None


class CRF(nn.Module):
    """`transitions` is [states + 1, states + 1]. If `nested`, it is two of those: the outer and the inner head's."""

    def __init__(self, states: States, nested: bool = False) -> None:
        super().__init__()
        self.states = states
        self.transitions = nn.Parameter(torch.zeros(*[2] * nested, len(states) + 1, len(states) + 1))

    def legal_transitions(self) -> Tensor:
        """The outer transition scores, with -inf for the illegal ones."""
        return _without(~self.states.legal, self.transitions[0] if self.transitions.ndim == 3 else self.transitions)

    def negative_log_likelihood(
        self, emissions: Tensor, mask: Tensor, allowed: np.ndarray, teacher_emissions: Tensor | None = None
    ) -> Tensor:
        """Summed over the batch. `allowed` [real tokens, states] marks the states that agree with the labels."""
        taught = None if teacher_emissions is None else to_numpy(teacher_emissions[mask])
        return _NegativeLogLikelihood.apply(emissions[mask], self.legal_transitions(), _bounds(mask), allowed, taught)

    def inner_negative_log_likelihood(
        self, states: InnerStates, emissions: Tensor, bounds: np.ndarray, allowed: np.ndarray
    ) -> Tensor:
        """The same for the insides of entities, which lie end to end in `emissions` [tokens, the head's states]."""
        columns = states.sources[:-1]
        transitions = _without(~states.legal, self.transitions[1][states.sources][:, states.sources])
        emissions = _without(states.forbidden(bounds), emissions[:, columns])
        return _NegativeLogLikelihood.apply(emissions, transitions, bounds, allowed[:, columns], None)

    def decode(self, rows: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Viterbi states [tokens] and the marginals [tokens, states] of a flattened batch."""
        transitions = to_numpy(self.legal_transitions())
        return viterbi(rows, bounds, transitions), posteriors(rows, bounds, transitions)[1]
